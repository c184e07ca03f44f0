"""Questions about a 10 x 10 array, in groups, beside the shortest way to ask NumPy the same."""

from rows import row, uniform

GROUPS = {
    "extents": (
        "`dims` and 8 other attributes",
        lambda a: (a.shape, a.ndim, a.size, a.strides, a.base, a.flags.fnc, a.device, a.dtype.name),
    ),
    "extent": (
        "`size` and 3 other counts along a dimension",
        lambda a: (a.shape[0], a.size // a.shape[0], a[0].size, 0 * a[0].size),
    ),
    "shapes": (
        "`is_empty` and 7 other tests of shape",
        lambda a: (
            *(a.size == 0, a.size == 1, a.shape[0] == 1, a.shape[1] == 1, 1 in a.shape),
            *(a.ndim == 2, a.flags.forc, a.flags.owndata),
        ),
    ),
    "types": (
        "`is_real` and 7 other tests of type",
        lambda a: [a.dtype.char in kinds for kinds in ("efd", "FD", *"fd", "efd", "fdFD", *"l?")],
    ),
    "storage": (
        "`raw_ptr` and 5 other facts of storage",
        lambda a: (a.strides[0], a.strides[-1], a.flags.forc, a.ctypes.data),
    ),
    "text": ("`shape_info`", lambda a: f"{a.ndim} {a.shape} {a.strides}"),
    "per_slice": ("`tensors_per_slice`", lambda a: a[0].size // 10),
    "tensor": ("`tensor_along` and `slice_of_tensor`", lambda a: (a[:, 0], 0 // a[0].size)),
}


def declare(name, title, ask):
    def work(xp, a):
        ask(a)
        return len(a)

    globals()[name] = row(title, uniform(1, rank=2), (10,), torch=None, jax=None)(work)


for name, (title, ask) in GROUPS.items():
    declare(name, title, ask)
