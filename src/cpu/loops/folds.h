/* The reducing loops of one dtype, made from its ops on single elements. */

typedef T OWN(combiner)(T a, T b, T c, int *faults);

ALWAYS vector OWN(join)(OWN(combiner) * combine, vector first, vector second) {
    enum { LANES = VECTOR_BYTES / sizeof(T) };
    T a[LANES], b[LANES], out[LANES];
    int faults = 0;
    write_vector(a, first);
    write_vector(b, second);
#pragma GCC unroll 1
    for (int i = 0; i < LANES; i++)
        out[i] = combine(a[i], b[i], b[i], &faults);
    return read_vector(out);
}

ALWAYS vector OWN(join_four)(OWN(combiner) * combine, const char *x) {
    return OWN(join)(
        combine, OWN(join)(combine, read_vector(x), read_vector(x + VECTOR_BYTES)),
        OWN(join)(combine, read_vector(x + 2 * VECTOR_BYTES), read_vector(x + 3 * VECTOR_BYTES)));
}

/* Folds a run of a vector or more: lane by lane, and then the lanes by halves. The vectors go in
 * fours, and those in groups, so that few roundings are in series. */
ALWAYS T OWN(fold_lanes)(OWN(combiner) * combine, const char *x, const char *end) {
    enum { FOUR = 4 * VECTOR_BYTES, GROUP = 2048 };
    vector total = read_vector(x);
    for (x += VECTOR_BYTES; end - x >= FOUR;) {
        const char *last = (end - x < GROUP ? end : x + GROUP) - FOUR;
        vector group = OWN(join_four)(combine, x);
        for (x += FOUR; x <= last; x += FOUR)
            group = OWN(join)(combine, group, OWN(join_four)(combine, x));
        total = OWN(join)(combine, total, group);
    }
    for (; end - x >= VECTOR_BYTES; x += VECTOR_BYTES)
        total = OWN(join)(combine, total, read_vector(x));
    if (x < end)
        total =
            last_bytes(OWN(join)(combine, total, read_vector(end - VECTOR_BYTES)), end - x, total);
#pragma GCC unroll 6
    for (size_t half = VECTOR_BYTES / 2; half >= sizeof(T); half /= 2)
        total = OWN(join)(combine, total, move_down(total, half));
    T first;
    memcpy(&first, &total, sizeof first);
    return first;
}

ALWAYS void OWN(fold_short)(OWN(combiner) * combine, T *restrict out, const T *restrict runs,
                            int64_t length, int64_t count) {
    int faults = 0;
    for (int64_t run = 0; run < count; run++) {
        T sum = runs[run * length];
        for (int64_t i = 1; i < length; i++)
            sum = combine(sum, runs[run * length + i], sum, &faults);
        out[run] = sum;
    }
}

/* Constant lengths let the compiler vectorise across runs. */
ALWAYS void OWN(fold)(OWN(combiner) * combine, T *out, const T *runs, int64_t length,
                      int64_t count) {
    if (length * sizeof(T) >= VECTOR_BYTES && length > 4)
        for (int64_t run = 0; run < count; run++, runs += length)
            out[run] = OWN(fold_lanes)(combine, (const char *)runs, (const char *)(runs + length));
    else if (length == 2)
        OWN(fold_short)(combine, out, runs, 2, count);
    else if (length == 3)
        OWN(fold_short)(combine, out, runs, 3, count);
    else if (length == 4)
        OWN(fold_short)(combine, out, runs, 4, count);
    else
        OWN(fold_short)(combine, out, runs, length, count);
}

#if KIND != KIND_BOOLEAN
static void OWN(fold_add)(void *out, const void *runs, int64_t length, int64_t count) {
    OWN(fold)(OWN(one_ADD), out, runs, length, count);
}

static void OWN(fold_mul)(void *out, const void *runs, int64_t length, int64_t count) {
    OWN(fold)(OWN(one_MUL), out, runs, length, count);
}

static void OWN(scatter_add)(void *base, const int64_t *offsets, const void *values, int64_t n) {
    T *to = base;
    const T *from = values;
    int faults = 0;
    for (int64_t i = 0; i < n; i++)
        to[offsets[i]] = OWN(one_ADD)(to[offsets[i]], from[i], from[i], &faults);
}
#endif

#if KIND != KIND_COMPLEX
static void OWN(fold_least)(void *out, const void *runs, int64_t length, int64_t count) {
    OWN(fold)(OWN(one_MINIMUM), out, runs, length, count);
}

static void OWN(fold_greatest)(void *out, const void *runs, int64_t length, int64_t count) {
    OWN(fold)(OWN(one_MAXIMUM), out, runs, length, count);
}

ALWAYS int OWN(is_nan)(T x) {
    return OWN(one_ISNAN)(x, x, x, &(int){0});
}

/* Where each run first has its extreme, which is NaN if the run has any. */
static void OWN(find_extremes)(const T *extremes, int64_t *places, const T *runs, int64_t length,
                               int64_t count, int64_t first) {
    if (length < 24 && count > 1) { /* too short for vectors, so they go across the runs */
        for (int64_t i = length - 1; i >= 0; i--) {
            LNA_INDEPENDENT for (int64_t run = 0; run < count; run++) {
                T value = runs[run * length + i];
                int found = (value == extremes[run]) | OWN(is_nan)(value);
                int64_t before = places[run];
                places[run] = found ? first + i : before;
            }
        }
        return;
    }
    for (int64_t run = 0; run < count; run++, runs += length) {
        const T extreme = extremes[run];
        int64_t start = 0;
        for (; start + SEARCH_BLOCK < length; start += SEARCH_BLOCK) {
            int found = 0;
            for (int i = 0; i < SEARCH_BLOCK; i++)
                found |= (runs[start + i] == extreme) | OWN(is_nan)(runs[start + i]);
            if (found)
                break;
        }
        const T *block = runs + start;
        int left = (int)(length - start < SEARCH_BLOCK ? length - start : SEARCH_BLOCK),
            place = left;
        for (int i = 0; i < left; i++) {
            int found = ((block[i] == extreme) | OWN(is_nan)(block[i])) ? i : left;
            place = found < place ? found : place;
        }
        places[run] = first + start + place;
    }
}

static void OWN(locate_least)(void *out, int64_t *places, const void *runs, int64_t length,
                              int64_t count, int64_t first) {
    OWN(fold_least)(out, runs, length, count);
    OWN(find_extremes)(out, places, runs, length, count, first);
}

static void OWN(locate_greatest)(void *out, int64_t *places, const void *runs, int64_t length,
                                 int64_t count, int64_t first) {
    OWN(fold_greatest)(out, runs, length, count);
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
        if (other_places[i] < places[i] ? !OWN(beats)(best[i], other[i], greatest)
                                        : OWN(beats)(other[i], best[i], greatest)) {
            best[i] = other[i];
            places[i] = other_places[i];
        }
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
