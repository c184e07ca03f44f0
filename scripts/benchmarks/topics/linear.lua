-- Linear algebra.
local la = require "lunarray"

---@type table<string, fun(...: lunarray.Array): ...>
local rows = {}

local direct = [[solve inv det slogdet lstsq pinv matrix_rank qr cholesky svdvals
  dot norm outer kron trace]]
for name in direct:gmatch("%S+") do
  rows[name] = la[name]
end

function rows.solve_triangular(a, b)
  return a:solve_triangular(b, "upper")
end

function rows.lu(a)
  local l, u = a:lu()
  return l, u
end

function rows.svd(a)
  local _, s = la.eval(a:svd())
  return s
end

function rows.eigh(a)
  return (la.eval(a:eigh()))
end

function rows.eig(a)
  return (la.eval(a:eig())):abs():max()
end

function rows.eigvals(a)
  return a:eigvals():abs():max()
end

function rows.batch_solve(a, b)
  return a:reshape(4, 4, -1):solve(b:reshape(4, 1, -1)):flat()
end

function rows.batch_det(a)
  return a:reshape(4, 4, -1):det()
end

function rows.batch_eigvalsh(a)
  return a:reshape(4, 4, -1):eigvalsh():flat()
end

function rows.column_norms(a)
  return a:norm(2, 1)
end

function rows.matrix_norm(a)
  return a:matrix_norm(1)
end

function rows.einsum(a, b)
  return la.einsum("ijk,jkl->il", a, b)
end

return rows
