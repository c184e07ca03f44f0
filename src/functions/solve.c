/* Linear systems and least squares, and telling when a matrix is too near a singular one. */
#include <math.h>

#include "functions/matrices.h"

/* A batch of square matrices that is ready to solve with. */
typedef struct {
    const lna_array *matrix;
    lna_factors factors; /* LU's if it has values, else a triangle */
    double largest;      /* no element is larger */
} linear_system;

static const lna_array *matrix_of(lna_context *ctx, const linear_system *system) {
    return system->factors.values ? system->matrix
                                  : lna_triangle_of(ctx, system->matrix, system->factors.lower);
}

/* b has the system's batch, or any if that is one matrix. */
static lna_array *solve_copy(lna_context *ctx, const linear_system *system, const lna_array *b,
                             bool adjoint) {
    lna_factors factors = system->factors;
    lna_array *x = lna_scratch_copy(ctx, b, lna_factor_options(factors.a, factors.a));
    factors.b = x;
    factors.adjoint = adjoint;
    lna_factor_kind kind = factors.values ? LNA_FACTOR_SOLVE_LU : LNA_FACTOR_SUBSTITUTE;
    return x && !lna_factor(ctx, kind, factors) ? x : NULL;
}

/* ---- Conditioning ---- */

/* A fixed column for each matrix, of sizes from 1/2 to 1, that follows no pattern. */
static lna_array *probe(lna_context *ctx, const lna_array *like) {
    int64_t n = lna_rows(like);
    lna_array *column = lna_dense(ctx, 1, &n, (lna_options){LNA_F64, LNA_ORDER_F, LNA_CPU});
    if (!column)
        return NULL;
    double *values = (void *)lna_data(column);
    uint64_t state = 1;
    for (int64_t i = 0; i < n; i++) {
        state = state * 6364136223846793005U + 1442695040888963407U;
        double half = (double)(int64_t)state * 0x1p-64;
        values[i] = half + copysign(0.5, half);
    }
    if (like->storage->device != LNA_CPU)
        column = lna_copy(ctx, column, (lna_options){.device = like->storage->device});
    lna_shape shape = lna_batch_of(like, n, 1);
    return lna_spread(ctx, column, &shape);
}

static lna_array *column_lengths(lna_context *ctx, const lna_array *a) {
    lna_array *squares = lna_reduce_matrices(ctx, LNA_SUM, lna_square_size(ctx, a), LNA_DOWN);
    return lna_unary(ctx, LNA_SQRT, squares);
}

/* Estimates the condition number of each matrix once it is scaled to s = a / rows / columns, so
 * that units do not matter. One step of inverse iteration finds the size of s's inverse. */
static lna_array *condition(lna_context *ctx, const linear_system *system, bool scale_rows) {
    const lna_array *factored = system->factors.a;
    lna_options options = lna_factor_options(factored, factored);
    lna_array *sizes = lna_unary(ctx, LNA_ABS, lna_as(ctx, matrix_of(ctx, system), options.dtype));
    lna_value rows =
        scale_rows ? lna_of(lna_reduce_matrices(ctx, LNA_MAX, sizes, LNA_ACROSS)) : lna_int(1);
    sizes = lna_with(ctx, LNA_DIV, sizes, rows);
    lna_array *most = lna_reduce_matrices(ctx, LNA_MAX, sizes, LNA_DOWN);
    lna_array *sums =
        lna_pair(ctx, LNA_DIV, lna_reduce_matrices(ctx, LNA_SUM, sizes, LNA_DOWN), most);
    lna_array *columns = lna_transpose(ctx, most, false);

    lna_array *x =
        solve_copy(ctx, system, lna_with(ctx, LNA_MUL, probe(ctx, factored), rows), false);
    x = lna_pair(ctx, LNA_MUL, x, columns);
    x = lna_pair(ctx, LNA_DIV, x, column_lengths(ctx, x));
    x = solve_copy(ctx, system, lna_pair(ctx, LNA_MUL, x, columns), true);
    return lna_pair(ctx, LNA_MUL, column_lengths(ctx, lna_with(ctx, LNA_MUL, x, rows)),
                    lna_reduce_matrices(ctx, LNA_MAX, sums, LNA_ACROSS));
}

/* A mask of the matrices whose condition number is below 1 / tolerance, or NULL in *regular if all
 * are. `growth` is the largest element of the inverse, or of its product with the probe: most
 * systems are so far from singular that it settles the matter. */
