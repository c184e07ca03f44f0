/* Linear systems and least squares. */
#include <math.h>

#include "functions/system.h"

/* ---- Square systems ---- */

typedef enum { GENERAL, LOWER, UPPER } structure;

static lna_status prepare_lu(lna_context *ctx, const lna_array *a, lna_options options,
                             lna_system *system) {
    lna_array *copy = lna_scratch_copy(ctx, a, options);
    *system = (lna_system){.method = LNA_BY_LU, .matrix = a, .factors.a = copy};
    system->factors.values = lna_factor_lu(ctx, copy, &system->largest);
    return system->factors.values ? LNA_OK : lna_failure(ctx);
}

/* The other triangle may hold anything, so the whole matrix only bounds this one. */
static lna_status prepare_triangle(lna_context *ctx, const lna_array *a, bool lower,
                                   lna_options options, lna_system *system) {
    a = lna_as_dense(ctx, a, options);
    *system =
        (lna_system){.method = LNA_BY_TRIANGLE, .matrix = a, .factors = {.a = a, .lower = lower}};
    LNA_TRY(lna_read_largest(ctx, a, &system->largest));
    if (isfinite(system->largest))
        return LNA_OK;
    return lna_check_finite(ctx, lna_system_matrix(ctx, system), "the matrix", &system->largest);
}

/* Gives a and b one batch, unless `a` is one matrix, which then serves all of b's. */
static lna_status pair_up(lna_context *ctx, const lna_array **a, const lna_array **b) {
    if (!*a || !*b)
        return lna_failure(ctx);
    if (lna_rows(*a) != lna_rows(*b))
        return LNA_FAIL(ctx, LNA_INVALID, "shapes %s and %s differ in their numbers of rows",
                        LNA_SHAPE_TEXT((*a)->layout), LNA_SHAPE_TEXT((*b)->layout));
    if ((*a)->layout.rank <= 2)
        return LNA_OK;
    lna_shape shape;
    LNA_TRY(lna_join_batches(ctx, *a, *b, &shape));
    shape.dims[0] = lna_rows(*a);
    shape.dims[1] = lna_columns(*a);
    *a = lna_spread(ctx, *a, &shape);
    shape.dims[1] = lna_columns(*b);
    *b = lna_spread(ctx, *b, &shape);
    return *a && *b ? LNA_OK : lna_failure(ctx);
}

/* Only a solution that is not finite makes it worth asking whether b was. */
static lna_array *finish(lna_context *ctx, lna_array *x, const lna_array *b) {
    double largest;
    if (!x || lna_read_largest(ctx, x, &largest))
        return NULL;
    if (!isfinite(largest) &&
        (lna_check_finite(ctx, lna_as(ctx, b, x->dtype), "the right-hand side", &largest) ||
         lna_check_overflow(ctx, x)))
        return NULL;
    return b->layout.rank < 2 ? lna_per_matrix(ctx, x, 1) : x;
}

static lna_array *solve(lna_context *ctx, const lna_array *a, const lna_array *b, structure form) {
    if (a && lna_rows(a) != lna_columns(a))
        return LNA_FAIL_NULL(ctx, LNA_INVALID,
                             "expected a square matrix, not shape %s; lstsq takes any shape",
                             LNA_SHAPE_TEXT(a->layout));
    lna_system system;
    double growth;
    if (pair_up(ctx, &a, &b))
        return NULL;
    lna_options options = lna_factor_options(a, b);
    if ((form == GENERAL ? prepare_lu(ctx, a, options, &system)
                         : prepare_triangle(ctx, a, form == LOWER, options, &system)) ||
        lna_probe_growth(ctx, &system, &growth) || lna_check_regular(ctx, &system, growth))
        return NULL;
    return finish(ctx, lna_solve_system(ctx, &system, b, false), b);
}

lna_array *lna_solve(lna_context *ctx, const lna_array *a, const lna_array *b) {
    lna_scope scope = lna_scope_begin(ctx);
    return lna_scope_end(ctx, scope, solve(ctx, a, b, GENERAL));
}

lna_array *lna_solve_triangular(lna_context *ctx, const lna_array *a, const lna_array *b,
                                bool lower) {
    lna_scope scope = lna_scope_begin(ctx);
    return lna_scope_end(ctx, scope, solve(ctx, a, b, lower ? LOWER : UPPER));
}

static lna_array *invert(lna_context *ctx, const lna_array *a) {
    lna_system system;
    if (lna_check_square(ctx, a) || prepare_lu(ctx, a, lna_factor_options(a, a), &system))
        return NULL;
    lna_shape shape = lna_batch_of(a, lna_rows(a), lna_rows(a));
    lna_array *identity = lna_identity(ctx, lna_rows(a), lna_rows(a), lna_factor_options(a, a));
    lna_array *inverse = lna_solve_system(ctx, &system, lna_spread(ctx, identity, &shape), false);
    double growth;
    if (lna_read_largest(ctx, inverse, &growth) || lna_check_regular(ctx, &system, growth) ||
        (!isfinite(growth) && lna_check_overflow(ctx, inverse)))
        return NULL;
    return inverse;
}

lna_array *lna_inv(lna_context *ctx, const lna_array *a) {
    lna_scope scope = lna_scope_begin(ctx);
    return lna_scope_end(ctx, scope, invert(ctx, a));
}

/* ---- Least squares ---- */

enum { BAND_ELEMENTS = 6000 };

/* Solves with the triangle R at the top of `factored`, or with R^H. Substitution keeps the digits
 * of columns in very different units; only a deficient R, or a caller's tolerance, needs the SVD.
 */
