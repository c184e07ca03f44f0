"""Sparse matrices of n rows and five entries a row, beside SciPy's compressed rows.

A row's matrices are made once, outside the timing. One that gives a sparse matrix is checked by a
few of its values.
"""

import numpy as np
import scipy.sparse
from rows import row

SIZES = (1000, 10**6)
made = {}


def banded(random, n):
    """Indices from 1, values, and a dense vector."""
    rows = np.repeat(np.arange(n), 5)
    side = int(n**0.5)
    columns = (rows + np.tile([-side, -1, 0, 1, side], n)) % n
    return [np.stack([rows, columns], 1) + 1, random.random(5 * n), random.random(n)]


def scattered(random, n):
    return [random.integers(1, n + 1, (5 * n, 2)), random.random(5 * n), random.random(n)]


def with_columns(inputs):
    return lambda random, n: [*inputs(random, n)[:2], random.random((n, 8))]


def mostly_zeros(random, n):
    return [random.random((n, n)) * (random.random((n, n)) < 0.02)]


def build(indices, values, n):
    return scipy.sparse.csr_array((values, (indices[:, 0] - 1, indices[:, 1] - 1)), (n, n))


def matrices(indices, values, x):
    """The matrix, and the same with its columns reversed."""
    if made.get("values") is not values:
        a = build(indices, values, len(x))
        made.update(values=values, pair=(a, a[:, ::-1].sorted_indices()))
    return made["pair"]


def sparse_row(title, inputs, sizes=SIZES):
    return row(title, inputs, sizes, 1e-12, torch=None, jax=None)


@sparse_row("from entries", scattered)
def construct(xp, indices, values, x):
    return build(indices, values, len(x)).data[:9]


@sparse_row("times a vector, banded", banded)
def banded_vector(xp, indices, values, x):
    return matrices(indices, values, x)[0] @ x


@sparse_row("times a vector, scattered", scattered)
def scattered_vector(xp, indices, values, x):
    return matrices(indices, values, x)[0] @ x


@sparse_row("times 8 columns", with_columns(scattered))
def columns(xp, indices, values, x):
    return matrices(indices, values, x)[0] @ x


@sparse_row("8 rows times it, transpose kept", with_columns(scattered))
def from_left(xp, indices, values, x):
    return x.T @ matrices(indices, values, x)[0]


@sparse_row("first transpose, sorted", scattered)
def transpose(xp, indices, values, x):
    return matrices(indices, values, x)[0].T.tocsr().data[:9]


@sparse_row("scale", banded)
def scale(xp, indices, values, x):
    return (2 * matrices(indices, values, x)[0]).data[:9]


@sparse_row("add", scattered)
def add(xp, indices, values, x):
    a, b = matrices(indices, values, x)
    return (a + b).data[:9]


@sparse_row("sum of rows", scattered)
def row_sums(xp, indices, values, x):
    return matrices(indices, values, x)[0].sum(1)


@sparse_row("sum of columns", scattered)
def column_sums(xp, indices, values, x):
    return matrices(indices, values, x)[0].sum(0)


@sparse_row("slice a block", scattered)
def block(xp, indices, values, x):
    return matrices(indices, values, x)[0][: len(x) // 2, len(x) // 2 :].data[:9]


@sparse_row("pick a tenth of the rows", scattered)
def pick(xp, indices, values, x):
    return matrices(indices, values, x)[0][indices[: len(x) // 10, 0] - 1].data[:9]


@sparse_row("look up an element", banded)
def lookup(xp, indices, values, x):
    return matrices(indices, values, x)[0][499, 500]


@sparse_row("position of an element, and their count", banded)
def position(xp, indices, values, x):
    a = matrices(indices, values, x)[0]
    return np.searchsorted(a.indices[a.indptr[0] : a.indptr[1]], 0) + 1 + a.nnz


@sparse_row("indices", banded)
def coordinates(xp, indices, values, x):
    return np.stack(matrices(indices, values, x)[0].tocoo().coords, 1) + 1


@sparse_row("slice 8 rows, and ask where they were", banded)
def origin(xp, indices, values, x):
    return matrices(indices, values, x)[0][1:9].shape[0] // 8


@sparse_row("n x n to sparse and back", mostly_zeros, sizes=(100, 3000))
def round_trip(xp, a):
    return scipy.sparse.csr_array(a).toarray()
