-- Sparse matrices. They are made once, outside the timing.
local la = require "lunarray"

---@type table<string, fun(...: lunarray.Array): ...>
local rows = {}

---@param s lunarray.Array
---@return lunarray.Array
local function first_values(s)
  return s:sparse_values()["1:9"]
end

function rows.construct(indices, values, x)
  return first_values(la.sparse(indices, values, {#x, #x}))
end

-- `work` gets the matrix, the dense input, the matrix with its columns reversed, and the indices.
---@param work fun(...: lunarray.Array): any
---@return fun(...: lunarray.Array): any
local function on_matrix(work)
  local a, b
  return function(indices, values, x)
    a = a or la.sparse(indices, values, {#x, #x})
    b = b or a[":, ::-1"]
    return work(a, x, b, indices)
  end
end

rows.banded_vector = on_matrix(function(a, x) return a:matmul(x) end)
rows.scattered_vector = rows.banded_vector
rows.columns = rows.banded_vector
rows.from_left = on_matrix(function(a, x) return x.T:matmul(a) end)
rows.transpose = on_matrix(function(a) return first_values(a:permute(2, 1)) end)
rows.scale = on_matrix(function(a) return first_values(2 * a) end)
rows.add = on_matrix(function(a, _, b) return first_values(a + b) end)
rows.row_sums = on_matrix(function(a) return a:sum(2, {keep = false}) end)
rows.column_sums = on_matrix(function(a) return a:sum(1, {keep = false}) end)
rows.block = on_matrix(function(a) return first_values(a({1, #a // 2}, {#a // 2 + 1, -1})) end)
rows.pick = on_matrix(function(a, _, _, at) return first_values(a[at({1, #a // 10}, 1)]) end)
rows.lookup = on_matrix(function(a) return a(500, 501) end)
rows.position = on_matrix(function(a) return a:sparse_position(1, 1) + a:sparse_count() end)
rows.coordinates = on_matrix(function(a) return a:sparse_indices() end)
rows.origin = on_matrix(function(a) return a({2, 9}):sparse_info().offsets[1] end)

function rows.round_trip(a)
  return a:to_sparse():to_dense()
end

return rows
