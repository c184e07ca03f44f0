---@meta _
-- Strides, slices, tensors and compression.

---@class lunarray.Array
local Array = {}

---The first stride in "f" order, and the last in "c".
---@param a lunarray.Array
---@return integer
function la.inner_stride(a) end
Array.inner_stride = la.inner_stride

---The one step that visits every element, if there is one.
---@param a lunarray.Array
---@return integer?
function la.element_stride(a) end
Array.element_stride = la.element_stride

---The rank, offset, order, shape and strides.
---@param a lunarray.Array
---@return string
function la.shape_info(a) end
Array.shape_info = la.shape_info

---A view with one dimension fixed; of a vector, the element.
---@param a lunarray.Array
---@param index integer
---@param dim? integer
---@return any
function la.slice(a, index, dim) end
Array.slice = la.slice

---A view that keeps `dims`, numbered with the last other dimension fastest.
---@param a lunarray.Array
---@param index integer
---@param dims integer|integer[]
---@return lunarray.Array
function la.tensor_along(a, index, dims) end
Array.tensor_along = la.tensor_along

---How many tensors keep `dims`.
---@param a lunarray.Array
---@param dims integer|integer[]
---@return integer
function la.tensor_count(a, dims) end
Array.tensor_count = la.tensor_count

---Iterates over the numbers and views of the tensors that keep `dims`.
---@param a lunarray.Array
---@param dims integer|integer[]
---@return fun(a: lunarray.Array, last: integer): integer, lunarray.Array
---@return lunarray.Array
---@return integer
function la.tensors(a, dims) end
Array.tensors = la.tensors

---The elements in a slice that fixes `dims`, by default the first.
---@param a lunarray.Array
---@param dims? integer|integer[]
---@return integer
function la.length_per_slice(a, dims) end
Array.length_per_slice = la.length_per_slice

---The elements before `a[index]`, counted in "c" order.
---@param a lunarray.Array
---@param index integer
---@return integer
function la.offset_for_slice(a, index) end
Array.offset_for_slice = la.offset_for_slice

---How many tensors of a shape fill one slice.
---@param a lunarray.Array
---@param shape integer|integer[]
---@return integer
function la.tensors_per_slice(a, shape) end
Array.tensors_per_slice = la.tensors_per_slice

---The slice in which a tensor of a shape lies.
---@param a lunarray.Array
---@param index integer
---@param shape integer|integer[]
---@return integer
function la.slice_of_tensor(a, index, shape) end
Array.slice_of_tensor = la.slice_of_tensor

---Compresses the storage until its next use. "f16" rounds the elements.
---@param a lunarray.Array
---@param codec? "zstd"|"f16"
---@return lunarray.Array a
function la.compress(a, codec) end
Array.compress = la.compress

---Expands a compressed storage now.
---@param a lunarray.Array
---@return lunarray.Array a
function la.decompress(a) end
Array.decompress = la.decompress

---Whether the storage is compressed.
---@param a lunarray.Array
---@return boolean
function la.is_compressed(a) end
Array.is_compressed = la.is_compressed
