"""Matrix products."""

import numpy as np
from rows import row, uniform


@row("n x n, f32", uniform(2, rank=2), sizes=(64, 2048))
def single(xp, a, b):
    return a @ b


@row("n x n, f64", uniform(2, rank=2, dtype=np.float64), sizes=(1024,), tolerance=1e-12)
def double(xp, a, b):
    return a @ b


@row("transposed, n x n, f32", uniform(2, rank=2), sizes=(1024,))
def transposed(xp, a, b):
    return a.T @ b
