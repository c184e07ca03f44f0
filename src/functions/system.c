/* Solving with factors, and telling when a matrix is too near a singular one. */
#include "functions/system.h"

#include <math.h>

const lna_array *lna_system_matrix(lna_context *ctx, const lna_system *system) {
    return system->method == LNA_BY_TRIANGLE
               ? lna_triangle_of(ctx, system->matrix, system->factors.lower)
               : system->matrix;
}

lna_array *lna_solve_system(lna_context *ctx, const lna_system *system, const lna_array *b,
                            bool adjoint) {
    lna_factors factors = system->factors;
    lna_array *x = lna_scratch_copy(ctx, b, lna_factor_options(factors.a, factors.a));
    factors.b = x;
    if (!x ||
        (system->method == LNA_BY_CHOLESKY && lna_factor(ctx, LNA_FACTOR_SUBSTITUTE, factors)))
        return NULL;
    factors.adjoint = adjoint || system->method == LNA_BY_CHOLESKY;
    lna_factor_kind kind =
        system->method == LNA_BY_LU ? LNA_FACTOR_SOLVE_LU : LNA_FACTOR_SUBSTITUTE;
    return lna_factor(ctx, kind, factors) ? NULL : x;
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
static lna_array *condition(lna_context *ctx, const lna_system *system, bool scale_rows) {
    const lna_array *factored = system->factors.a;
    lna_options options = lna_factor_options(factored, factored);
    lna_array *sizes =
        lna_unary(ctx, LNA_ABS, lna_as(ctx, lna_system_matrix(ctx, system), options.dtype));
    lna_value rows =
        scale_rows ? lna_of(lna_reduce_matrices(ctx, LNA_MAX, sizes, LNA_ACROSS)) : lna_int(1);
    sizes = lna_with(ctx, LNA_DIV, sizes, rows);
    lna_array *most = lna_reduce_matrices(ctx, LNA_MAX, sizes, LNA_DOWN);
    lna_array *sums =
        lna_pair(ctx, LNA_DIV, lna_reduce_matrices(ctx, LNA_SUM, sizes, LNA_DOWN), most);
    lna_array *columns = lna_transpose(ctx, most, false);

    lna_array *x =
        lna_solve_system(ctx, system, lna_with(ctx, LNA_MUL, probe(ctx, factored), rows), false);
    x = lna_pair(ctx, LNA_MUL, x, columns);
    x = lna_pair(ctx, LNA_DIV, x, column_lengths(ctx, x));
    x = lna_solve_system(ctx, system, lna_pair(ctx, LNA_MUL, x, columns), true);
    return lna_pair(ctx, LNA_MUL, column_lengths(ctx, lna_with(ctx, LNA_MUL, x, rows)),
                    lna_reduce_matrices(ctx, LNA_MAX, sums, LNA_ACROSS));
}

lna_status lna_find_regular(lna_context *ctx, const lna_system *system, double growth,
                            double tolerance, bool scale_rows, lna_array **regular) {
    double n = (double)lna_rows(system->matrix);
    *regular = NULL;
    double margin = lna_epsilon(system->factors.a->dtype) == FLT_EPSILON ? 0x1p-10 : 0x1p-20;
    if (growth * system->largest * n * n * tolerance < margin)
        return LNA_OK;
    *regular = lna_with(ctx, LNA_LT, condition(ctx, system, scale_rows), lna_real(1 / tolerance));
    return *regular ? LNA_OK : lna_failure(ctx);
}

lna_status lna_probe_growth(lna_context *ctx, const lna_system *system, double *growth) {
    return lna_read_largest(
        ctx, lna_solve_system(ctx, system, probe(ctx, system->factors.a), false), growth);
}

lna_status lna_check_regular(lna_context *ctx, const lna_system *system, double growth) {
    lna_dtype dtype = system->factors.a->dtype;
    lna_array *regular;
    int64_t batch = 0;
    LNA_TRY(lna_find_regular(ctx, system, growth, lna_epsilon(dtype), true, &regular));
    if (regular)
        LNA_TRY(lna_first_false(ctx, regular, &batch));
    if (!batch)
        return LNA_OK;
    return LNA_FAIL(ctx, LNA_INVALID,
                    system->method == LNA_BY_CHOLESKY
                        ? "%s is not positive definite, to the precision of %s"
                        : "%s is singular, to the precision of %s; lstsq and pinv accept that",
                    lna_matrix_text(system->matrix, batch).text, lna_dtypes[dtype].name);
}
