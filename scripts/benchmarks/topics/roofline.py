"""Copies and reductions of several shapes, which only memory should limit. For GPUs alone."""

import numpy as np
from rows import row, uniform
from targets import roofline

POINTS = 10**8
SIDE = 10**4


def shaped(shape):
    return lambda random, n: [random.random(n, np.float32).reshape(shape)]


def total(axis):
    """NumPy adds along a slow dimension in turn, which loses digits in f32."""
    return lambda xp, a: a.sum(axis=axis, dtype=np.float64)


@row("`2 * a`", uniform(1), (), gpu={POINTS: roofline(8)})
def scale(xp, a):
    return 2 * a


@row("`a.T` copied, n x n", uniform(1, rank=2), (), gpu={SIDE: roofline(8, rank=2)})
def transpose(xp, a):
    return xp.ascontiguousarray(a.T)


@row("sum", uniform(1), (), gpu={100: None, POINTS: roofline(4)})
def whole(xp, a):
    return a.sum()


@row("sums of 4 columns", shaped((-1, 4)), (), gpu={POINTS: roofline(4)}, numpy=total(0))
def tall(xp, a):
    return a.sum(axis=0)


@row("sums of 4 rows", shaped((4, -1)), (), gpu={POINTS: roofline(4)}, numpy=total(1))
def wide(xp, a):
    return a.sum(axis=1)


@row("sums of columns of 4", shaped((4, -1)), (), gpu={POINTS: roofline(5)})
def short(xp, a):
    return a.sum(axis=0)


@row("sums of rows, n x n", uniform(1, rank=2), (), gpu={SIDE: roofline(4, rank=2)})
def across(xp, a):
    return a.sum(axis=1)
