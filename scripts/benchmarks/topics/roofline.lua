-- Copies and reductions of several shapes, which only memory should limit. For GPUs alone.
local la = require "lunarray"

local function sums_along(dim)
  return function(a)
    return a:sum(dim)
  end
end

---@type table<string, fun(...: lunarray.Array): ...>
local rows = {
  whole = la.sum,
  tall = sums_along(1),
  wide = sums_along(2),
  short = sums_along(1),
  across = sums_along(2),
}

function rows.scale(a)
  return 2 * a
end

function rows.transpose(a)
  return a.T:copy("f")
end

return rows
