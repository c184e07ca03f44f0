-- Matrix products.
local la = require "lunarray"

---@type table<string, fun(...: lunarray.Array): ...>
local rows = {single = la.matmul, double = la.matmul, half = la.matmul, vector = la.matmul}
rows.thin, rows.integers = la.matmul, la.matmul

function rows.transposed(a, b)
  return a.T:matmul(b)
end

function rows.gram(a)
  return a.T:matmul(a)
end
rows.tall_gram = rows.gram

function rows.batch(a, b)
  return a:reshape(4, 4, -1):matmul(b:reshape(4, 4, -1)):flat()
end

return rows
