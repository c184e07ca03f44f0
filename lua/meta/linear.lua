---@meta _
-- Linear algebra. A matrix is the first two dimensions, and the others are a batch.

---@class lunarray.Array
local Array = {}

---@class lunarray.ToleranceOptions
---@field tolerance? number Singular values up to this share of the largest count as zero.

---The matrix product of the first two dimensions; batches broadcast.
---@param a lunarray.Array
---@param b lunarray.Array
---@return lunarray.Array
function la.matmul(a, b) end
Array.matmul = la.matmul

---The sum of `conj(a) * b` over two vectors.
---@param a lunarray.Array
---@param b lunarray.Array
---@return lunarray.Scalar
function la.dot(a, b) end
Array.dot = la.dot

---The matrix of `a[i] * b[j]`, for two vectors.
---@param a lunarray.Array
---@param b lunarray.Array
---@return lunarray.Array
function la.outer(a, b) end
Array.outer = la.outer

---The Kronecker product; batches broadcast.
---@param a lunarray.Array
---@param b lunarray.Array
---@return lunarray.Array
function la.kron(a, b) end
Array.kron = la.kron

---A sum of products in Einstein's notation. A result with no dimensions is a Lua value.
---@param subscripts string Such as `"ij,jk->ik"`.
---@param ... lunarray.Array
---@return any
function la.einsum(subscripts, ...) end

---The p-norm of all elements as a Lua value, or along dimensions as an array.
---@param a lunarray.Array
---@param p? number 2 by default; also 0, `math.huge` and `-math.huge`.
---@param dim? integer|integer[]
---@param options? {keep?: boolean}
---@return any
function la.norm(a, p, dim, options) end
Array.norm = la.norm

---The norm of a matrix as a Lua value, or of each in a batch.
---@param a lunarray.Array
---@param p? number|"fro"|"nuc" 1, 2 or `math.huge`; `"fro"` by default.
---@return any
function la.matrix_norm(a, p) end
Array.matrix_norm = la.matrix_norm

---The sum of the diagonal as a Lua value, or of each in a batch.
---@param a lunarray.Array
---@return any
function la.trace(a) end
Array.trace = la.trace

---The determinant as a Lua value, or of each in a batch.
---@param a lunarray.Array
---@return any
function la.det(a) end
Array.det = la.det

---The determinant as `sign * exp(log_size)`.
---@param a lunarray.Array
---@return any sign
---@return any log_size
function la.slogdet(a) end
Array.slogdet = la.slogdet

---How many singular values exceed the tolerance: a Lua integer, or an array for a batch.
---@param a lunarray.Array
---@param options? lunarray.ToleranceOptions
---@return any
function la.matrix_rank(a, options) end
Array.matrix_rank = la.matrix_rank

---The x with `a:matmul(x) == b`. A singular matrix is an error.
---@param a lunarray.Array
---@param b lunarray.Array
---@return lunarray.Array
function la.solve(a, b) end
Array.solve = la.solve

---Solves with one triangle of `a`, and ignores the other.
---@param a lunarray.Array
---@param b lunarray.Array
---@param triangle "lower"|"upper"
---@return lunarray.Array
function la.solve_triangular(a, b, triangle) end
Array.solve_triangular = la.solve_triangular

---The inverse. A singular matrix is an error.
---@param a lunarray.Array
---@return lunarray.Array
function la.inv(a) end
Array.inv = la.inv

---The shortest x that minimises the length of `a:matmul(x) - b`.
---@param a lunarray.Array
---@param b lunarray.Array
---@param options? lunarray.ToleranceOptions
---@return lunarray.Array
function la.lstsq(a, b, options) end
Array.lstsq = la.lstsq

---The pseudo-inverse.
---@param a lunarray.Array
---@param options? lunarray.ToleranceOptions
---@return lunarray.Array
function la.pinv(a, options) end
Array.pinv = la.pinv

---Triangular factors whose product is `a[rows]`.
---@param a lunarray.Array
---@return lunarray.Array l
---@return lunarray.Array u
---@return lunarray.Array rows
function la.lu(a) end
Array.lu = la.lu

---Orthonormal columns and an upper triangle whose product is `a`.
---@param a lunarray.Array
---@param options? {full?: boolean}
---@return lunarray.Array q
---@return lunarray.Array r
function la.qr(a, options) end
Array.qr = la.qr

---The lower triangle `l` with `l:matmul(l.H) == a`, for a Hermitian, positive definite `a`.
---@param a lunarray.Array
---@return lunarray.Array
function la.cholesky(a) end
Array.cholesky = la.cholesky

---The factors of `a = u diag(s) v.H`, with `s` falling.
---@param a lunarray.Array
---@param options? {full?: boolean}
---@return lunarray.Array u
---@return lunarray.Array s
---@return lunarray.Array v
function la.svd(a, options) end
Array.svd = la.svd

---The singular values, falling.
---@param a lunarray.Array
---@return lunarray.Array
function la.svdvals(a) end
Array.svdvals = la.svdvals

---The rising eigenvalues of a Hermitian matrix, and a unit column for each.
---@param a lunarray.Array
---@return lunarray.Array values
---@return lunarray.Array vectors
function la.eigh(a) end
Array.eigh = la.eigh

---The rising eigenvalues of a Hermitian matrix.
---@param a lunarray.Array
---@return lunarray.Array
function la.eigvalsh(a) end
Array.eigvalsh = la.eigvalsh

---The complex eigenvalues of a square matrix, and a complex unit column for each.
---@param a lunarray.Array
---@return lunarray.Array values
---@return lunarray.Array vectors
function la.eig(a) end
Array.eig = la.eig

---The complex eigenvalues of a square matrix.
---@param a lunarray.Array
---@return lunarray.Array
function la.eigvals(a) end
Array.eigvals = la.eigvals
