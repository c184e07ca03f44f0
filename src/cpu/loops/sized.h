/* The loops that move elements of one size. Included once for each, with SIZE and an integer type
 * BITS of that size. */

#define SIZED(name) JOIN(name, SIZE)
#define E SIZED(element)
__extension__ typedef BITS E __attribute__((may_alias, aligned(1)));

ALWAYS void SIZED(copy_rows)(E *restrict to, lna_pitch to_pitch, const E *restrict from,
                             lna_pitch from_pitch, int64_t width, int64_t rows) {
    for (int64_t row = 0; row < rows; row++)
        for (int64_t i = 0; i < width; i++)
            to[row * to_pitch.down + i * to_pitch.along] =
                from[row * from_pitch.down + i * from_pitch.along];
}

/* Turns one square of cache lines, through a copy: rows a power of two apart would otherwise evict
 * each other before they were used up. */
static void SIZED(turn_square)(E *to, int64_t to_down, const E *from, lna_pitch pitch) {
    enum { SIDE = 64 / SIZE };
    E lines[SIDE][SIDE], turned[SIDE][SIDE];
    for (int i = 0; i < SIDE && pitch.down == 1; i++)
        memcpy(lines[i], from + i * pitch.along, 64);
    for (int i = 0; i < SIDE && pitch.down != 1; i++)
        for (int k = 0; k < SIDE; k++)
            lines[i][k] = from[i * pitch.along + k * pitch.down];
    /* Interleaving the two halves of the square, log2(SIDE) times, transposes it. */
    E *in = &lines[0][0], *out = &turned[0][0];
#pragma GCC unroll 6
    for (int turns = SIDE; turns > 1; turns /= 2) {
#pragma GCC unroll 1
        for (int i = 0; i < SIDE * SIDE / 2; i++) {
            out[2 * i] = in[i];
            out[2 * i + 1] = in[SIDE * SIDE / 2 + i];
        }
        E *swap = in;
        in = out;
        out = swap;
    }
    for (int row = 0; row < SIDE; row++)
        memcpy(to + row * to_down, in + row * SIDE, 64);
}

static void SIZED(turn)(E *to, int64_t to_down, const E *from, lna_pitch pitch, int64_t width,
                        int64_t rows) {
    const int64_t side = 64 / SIZE, whole_rows = rows - rows % side;
    const lna_pitch dense = {1, to_down};
    int64_t i = 0;
    for (; i + side <= width; i += side, to += side, from += side * pitch.along) {
        for (int64_t row = 0; row < whole_rows; row += side) {
            SIZED(turn_square)(to + row * to_down, to_down, from + row * pitch.down, pitch);
        }
        const E *rest = from + whole_rows * pitch.down;
        SIZED(copy_rows)(to + whole_rows * to_down, dense, rest, pitch, side, rows - whole_rows);
    }
    SIZED(copy_rows)(to, dense, from, pitch, width - i, rows);
}

/* Each constant here gives the compiler a loop that it can vectorise. */
ALWAYS void SIZED(copy_to_rows)(E *to, int64_t to_down, const E *from, lna_pitch pitch,
                                int64_t width, int64_t rows) {
    const lna_pitch dense = {1, to_down};
    switch (pitch.along) {
    case -1: SIZED(copy_rows)(to, dense, from, (lna_pitch){-1, pitch.down}, width, rows); break;
    case 0: SIZED(copy_rows)(to, dense, from, (lna_pitch){0, pitch.down}, width, rows); break;
    case 1: SIZED(copy_rows)(to, dense, from, (lna_pitch){1, pitch.down}, width, rows); break;
    case 2: SIZED(copy_rows)(to, dense, from, (lna_pitch){2, pitch.down}, width, rows); break;
    case 3: SIZED(copy_rows)(to, dense, from, (lna_pitch){3, pitch.down}, width, rows); break;
    case 4: SIZED(copy_rows)(to, dense, from, (lna_pitch){4, pitch.down}, width, rows); break;
    default: SIZED(copy_rows)(to, dense, from, pitch, width, rows);
    }
}

/* Dense rows of two to four elements, each a repeat of one element or taken from further apart. */
ALWAYS void SIZED(copy_narrow)(E *to, const E *from, lna_pitch pitch, const int width,
                               int64_t rows) {
    if (pitch.along == 0 && pitch.down == 1)
        SIZED(copy_rows)(to, (lna_pitch){1, width}, from, (lna_pitch){0, 1}, width, rows);
    else if (pitch.down == 1)
        SIZED(copy_rows)(to, (lna_pitch){1, width}, from, (lna_pitch){pitch.along, 1}, width, rows);
    else
        SIZED(copy_rows)(to, (lna_pitch){1, width}, from, pitch, width, rows);
}

