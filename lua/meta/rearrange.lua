---@meta _
-- Views, and arrays built by rearranging others.

---@class lunarray.Array
local Array = {}

---A view with any strides within `a`'s storage. Read-only if it overlaps itself.
---@param a lunarray.Array
---@param dims integer[]|integer
---@param strides integer[]|integer
---@param offset? integer
---@return lunarray.Array
function la.as_strided(a, dims, strides, offset) end
Array.as_strided = la.as_strided

---A view without the named dimensions of extent 1, by default all of them.
---@param a lunarray.Array
---@param ... integer|integer[]
---@return lunarray.Array
function la.squeeze(a, ...) end
Array.squeeze = la.squeeze

---A view with a new dimension of extent 1, by default the first.
---@param a lunarray.Array
---@param dim? integer
---@return lunarray.Array
function la.unsqueeze(a, dim) end
Array.unsqueeze = la.unsqueeze

---A read-only view, stretched to a shape.
---@param a lunarray.Array
---@param ... integer|integer[]
---@return lunarray.Array
function la.broadcast_to(a, ...) end
Array.broadcast_to = la.broadcast_to

---Views of so many near-equal parts, or of parts with the listed sizes.
---@param a lunarray.Array
---@param parts integer|integer[]
---@param dim? integer
---@return lunarray.Array[]
function la.split(a, parts, dim) end
Array.split = la.split

---Joins a list of arrays, or the arguments, along a new dimension, by default the first.
---@param a lunarray.Array|lunarray.Array[]
---@param ... lunarray.Array|integer
---@return lunarray.Array
function la.stack(a, ...) end
Array.stack = la.stack

---The slices at some positions, read-only.
---@param a lunarray.Array
---@param indices lunarray.Array|integer[]
---@param dim? integer
---@return lunarray.Array
function la.take(a, indices, dim) end
Array.take = la.take

---All of `a`, so many times along each dimension.
---@param a lunarray.Array
---@param ... integer|integer[]
---@return lunarray.Array
function la.tile(a, ...) end
Array.tile = la.tile

---Each slice several times in a row.
---@param a lunarray.Array
---@param times integer|integer[]|lunarray.Array
---@param dim? integer
---@return lunarray.Array
function la.repeat_each(a, times, dim) end
Array.repeat_each = la.repeat_each

---Moves elements on, and round from the end to the start.
---@param a lunarray.Array
---@param shift integer|integer[]
---@param dim? integer|integer[]
---@return lunarray.Array
function la.roll(a, shift, dim) end
Array.roll = la.roll

---Adds a border: one width, or for each dimension a width or `{before, after}`.
---@param a lunarray.Array
---@param widths integer|(integer|integer[])[]
---@param options? {mode?: "constant"|"edge"|"reflect"|"wrap", value?: lunarray.Value}
---@return lunarray.Array
function la.pad(a, widths, options) end
Array.pad = la.pad

---Each slice less the one before it, `n` times over.
---@param a lunarray.Array
---@param dim? integer|{n: integer}
---@param options? {n: integer}
---@return lunarray.Array
function la.diff(a, dim, options) end
Array.diff = la.diff

---At rank 1, a matrix with `a` on diagonal `k`. Otherwise a view of that diagonal.
---@param a lunarray.Array
---@param k? integer
---@return lunarray.Array
function la.diag(a, k) end
Array.diag = la.diag

---Zeros above diagonal `k`.
---@param a lunarray.Array
---@param k? integer
---@return lunarray.Array
function la.tril(a, k) end
Array.tril = la.tril

---Zeros below diagonal `k`.
---@param a lunarray.Array
---@param k? integer
---@return lunarray.Array
function la.triu(a, k) end
Array.triu = la.triu

---A grid for each vector. The first runs along the rows, or with `"ij"` down the columns.
---@param a lunarray.Array
---@param ... lunarray.Array|{indexing: "xy"|"ij"}
---@return lunarray.Array ...
function la.meshgrid(a, ...) end
Array.meshgrid = la.meshgrid
