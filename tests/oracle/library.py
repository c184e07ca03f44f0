"""What the oracles of the library's functions share: kinds of case, and the loop over layouts."""

import itertools
import warnings

import numpy as np
from harness import BROADCASTS, VECTORS, Session, arrangements, identical, within
from values import DTYPES, SHAPES, sample

warnings.simplefilter("ignore")
DIMS = ((1, 0), (2, 1))  # as lunarray and NumPy number them


def same(expression, expected, accepts=identical):
    expected = np.asarray(expected)
    return lambda session: session.expect(expression, expected.dtype, expected, accepts)


def near(expression, dtype, exact, bound, size=None):
    """Within so many ulp of `size`, which by default is the largest finite magnitude."""
    exact = np.asarray(exact)
    if size is None:
        size = np.max(abs(exact), where=np.isfinite(exact), initial=0)
    return lambda session: session.expect(expression, dtype, exact, within(bound, size))


def refused(expression, text):
    return lambda session: session.expect_error(expression, text)


def awkward(dtype, shape):
    return {"a": sample(dtype, shape), "b": sample(dtype, shape)}


class Library(Session):
    def __init__(self):
        super().__init__(VECTORS[-1:])

    def cover(self, cases, operands=awkward, shapes=SHAPES, kinds="biufc", broadcasts=BROADCASTS):
        """Checks cases(**operands(dtype, shape)) in every layout, for the dtypes of those kinds."""
        dtypes = [dtype for dtype in DTYPES.values() if dtype.kind in kinds]
        for dtype, shape in itertools.product(dtypes, shapes):
            made = operands(dtype, shape)
            for layouts, *arrays in arrangements(*made.values(), broadcasts=broadcasts):
                named = dict(zip(made, arrays, strict=True))
                listed = list(cases(**named))
                for layout in layouts:
                    self.bind(layout, **named)
                    for case in listed:
                        case(self)