static void SIZED(copy)(void *to, lna_pitch to_pitch, const void *from, lna_pitch from_pitch,
                        int64_t width, int64_t rows) {
    bool dense = to_pitch.along == 1 && to_pitch.down == width;
    if (dense && width == 2)
        SIZED(copy_narrow)(to, from, from_pitch, 2, rows);
    else if (dense && width == 3)
        SIZED(copy_narrow)(to, from, from_pitch, 3, rows);
    else if (dense && width == 4)
        SIZED(copy_narrow)(to, from, from_pitch, 4, rows);
    else if (width < 8 && rows > width)
        SIZED(copy_rows)
    (to, (lna_pitch){to_pitch.down, to_pitch.along}, from,
     (lna_pitch){from_pitch.down, from_pitch.along}, rows, width);
    else if (to_pitch.along != 1) SIZED(copy_rows)(to, to_pitch, from, from_pitch, width, rows);
    else if (lna_is_turned(from_pitch.along, from_pitch.down) && rows >= 64 / SIZE)
        SIZED(turn)(to, to_pitch.down, from, from_pitch, width, rows);
    else SIZED(copy_to_rows)(to, to_pitch.down, from, from_pitch, width, rows);
}

/* The empty statement stops the compiler from using vector gathers, which are slower. */
static void SIZED(gather)(void *out, const void *base, const int64_t *offsets, int64_t n) {
#pragma GCC unroll 4
    for (int64_t i = 0; i < n; i++) {
        ((E *)out)[i] = ((const E *)base)[offsets[i]];
        __asm__ volatile("");
    }
}

static void SIZED(scatter)(void *base, const int64_t *offsets, const void *values, int64_t n) {
#pragma GCC unroll 4
    for (int64_t i = 0; i < n; i++)
        ((E *)base)[offsets[i]] = ((const E *)values)[i];
}

#if defined(__AVX512F__) && SIZE < 16
/* Bytes are permuted as 16-bit lanes. */
static void SIZED(move_piece)(E *to, uint32_t to_lanes, const E *from, uint32_t from_lanes,
                              const uint8_t *sources, lna_pitch pitch, int64_t groups) {
    const __m256i packed = _mm256_loadu_si256((const void *)sources);
    const __m512i order = SIZE <= 2   ? _mm512_cvtepu8_epi16(packed)
                          : SIZE == 4 ? _mm512_cvtepu8_epi32(_mm256_castsi256_si128(packed))
                                      : _mm512_cvtepu8_epi64(_mm256_castsi256_si128(packed));
#define MOVE(bits)                                                                                 \
    _mm512_mask_storeu_epi##bits(                                                                  \
        into, to_lanes,                                                                            \
        _mm512_permutexvar_epi##bits(order, _mm512_maskz_loadu_epi##bits(from_lanes, source)))
    for (int64_t i = 0; i < groups; i++) {
        void *into = to + i * pitch.along;
        const void *source = from + i * pitch.down;
        if (SIZE == 1)
            _mm256_mask_storeu_epi8(
                into, to_lanes,
                _mm512_cvtepi16_epi8(_mm512_permutexvar_epi16(
                    order, _mm512_cvtepu8_epi16(_mm256_maskz_loadu_epi8(from_lanes, source)))));
        else if (SIZE == 2)
            MOVE(16);
        else if (SIZE == 4)
            MOVE(32);
        else
            MOVE(64);
    }
}
#else
static void SIZED(move_piece)(E *to, uint32_t to_lanes, const E *from, uint32_t from_lanes,
                              const uint8_t *sources, lna_pitch pitch, int64_t groups) {
    (void)from_lanes;
    for (; to_lanes; to_lanes &= to_lanes - 1) {
        int lane = __builtin_ctz(to_lanes);
        for (int64_t i = 0; i < groups; i++)
            to[lane + i * pitch.along] = from[sources[lane] + i * pitch.down];
    }
}
#endif

static void SIZED(move_pieces)(void *dense, void *operand, lna_pitch pitch,
                               const lna_vector_piece *pieces, int count, int64_t groups,
                               bool write) {
    for (const lna_vector_piece *one = pieces; one < pieces + count; one++) {
        E *near = (E *)dense + one->near, *far = (E *)operand + one->far;
        if (write)
            SIZED(move_piece)
        (far, one->far_lanes, near, one->near_lanes, one->sources,
         (lna_pitch){pitch.down, pitch.along}, groups);
        else SIZED(move_piece)(near, one->near_lanes, far, one->far_lanes, one->sources, pitch,
                               groups);
    }
}

static const lna_sized_loops SIZED(moves) = {SIZED(copy), SIZED(gather), SIZED(scatter),
                                             SIZED(move_pieces)};

#undef SIZE
#undef BITS
