/* The loops of words.c for an unsigned type W. Included once for each size. */

LNA_VECTORISED static void OWN(to_keys)(lna_key_code code, const W *values, int64_t n, W *keys) {
    for (int64_t i = 0; i < n; i++)
        keys[i] = OWN(lna_to_key)(code, values[i]);
}

LNA_VECTORISED static void OWN(from_keys)(lna_key_code code, W *keys, int64_t n) {
    for (int64_t i = 0; i < n; i++)
        keys[i] = OWN(lna_from_key)(code, keys[i]);
}

/* Sets run->low, and gives how far above it the keys reach. */
LNA_VECTORISED static uint64_t OWN(key_range)(lna_run *run) {
    const W *values = (const void *)run->values;
    W low = ~(W)0, high = 0;
    for (int64_t i = 0; i < run->length; i++) {
        W key = OWN(lna_tie_key)(run->code, values[i]);
        low = key < low ? key : low;
        high = key > high ? key : high;
    }
    run->low = low;
    return high - low;
}

LNA_VECTORISED static void OWN(pack)(const lna_run *run, int64_t start, int64_t n,
                                     uint64_t *restrict words) {
    const W *values = (const W *)(const void *)run->values + start;
    uint64_t dropped = (uint64_t)run->dropped, index_bits = (uint64_t)run->index_bits;
    for (int64_t i = 0; i < n; i++) {
        uint64_t key = OWN(lna_tie_key)(run->code, values[i]) - run->low;
        words[i] = key >> dropped << index_bits | (uint64_t)(start + i);
    }
}

static void OWN(insertion_sort)(W *words, int64_t n) {
    for (int64_t i = 1; i < n; i++) {
        W word = words[i];
        int64_t place = i;
        for (; place && words[place - 1] > word; place--)
            words[place] = words[place - 1];
        words[place] = word;
    }
}

static inline void OWN(exchange)(W *restrict low, W *restrict high) {
#pragma GCC unroll 1
    for (int lane = 0; lane < LANES; lane++) {
        // NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign): only filled rows are exchanged
        W a = low[lane], b = high[lane];
        low[lane] = a < b ? a : b;
        high[lane] = a < b ? b : a;
    }
}

/* Batcher's merge exchange on LANES runs at once, each in its own lane of a vector. */
LNA_VECTORISED static void OWN(network_sort)(W *words, int length) {
    _Alignas(64) W rows[LNA_SHORT_RUN][LANES];
    for (int i = 0; i < length; i++)
        for (int lane = 0; lane < LANES; lane++)
            rows[i][lane] = words[lane * length + i];
    int top = 1 << bit_length((uint64_t)length - 1) >> 1;
    for (int bit = top; bit; bit /= 2)
        for (int span = 2 * top; span > bit; span /= 2) {
            int distance = span > top ? bit : span - bit, side = span > top ? 0 : bit;
            for (int i = side; i + distance < length; i = ((((i | bit) + 1) & ~bit) | side))
                OWN(exchange)(rows[i], rows[i + distance]);
        }
    for (int i = 0; i < length; i++)
        for (int lane = 0; lane < LANES; lane++)
            words[lane * length + i] = rows[i][lane];
}

#undef W
#undef OWN
