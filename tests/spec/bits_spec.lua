-- A program gives the same bits fused or not, on any number of threads, wherever an element lies.
local la = require "lunarray"

local function bits_with(config, compute)
  local before = la.config()
  la.config(config)
  local bits = compute():to_ctype()
  la.config(before)
  return bits
end

local function cpu_random(dims, dtype, order)
  return la.randn(dims, dtype, {order = order, device = "cpu"}):copy()
end

describe("the bits of a result", function()
  local shapes = {{5000}, {3, 7000}, {7000, 3}, {130, 700}, {1100, 90}, {3, 5, 2000}, {40, 50, 60}}

  it("do not depend on fusion or threads, for sums along any dimensions", function()
    la.seed(1)
    for _, dims in ipairs(shapes) do
      for _, dtype in ipairs {"f32", "f64", "c32"} do
        local a, b = cpu_random(dims, dtype, "f"), cpu_random(dims, dtype, "c")
        for _, other in ipairs {a:flip(1), b} do
          for axes = 1, (1 << #dims) - 1 do
            local along = {}
            for d = 1, #dims do along[#along + 1] = axes >> (d - 1) & 1 == 1 and d or nil end
            local function compute() return (a["2:-1"] * other["1:-2"] + 0.1):sum(along) end
            local plain = bits_with({fuse = false, threads = 1}, compute)
            for _, threads in ipairs {1, 2, 5} do
              assert(bits_with({fuse = true, threads = threads}, compute) == plain)
            end
          end
        end
      end
    end
  end)

  it("do not depend on whether an element is in a loop's tail", function()
    la.seed(2)
    local names = {"exp", "log", "sin", "cos", "tan", "tanh", "asinh", "atan", "sqrt", "abs"}
    for _, dtype in ipairs {"f16", "f32", "f64", "c32", "c64"} do
      local x = cpu_random({1100}, dtype)
      x = x:is_complex() and x or x:abs()
      local functions = {function(v) return v * (v + 1) / (v + 2) end, function(v) return v ^ v end}
      for _, name in ipairs(names) do functions[#functions + 1] = la[name] end
      for _, f in ipairs(functions) do
        local whole = f(x)
        for _, range in ipairs {{1, 1}, {7, 9}, {20, 50}, {3, 1030}} do
          assert(f(x[{range}]):to_ctype() == whole[{range}]:to_ctype())
        end
      end
    end
  end)
end)
