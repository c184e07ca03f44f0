---@meta _
-- # Element by element
-- Each takes arrays or numbers. Lua numbers alone give a Lua number, unless it is complex.

---@class lunarray.Array
local Array = {}

-- ## Operators by name

---`a + b`.
---@param a lunarray.Value
---@param b lunarray.Value
---@return lunarray.Array
function la.add(a, b) end
Array.add = la.add

---`a - b`.
---@param a lunarray.Value
---@param b lunarray.Value
---@return lunarray.Array
function la.sub(a, b) end
Array.sub = la.sub

---`a * b`.
---@param a lunarray.Value
---@param b lunarray.Value
---@return lunarray.Array
function la.mul(a, b) end
Array.mul = la.mul

---`a / b`.
---@param a lunarray.Value
---@param b lunarray.Value
---@return lunarray.Array
function la.div(a, b) end
Array.div = la.div

---`b - a`.
---@param a lunarray.Value
---@param b lunarray.Value
---@return lunarray.Array
function la.rsub(a, b) end
Array.rsub = la.rsub

---`b / a`.
---@param a lunarray.Value
---@param b lunarray.Value
---@return lunarray.Array
function la.rdiv(a, b) end
Array.rdiv = la.rdiv

---`a // b`.
---@param a lunarray.Value
---@param b lunarray.Value
---@return lunarray.Array
function la.idiv(a, b) end
Array.idiv = la.idiv

---`a % b`.
---@param a lunarray.Value
---@param b lunarray.Value
---@return lunarray.Array
function la.mod(a, b) end
Array.mod = la.mod

---`a ^ b`.
---@param a lunarray.Value
---@param b lunarray.Value
---@return lunarray.Array
function la.pow(a, b) end
Array.pow = la.pow

---`-a`.
---@param a lunarray.Value
---@return lunarray.Array
function la.neg(a) end
Array.neg = la.neg

---`a & b`; logical on b8.
---@param a lunarray.Value
---@param b lunarray.Value
---@return lunarray.Array
function la.band(a, b) end
Array.band = la.band

---`a | b`; logical on b8.
---@param a lunarray.Value
---@param b lunarray.Value
---@return lunarray.Array
function la.bor(a, b) end
Array.bor = la.bor

---`a ~ b`; logical on b8.
---@param a lunarray.Value
---@param b lunarray.Value
---@return lunarray.Array
function la.bxor(a, b) end
Array.bxor = la.bxor

---`~a`; logical on b8.
---@param a lunarray.Value
---@return lunarray.Array
function la.bnot(a) end
Array.bnot = la.bnot

---`a << b`.
---@param a lunarray.Value
---@param b lunarray.Value
---@return lunarray.Array
function la.shl(a, b) end
Array.shl = la.shl

---`a >> b`, shifting in zeros.
---@param a lunarray.Value
---@param b lunarray.Value
---@return lunarray.Array
function la.shr(a, b) end
Array.shr = la.shr

-- ## In place
-- These give `a`. The right side is read first, however it overlaps.

---Writes `b`, broadcast, into `a`.
---@param a lunarray.Array
---@param b lunarray.Value
---@return lunarray.Array a
function la.assign(a, b) end
Array.assign = la.assign

---Writes `a + b` into `a`.
---@param a lunarray.Array
---@param b lunarray.Value
---@return lunarray.Array a
function la.addi(a, b) end
Array.addi = la.addi

---Writes `a - b` into `a`.
---@param a lunarray.Array
---@param b lunarray.Value
---@return lunarray.Array a
function la.subi(a, b) end
Array.subi = la.subi

---Writes `a * b` into `a`.
---@param a lunarray.Array
---@param b lunarray.Value
---@return lunarray.Array a
function la.muli(a, b) end
Array.muli = la.muli

---Writes `a / b` into `a`.
---@param a lunarray.Array
---@param b lunarray.Value
---@return lunarray.Array a
function la.divi(a, b) end
Array.divi = la.divi

---Writes `b - a` into `a`.
---@param a lunarray.Array
---@param b lunarray.Value
---@return lunarray.Array a
function la.rsubi(a, b) end
Array.rsubi = la.rsubi

