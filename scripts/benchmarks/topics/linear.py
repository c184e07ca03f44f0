"""Linear algebra, in f64 unless stated. Where signs are arbitrary, only values are compared."""

import numpy as np
import scipy.linalg
from rows import row, uniform

NUMPY_ONLY = {"torch": None, "jax": None}


def general(random, n):
    """Its eigenvalues lie near 1, so that the determinant stays in range."""
    return [np.eye(n) + random.standard_normal((n, n)) / (2 * n**0.5)]


def system(random, n):
    return [*general(random, n), random.random(n)]


def definite(random, n):
    (a,) = general(random, n)
    return [a @ a.T]


def tall(random, n):
    return [random.random((n, 3 if n < 100 else 20)), random.random(n)]


def batch(random, n):
    """Symmetric 4 x 4 matrices and their vectors, flat, so each side has its own batch order."""
    a = np.eye(4) + random.random((n, 4, 4)) / 4
    return [(a @ a.transpose(0, 2, 1)).ravel(), random.random(4 * n)]


def linear(title, inputs, sizes=(8, 1000)):
    return row(title, inputs, sizes, 1e-9, **NUMPY_ONLY)


solve = linear("solve", system, (8, 100, 1000))(lambda xp, a, b: xp.linalg.solve(a, b))
solve_triangular = linear("solve_triangular", system)(
    lambda xp, a, b: scipy.linalg.solve_triangular(a, b)
)
inv = linear("inv", general, (8, 100, 1000))(lambda xp, a: xp.linalg.inv(a))
det = linear("det", general)(lambda xp, a: xp.linalg.det(a))
slogdet = linear("slogdet", general)(lambda xp, a: tuple(xp.linalg.slogdet(a)))
lstsq = linear("lstsq, n x 3 and n x 20", tall, (16, 100000))(
    lambda xp, a, b: xp.linalg.lstsq(a, b)[0]
)
pinv = linear("pinv", general, (8, 400))(lambda xp, a: xp.linalg.pinv(a))
matrix_rank = linear("matrix_rank", general, (8, 400))(lambda xp, a: xp.linalg.matrix_rank(a))
lu = linear("lu", general)(lambda xp, a: scipy.linalg.lu(a, p_indices=True)[1:])
qr = linear("qr", general)(lambda xp, a: tuple(xp.linalg.qr(a)))
cholesky = linear("cholesky", definite, (8, 100, 1000))(lambda xp, a: xp.linalg.cholesky(a))
svd = linear("svd", general, (8, 400))(lambda xp, a: xp.linalg.svd(a, full_matrices=False)[1])
eigh = linear("eigh", definite, (8, 400))(lambda xp, a: xp.linalg.eigh(a)[0])
eig = linear("eig", general, (8, 200))(lambda xp, a: abs(xp.linalg.eig(a)[0]).max())
eigvals = linear("eigvals", general, (8, 200))(lambda xp, a: abs(xp.linalg.eigvals(a)).max())
svdvals = linear("svdvals", general, (8, 400))(lambda xp, a: xp.linalg.svdvals(a))

batch_solve = linear("solve, n of 4 x 4", batch, (10000,))(
    lambda xp, a, b: xp.linalg.solve(a.reshape(-1, 4, 4), b.reshape(-1, 4, 1)).ravel()
)
batch_det = linear("det, n of 4 x 4", batch, (10000,))(
    lambda xp, a, b: xp.linalg.det(a.reshape(-1, 4, 4))
)
batch_eigvalsh = linear("eigvalsh, n of 4 x 4", batch, (10000,))(
    lambda xp, a, b: xp.linalg.eigvalsh(a.reshape(-1, 4, 4)).ravel()
)


def product(title, inputs, sizes):
    return row(f"{title}, f32", inputs, sizes, 1e-4, **NUMPY_ONLY)


dot = product("dot", uniform(2), (16, 10**4, 10**7))(lambda xp, a, b: a.dot(b))
norm = product("norm", uniform(1), (16, 10**7))(lambda xp, a: xp.linalg.norm(a))
column_norms = product("norm of each column", uniform(1, 2), (8, 2000))(
    lambda xp, a: xp.linalg.norm(a, axis=0)
)
matrix_norm = product("matrix 1-norm", uniform(1, 2), (8, 2000))(lambda xp, a: xp.linalg.norm(a, 1))
outer = product("outer", uniform(2), (8, 2000))(lambda xp, a, b: xp.outer(a, b))
kron = product("kron", uniform(2, 2), (4, 48))(lambda xp, a, b: xp.kron(a, b))
trace = product("trace", uniform(1, 2), (8, 2000))(lambda xp, a: a.trace())
einsum = product("einsum 'ijk,jkl->il'", uniform(2, 3), (4, 100))(
    lambda xp, a, b: xp.einsum("ijk,jkl->il", a, b, optimize=len(a) > 16)
)