static lna_array *solve_with_r(lna_context *ctx, const lna_array *factored, const lna_array *b,
                               bool adjoint, double tolerance, bool by_default) {
    int64_t n = lna_rows(b);
    lna_array *r = lna_block(ctx, factored, n, 1, n), *exact = NULL;
    lna_singular deficient = {0};
    lna_system system;
    if (prepare_triangle(ctx, r, false, lna_factor_options(factored, factored), &system))
        return NULL;
    if (by_default) {
        double growth;
        if (lna_probe_growth(ctx, &system, &growth) ||
            lna_find_singular(ctx, &system, growth, tolerance, false, &deficient))
            return NULL;
        exact = lna_solve_system(ctx, &system, b, adjoint);
        if (!exact || !deficient.first)
            return exact;
    }
    lna_array *inverse = lna_pinv(ctx, lna_system_matrix(ctx, &system), tolerance);
    lna_array *x = lna_matmul(ctx, adjoint ? lna_adjoint(ctx, inverse) : inverse, b);
    return exact ? lna_where(ctx, deficient.regular, lna_of(exact), lna_of(x)) : x;
}

/* a and b side by side, as a scratch copy. */
static lna_array *augment(lna_context *ctx, const lna_array *a, const lna_array *b,
                          lna_options options) {
    if (!a || !b)
        return NULL;
    int64_t m = lna_rows(a), n = lna_columns(a), k = lna_columns(b);
    lna_shape shape = lna_batch_of(b, m, n + k);
    lna_array *both = lna_empty(ctx, shape.rank, shape.dims, options);
    if (!both || lna_assign(ctx, lna_block(ctx, both, m, 1, n), lna_of(a)) ||
        lna_assign(ctx, lna_block(ctx, both, m, n + 1, k), lna_of(b)))
        return NULL;
    return both;
}

static lna_array *checked_qr(lna_context *ctx, lna_array *scratch) {
    return lna_factor_qr(ctx, scratch, "the matrix or the right-hand side");
}

/* A view of a matrix's rows after the first `skip`, as a batch of `count` bands. */
static lna_array *bands(lna_context *ctx, const lna_array *a, int64_t skip, int64_t height,
                        int64_t count) {
    int64_t down = a->layout.strides[0];
    lna_layout layout = {3, a->layout.offset + skip * down,
                         (int64_t[]){height, lna_columns(a), count},
                         (int64_t[]){down, lna_step(&a->layout, 1), height * down}};
    return lna_view(ctx, a, &layout);
}

/* A scratch matrix with the same R as a and b side by side. A long one is cut into bands that fit
 * the cache and spread over threads, and each band is replaced by its own R. */
static lna_array *condense(lna_context *ctx, const lna_array *a, const lna_array *b,
                           lna_options options) {
    int64_t m = lna_rows(a), width = lna_most(lna_columns(a) + lna_columns(b), 1);
    int64_t height = lna_most(16 * width, BAND_ELEMENTS / width), count = m / height;
    if (count < 4 || a->layout.rank > 2 || options.device != LNA_CPU)
        return augment(ctx, a, b, options);
    lna_array *batch =
        augment(ctx, bands(ctx, a, 0, height, count), bands(ctx, b, 0, height, count), options);
    if (!checked_qr(ctx, batch))
        return NULL;
    lna_array *triangles = lna_triangle_of(ctx, lna_block(ctx, batch, width, 1, width), false);
    lna_array *stacked = lna_recast(ctx, lna_permute(ctx, triangles, 3, (int64_t[]){1, 3, 2}), 2,
                                    (int64_t[]){count * width, width});
    int64_t done = count * height;
    lna_array *rest =
        augment(ctx, bands(ctx, a, done, m - done, 1), bands(ctx, b, done, m - done, 1), options);
    rest = lna_recast(ctx, rest, 2, (int64_t[]){m - done, width});
    return lna_scratch_copy(ctx, lna_concat(ctx, 2, (const lna_array *[]){stacked, rest}, 1),
                            options);
}

/* A tall a = Q R gives R x = Q^H b, and a wide a = R^H Q^H gives x = Q y with R^H y = b. When b has
 * few columns, factorising it along with `a` leaves Q^H b beside R, and Q is never formed. */
static lna_array *least_squares(lna_context *ctx, const lna_array *a, const lna_array *b,
                                double tolerance) {
    if (pair_up(ctx, &a, &b))
        return NULL;
    lna_options options = lna_factor_options(a, b);
    int64_t m = lna_rows(a), n = lna_columns(a), k = lna_columns(b);
    bool wide = m < n, by_default = tolerance == LNA_DEFAULT_TOLERANCE;
    bool together = !wide && 0 < k && k <= n && lna_most(a->layout.rank, 2) >= b->layout.rank;
    if (lna_use_tolerance(ctx, a, options.dtype, &tolerance))
        return NULL;
    lna_array *factored = together ? condense(ctx, a, b, options)
                                   : lna_scratch_copy(ctx, wide ? lna_adjoint(ctx, a) : a, options);
    lna_array *scales = checked_qr(ctx, factored);
    if (!scales)
        return NULL;
    lna_array *q = together ? NULL : lna_form_q(ctx, factored, scales, lna_least(m, n));
    lna_array *side = lna_block(ctx, b, m, 1, k);
    if (!wide)
        side = together ? lna_block(ctx, factored, n, n + 1, k)
                        : lna_matmul(ctx, lna_adjoint(ctx, q), side);
    lna_array *x = side ? solve_with_r(ctx, factored, side, wide, tolerance, by_default) : NULL;
    return finish(ctx, wide ? lna_matmul(ctx, q, x) : x, b);
}

lna_array *lna_lstsq(lna_context *ctx, const lna_array *a, const lna_array *b, double tolerance) {
    lna_scope scope = lna_scope_begin(ctx);
    return lna_scope_end(ctx, scope, least_squares(ctx, a, b, tolerance));
}
