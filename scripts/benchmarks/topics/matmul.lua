-- Matrix products.
local la = require "lunarray"

---@type table<string, fun(...: lunarray.Array): ...>
local rows = {single = la.matmul, double = la.matmul}

function rows.transposed(a, b)
  return a.T:matmul(b)
end

return rows
