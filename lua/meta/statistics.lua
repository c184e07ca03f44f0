---@meta _
-- Quantiles, covariances, softmax and its kin, and closeness.

---@class lunarray.Array
local Array = {}

---Quantiles, from 0 to 1. Several take the place of the first reduced dimension.
---@param a lunarray.Array
---@param q number|number[]|lunarray.Array
---@param dim? integer|integer[]|lunarray.QuantileOptions
---@param options? lunarray.QuantileOptions
---@return any
function la.quantile(a, q, dim, options) end
Array.quantile = la.quantile

---Quantiles, from 0 to 100.
---@param a lunarray.Array
---@param q number|number[]|lunarray.Array
---@param dim? integer|integer[]|lunarray.QuantileOptions
---@param options? lunarray.QuantileOptions
---@return any
function la.percentile(a, q, dim, options) end
Array.percentile = la.percentile

---The covariances of the columns. Vectors give a Lua value.
---@param a lunarray.Array
---@param b? lunarray.Array|{ddof?: number}
---@param options? {ddof?: number}
---@return any
function la.cov(a, b, options) end
Array.cov = la.cov

---The correlations of the columns. Vectors give a Lua value.
---@param a lunarray.Array
---@param b? lunarray.Array
---@return any
function la.corrcoef(a, b) end
Array.corrcoef = la.corrcoef

---log(sum(exp(a))), without overflow.
---@param a lunarray.Array
---@param dim? integer|integer[]|lunarray.ReduceOptions
---@param options? lunarray.ReduceOptions
---@return any
function la.logsumexp(a, dim, options) end
Array.logsumexp = la.logsumexp

---exp(a) / sum(exp(a)), by default along the first dimension.
---@param a lunarray.Array
---@param dim? integer|integer[]
---@return lunarray.Array
function la.softmax(a, dim) end
Array.softmax = la.softmax

---1 / (1 + exp(-a)).
---@param a lunarray.Value
---@return lunarray.Array
function la.sigmoid(a) end
Array.sigmoid = la.sigmoid

---The logarithm of the gamma function's size.
---@param a lunarray.Value
---@return lunarray.Array
function la.lgamma(a) end
Array.lgamma = la.lgamma

---Where a equals b, or abs(a - b) <= atol + rtol * abs(b).
---@param a lunarray.Value
---@param b lunarray.Value
---@param options? {rtol?: number, atol?: number, equal_nan?: boolean}
---@return lunarray.Array
function la.isclose(a, b, options) end
Array.isclose = la.isclose

---Whether isclose holds everywhere.
---@param a lunarray.Value
---@param b lunarray.Value
---@param options? {rtol?: number, atol?: number, equal_nan?: boolean}
---@return boolean
function la.allclose(a, b, options) end
Array.allclose = la.allclose

---@class lunarray.QuantileOptions
---@field keep? boolean
---@field skip_nan? boolean
---@field method? "linear"|"weibull"
