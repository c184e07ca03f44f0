-- Rolled arrays inside expressions, which run in pieces.
local la = require "lunarray"
local support = require "support"

-- The same as a:roll(shift, dim), by a pick.
local function picked(a, shift, dim)
  local items = {}
  for d = 1, dim - 1 do items[d] = {} end
  items[dim] = (la.range(0, a:size(dim) - 1) - shift) % a:size(dim) + 1
  return a[items]:copy():eval()
end

describe("a rolled array", function()
  it("joins the pass of a periodic stencil", function()
    local u, total = support.counting({200, 150}, "s32"), nil
    assert.equal(1, support.kernels(function()
      total = la.eval(u:roll(1, 1) + u:roll(-1, 1) + u:roll(1, 2) + u:roll(-1, 2) - 4 * u)
    end))
    assert.equal(picked(u, 1, 1) + picked(u, -1, 1) + picked(u, 1, 2) + picked(u, -1, 2) - 4 * u,
                 total)
  end)

  it("is right among any number of others, in any layout, under reductions and writes", function()
    math.randomseed(7)
    for _, dims in ipairs {{3000}, {70, 45}, {200, 180}, {2, 9, 1, 300}, {6, 5, 7, 8}} do
      local dense = support.counting(dims, "s64")
      for _, a in ipairs {dense, dense:copy("c"), dense:flip(1), dense["::2"]} do
        for _, terms in ipairs {1, 3, 12} do
          local found, expected = la.range(1, #a), la.range(1, #a)
          for _ = 1, terms do
            local lazy, plain = a, a
            for _ = 1, math.random(4) do
              local shift, dim = math.random(-9, 9), math.random(#dims)
              lazy, plain = lazy:roll(shift, dim), picked(plain, shift, dim)
            end
            found, expected = found * 3 + lazy, la.eval(expected * 3 + plain)
          end
          assert.equal(expected:sum(1), (found + 0):sum(1))
          assert.equal(expected, (found + 0):eval())
          assert.equal(expected, la.zeros(a.shape, "s64", {order = "c"}):assign(found))
        end
      end
    end
  end)

  it("broadcasts, scatters, and is read before its source is written", function()
    local u, row = support.counting({90, 60}, "s32"), support.counting({1, 60}, "s32")
    local wide = support.counting({1, 400}, "s32")
    assert.equal(u[":, 1"] + picked(wide, 5, 2), (u[":, 1"] + wide:roll(5, 2)):eval())
    local earlier, expected = u:roll(2, 2), picked(u, 2, 2)
    local sum = picked(u, -1, 1) + u + row
    u:addi(u:roll(-1, 1) + row)
    assert.equal(sum, u)
    assert.equal(expected, earlier)
    u[la.range(90, 1, -1)] = sum:roll(3, 1)
    assert.equal(picked(sum, 3, 1):flip(1), u)
  end)
end)