---Writes `b / a` into `a`.
---@param a lunarray.Array
---@param b lunarray.Value
---@return lunarray.Array a
function la.rdivi(a, b) end
Array.rdivi = la.rdivi

---Writes `-a` into `a`.
---@param a lunarray.Array
---@return lunarray.Array a
function la.negi(a) end
Array.negi = la.negi

-- ## Masks and choices

---A mask of a < b.
---@param a lunarray.Value
---@param b lunarray.Value
---@return lunarray.Array
function la.lt(a, b) end
Array.lt = la.lt

---A mask of a <= b.
---@param a lunarray.Value
---@param b lunarray.Value
---@return lunarray.Array
function la.le(a, b) end
Array.le = la.le

---A mask of a > b.
---@param a lunarray.Value
---@param b lunarray.Value
---@return lunarray.Array
function la.gt(a, b) end
Array.gt = la.gt

---A mask of a >= b.
---@param a lunarray.Value
---@param b lunarray.Value
---@return lunarray.Array
function la.ge(a, b) end
Array.ge = la.ge

---A mask of a == b.
---@param a lunarray.Value
---@param b lunarray.Value
---@return lunarray.Array
function la.eq(a, b) end
Array.eq = la.eq

---A mask of a ~= b.
---@param a lunarray.Value
---@param b lunarray.Value
---@return lunarray.Array
function la.ne(a, b) end
Array.ne = la.ne

---A mask of NaNs.
---@param a lunarray.Value
---@return lunarray.Array
function la.isnan(a) end
Array.isnan = la.isnan

---A mask of infinities.
---@param a lunarray.Value
---@return lunarray.Array
function la.isinf(a) end
Array.isinf = la.isinf

---A mask of finite values.
---@param a lunarray.Value
---@return lunarray.Array
function la.isfinite(a) end
Array.isfinite = la.isfinite

---`yes` where the mask is true, and `no` elsewhere.
---@param mask lunarray.Array
---@param yes lunarray.Value
---@param no lunarray.Value
---@return lunarray.Array
function la.where(mask, yes, no) end
Array.where = la.where

---The smaller of each pair; NaN propagates.
---@param a lunarray.Value
---@param b lunarray.Value
---@return lunarray.Array
function la.minimum(a, b) end
Array.minimum = la.minimum

---The larger of each pair; NaN propagates.
---@param a lunarray.Value
---@param b lunarray.Value
---@return lunarray.Array
function la.maximum(a, b) end
Array.maximum = la.maximum

---Limits each element to the range from `low` to `high`.
---@param a lunarray.Value
---@param low lunarray.Value
---@param high lunarray.Value
---@return lunarray.Array
function la.clamp(a, low, high) end
Array.clamp = la.clamp

-- ## Rounding

---The absolute value, or modulus.
---@param a lunarray.Value
---@return lunarray.Array
function la.abs(a) end
Array.abs = la.abs

---`-1, 0 or 1`; for a complex number, its direction.
---@param a lunarray.Value
---@return lunarray.Array
function la.sign(a) end
Array.sign = la.sign

---Rounds down.
---@param a lunarray.Value
---@return lunarray.Array
function la.floor(a) end
Array.floor = la.floor

---Rounds up.
---@param a lunarray.Value
---@return lunarray.Array
function la.ceil(a) end
Array.ceil = la.ceil

---Rounds toward zero.
---@param a lunarray.Value
---@return lunarray.Array
function la.trunc(a) end
Array.trunc = la.trunc

---Rounds to the nearest whole number, ties to even.
---@param a lunarray.Value
---@return lunarray.Array
function la.round(a) end
Array.round = la.round

-- ## Powers and the error function

---The square root.
---@param a lunarray.Value
---@return lunarray.Array
function la.sqrt(a) end
Array.sqrt = la.sqrt

---The cube root.
---@param a lunarray.Value
---@return lunarray.Array
function la.cbrt(a) end
Array.cbrt = la.cbrt

---`sqrt(a ^ 2 + b ^ 2)`, without overflow.
---@param a lunarray.Value
---@param b lunarray.Value
---@return lunarray.Array
function la.hypot(a, b) end
Array.hypot = la.hypot

