---@meta _
-- Reductions. With no dimension, a reduction gives a Lua value.

---@class lunarray.Array
local Array = {}

---@class lunarray.ReduceOptions
---@field keep? boolean Keep reduced dimensions at extent 1; true when they are named.
---@field skip_nan? boolean
---@field ddof? number For var and std; 1 by default.

---The sum; 64-bit for integers and b8.
---@param a lunarray.Array
---@param dim? integer|integer[]|lunarray.ReduceOptions
---@param options? lunarray.ReduceOptions
---@return any
function la.sum(a, dim, options) end
Array.sum = la.sum

---The product.
---@param a lunarray.Array
---@param dim? integer|integer[]|lunarray.ReduceOptions
---@param options? lunarray.ReduceOptions
---@return any
function la.prod(a, dim, options) end
Array.prod = la.prod

---The arithmetic mean.
---@param a lunarray.Array
---@param dim? integer|integer[]|lunarray.ReduceOptions
---@param options? lunarray.ReduceOptions
---@return any
function la.mean(a, dim, options) end
Array.mean = la.mean

---The least element.
---@param a lunarray.Array
---@param dim? integer|integer[]|lunarray.ReduceOptions
---@param options? lunarray.ReduceOptions
---@return any
function la.min(a, dim, options) end
Array.min = la.min

---The greatest element.
---@param a lunarray.Array
---@param dim? integer|integer[]|lunarray.ReduceOptions
---@param options? lunarray.ReduceOptions
---@return any
function la.max(a, dim, options) end
Array.max = la.max

---The position of the first least element.
---@param a lunarray.Array
---@param dim? integer|integer[]|lunarray.ReduceOptions
---@param options? lunarray.ReduceOptions
---@return any
function la.argmin(a, dim, options) end
Array.argmin = la.argmin

---The position of the first greatest element.
---@param a lunarray.Array
---@param dim? integer|integer[]|lunarray.ReduceOptions
---@param options? lunarray.ReduceOptions
---@return any
function la.argmax(a, dim, options) end
Array.argmax = la.argmax

---The variance, divided by n - ddof.
---@param a lunarray.Array
---@param dim? integer|integer[]|lunarray.ReduceOptions
---@param options? lunarray.ReduceOptions
---@return any
function la.var(a, dim, options) end
Array.var = la.var

---The standard deviation, from the variance divided by n - ddof.
---@param a lunarray.Array
---@param dim? integer|integer[]|lunarray.ReduceOptions
---@param options? lunarray.ReduceOptions
---@return any
function la.std(a, dim, options) end
Array.std = la.std

---The middle value, or the mean of the two.
---@param a lunarray.Array
---@param dim? integer|integer[]|lunarray.ReduceOptions
---@param options? lunarray.ReduceOptions
---@return any
function la.median(a, dim, options) end
Array.median = la.median

---Whether any element is not zero.
---@param a lunarray.Array
---@param dim? integer|integer[]|lunarray.ReduceOptions
---@param options? lunarray.ReduceOptions
---@return any
function la.any(a, dim, options) end
Array.any = la.any

---Whether no element is zero.
---@param a lunarray.Array
---@param dim? integer|integer[]|lunarray.ReduceOptions
---@param options? lunarray.ReduceOptions
---@return any
function la.all(a, dim, options) end
Array.all = la.all

---The number of elements that are not zero.
---@param a lunarray.Array
---@param dim? integer|integer[]|lunarray.ReduceOptions
---@param options? lunarray.ReduceOptions
---@return any
function la.count(a, dim, options) end
Array.count = la.count
