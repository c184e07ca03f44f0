"""Random draws, beside NumPy's default generator.

The streams differ, so draws are only checked for their shape and size: each tolerance
allows any values in their range. The specs check the distributions.
"""

from functools import partial

import numpy as np
import rows
from rows import uniform

SIZES = (100, 10**6)
GENERATOR = np.random.default_rng(1)
row = partial(rows.row, inputs=lambda random, n: [n], sizes=SIZES, torch=None, jax=None)


@row("`randu`, f32", tolerance=1.1)
def randu(xp, n):
    return GENERATOR.random(n, "f")


@row("`randn`, f32", tolerance=3)
def randn(xp, n):
    return GENERATOR.standard_normal(n, "f")


@row("`randn`, f64", tolerance=3)
def randn_double(xp, n):
    return GENERATOR.standard_normal(n)


@row("`randint`", tolerance=1.1)
def randint(xp, n):
    return GENERATOR.integers(1, 1001, n)


@row("`randperm`", tolerance=1.1)
def randperm(xp, n):
    return GENERATOR.permutation(n)


@row("`shuffle`", inputs=uniform(1), tolerance=1.1)
def shuffle(xp, a):
    return GENERATOR.permutation(a)


@row("`choice`, n of n", inputs=uniform(1), tolerance=1.1)
def choice(xp, a):
    return GENERATOR.choice(a, len(a))


@row("`choice`, n of n, weighted", inputs=uniform(2, dtype="d"), tolerance=1.1)
def weighted(xp, a, weights):
    return GENERATOR.choice(a, len(a), p=weights / weights.sum())


@row("`choice`, n of 2n without replacement", tolerance=1.1)
def half(xp, n):
    return GENERATOR.choice(2 * n, n, replace=False)


@row("`choice`, n of 1000n without replacement", tolerance=1.1)
def few(xp, n):
    return GENERATOR.choice(1000 * n, n, replace=False)


@row(
    "`choice`, n/2 of n, weighted, without replacement", inputs=uniform(2, dtype="d"), tolerance=1.1
)
def weighted_half(xp, a, weights):
    return GENERATOR.choice(a, len(a) // 2, replace=False, p=weights / weights.sum())


@row("`generator`, and a draw from it", sizes=SIZES[:1], tolerance=1.1)
def seeded(xp, n):
    return np.random.default_rng(1).random(n, "f")
