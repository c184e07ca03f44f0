-- Questions about an array. A row asks each of a group once, and gives the number of rows.
local la = require "lunarray"

---@param names string
---@param ... any What follows the array in each call.
---@return fun(a: lunarray.Array): integer
local function asking(names, ...)
  local functions, first, second = {}, ...
  for name in names:gmatch("%S+") do
    functions[#functions + 1] = la[name]
  end
  local count = select("#", ...)
  return function(a)
    for _, ask in ipairs(functions) do
      if count == 0 then
        ask(a)
      elseif count == 1 then
        ask(a, first)
      else
        ask(a, first, second)
      end
    end
    return #a
  end
end

return {
  extents = asking("dims numdims elements strides offset order device dtype type"),
  extent = asking("size tensor_count length_per_slice offset_for_slice", 1),
  shapes = asking("is_empty is_scalar is_row is_column is_vector is_matrix is_linear is_owner"),
  types = asking([[is_real is_complex is_single is_double is_real_floating is_floating
    is_integer is_bool]]),
  storage = asking("is_sparse is_compressed inner_stride element_stride raw_ptr device_ptr"),
  text = asking("shape_info"),
  per_slice = asking("tensors_per_slice", 10),
  tensor = asking("tensor_along slice_of_tensor", 1, 1),
}
