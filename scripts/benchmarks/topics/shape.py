"""Views and rearrangements of n x n arrays in f32, and compression."""

import zlib
from functools import partial

import numpy as np
import rows
from rows import uniform

SIDES = (10, 2000)
row = partial(rows.row, inputs=uniform(1, rank=2), sizes=SIDES, torch=None, jax=None)


def with_counts(random, n):
    return [*uniform(1)(random, n), random.integers(0, 4, n)]


def with_indices(random, n):
    indices = random.integers(0, n, n)
    return [*uniform(1, rank=2)(random, n), indices, indices + 1]


def readings(random, n):
    return [np.cumsum(random.integers(-3, 4, n)).astype("f")]


@row("`as_strided`, and a sum of its windows", inputs=uniform(1), sizes=(100, 4 * 10**6))
def as_strided(xp, a):
    return xp.lib.stride_tricks.as_strided(a, (len(a) - 15, 16), a.strides * 2).sum(1)


@row("`unsqueeze` and `squeeze`")
def squeeze(xp, a):
    return xp.expand_dims(a, 1).squeeze()


@row("`broadcast_to`")
def broadcast_to(xp, a):
    return xp.broadcast_to(a[..., None], (*a.shape, 2))


@row("`split` in 5")
def split(xp, a):
    return tuple(xp.split(a, 5))


@row("`slice`")
def slice_at(xp, a):
    return a[:, 2]


@row("the sum of each of `tensors`", tolerance=1e-3)
def tensors(xp, a):
    return sum(float(tensor.sum()) for tensor in a)


@row("`stack` along 1", inputs=uniform(2, rank=2))
def stack_first(xp, a, b):
    return xp.stack([a, b])


@row("`stack` along 3", inputs=uniform(2, rank=2))
def stack_last(xp, a, b):
    return xp.stack([a, b], 2)


@row("`take` along 2", inputs=with_indices)
def take(xp, a, indices, _):
    return a.take(indices, 1)


@row("`tile(2, 2)`")
def tile(xp, a):
    return xp.tile(a, (2, 2))


@row("`repeat_each(3, 1)`")
def repeat_rows(xp, a):
    return a.repeat(3, 0)


@row("`repeat_each(3, 2)`")
def repeat_columns(xp, a):
    return a.repeat(3, 1)


@row("`repeat_each` by counts, a vector", inputs=with_counts, sizes=(100, 4 * 10**6))
def repeat_counts(xp, a, counts):
    return a.repeat(counts)


@row("`roll({1, -1})`")
def roll(xp, a):
    return xp.roll(a, (1, -1), (0, 1))


for mode in ("constant", "edge", "reflect", "wrap"):
    globals()[f"pad_{mode}"] = row(f"`pad` by 3, {mode}")(lambda xp, a, m=mode: xp.pad(a, 3, m))


@row("`diff`")
def diff(xp, a):
    return xp.diff(a, axis=0)


@row("`diag` of a matrix")
def diagonal(xp, a):
    return xp.diag(a)


@row("`diag` of a vector", inputs=uniform(1))
def diag(xp, v):
    return xp.diag(v)


@row("`tril`")
def tril(xp, a):
    return xp.tril(a)


@row("`triu`")
def triu(xp, a):
    return xp.triu(a)


@row("`meshgrid`", inputs=uniform(2))
def meshgrid(xp, x, y):
    return tuple(xp.meshgrid(x, y))


@row("`compress` and back, beside zlib's fastest", inputs=readings, sizes=(100, 10**6))
def compress(xp, a):
    return xp.frombuffer(zlib.decompress(zlib.compress(a, 1)), "f")


@row('`compress("f16")` and back')
def halve(xp, a):
    return a.astype("e").astype("f")
