/* One matrix product in one type, as blas_types.h defines it. */

static void NAME(by_hand)(const lna_gemm *gemm, const T *a, const T *b, T *restrict c) {
    int64_t a_down = down(gemm->a), a_across = across(gemm->a);
    int64_t b_down = down(gemm->b), b_across = across(gemm->b);
    for (int64_t j = 0; j < gemm->n; j++)
        for (int64_t i = 0; i < gemm->m; i++) {
            T sum = 0;
            for (int64_t k = 0; k < gemm->k; k++)
                sum += a[i * a_down + k * a_across] * b[k * b_down + j * b_across];
            *c++ = sum;
        }
}

/* y = a x, where a is m x k once transposed, and x has its elements `step` apart. */
static void NAME(times_vector)(const T *a, bool transposed, int leading, int m, int k, const T *x,
                               int step, T *y) {
    /* OpenBLAS may scale y by beta before it adds to it, and zero times a stray NaN is NaN. */
    memset(y, 0, (size_t)m * sizeof *y);
    CBLAS(gemv)
    (CblasColMajor, turn(transposed), transposed ? k : m, transposed ? m : k, FACTOR(1), a, leading,
     x, step, FACTOR(1), y, 1);
}

/* Copies the lower triangle over the upper, in blocks that stay in the cache. */
static void NAME(mirror)(T *c, int64_t n) {
    for (int64_t left = 0; left < n; left += MIRROR_BLOCK)
        for (int64_t i = left + 1; i < n; i++)
            for (int64_t j = left, end = lna_least(left + MIRROR_BLOCK, i); j < end; j++)
                c[j + i * n] = c[i + j * n];
}

static void NAME(add_parts)(const split_job *job) {
    T *restrict c = job->whole->gemm.c.data;
    const T *part = (const void *)job->partials;
    int64_t elements = job->whole->gemm.m * job->whole->gemm.n;
    memset(c, 0, (size_t)elements * sizeof *c);
    for (int64_t k = 0; k < job->parts; k++, part += elements)
        for (int64_t i = 0; i < elements; i++)
            c[i] += part[i];
}

/* Of a matrix times its own transpose, it computes the lower triangle and mirrors that. */
static void NAME(in_blocks)(const product *job, const T *a, const T *b, T *c) {
    const lna_gemm *gemm = &job->gemm;
    int a_leading = (int)gemm->a.leading, b_leading = (int)gemm->b.leading, rows = (int)gemm->m;
    enum CBLAS_TRANSPOSE a_turn = turn(gemm->a.transposed), b_turn = turn(gemm->b.transposed);
    bool symmetric = a == b && gemm->m == gemm->n && a_leading == b_leading && a_turn != b_turn;
    int64_t side, depth;
    choose_blocks(gemm, &side, &depth);
    for (int64_t j = 0; j < gemm->n; j += side)
        for (int64_t i = symmetric ? j : 0; i < gemm->m; i += side)
            for (int64_t p = 0; p < gemm->k && !must_stop(job); p += depth) {
                int m = (int)lna_least(side, gemm->m - i), n = (int)lna_least(side, gemm->n - j);
                int k = (int)lna_least(depth, gemm->k - p);
                const T *left = a + i * down(gemm->a) + p * across(gemm->a);
                const T *right = b + p * down(gemm->b) + j * across(gemm->b);
                if (symmetric && i == j) {
                    CBLAS(syrk)
                    (CblasColMajor, CblasLower, a_turn, n, k, FACTOR(1), left, a_leading,
                     FACTOR(p > 0), c + i + j * rows, rows);
                } else {
                    CBLAS(gemm)
                    (CblasColMajor, a_turn, b_turn, m, n, k, FACTOR(1), left, a_leading, right,
                     b_leading, FACTOR(p > 0), c + i + j * rows, rows);
                }
            }
    if (symmetric && !*job->stopped)
        NAME(mirror)(c, gemm->n);
}

static void NAME(multiply)(void *argument, int64_t first, int64_t end) {
    const product *job = argument;
    const lna_gemm *gemm = &job->gemm;
    int m = (int)gemm->m, n = (int)gemm->n, k = (int)gemm->k;
    int a_leading = (int)gemm->a.leading, b_leading = (int)gemm->b.leading;
    bool a_turned = gemm->a.transposed, b_turned = gemm->b.transposed;
    for (int64_t batch = first; batch < end; batch++) {
        const T *a = (T *)gemm->a.data + batch * gemm->a.batch_stride;
        const T *b = (T *)gemm->b.data + batch * gemm->b.batch_stride;
        T *c = (T *)gemm->c.data + batch * gemm->c.batch_stride;
        if (is_tiny(gemm)) {
            NAME(by_hand)(gemm, a, b, c);
#if !IS_COMPLEX
        } else if (m == 1 && n == 1) {
            *c = CBLAS(dot)(k, a, (int)across(gemm->a), b, (int)down(gemm->b));
#endif
        } else if (n == 1) {
            NAME(times_vector)(a, a_turned, a_leading, m, k, b, (int)down(gemm->b), c);
        } else if (m == 1) {
            NAME(times_vector)(b, !b_turned, b_leading, n, k, a, (int)across(gemm->a), c);
        } else {
            NAME(in_blocks)(job, a, b, c);
        }
    }
}