---`e ^ a`.
---@param a lunarray.Value
---@return lunarray.Array
function la.exp(a) end
Array.exp = la.exp

---`2 ^ a`.
---@param a lunarray.Value
---@return lunarray.Array
function la.exp2(a) end
Array.exp2 = la.exp2

---`exp(a) - 1`, accurate near zero.
---@param a lunarray.Value
---@return lunarray.Array
function la.expm1(a) end
Array.expm1 = la.expm1

---The natural logarithm.
---@param a lunarray.Value
---@return lunarray.Array
function la.log(a) end
Array.log = la.log

---The logarithm to base 2.
---@param a lunarray.Value
---@return lunarray.Array
function la.log2(a) end
Array.log2 = la.log2

---The logarithm to base 10.
---@param a lunarray.Value
---@return lunarray.Array
function la.log10(a) end
Array.log10 = la.log10

---`log(1 + a)`, accurate near zero.
---@param a lunarray.Value
---@return lunarray.Array
function la.log1p(a) end
Array.log1p = la.log1p

---The error function.
---@param a lunarray.Value
---@return lunarray.Array
function la.erf(a) end
Array.erf = la.erf

---`1 - erf(a)`, accurate for large a.
---@param a lunarray.Value
---@return lunarray.Array
function la.erfc(a) end
Array.erfc = la.erfc

-- ## Angles

---The sine, of radians.
---@param a lunarray.Value
---@return lunarray.Array
function la.sin(a) end
Array.sin = la.sin

---The cosine, of radians.
---@param a lunarray.Value
---@return lunarray.Array
function la.cos(a) end
Array.cos = la.cos

---The tangent, of radians.
---@param a lunarray.Value
---@return lunarray.Array
function la.tan(a) end
Array.tan = la.tan

---The inverse sine, in radians.
---@param a lunarray.Value
---@return lunarray.Array
function la.asin(a) end
Array.asin = la.asin

---The inverse cosine, in radians.
---@param a lunarray.Value
---@return lunarray.Array
function la.acos(a) end
Array.acos = la.acos

---The inverse tangent, in radians.
---@param a lunarray.Value
---@return lunarray.Array
function la.atan(a) end
Array.atan = la.atan

---The angle of the point (b, a), in radians.
---@param a lunarray.Value
---@param b lunarray.Value
---@return lunarray.Array
function la.atan2(a, b) end
Array.atan2 = la.atan2

---The hyperbolic sine.
---@param a lunarray.Value
---@return lunarray.Array
function la.sinh(a) end
Array.sinh = la.sinh

---The hyperbolic cosine.
---@param a lunarray.Value
---@return lunarray.Array
function la.cosh(a) end
Array.cosh = la.cosh

---The hyperbolic tangent.
---@param a lunarray.Value
---@return lunarray.Array
function la.tanh(a) end
Array.tanh = la.tanh

---The inverse hyperbolic sine.
---@param a lunarray.Value
---@return lunarray.Array
function la.asinh(a) end
Array.asinh = la.asinh

---The inverse hyperbolic cosine.
---@param a lunarray.Value
---@return lunarray.Array
function la.acosh(a) end
Array.acosh = la.acosh

---The inverse hyperbolic tangent.
---@param a lunarray.Value
---@return lunarray.Array
function la.atanh(a) end
Array.atanh = la.atanh

-- ## Complex numbers
-- The constant `la.i` is the imaginary unit.

---`a + b * la.i`.
---@param a lunarray.Value
---@param b lunarray.Value
---@return lunarray.Array
function la.complex(a, b) end
Array.complex = la.complex

---The real part.
---@param a lunarray.Value
---@return lunarray.Array
function la.real(a) end
Array.real = la.real

---The imaginary part.
---@param a lunarray.Value
---@return lunarray.Array
function la.imag(a) end
Array.imag = la.imag

---The complex conjugate.
---@param a lunarray.Value
---@return lunarray.Array
function la.conj(a) end
Array.conj = la.conj

---The complex argument, in radians.
---@param a lunarray.Value
---@return lunarray.Array
function la.angle(a) end
Array.angle = la.angle
