/* The part of the prelude that exists at both precisions: T is complex, P is its part, and B is an
 * unsigned integer of P's size. */

/* Lua's float modulo: the result has the sign of b. */
LNA_INLINE P F(lna_modulo)(P a, P b) {
    P rest = F(fmod)(a, b);
    return (rest > 0 && b < 0) || (rest < 0 && b > 0) ? rest + b : rest;
}

LNA_INLINE P F(lna_nan_or)(P x, P otherwise) {
    return x != x ? x : otherwise;
}

/* The C library's lgamma writes a global, which threads would race for. */
LNA_INLINE P F(lna_lgamma)(P a) {
#ifdef __CUDACC_RTC__
    return F(lgamma)(a);
#else
    int sign;
    return sizeof(P) == sizeof(float) ? (P)lgammaf_r((float)a, &sign) : (P)lgamma_r(a, &sign);
#endif
}

LNA_INLINE T C(make)(P re, P im) {
    T z = {re, im};
    return z;
}

LNA_INLINE T C(add)(T a, T b) {
    return C(make)(a.re + b.re, a.im + b.im);
}

LNA_INLINE T C(sub)(T a, T b) {
    return C(make)(a.re - b.re, a.im - b.im);
}

/* -x, unseen by the compiler. GCC 12 fuses a product into a paired subtraction and addition even
 * when contraction is off, and then only in the body of a vector loop. */
LNA_INLINE P F(lna_negated)(P x) {
    B bits;
    memcpy(&bits, &x, sizeof x);
    bits ^= (B)1 << (8 * sizeof x - 1);
    memcpy(&x, &bits, sizeof x);
    return x;
}

LNA_INLINE T C(mul)(T a, T b) {
    return C(make)(a.re * b.re + F(lna_negated)(a.im * b.im), a.re * b.im + a.im * b.re);
}

LNA_INLINE T C(scale)(T a, P factor) {
    return C(make)(a.re * factor, a.im * factor);
}

/* Times i, and divided by i. */
LNA_INLINE T C(turn)(T a) {
    return C(make)(-a.im, a.re);
}

LNA_INLINE T C(turn_back)(T a) {
    return C(make)(a.im, -a.re);
}

/* Smith's method, which squares nothing and so does not overflow early. */
LNA_INLINE T C(div)(T a, T b) {
    int wide = F(fabs)(b.re) >= F(fabs)(b.im);
    P large = wide ? b.re : b.im, small = wide ? b.im : b.re;
    P ratio = small == 0 ? 0 : small / large, size = large + small * ratio;
    P re = wide ? a.re + a.im * ratio : a.re * ratio + a.im;
    P minus = F(lna_negated)(a.re), im = wide ? a.im + minus * ratio : a.im * ratio + minus;
    return C(make)(re / size, im / size);
}

LNA_INLINE P C(abs)(T a) {
    if (sizeof(P) == sizeof(double))
        return F(hypot)(a.re, a.im);
    P size = (P)sqrt((double)a.re * a.re + (double)a.im * a.im);
    return (IS_INFINITE(a.re) | IS_INFINITE(a.im)) ? INFINITY : size;
}

LNA_INLINE T C(sign)(T a) {
    P size = C(abs)(a);
    return size == 0 ? a : C(make)(a.re / size, a.im / size);
}

LNA_INLINE T C(sqrt)(T a) {
    if (IS_INFINITE(a.im))
        return C(make)(INFINITY, a.im);
    if (a.re == 0 && a.im == 0)
        return C(make)(0, a.im);
    /* Scaling by a square keeps the sum from overflowing, and subnormals from losing digits. */
    int large = F(fabs)(a.re) > 1 || F(fabs)(a.im) > 1;
    T scaled = C(scale)(a, large ? 0.25f : 0x1p54f);
    P root = F(sqrt)((F(fabs)(scaled.re) + C(abs)(scaled)) / 2) * (large ? 2 : 0x1p-27f);
    P other = F(fabs)(a.im) / (2 * root);
    return a.re >= 0 ? C(make)(root, F(copysign)(other, a.im))
                     : C(make)(other, F(copysign)(root, a.im));
}

LNA_INLINE T C(polar)(P size, P angle) {
    return C(make)(size * F(cos)(angle), angle == 0 ? angle : size * F(sin)(angle));
}

