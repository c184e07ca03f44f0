-- Each reduction: row sum_2 is a:sum(2), and sum_0 is a:sum().
local la = require "lunarray"

---@type table<string, fun(a: lunarray.Array): any>
local rows = {}

for name in ("sum prod mean min max argmin argmax var std any all count"):gmatch("%S+") do
  local reduce = la[name]
  rows[name .. "_0"] = reduce
  for dim = 1, 2 do
    rows[name .. "_" .. dim] = function(a)
      return reduce(a, dim)
    end
  end
end

return rows
