-- However long a script runs, the process does not grow. soak_host gives this a mode and a count:
--   operations  mixed calls of the library, failing ones too, in both modes of the collector
--   structures  expressions that are all different, which the compiler keeps count of
--   kernels     the same, each of them compiled
-- luacheck: read globals la malloc_bytes library_count setenv
local mode, count = ...
local random, MB = math.random, 1 << 20
local ROUNDS, WARM_UP = 12, 4

math.randomseed(1)
la.seed(1)
la.set_device("cpu")
la.config{jit = true}

-- Each is given two real matrices of one shape, and gives a third or nothing.
local operations = {
  function(a, b) return a + b end,
  function(a, b) return a - b end,
  function(a, b) return la.maximum(a, b) end,
  function(a) return a * random() end,
  function(a) return a:sin() end,
  function(a) return a:flip(random(2)) end,
  function(a) return a:copy(random(2) == 1 and "c" or "f") end,
  function(a) return a:as_type(random(2) == 1 and "f32" or "f64") end,
  function(a) return a:eval() end,
  function(a) return la.randn(a.shape) end,
  function(a) return a:roll(1, 2) end,
  function(a) return a:cumsum(1) / #a end,
  function(a) return a - a:mean(random(2)) end,
  function(a, b) return la.where(a:gt(b), a, 0.5) end,
  function(a) return a[la.randperm(#a)]:copy() end,
  function(a) return a:sort(1) end,
  function(a) return a:matmul(la.eye(a:size(2), a:dtype())) end,
  function(a) return a:round():to_sparse():to_dense() end,
  function(a) return la.array(a:to_ctype(), a.shape, a:dtype()) end,
  function(a, b) return la.concat(a["1:1"], b["2:-1"], 1) end,
  function(a, b) return la.scope(function() return (a + b) / 2 end) end,
  function(a, b) return coroutine.wrap(function() coroutine.yield(a * b) end)():tanh() end,
  function(a, b) a:assign(b) end,
  function(a, b) a[":, 1"] = b[":, -1"] end,
  function(a) a["2:-1"] = a["1:-2"] end,
  function(a) a:muli(0.5) end,
  function(a) a:set(1, 2, random()) end,
  function(a) a[a:abs():gt(2)] = 1 end,
  function(a) a:add_at(la.array({1, 2, 1}), 0.25) end,
  function(a) local _ = a(2, 1) end,
  function(a) a:sum() end,
  function(a) a:argmax(1) end,
  function(a) a:std(2) end,
  function(a) a[1]:to_table() end,
  function(a) a["1:2, 1:2"]:copy():compress():sum() end,
  function(a) tostring(a["1:2, 1:2"]) end,
  function(a) local _ <close> = a * la.i end,
  function(a) la.free(a + 1) end,
  function(a) assert(not pcall(la.add, a, la.ones(#a + 1))) end,
  function(a) assert(not pcall(la.take, a, la.array({1, #a + 1}))) end,
  function(a) assert(not pcall(la.idiv, a:as_type("s32"), la.zeros(#a, "s32"))) end,
}

-- Families of arrays, each with its shape and how often it is chosen.
local families = {
  {shape = {300, 500}, one_in = 1500},
  {shape = {100, 70}, one_in = 60},
  {shape = {20, 15}, one_in = 3},
  {shape = {3, 4}, one_in = 1},
}

local function refill()
  for _, family in ipairs(families) do
    for i = 1, 6 do
      family[i] = la.randn(family.shape):eval()
    end
  end
end

local function operate()
  local family
  for _, candidate in ipairs(families) do
    family = family or random(candidate.one_in) == 1 and candidate
  end
  local result = operations[random(#operations)](family[random(6)], family[random(6)])
  if result then
    family[random(6)] = result
  end
end

-- Spells out a serial number in ops, so that no two expressions are alike.
local serial, digits = 0, {la.add, la.sub, la.mul, la.minimum}
local function new_structure()
  local a, b = families[2][1], families[2][2]
  serial = serial + 1
  for place = 0, 14, 2 do
    a = digits[(serial >> place & 3) + 1](a, b)
  end
  a:eval()
end

local function footprint()
  local memory = la.memory()
  return {pool = memory.used + memory.cached, heap = collectgarbage("count") * 1024 // 1,
          malloc = malloc_bytes() - memory.used - memory.cached, libraries = library_count()}
end

-- Gives the most that was held during a round, and what is left once all else is dropped.
local function round(number, step)
  collectgarbage(number % 2 == 0 and "generational" or "incremental")
  local most = footprint()
  for i = 1, math.ceil(count / ROUNDS) do
    step()
    for name, size in pairs(i % 500 == 0 and footprint() or {}) do
      most[name] = math.max(most[name], size)
    end
  end
  refill()
  collectgarbage()
  collectgarbage()
  local left = footprint()
  left.pool = la.memory().used
  print(("round %2d: at most %9d bytes in the pool, %8d in Lua, %8d in malloc; then %d, %d, %d; "
    .. "%d libraries"):format(number, most.pool, most.heap, most.malloc, left.pool, left.heap,
                              left.malloc, left.libraries))
  return most, left
end

if mode == "kernels" then
  setenv("LUNARRAY_COMPILE_AFTER", "0")
elseif mode == "operations" then
  setenv("LUNARRAY_COMPILE_AFTER", "1000000")
end
refill()

-- The peaks are bounded outright. What is left may grow only by spare records, which are few.
local peak = {pool = 96 * MB, heap = 16 * MB, malloc = 64 * MB}
local growth = {pool = 0, heap = 64 << 10, malloc = 1 * MB, libraries = 0}
local settled
for number = 1, ROUNDS do
  local most, left = round(number, mode == "operations" and operate or new_structure)
  settled = number <= WARM_UP and left or settled
  for name, allowed in pairs(growth) do
    assert(most[name] <= (peak[name] or math.huge), name .. " is too large")
    assert(left[name] - settled[name] <= allowed, name .. " keeps growing")
  end
end
assert(mode ~= "kernels" or la.stats().compiles > 0.9 * count, "too few kernels were compiled")
