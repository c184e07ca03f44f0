"""Each elementwise function on its own, in f32 (s32 for bitwise ones, c32 for complex parts)."""

import numpy as np
import scipy.special
from rows import row, uniform

SAME_NAME = """abs sign floor ceil trunc round sqrt cbrt exp exp2 expm1 log log2 log10 log1p sin cos
    tan asin acos atan sinh cosh tanh asinh atanh isnan isinf isfinite"""
UNARY = {name: getattr(np, name) for name in SAME_NAME.split()}
UNARY.update(neg=np.negative, erf=scipy.special.erf, erfc=scipy.special.erfc)
BINARY = dict(add=np.add, sub=np.subtract, mul=np.multiply, div=np.divide, pow=np.power)
BINARY.update(lt=np.less, le=np.less_equal, gt=np.greater, ge=np.greater_equal)
BINARY.update(eq=np.equal, ne=np.not_equal, minimum=np.minimum, maximum=np.maximum)
BINARY.update(atan2=np.atan2, hypot=np.hypot, complex=lambda re, im: re + 1j * im)
INTEGER = dict(idiv=np.floor_divide, mod=np.mod, band=np.bitwise_and, bor=np.bitwise_or)
INTEGER.update(bxor=np.bitwise_xor, shl=np.left_shift, shr=np.right_shift)
# NumPy's real and imag are views, and ours are arrays of their own.
PARTS = dict(real=lambda z: z.real.copy(), imag=lambda z: z.imag.copy())
PARTS.update(conj=np.conj, angle=np.angle)


def complex_numbers(random, n):
    re, im = uniform(2)(random, n)
    return [re + 1j * im]


def with_mask(random, n):
    return [random.random(n) < 0.5, *uniform(2)(random, n)]


def declare(functions, inputs):
    for name, function in functions.items():
        make = row(f"`{name}`", inputs, (100, 10**6), torch=None, jax=None)
        globals()[name] = make(lambda xp, *operands, function=function: function(*operands))


declare(UNARY, uniform(1, low=0.01, high=0.99))
declare({"acosh": np.acosh}, uniform(1, low=1, high=9))
declare(BINARY, uniform(2, low=0.5, high=2))
declare(INTEGER, uniform(2, low=1, high=20, dtype=np.int32))
declare({"bnot": np.invert}, uniform(1, high=1000, dtype=np.int32))
declare(PARTS, complex_numbers)
declare({"where": np.where}, with_mask)
declare({"clamp": np.clip}, lambda random, n: [*uniform(1)(random, n), 0.25, 0.75])
