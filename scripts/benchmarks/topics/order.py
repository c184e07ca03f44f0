"""Sorting, searching, running totals and counting. Positions count from 1 on both sides."""

from functools import partial

import numpy as np
import rows
from rows import uniform

row = partial(rows.row, torch=None, jax=None)
SIZES = (1000, 2 * 10**6)


def normal(dtype):
    return lambda random, n: [random.standard_normal(n).astype(dtype)]


def labels(kinds):
    return lambda random, n: [random.integers(1, kinds + 1, n)]


def short_rows(random, n):
    return [random.random((n, 8), dtype=np.float32)]


def rising_and_uniform(random, n):
    return [np.sort(random.random(min(n, 10**4))), random.random(n)]


@row("sort, f32", normal(np.float32), SIZES, tolerance=0)
def sort_single(xp, x):
    return xp.sort(x)


@row("sort, f64", normal(np.float64), SIZES, tolerance=0)
def sort_double(xp, x):
    return xp.sort(x)


@row("sort, s64 of 100 values", labels(100), SIZES[1:], tolerance=0)
def sort_labels(xp, x):
    return xp.sort(x)


@row("sort, s16", uniform(1, low=-3e4, high=3e4, dtype=np.int16), SIZES, tolerance=0)
def sort_pairs(xp, x):
    return xp.sort(x)


@row("sort the columns of n x n", uniform(1, rank=2), (32, 1000), tolerance=0)
def sort_columns(xp, x):
    return xp.sort(x, 0)


@row("sort the rows of n x n", uniform(1, rank=2), (32, 1000), tolerance=0)
def sort_rows(xp, x):
    return xp.sort(x, 1)


@row("sort the rows of n x 8", short_rows, (10**5,), tolerance=0)
def sort_short_rows(xp, x):
    return xp.sort(x, 1)


@row("argsort, f64 (NumPy's is not stable)", normal(np.float64), SIZES, tolerance=0)
def argsort(xp, x):
    return xp.argsort(x) + 1


@row("topk, k = 10", normal(np.float32), SIZES, tolerance=0)
def topk(xp, x):
    best = xp.argpartition(x, -10)[-10:]
    return xp.sort(x[best])[::-1]


@row("unique with counts, of 1000 values", labels(1000), SIZES, tolerance=0)
def unique(xp, x):
    return xp.unique(x, return_counts=True)


@row("searchsorted, in up to 1e4", rising_and_uniform, (1000, 10**6), tolerance=0)
def searchsorted(xp, known, x):
    return xp.searchsorted(known, x) + 1


@row("interp, in up to 1e4", rising_and_uniform, (1000, 10**6), tolerance=1e-12)
def interp(xp, known, x):
    return xp.interp(x, known, known)


@row("cumsum, f64", uniform(1, dtype=np.float64), SIZES, tolerance=1e-12)
def cumsum(xp, x):
    return xp.cumsum(x)


@row("cumsum along the rows of n x n", uniform(1, rank=2), (32, 1000))
def cumsum_rows(xp, x):
    return xp.cumsum(x, 1)


@row("cumprod, f64", uniform(1, low=0.999, high=1.001, dtype=np.float64), SIZES)
def cumprod(xp, x):
    return xp.cumprod(x)


@row("cummin", uniform(1), SIZES, tolerance=0)
def cummin(xp, x):
    return xp.minimum.accumulate(x)


@row("cummax", uniform(1), SIZES, tolerance=0)
def cummax(xp, x):
    return xp.maximum.accumulate(x)


@row("bincount, 100 bins", labels(100), SIZES, tolerance=0)
def bincount(xp, x):
    return xp.bincount(x)[1:]


@row("histogram, 100 bins", normal(np.float64), SIZES, tolerance=1e-12)
def histogram(xp, x):
    return xp.histogram(x, 100)
