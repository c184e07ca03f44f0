/* The reducing loops of one dtype, made from its ops on single elements. */

typedef T OWN(combiner)(T a, T b, T c, int *faults);
typedef vector OWN(joiner)(vector a, vector b);

ALWAYS vector OWN(join_four)(OWN(joiner) * join, const char *x) {
    return join(join(read_vector(x), read_vector(x + VECTOR_BYTES)),
                join(read_vector(x + 2 * VECTOR_BYTES), read_vector(x + 3 * VECTOR_BYTES)));
}

/* Folds the first `bytes` of a vector, a power of two, by halves. */
ALWAYS T OWN(fold_vector)(OWN(joiner) * join, vector all, size_t bytes) {
#pragma GCC unroll 6
    for (size_t half = VECTOR_BYTES / 2; half >= sizeof(T); half /= 2)
        if (half < bytes)
            all = join(all, move_down(all, half));
    T first;
    memcpy(&first, &all, sizeof first);
    return first;
}

/* Folds a run of a vector or more, lane by lane. The vectors go in fours, and those in groups, so
 * that few roundings are in series. */
ALWAYS T OWN(fold_long)(OWN(joiner) * join, const char *x, const char *end) {
    enum { FOUR = 4 * VECTOR_BYTES, GROUP = 2048 };
    vector total = read_vector(x);
    for (x += VECTOR_BYTES; end - x >= FOUR;) {
        const char *last = (end - x < GROUP ? end : x + GROUP) - FOUR;
        vector group = OWN(join_four)(join, x);
        for (x += FOUR; x <= last; x += FOUR)
            group = join(group, OWN(join_four)(join, x));
        total = join(total, group);
    }
    for (; end - x >= VECTOR_BYTES; x += VECTOR_BYTES)
        total = join(total, read_vector(x));
    if (x < end)
        total =
            splice(total, VECTOR_BYTES - (end - x), join(total, read_vector(end - VECTOR_BYTES)));
    return OWN(fold_vector)(join, total, VECTOR_BYTES);
}

/* Folds runs that are shorter than a vector. It reads past each, so the last go through a copy. */
ALWAYS void OWN(fold_short)(OWN(joiner) * join, T *out, const char *x, int64_t bytes,
                            int64_t count) {
    const int64_t whole = 1LL << (63 - __builtin_clzll((uint64_t)bytes));
    char copy[4 * VECTOR_BYTES] = {0};
    for (const char *end = x + count * bytes; count; count--, x += bytes) {
        if (end && end - x < 2 * VECTOR_BYTES) {
            x = memcpy(copy, x, (size_t)(end - x));
            end = NULL;
        }
        vector early = read_vector(x);
        early = splice(join(early, read_vector(x + whole)), bytes - whole, early);
        *out++ = OWN(fold_vector)(join, early, (size_t)whole);
    }
}

/* A constant length lets the compiler vectorise across runs. */
ALWAYS void OWN(fold_few)(OWN(combiner) * combine, T *restrict out, const T *restrict runs,
                          const int length, int64_t count) {
    int faults = 0;
    for (int64_t run = 0; run < count; run++) {
        const T *x = runs + run * length;
        T early = combine(x[0], x[1], x[0], &faults);
        T late = length > 3 ? combine(x[2], x[3], x[0], &faults) : x[length - 1];
        out[run] = length > 2 ? combine(early, late, early, &faults) : early;
    }
}

ALWAYS void OWN(fold)(OWN(combiner) * combine, OWN(joiner) * join, T *out, const T *runs,
                      int64_t length, int64_t count) {
    if (length == 1)
        memcpy(out, runs, (size_t)count * sizeof(T));
    else if (length == 2)
        OWN(fold_few)(combine, out, runs, 2, count);
    else if (length == 3)
        OWN(fold_few)(combine, out, runs, 3, count);
    else if (length == 4)
        OWN(fold_few)(combine, out, runs, 4, count);
    else if (length * sizeof(T) < VECTOR_BYTES)
        OWN(fold_short)(join, out, (const char *)runs, length * (int64_t)sizeof(T), count);
    else
        for (int64_t run = 0; run < count; run++, runs += length)
            out[run] = OWN(fold_long)(join, (const char *)runs, (const char *)(runs + length));
}

