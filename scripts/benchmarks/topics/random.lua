-- Random draws.
local la = require "lunarray"

---@type table<string, fun(...: any): ...>
local rows = {randu = la.randu, randn = la.randn, randperm = la.randperm, shuffle = la.shuffle}

function rows.randn_double(n)
  return la.randn(n, "f64")
end

function rows.randint(n)
  return la.randint(1, 1000, n)
end

function rows.choice(a)
  return a:choice(#a)
end

function rows.weighted(a, weights)
  return a:choice(#a, {weights = weights})
end

function rows.half(n)
  return la.choice(2 * n, n, {replace = false})
end

function rows.few(n)
  return la.choice(1000 * n, n, {replace = false})
end

function rows.weighted_half(a, weights)
  return a:choice(#a // 2, {replace = false, weights = weights})
end

function rows.seeded(n)
  return la.generator(1):randu(n)
end

return rows