LNA_INLINE T C(exp)(T a) {
    return C(polar)(F(exp)(a.re), a.im);
}

LNA_INLINE T C(exp2)(T a) {
    return C(polar)(F(exp2)(a.re), a.im * (P)0.6931471805599453);
}

LNA_INLINE T C(expm1)(T a) {
    P half = F(sin)(a.im / 2);
    return C(make)(F(expm1)(a.re) * F(cos)(a.im) - 2 * half * half, C(exp)(a).im);
}

LNA_INLINE T C(log)(T a) {
    P size = C(abs)(a);
    P x = F(fmax)(F(fabs)(a.re), F(fabs)(a.im)), y = F(fmin)(F(fabs)(a.re), F(fabs)(a.im));
    P re = size > 0.7f && size < 1.5f ? F(log1p)((x - 1) * (x + 1) + y * y) / 2 : F(log)(size);
    return C(make)(re, F(atan2)(a.im, a.re));
}

LNA_INLINE T C(log1p)(T a) {
    if (F(fabs)(a.re) < 0.5f && F(fabs)(a.im) < 0.5f)
        return C(make)(F(log1p)(a.re * (2 + a.re) + a.im * a.im) / 2, F(atan2)(a.im, 1 + a.re));
    return C(log)(C(make)(1 + a.re, a.im));
}

LNA_INLINE T C(pow)(T a, T b) {
    if (b.re == 0 && b.im == 0)
        return C(make)(1, 0);
    if (a.re == 0 && a.im == 0 && b.re > 0)
        return C(make)(0, 0);
    return C(exp)(C(mul)(b, C(log)(a)));
}

LNA_INLINE T C(sinh)(T a) {
    P im = a.im == 0 ? a.im : F(cosh)(a.re) * F(sin)(a.im);
    return C(make)(F(sinh)(a.re) * F(cos)(a.im), im);
}

LNA_INLINE T C(cosh)(T a) {
    P im = a.im == 0 ? a.im * F(copysign)((P)1, a.re) : F(sinh)(a.re) * F(sin)(a.im);
    return C(make)(F(cosh)(a.re) * F(cos)(a.im), im);
}

/* tanh and the inverse functions use the formulas of Kahan's "Branch cuts for complex elementary
 * functions" (1987), which keep the sign of zero on the cuts. */
LNA_INLINE T C(tanh)(T a) {
    if (F(fabs)(a.re) > 20)
        return C(make)(F(copysign)((P)1, a.re), 2 * F(sin)(2 * a.im) * F(exp)(-2 * F(fabs)(a.re)));
    P t = F(tan)(a.im), s = F(sinh)(a.re), secant2 = 1 + t * t, below = 1 + secant2 * s * s;
    return C(make)(secant2 * F(sqrt)(1 + s * s) * s / below, t / below);
}

LNA_INLINE T C(asin)(T a) {
    T p = C(sqrt)(C(make)(1 - a.re, -a.im)), q = C(sqrt)(C(make)(1 + a.re, a.im));
    return C(make)(F(atan2)(a.re, p.re * q.re - p.im * q.im), F(asinh)(p.re * q.im - p.im * q.re));
}

LNA_INLINE T C(acos)(T a) {
    T p = C(sqrt)(C(make)(1 - a.re, -a.im)), q = C(sqrt)(C(make)(1 + a.re, a.im));
    return C(make)(2 * F(atan2)(p.re, q.re), F(asinh)(q.re * p.im - q.im * p.re));
}

LNA_INLINE T C(acosh)(T a) {
    T p = C(sqrt)(C(make)(a.re - 1, a.im)), q = C(sqrt)(C(make)(a.re + 1, a.im));
    return C(make)(F(asinh)(p.re * q.re + p.im * q.im), 2 * F(atan2)(p.im, q.re));
}

LNA_INLINE T C(atanh)(T a) {
    P x = F(fabs)(a.re), gap = F(hypot)(1 - x, a.im);
    P re = IS_INFINITE(gap) ? 0 : F(log1p)(4 * (x / gap) / gap) / 4;
    P im = F(atan2)(2 * a.im, (1 - x) * (1 + x) - a.im * a.im) / 2;
    return C(make)(F(copysign)(re, a.re), im);
}

#undef T
#undef P
#undef B
#undef F
#undef C
