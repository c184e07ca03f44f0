-- What the specs of linear algebra share.
local assert = require "luassert"
local la = require "lunarray"

local linear = {}

linear.dtypes = {"f32", "f64", "c32", "c64"}

function linear.f64(values)
  return la.array(values, "f64")
end

-- Checks the shape, and the values to a share of the largest, by default as fits the precision.
function linear.close(expected, found, tolerance)
  if type(expected) == "table" then
    expected = la.array(expected, found:is_complex() and "c64" or "f64")
  end
  assert.same(expected.shape, found.shape)
  local allowed = (tolerance or found:is_single() and 2e-4 or 1e-11) * expected:norm(math.huge)
  local apart = (found - expected):norm(math.huge)
  assert.is_true(apart <= allowed, ("off by %g, where %g is allowed"):format(apart, allowed))
end

-- Random matrices whose leading diagonal keeps them well conditioned, with their rows reversed so
-- that elimination must swap them.
function linear.regular(dims, dtype)
  return (la.randn(dims, dtype) + la.eye(dims, dtype) * 4 * math.sqrt(dims[1])):flip(1)
end

-- The same values in layouts that are not dense and column-major.
function linear.layouts(a)
  local spaced = la.zeros(2 * #a, a:size(2), a:dtype())["1:-1:2"]:assign(a)
  return {a:copy("c"), a:flip(1):copy():flip(1), spaced, a + 0}
end

return linear
