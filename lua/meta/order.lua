---@meta _
-- Sorting, searching, running totals and counting. A dimension defaults to the first.

---@class lunarray.Array
local Array = {}

---Each line along a dimension, sorted with NaN last.
---@param a lunarray.Array
---@param dim? integer|{descending?: boolean}
---@param options? {descending?: boolean}
---@return lunarray.Array
function la.sort(a, dim, options) end
Array.sort = la.sort

---The positions that sort each line. Ties keep their order.
---@param a lunarray.Array
---@param dim? integer|{descending?: boolean}
---@param options? {descending?: boolean}
---@return lunarray.Array
function la.argsort(a, dim, options) end
Array.argsort = la.argsort

---The k greatest values of each line, best first.
---@param a lunarray.Array
---@param k integer
---@param dim? integer|{smallest?: boolean}
---@param options? {smallest?: boolean}
---@return lunarray.Array values
---@return lunarray.Array positions
function la.topk(a, k, dim, options) end
Array.topk = la.topk

---The distinct elements, sorted; then those of the counts and the inverse that are asked for.
---@param a lunarray.Array
---@param options? {counts?: boolean, inverse?: boolean}
---@return lunarray.Array values
---@return lunarray.Array ...
function la.unique(a, options) end
Array.unique = la.unique

---The positions at which to insert values into a sorted vector. A number gives a number.
---@param sorted lunarray.Array
---@param values lunarray.Value
---@param options? {side?: "left"|"right"}
---@return any
function la.searchsorted(sorted, values, options) end
Array.searchsorted = la.searchsorted

---Running sums; 64-bit for integers and b8.
---@param a lunarray.Array
---@param dim? integer
---@return lunarray.Array
function la.cumsum(a, dim) end
Array.cumsum = la.cumsum

---Running products; 64-bit for integers and b8.
---@param a lunarray.Array
---@param dim? integer
---@return lunarray.Array
function la.cumprod(a, dim) end
Array.cumprod = la.cumprod

---The least element so far.
---@param a lunarray.Array
---@param dim? integer
---@return lunarray.Array
function la.cummin(a, dim) end
Array.cummin = la.cummin

---The greatest element so far.
---@param a lunarray.Array
---@param dim? integer
---@return lunarray.Array
function la.cummax(a, dim) end
Array.cummax = la.cummax

---How often each of 1, 2, 3... occurs.
---@param a lunarray.Array
---@param options? {weights?: lunarray.Array, length?: integer}
---@return lunarray.Array
function la.bincount(a, options) end
Array.bincount = la.bincount

---Counts the elements in equal bins (10 by default), or between given edges.
---@param a lunarray.Array
---@param bins? integer|lunarray.Array|lunarray.HistogramOptions
---@param options? lunarray.HistogramOptions
---@return lunarray.Array counts
---@return lunarray.Array edges
function la.histogram(a, bins, options) end
Array.histogram = la.histogram

---Straight lines between known points, at x. A number gives a number.
---@param x lunarray.Value
---@param known_x lunarray.Array
---@param known_y lunarray.Array
---@param options? {left?: lunarray.Value, right?: lunarray.Value}
---@return any
function la.interp(x, known_x, known_y, options) end
Array.interp = la.interp

---@class lunarray.HistogramOptions
---@field range? number[] The outer edges of equal bins.
---@field weights? lunarray.Array
---@field density? boolean
