"""The functions that move, join and pick elements, against NumPy."""

import numpy as np
from library import Library, awkward, same
from values import S64, random

SHAPES = ((4, 5, 3), (19, 23, 5), (0, 3, 2))
DIMS = ((1, 0), (2, 1), (3, 2))


def batched(function, a, *arguments):
    """NumPy's matrices are the last two dimensions."""
    return np.moveaxis(function(np.moveaxis(a, 2, 0), *arguments), 0, 2)


def views(a, b):
    rows, columns, depth = a.shape
    for order in "fc":
        yield same(f"a:flat({{order = '{order}'}})", a.ravel(order))
        shape = (depth, rows * columns)
        yield same(f"a:reshape({depth}, -1, {{order = '{order}'}})", a.reshape(shape, order=order))
    yield same("a:permute(3, 1, 2)", a.transpose(2, 0, 1))
    yield same("a.H", a.swapaxes(0, 1).conj().astype(a.dtype))
    yield same("a:unsqueeze(2)", a[:, None])
    yield same("a[':, 2:2']:squeeze(2)", a[:, 1])
    yield same("a[':, 2:2']:broadcast_to(a.shape)", np.broadcast_to(a[:, 1:2], a.shape))
    yield same("a['::2, -1:2:-2, 2']", a[::2, :0:-2, 1])
    for dim, axis in DIMS:
        yield same(f"a:flip({dim})", np.flip(a, axis))
        yield same(f"a:split(2, {dim})[2]", np.array_split(a, 2, axis)[1])
    for k in (-1, 0, 2):
        yield same(f"a:diag({k})", np.diagonal(a, k).T)


def copies(a, b):
    for dim, axis in DIMS:
        yield same(f"la.concat(a, b, a, {dim})", np.concatenate([a, b, a], axis))
        yield same(f"la.stack({{a, b}}, {dim})", np.stack([a, b], axis))
        yield same(f"a:repeat_each(3, {dim})", np.repeat(a, 3, axis))
        yield same(f"a:roll(-7, {dim})", np.roll(a, -7, axis))
        if a.dtype.kind in "iuc" or a.dtype.itemsize > 2:  # f16 is not rounded between steps
            yield same(f"a:diff({dim}, {{n = 2}})", np.diff(a, 2, axis))
    yield same("a:roll({1, 2}, {3, 1})", np.roll(a, (1, 2), (2, 0)))
    yield same("a:tile(2, 1, 3)", np.tile(a, (2, 1, 3)))
    counts = np.arange(a.shape[1]) % 3
    yield same("a:repeat_each(la.range(0, a:size(2) - 1) % 3, 2)", np.repeat(a, counts, 1))
    for mode in ("constant", "edge", "reflect", "wrap") if a.size else ("constant",):
        padded = np.pad(a, ((1, 2), (0, 0), (7, 7)), mode)
        yield same(f"a:pad({{{{1, 2}}, 0, 7}}, {{mode = '{mode}'}})", padded)
    for k in (-1, 0, 2):
        yield same(f"a:tril({k})", batched(np.tril, a, k))
        yield same(f"a:triu({k})", batched(np.triu, a, k))
        yield same(f"a[':, 1, 1']:diag({k})", np.diag(a[:, 0, 0], k))
    for number, grid in enumerate(np.meshgrid(a[:, 0, 0], b[:, :, 1].ravel("F")[:3]), 1):
        short = "b[':, :, 2']:flat()[{{1, math.min(3, #b)}}]"
        yield same(f"select({number}, la.meshgrid(a[':, 1, 1'], {short}))", grid)


def with_positions(dtype, shape):
    return {**awkward(dtype, shape), "k": random.integers(1, 3, shape, S64)}


def picks(a, b, k):
    mask, along = a != 0, k[:, 0, 0]
    yield same("a:find()", np.flatnonzero(mask.ravel("F")) + 1)
    yield same("b[a:ne(0)]", b.ravel("F")[mask.ravel("F")])
    yield same("b:copy():set(a:ne(0), 1)", np.where(mask, b.dtype.type(1), b))
    yield same("a[{{}, k[':, 1, 1'], -k[':, 1, 1']}]", a[:, along - 1][:, :, -along])
    for dim, axis in DIMS if a.size else DIMS[1:]:
        yield same(f"a:take(k[':, 1, 1'], {dim})", a.take(along - 1, axis))
        yield same(f"a:take_along(k, {dim})", np.take_along_axis(a, k - 1, axis))
        written = a.copy()
        np.put_along_axis(written, k - 1, b, axis)
        yield same(f"a:copy():put_along(k, b, {dim})", written)
    if a.dtype.kind in "iu":
        added = a.copy()
        np.add.at(added, along - 1, b)
        yield same("a:copy():add_at(k[':, 1, 1'], b)", added)


library = Library()
library.cover(views, shapes=SHAPES)
library.cover(copies, shapes=SHAPES)
library.cover(picks, with_positions, SHAPES)
library.finish()