#define JOINER(id)                                                                                 \
    ALWAYS vector OWN(join_##id)(vector first, vector second) {                                    \
        enum { LANES = VECTOR_BYTES / sizeof(T) };                                                 \
        T a[LANES], b[LANES], out[LANES];                                                          \
        write_vector(a, first);                                                                    \
        write_vector(b, second);                                                                   \
        _Pragma("GCC unroll 1") for (int i = 0; i < LANES; i++) out[i] =                           \
            OWN(one_##id)(a[i], b[i], b[i], &(int){0});                                            \
        return read_vector(out);                                                                   \
    }
#define FOLD(id)                                                                                   \
    static void OWN(fold_##id)(void *out, const void *runs, int64_t length, int64_t count) {       \
        OWN(fold)(OWN(one_##id), OWN(join_##id), out, runs, length, count);                        \
    }

#if KIND != KIND_BOOLEAN
JOINER(ADD)
JOINER(MUL)
FOLD(ADD)
FOLD(MUL)

static void OWN(scatter_add)(void *base, const int64_t *offsets, const void *values, int64_t n) {
    T *to = base;
    const T *from = values;
    int faults = 0;
    for (int64_t i = 0; i < n; i++)
        to[offsets[i]] = OWN(one_ADD)(to[offsets[i]], from[i], from[i], &faults);
}
#endif

#if KIND != KIND_COMPLEX
#if KIND == KIND_REAL && defined(INTRINSIC)
/* x86 gives the second operand if either is NaN, and a NaN stays one whatever bits are added. */
#define BOTH_WAYS(id, single, wide)                                                                \
    ALWAYS vector OWN(join_##id)(vector a, vector b) {                                             \
        return sizeof(T) == 4 ? (vector)INTRINSIC(single)((floats)a, (floats)b) |                  \
                                    (vector)INTRINSIC(single)((floats)b, (floats)a)                \
                              : (vector)INTRINSIC(wide)((doubles)a, (doubles)b) |                  \
                                    (vector)INTRINSIC(wide)((doubles)b, (doubles)a);               \
    }
BOTH_WAYS(MINIMUM, min_ps, min_pd)
BOTH_WAYS(MAXIMUM, max_ps, max_pd)
#else
JOINER(MINIMUM)
JOINER(MAXIMUM)
#endif
FOLD(MINIMUM)
FOLD(MAXIMUM)

ALWAYS int OWN(is_nan)(T x) {
    return OWN(one_ISNAN)(x, x, x, &(int){0});
}

/* A bit for each byte of the values from `x` that are the extreme, or NaN. */
ALWAYS uint64_t OWN(matches)(const T *x, T extreme) {
    typedef T values __attribute__((vector_size(VECTOR_BYTES)));
    values all = (values)read_vector(x);
#if KIND == KIND_REAL
    return top_bits((vector)((all == extreme) | (all != all))); // NOLINT(misc-redundant-expression)
#else
    return top_bits((vector)(all == extreme));
#endif
}

/* Where each run first has its extreme, which is NaN if the run has any. A search ends within its
 * run, so it may read into the next. */
static void OWN(find_extremes)(const T *extremes, int64_t *places, const T *runs, int64_t length,
                               int64_t count, int64_t first) {
    const int64_t lanes = VECTOR_BYTES / sizeof(T), last = length * count - lanes;
    for (int64_t run = 0; run < count; run++) {
        const T extreme = extremes[run];
        int64_t at = run * length;
        uint64_t found = 0;
        while (at <= last && !(found = OWN(matches)(runs + at, extreme)))
            at += lanes;
        while (!found && runs[at] != extreme && !OWN(is_nan)(runs[at]))
            at++;
        at += found ? __builtin_ctzll(found) / (int64_t)sizeof(T) : 0;
        places[run] = first + at - run * length;
    }
}

static void OWN(locate_least)(void *out, int64_t *places, const void *runs, int64_t length,
                              int64_t count, int64_t first) {
    OWN(fold_MINIMUM)(out, runs, length, count);
    OWN(find_extremes)(out, places, runs, length, count, first);
}

static void OWN(locate_greatest)(void *out, int64_t *places, const void *runs, int64_t length,
                                 int64_t count, int64_t first) {
    OWN(fold_MAXIMUM)(out, runs, length, count);
    OWN(find_extremes)(out, places, runs, length, count, first);
}

ALWAYS int OWN(beats)(T a, T b, bool greatest) {
    return (greatest ? a > b : a < b) | (OWN(is_nan)(a) & !OWN(is_nan)(b));
}

ALWAYS void OWN(prefer)(T *restrict best, int64_t *restrict places, const T *restrict other,
                        const int64_t *restrict other_places, int64_t place, int64_t n,
                        bool greatest) {
    if (!other_places) {
        for (int64_t i = 0; i < n; i++) {
            int take = OWN(beats)(other[i], best[i], greatest);
            best[i] = take ? other[i] : best[i];
            places[i] = take ? place : places[i];
        }
        return;
    }
    for (int64_t i = 0; i < n; i++) {
        int take = OWN(beats)(other[i], best[i], greatest) |
                   ((other_places[i] < places[i]) & !OWN(beats)(best[i], other[i], greatest));
        T value = other[i], kept = best[i];
        best[i] = take ? value : kept;
        places[i] = take ? other_places[i] : places[i];
    }
}

static void OWN(prefer_least)(void *best, int64_t *places, const void *other,
                              const int64_t *other_places, int64_t place, int64_t n) {
    OWN(prefer)(best, places, other, other_places, place, n, false);
}

static void OWN(prefer_greatest)(void *best, int64_t *places, const void *other,
                                 const int64_t *other_places, int64_t place, int64_t n) {
    OWN(prefer)(best, places, other, other_places, place, n, true);
}
#endif
