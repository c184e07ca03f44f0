/* Makes the op table's next reading define LNA_MATH rows with libmvec. Its results differ from
 * libm's in the last places, so a loop's tail is padded to a whole vector: an element's result
 * never depends on where it lies. */

typedef T OWN(vector) __attribute__((vector_size(VECTOR_BYTES)));
typedef OWN(vector) OWN(math_1)(OWN(vector));
typedef OWN(vector) OWN(math_2)(OWN(vector), OWN(vector));

/* `n` elements, and then copies of the first. */
ALWAYS OWN(vector) OWN(load_vector)(const T *from, int64_t n) {
    OWN(vector) lanes;
    if (n >= VECTOR_BYTES / (int64_t)sizeof(T))
        memcpy(&lanes, from, sizeof lanes);
    else
        for (int i = 0; i < VECTOR_BYTES / (int)sizeof(T); i++)
            lanes[i] = from[i < n ? i : 0];
    return lanes;
}

static int OWN(run_math)(OWN(math_1) * one, OWN(math_2) * two, T *out, const T *a, const T *b,
                         int64_t n, unsigned uniform) {
    const int64_t lanes = VECTOR_BYTES / sizeof(T);
    OWN(vector) fixed = {0};
    if (uniform)
        fixed = OWN(load_vector)(uniform == 1 ? a : b, 1);
    for (int64_t i = 0; i < n; i += lanes) {
        OWN(vector) x = uniform == 1 ? fixed : OWN(load_vector)(a + i, n - i);
        x = one ? one(x) : two(x, uniform == 2 ? fixed : OWN(load_vector)(b + i, n - i));
        if (n - i >= lanes)
            memcpy(out + i, &x, sizeof x);
        else
            memcpy(out + i, &(OWN(vector)[]){x}, (size_t)(n - i) * sizeof(T));
    }
    return 0;
}

#define CALLEES_1(function) function, NULL
#define CALLEES_2(function) NULL, function

#define LNA_MATH(id, function, arity, ...)                                                         \
    OWN(math_##arity) OWN(mvec_##id) __asm__(MATH_NAME(function, arity));                          \
    static int OWN(loop_##id)(void *out, const void *a, const void *b, const void *c, int64_t n,   \
                              unsigned uniform) {                                                  \
        (void)c;                                                                                   \
        return OWN(run_math)(CALLEES_##arity(OWN(mvec_##id)), out, a, b, n, uniform);              \
    }
