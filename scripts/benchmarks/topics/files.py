"""Files, from the page cache. NumPy's side runs first, and writes the files that both sides read.

Where a row's title names another library, that is what stands in NumPy's column.
"""

import io
from functools import cache, partial
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import scipy.io
from PIL import Image
from rows import row, uniform

file_row = partial(row, tolerance=1e-12, torch=None, jax=None)


def size(_, n):
    return [n]


def values(*shape):
    return np.random.default_rng(1).normal(size=shape)


@cache
def table(megabytes, style):
    """Ten columns, as a block of rows that is repeated."""
    block = io.BytesIO()
    np.savetxt(block, values(5000, 10) * 100, {"long": "%.17g", "short": "%.2f"}[style], ",")
    path = Path(f"{style}{megabytes}.csv")
    path.write_bytes(block.getvalue() * round(megabytes * 1e6 / block.tell()))
    return path


@cache
def written(name, n):
    path = f"{n}{name}"
    if name == ".npz":
        np.savez(path, x=values(n))
    elif name == ".h5":
        with h5py.File(path, "w") as file:
            file["x"] = values(n)
    elif name == ".mtx":
        scipy.io.mmwrite(path, values(n, 10))
    else:
        waves = 128 + 100 * np.sin(np.arange(n * n * 3).reshape(n, n, 3) / 99) + values(n, n, 3)
        Image.fromarray(waves.astype(np.uint8)).save(path)
    return path


def fresh(name):
    """Replacing a file would also wait for the disk, which only lunarray does."""
    Path(name).unlink(missing_ok=True)
    return name


@file_row("load .npy, f32", uniform(1), sizes=(1000, 5 * 10**6, 5 * 10**7))
def load_npy(xp, _):
    return np.load("in1.npy")


@file_row("save a new .npy, f32", uniform(1), sizes=(1000, 5 * 10**6, 5 * 10**7))
def save_npy(xp, x):
    np.save(fresh("saved.npy"), x)
    return 0


@file_row("load CSV of 17 digits, MB (loadtxt)", size, sizes=(20, 200))
def loadtxt(xp, n):
    return np.loadtxt(table(n, "long"), delimiter=",")


@file_row("load CSV of 17 digits, MB (pandas)", size, sizes=(20, 200))
def pandas_long(xp, n):
    return pd.read_csv(table(n, "long"), header=None).to_numpy()


@file_row("load CSV of 2 decimals, MB (pandas)", size, sizes=(20, 200))
def pandas_short(xp, n):
    return pd.read_csv(table(n, "short"), header=None).to_numpy()


@file_row("save a new CSV, f64 (savetxt)", uniform(1, 2, dtype=np.float64), sizes=(300,))
def save_csv(xp, x):
    np.savetxt(fresh("saved.csv"), x, "%.17g", ",")
    return 0


@file_row("load .npz, f64", size, sizes=(1000, 10**7))
def load_npz(xp, n):
    with np.load(written(".npz", n)) as archive:
        return archive["x"]


@file_row("load HDF5, f64 (h5py)", size, sizes=(1000, 10**7))
def load_hdf5(xp, n):
    with h5py.File(written(".h5", n)) as file:
        return file["x"][...]


@file_row("load Matrix Market, n x 10 (SciPy)", size, sizes=(100, 10**5))
def load_mtx(xp, n):
    return scipy.io.mmread(written(".mtx", n))


@file_row("load PNG, n x n x 3 (Pillow)", size, sizes=(64, 2048))
def load_png(xp, n):
    return np.asarray(Image.open(written(".png", n)))


@file_row("load JPEG, n x n x 3 (Pillow)", size, sizes=(64, 2048), tolerance=0.01)
def load_jpeg(xp, n):
    return np.asarray(Image.open(written(".jpg", n)))
