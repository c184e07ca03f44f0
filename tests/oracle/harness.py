"""Sends arrays to lunarray processes, and compares what they compute with expected values."""

import math
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from values import DTYPES, NAMES

LAYOUTS = ("dense", "c", "stepped", "flipped")
BROADCASTS = {"broadcast_first": np.s_[:1], "broadcast_last": np.s_[..., :1]}
BATCH = 3000
VECTORS = ("baseline", "avx2", "avx512")


def arrangements(*arrays, broadcasts=BROADCASTS):
    """Gives arrays with the layouts that can hold them: these, and copies of one slice of each."""
    yield LAYOUTS, *arrays
    for layout in broadcasts if all(a.size for a in arrays) else ():
        yield [layout], *(np.broadcast_to(a[BROADCASTS[layout]], a.shape) for a in arrays)


def evaluate(requests, vectors):
    """Gives what each request returns: an array, a Python number or bool, or an error's text."""
    program = Path(os.environ.get("LUNARRAY_BUILD", "build")) / "lunarray"
    with tempfile.TemporaryFile() as questions, tempfile.TemporaryFile() as answers:
        questions.writelines(requests)
        questions.seek(0)
        command = [program, Path(__file__).with_name("worker.lua")]
        environment = {**os.environ, "LUNARRAY_VECTORS": vectors}
        subprocess.run(command, stdin=questions, stdout=answers, env=environment, check=True)
        answers.seek(0)
        while header := answers.readline().decode():
            kind, *words = header.split()
            if kind == "array":
                dtype, shape = DTYPES[words[0]], [int(word) for word in words[1:]]
                data = answers.read(math.prod(shape) * dtype.itemsize)
                yield np.frombuffer(data, dtype).reshape(shape, order="F")
            else:
                yield parse(words[0]) if kind == "value" else header


def parse(literal):
    """Reads what Lua's %q writes."""
    words = {"true": True, "false": False, "(0/0)": math.nan, "0x8000000000000000": -(2**63)}
    words.update({"1e9999": math.inf, "-1e9999": -math.inf})
    if literal in words:
        return words[literal]
    return float.fromhex(literal) if "p" in literal else int(literal)


def identical(found, expected):
    """Elementwise. Zeros differ by their sign, and all NaNs are one."""
    if found.dtype.kind == "c":
        return identical(found.real, expected.real) & identical(found.imag, expected.imag)
    if found.dtype.kind != "f":
        return found == expected
    same = (found == expected) & (np.signbit(found) == np.signbit(expected))
    return same | np.isnan(found) & np.isnan(expected)


def equal(found, expected):
    """For where the sign of a zero is not specified."""
    return identical(found, expected) | (found == expected)


def ulps(found, exact, size=None):
    """The error in units of the last place of `size`, which by default is the exact magnitude."""
    limits = np.finfo(found.dtype)
    size = np.clip(abs(exact) if size is None else size, limits.tiny, limits.max)
    unit = np.ldexp(np.longdouble(1), np.frexp(size)[1] - 1 - limits.nmant)
    rounded = exact.astype(found.dtype)

    def gap(part):
        same = (part(found) == part(rounded)) | np.isnan(part(found)) & np.isnan(part(exact))
        # Next to overflow, an infinity is the float after the largest.
        edge = np.longdouble(limits.max) * (1 + np.longdouble(limits.eps) / 2)
        apart = abs(np.clip(part(found).astype(np.longdouble), -edge, edge) - part(exact))
        return np.where(same, 0, np.where(np.isnan(apart), np.inf, apart))

    error = np.hypot(gap(np.real), gap(np.imag))
    return np.where(error == 0, 0, np.nan_to_num(error / unit, nan=np.inf))


def within(bound, size=None):
    def accepts(found, exact):
        both_lost = ~np.isfinite(found) & ~np.isfinite(exact) & (found.dtype.kind == "c")
        return both_lost | (ulps(found, exact, size) <= bound)

    return accepts


class Session:
    """Checks expressions under each width of vectors, and gathers the failures."""

    def __init__(self, vectors=VECTORS):
        self.vectors = vectors
        self.requests, self.judges, self.checks, self.failures = [], [], 0, {}

    def bind(self, layout="dense", **operands):
        if len(self.requests) > BATCH:
            self.run()
        self.dtypes = " ".join(NAMES[array.dtype] for array in operands.values())
        self.layout = f"{layout} {[array.shape for array in operands.values()]}"
        for name, array in operands.items():
            dims = ", ".join(map(str, array.shape))
            call = (
                f"receive('{name}', {array.nbytes}, {{{dims}}}, '{NAMES[array.dtype]}', '{layout}')"
            )
            self.check(call, lambda found: found is not True and found, array.tobytes("F"))

    def check(self, expression, judge, payload=b""):
        """`judge` takes a result, and gives what is wrong with it, if anything."""
        self.requests.append(f"return {expression}\n".encode() + payload)
        self.judges.append((f"{expression} of {self.dtypes}", self.layout, judge))

    def run(self):
        runs = [evaluate(self.requests, vectors) for vectors in self.vectors]
        for (name, layout, judge), *results in zip(self.judges, *runs, strict=True):
            distinct = {
                content(found): (width, found)
                for width, found in zip(self.vectors, results, strict=True)
            }
            for width, found in distinct.values():
                if fault := judge(found):
                    self.failures.setdefault(name, f"({layout}, {width}): {fault}")
            self.checks += len(results)
        self.requests, self.judges = [], []

    def expect(self, expression, dtype, expected, accepts=identical, operands=()):
        """Checks the dtype, the shape, and that accepts(found, expected) holds everywhere."""

        def judge(found):
            if not expected.ndim and not isinstance(found, str):
                found = from_lua(found, dtype)
            if not is_array(found) or (found.dtype, found.shape) != (dtype, expected.shape):
                seen = f"{found.dtype} {found.shape}" if is_array(found) else found
                return f"gave {seen}, not {dtype} {expected.shape}"
            if (right := accepts(found, expected)).all():
                return None
            wrong = np.argwhere(~np.asarray(right))
            examples = []
            for at in map(tuple, wrong[:: len(wrong) // 3 + 1]):
                *inputs, got, want = np.broadcast_arrays(*operands, found, expected)
                examples.append(f"\n    {[x[at] for x in inputs]} gave {got[at]}, not {want[at]}")
            return f"{len(wrong)} wrong" + "".join(examples)

        self.check(expression, judge)

    def expect_error(self, expression, text):
        self.check(
            expression, lambda found: not (isinstance(found, str) and text in found) and text
        )

    def finish(self):
        self.run()
        for name, fault in self.failures.items():
            print(name, fault)
        print(f"{self.checks} results checked, {len(self.failures)} expressions failed")
        sys.exit(bool(self.failures) or not self.checks)


def is_array(value):
    return isinstance(value, np.ndarray)


def from_lua(value, dtype):
    """A Lua value in the dtype that it should have come from, if it is of that kind."""
    kinds = value.dtype.kind if is_array(value) else {bool: "b", int: "iu", float: "f"}[type(value)]
    return np.array(value).astype(dtype) if dtype.kind in kinds else value


def content(found):
    return (found.dtype, found.shape, found.tobytes("F")) if is_array(found) else found
