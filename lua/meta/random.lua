---@meta _
-- Random integers, permutations, samples and generators.

---@class lunarray.Array
local Array = {}

---@class lunarray.Sampling
---@field replace? boolean Whether a candidate may be drawn again; true by default.
---@field weights? lunarray.Array Each candidate's share of the chance.
---@field dim? integer The dimension to draw along.

---Integers from `low` to `high` inclusive. Takes extents, then [dtype], [options].
---With no extents, gives a Lua integer.
---@param low integer
---@param high integer
---@param ... number|integer[]|lunarray.Dtype|lunarray.Options
---@return any
function la.randint(low, high, ...) end

---1 to `count` in a random order.
---@param count integer
---@param dtype? lunarray.Dtype|lunarray.Options
---@param options? lunarray.Options
---@return lunarray.Array
function la.randperm(count, dtype, options) end

---A new array with the slices in a random order.
---@param a lunarray.Array
---@param dim? integer
---@return lunarray.Array
function la.shuffle(a, dim) end
Array.shuffle = la.shuffle

---Draws from an array's slices, or from 1 to an integer. With no count, gives one of them.
---@param population lunarray.Array|integer
---@param count? integer|lunarray.Sampling
---@param options? lunarray.Sampling
---@return any
function la.choice(population, count, options) end
Array.choice = la.choice

---A random stream of its own. Its methods are like the module's functions.
---@class lunarray.Generator
---@field seed fun(self: lunarray.Generator, seed: integer)
---@field randu fun(self: lunarray.Generator, ...: any): lunarray.Array
---@field randn fun(self: lunarray.Generator, ...: any): lunarray.Array
---@field randint fun(self: lunarray.Generator, low: integer, high: integer, ...: any): any
---@field randperm fun(self: lunarray.Generator, count: integer, ...: any): lunarray.Array
---@field shuffle fun(self: lunarray.Generator, a: lunarray.Array, dim?: integer): lunarray.Array
---@field choice fun(self: lunarray.Generator, population: lunarray.Array|integer, ...: any): any

---An independent stream. Without a seed, it draws one from the module's.
---@param seed? integer
---@return lunarray.Generator
function la.generator(seed) end
