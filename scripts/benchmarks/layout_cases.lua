-- The functions that layouts.lua times. Those that share all their code with one here are left out.
local la = require "lunarray"

---@class LayoutCase
---@field name string
---@field work fun(a: lunarray.Array, dim: integer): any
---@field input fun(shape: integer[]): lunarray.Array
---@field along? boolean It takes a dimension.
---@field matrices? boolean

---@type LayoutCase[]
local cases = {}

local function positive_definite(shape)
  local a = la.randu(shape, "f64")
  return (a + a.T) / shape[1] + 2 * la.eye(shape[1], "f64")
end

local function labels(shape)
  return la.randint(1, 3, shape)
end

local function mask(shape)
  return la.randu(shape):gt(0.5)
end

-- Each line of `calls` is an expression of `a`, and perhaps of `dim`.
---@param calls string
---@param input fun(shape: integer[]): lunarray.Array
local function add(calls, input)
  for code in calls:gmatch("%S[^\n]*") do
    cases[#cases + 1] = {
      name = code,
      work = assert(load("local la = ...; return function(a, dim) return " .. code .. " end"))(la),
      input = input,
      along = code:find("dim") ~= nil,
      matrices = input == positive_definite,
    }
  end
end

---@param names string
---@param arguments string
---@return string calls
local function methods(names, arguments)
  return (names:gsub("(%S+) ?", "a:%1(" .. arguments .. ")\n"))
end

add(methods("sum prod mean min argmax var median logsumexp softmax", "dim"), la.randu)
add(methods("cumsum cummax sort argsort shuffle diff", "dim"), la.randu)
add([[
  a + a
  a:exp()
  a:addi(1)
  a:gt(0.5)
  a:copy()
  a:copy("f")
  a:copy("c")
  a:as_type("f64")
  a:flat():copy()
  a:sum()
  a:argmin()
  a:var()
  a:median()
  a:norm()
  a:norm(2, dim)
  a:allclose(a)
  a[a:gt(0.5)]
  a:quantile({0.1, 0.9}, dim)
  a:topk(2, dim)
  a:unique()
  a:histogram(50)
  la.range(0, 1, 0.01):searchsorted(a)
  a:interp(la.range(0, 1, 0.01), la.range(0, 1, 0.01))
  a:concat(a, dim)
  a:stack(a, dim)
  a:take(la.range(a:size(dim), 1, -1), dim)
  a:tile(2, 2)
  a:repeat_each(2, dim)
  a:repeat_each(la.constant(2, a:size(dim), "s64"), dim)
  a:roll(1, dim)
  a:pad({1, 1})
  a:pad({1, 1}, {mode = "reflect"})
  a:tril()
  a:fftshift()
  a:fft(nil, dim)
  a:rfft(nil, dim)
  a:irfft(a:size(dim), dim)
  a:fft2()
  a:convolve(la.ones(3, 3), "same")
  a:matmul(la.ones(a:size(2)))
  la.ones(1, #a):matmul(a)
  a:to_sparse():sparse_count()
  a:to_ctype()
]], la.randu)
add("a:count(dim)\na:find()", mask)
add("a:bincount()\na:take_along(a, dim)\na:copy():put_along(a, 1, dim)", labels)
add([[
  a:matmul(a)
  a.T:matmul(a)
  la.einsum("ij...,kj...->ik...", a, a)
  a:solve(a)
  a:solve_triangular(a, "upper")
  a:lstsq(a)
  a:matrix_norm(1)
]] .. methods("inv det lu qr cholesky svd eigh eigvals", ""), positive_definite)

return cases
