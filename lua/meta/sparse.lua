---@meta _
-- Sparse arrays. They have the same methods as dense ones, and most of those refuse them.

---@class lunarray.Array
local Array = {}

---A sparse array, which never changes. Repeats add.
---@param indices lunarray.Array|table Entries x rank.
---@param values lunarray.Value|table One for each entry, or one for all.
---@param dims integer[]|number
---@param dtype? lunarray.Dtype|{device: string}
---@param options? {device: string}
---@return lunarray.Array
function la.sparse(indices, values, dims, dtype, options) end

---A sparse array of the elements that are not zero.
---@param a lunarray.Array
---@return lunarray.Array
function la.to_sparse(a) end
Array.to_sparse = la.to_sparse

---A dense copy.
---@param s lunarray.Array
---@return lunarray.Array
function la.to_dense(s) end
Array.to_dense = la.to_dense

---The number of stored entries.
---@param s lunarray.Array
---@return integer
function la.sparse_count(s) end
Array.sparse_count = la.sparse_count

---The stored indices, as a read-only entries x rank of s64, sorted by the first, then the second...
---@param s lunarray.Array
---@return lunarray.Array
function la.sparse_indices(s) end
Array.sparse_indices = la.sparse_indices

---The stored values, read-only, in the order of their indices.
---@param s lunarray.Array
---@return lunarray.Array
function la.sparse_values(s) end
Array.sparse_values = la.sparse_values

---An element's place among the stored values, or nil.
---@param s lunarray.Array
---@param ... number|integer[]
---@return integer?
function la.sparse_position(s, ...) end
Array.sparse_position = la.sparse_position

---How a slice lies along each dimension of its parent. A pick has step 0.
---@param s lunarray.Array
---@return {fixed: boolean[], offsets: integer[], steps: integer[]}
function la.sparse_info(s) end
Array.sparse_info = la.sparse_info