static lna_status find_regular(lna_context *ctx, const linear_system *system, double growth,
                               double tolerance, bool scale_rows, lna_array **regular) {
    double n = (double)lna_rows(system->matrix);
    *regular = NULL;
    double margin = lna_epsilon(system->factors.a->dtype) == FLT_EPSILON ? 0x1p-10 : 0x1p-20;
    if (growth * system->largest * n * n * tolerance < margin)
        return LNA_OK;
    *regular = lna_with(ctx, LNA_LT, condition(ctx, system, scale_rows), lna_real(1 / tolerance));
    return *regular ? LNA_OK : lna_failure(ctx);
}

static lna_status probe_growth(lna_context *ctx, const linear_system *system, double *growth) {
    return lna_read_largest(ctx, solve_copy(ctx, system, probe(ctx, system->factors.a), false),
                            growth);
}

static lna_status check_regular(lna_context *ctx, const linear_system *system, double growth) {
    lna_dtype dtype = system->factors.a->dtype;
    lna_array *regular;
    int64_t batch = 0;
    LNA_TRY(find_regular(ctx, system, growth, lna_epsilon(dtype), true, &regular));
    if (regular)
        LNA_TRY(lna_first_false(ctx, regular, &batch));
    if (!batch)
        return LNA_OK;
    return LNA_FAIL(ctx, LNA_INVALID,
                    "%s is singular, to the precision of %s; lstsq and pinv accept that",
                    lna_matrix_text(system->matrix, batch).text, lna_dtypes[dtype].name);
}

/* ---- Square systems ---- */

typedef enum { GENERAL, LOWER, UPPER } structure;

static lna_status prepare_lu(lna_context *ctx, const lna_array *a, lna_options options,
                             linear_system *system) {
    lna_array *copy = lna_scratch_copy(ctx, a, options);
    *system = (linear_system){.matrix = a, .factors.a = copy};
    system->factors.values = lna_factor_lu(ctx, copy, &system->largest);
    return system->factors.values ? LNA_OK : lna_failure(ctx);
}

/* The other triangle may hold anything, so the whole matrix only bounds this one. */
static lna_status prepare_triangle(lna_context *ctx, const lna_array *a, bool lower,
                                   lna_options options, linear_system *system) {
    a = lna_as_dense(ctx, a, options);
    *system = (linear_system){.matrix = a, .factors = {.a = a, .lower = lower}};
    LNA_TRY(lna_read_largest(ctx, a, &system->largest));
    if (isfinite(system->largest))
        return LNA_OK;
    return lna_check_finite(ctx, matrix_of(ctx, system), "the matrix", &system->largest);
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
    if (lna_read_largest(ctx, x, &largest))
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
    linear_system system;
    double growth;
    if (pair_up(ctx, &a, &b))
        return NULL;
    lna_options options = lna_factor_options(a, b);
    if ((form == GENERAL ? prepare_lu(ctx, a, options, &system)
                         : prepare_triangle(ctx, a, form == LOWER, options, &system)) ||
        probe_growth(ctx, &system, &growth) || check_regular(ctx, &system, growth))
        return NULL;
    return finish(ctx, solve_copy(ctx, &system, b, false), b);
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
    linear_system system;
    if (lna_check_square(ctx, a) || prepare_lu(ctx, a, lna_factor_options(a, a), &system))
        return NULL;
    lna_shape shape = lna_batch_of(a, lna_rows(a), lna_rows(a));
    lna_array *identity = lna_identity(ctx, lna_rows(a), lna_rows(a), lna_factor_options(a, a));
    lna_array *inverse = solve_copy(ctx, &system, lna_spread(ctx, identity, &shape), false);
    double growth;
    if (lna_read_largest(ctx, inverse, &growth) || check_regular(ctx, &system, growth) ||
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
    lna_array *r = lna_block(ctx, factored, n, 1, n), *regular = NULL, *exact = NULL;
    linear_system system;
    if (prepare_triangle(ctx, r, false, lna_factor_options(factored, factored), &system))
        return NULL;
    if (by_default) {
        double growth;
        int64_t deficient = 0;
        if (probe_growth(ctx, &system, &growth) ||
            find_regular(ctx, &system, growth, tolerance, false, &regular) ||
            (regular && lna_first_false(ctx, regular, &deficient)))
            return NULL;
        exact = solve_copy(ctx, &system, b, adjoint);
        if (!exact || !deficient)
            return exact;
    }
    lna_array *inverse = lna_pinv(ctx, matrix_of(ctx, &system), tolerance);
    lna_array *x = lna_matmul(ctx, adjoint ? lna_adjoint(ctx, inverse) : inverse, b);
    return regular ? lna_where(ctx, regular, lna_of(exact), lna_of(x)) : x;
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
