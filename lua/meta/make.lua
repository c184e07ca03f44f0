---@meta _
-- Making arrays, and getting their elements out.

---@class lunarray.Array
local Array = {}

---@class lunarray.SourceOptions: lunarray.Options
---@field offset? integer
---@field strides? integer[]
---@field is_device? boolean

---Copies a nested or flat table, a string of bytes, a number, an array or a pointer.
---@param source? table|string|lunarray.Value|lightuserdata
---@param dims? integer[]|integer|lunarray.Dtype|lunarray.SourceOptions
---@param dtype? lunarray.Dtype|lunarray.SourceOptions
---@param options? lunarray.SourceOptions
---@return lunarray.Array
function la.array(source, dims, dtype, options) end
Array.array = la.array

---Zeros. Takes extents or a table of them, then [dtype], [options].
---@param ... number|integer[]|lunarray.Dtype|lunarray.Options
---@return lunarray.Array
function la.zeros(...) end

---Ones. Takes extents or a table of them, then [dtype], [options].
---@param ... number|integer[]|lunarray.Dtype|lunarray.Options
---@return lunarray.Array
function la.ones(...) end

---Ones on the diagonal; one extent gives a square. Takes extents or a table of them, then [dtype], [options].
---@param ... number|integer[]|lunarray.Dtype|lunarray.Options
---@return lunarray.Array
function la.eye(...) end

---Uniform draws from [0, 1). Takes extents or a table of them, then [dtype], [options].
---@param ... number|integer[]|lunarray.Dtype|lunarray.Options
---@return lunarray.Array
function la.randu(...) end

---Standard normal draws. Takes extents or a table of them, then [dtype], [options].
---@param ... number|integer[]|lunarray.Dtype|lunarray.Options
---@return lunarray.Array
function la.randn(...) end

---One value throughout. Takes extents or a table of them, then [dtype], [options].
---@param value lunarray.Value
---@param ... number|integer[]|lunarray.Dtype|lunarray.Options
---@return lunarray.Array
function la.constant(value, ...) end

---From `first` to `last` inclusive; s64 for integers.
---@param first number
---@param last number
---@param step? number|lunarray.Dtype|lunarray.Options
---@param dtype? lunarray.Dtype|lunarray.Options
---@param options? lunarray.Options
---@return lunarray.Array
function la.range(first, last, step, dtype, options) end

---`count` evenly spaced numbers, with both ends.
---@param first number
---@param last number
---@param count integer
---@param dtype? lunarray.Dtype|lunarray.Options
---@param options? lunarray.Options
---@return lunarray.Array
function la.linspace(first, last, count, dtype, options) end

---Restarts the random stream.
---@param seed integer
function la.seed(seed) end

---A dense, writable copy.
---@param a lunarray.Array
---@param order? lunarray.Order|{order: lunarray.Order}
---@return lunarray.Array
function la.copy(a, order) end
Array.copy = la.copy

---A copy in another dtype. Integer types truncate and saturate.
---@param a lunarray.Array
---@param dtype lunarray.Dtype
---@return lunarray.Array
function la.as_type(a, dtype) end
Array.as_type = la.as_type

---A copy on a device.
---@param a lunarray.Array
---@param device string
---@return lunarray.Array
function la.to(a, device) end
Array.to = la.to

---Nested tables, with the first dimension outermost.
---@param a lunarray.Array
---@return any
function la.to_table(a) end
Array.to_table = la.to_table

---Nested tables, with the last dimension outermost unless `row_major`.
---@param a lunarray.Array
---@param row_major? boolean
---@return any
function la.to_list(a, row_major) end
Array.to_list = la.to_list

---A flat table, column-major unless `row_major`.
---@param a lunarray.Array
---@param row_major? boolean
---@param return_shape? boolean
---@return any[] elements
---@return integer[]? shape
function la.to_array(a, row_major, return_shape) end
Array.to_array = la.to_array

---A string of packed C values, column-major unless `row_major`.
---@param a lunarray.Array
---@param row_major? boolean
---@param return_shape? boolean
---@return string bytes
---@return integer[]? shape
function la.to_ctype(a, row_major, return_shape) end
Array.to_ctype = la.to_ctype

---The only element; a complex one as its two parts.
---@param a lunarray.Array
---@return any value
---@return number? imaginary
function la.item(a) end
Array.item = la.item
