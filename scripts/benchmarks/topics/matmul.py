"""Matrix products."""

import numpy as np
from rows import row, uniform
from targets import PRODUCT


@row("n x n, f32", uniform(2, rank=2), sizes=(64, 2048), gpu={4096: PRODUCT})
def single(xp, a, b):
    return a @ b


@row(
    "n x n, f64",
    uniform(2, rank=2, dtype=np.float64),
    sizes=(1024,),
    tolerance=1e-12,
    gpu={4096: PRODUCT},
)
def double(xp, a, b):
    return a @ b


@row("transposed, n x n, f32", uniform(2, rank=2), sizes=(1024,), gpu={4096: PRODUCT})
def transposed(xp, a, b):
    return a.T @ b


# NumPy has no BLAS for f16.
@row(
    "n x n, f16",
    uniform(2, rank=2, dtype=np.float16),
    sizes=(),
    tolerance=2e-3,
    gpu={4096: PRODUCT},
    numpy=lambda xp, a, b: a.astype(np.float32) @ b.astype(np.float32),
)
def half(xp, a, b):
    return a @ b


@row("a.T a, n x n, f32", uniform(1, rank=2), sizes=(64, 1024))
def gram(xp, a):
    return a.T @ a


@row("a.T a, n x 32, f64", lambda random, n: [random.random((n, 32))], sizes=(2000, 100000))
def tall_gram(xp, a):
    return a.T @ a


@row(
    "matrix times vector, f32",
    lambda random, n: [*uniform(1, 2)(random, n), *uniform(1)(random, n)],
    sizes=(8, 400, 4096),
)
def vector(xp, a, x):
    return a @ x


# Read row by row, the same values are the transposed matrices, so the factors swap places.
@row("n products of 4 x 4, f32", lambda random, n: uniform(2)(random, 16 * n), sizes=(10000,))
def batch(xp, a, b):
    return (b.reshape(-1, 4, 4) @ a.reshape(-1, 4, 4)).reshape(-1)


@row(
    "n x 20 times 20 x 4, f32",
    lambda random, n: [random.random((n, 20), "f"), random.random((20, 4), "f")],
    sizes=(1000, 10**6),
)
def thin(xp, a, b):
    return a @ b


@row("n x n, s32", uniform(2, 2, high=100, dtype=np.int32), (16, 300), torch=None, jax=None)
def integers(xp, a, b):
    return a @ b
