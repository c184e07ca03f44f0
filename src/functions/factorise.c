/* The triangular factorisations, LU, Cholesky and QR, and determinants. */
#include <math.h>

#include "expr/graph.h"
#include "functions/system.h"

static lna_array *factor_with_values(lna_context *ctx, lna_factor_kind kind, lna_array *scratch,
                                     const char *what, double *largest) {
    if (lna_check_finite(ctx, scratch, what, largest))
        return NULL;
    lna_array *values =
        lna_new_values(ctx, scratch, kind == LNA_FACTOR_LU ? LNA_S64 : scratch->dtype);
    if (!values || lna_factor(ctx, kind, (lna_factors){.a = scratch, .values = values}))
        return NULL;
    if (lna_may_overflow(*largest, scratch->dtype) &&
        (lna_check_overflow(ctx, scratch) ||
         (kind == LNA_FACTOR_QR && lna_check_overflow(ctx, values))))
        return NULL;
    return values;
}

/* ---- LU ---- */

lna_array *lna_factor_lu(lna_context *ctx, lna_array *scratch, double *largest) {
    return factor_with_values(ctx, LNA_FACTOR_LU, scratch, "the matrix", largest);
}

/* Plays the pivots' swaps, which only the host can do in order. */
static lna_array *row_order(lna_context *ctx, const lna_array *pivots, int64_t rows) {
    lna_options host = {LNA_S64, LNA_ORDER_F, LNA_CPU};
    lna_shape shape = lna_batch_of(pivots, rows, 1);
    lna_array *swaps = lna_as_dense(ctx, pivots, host);
    lna_array *order = swaps ? lna_empty(ctx, shape.rank, shape.dims, host) : NULL;
    if (!order)
        return NULL;
    const int64_t *swap = (const void *)lna_data(swaps);
    for (int64_t start = 0; start < order->elements; start += rows) {
        int64_t *row = (int64_t *)(void *)lna_data(order) + start;
        for (int64_t i = 0; i < rows; i++)
            row[i] = i + 1;
        for (int64_t i = 0; i < lna_rows(pivots); i++, swap++) {
            int64_t held = row[i];
            row[i] = row[*swap - 1];
            row[*swap - 1] = held;
        }
    }
    return lna_per_matrix(ctx, lna_as_dense(ctx, order, lna_options_of(pivots)), 1);
}

lna_status lna_lu(lna_context *ctx, const lna_array *a, lna_array **l, lna_array **u,
                  lna_array **rows) {
    lna_scope scope = lna_scope_begin(ctx);
    double largest;
    lna_array *both = lna_matrix_copy(ctx, a), *pivots = lna_factor_lu(ctx, both, &largest);
    if (!pivots || lna_check_overflow(ctx, both))
        return lna_scope_status(ctx, scope, lna_failure(ctx));
    int64_t m = lna_rows(a), k = lna_rows(pivots);
    lna_array *diagonal = lna_identity(ctx, m, k, (lna_options){LNA_B8, 0, a->storage->device});
    lna_array *lower = lna_triangle_of(ctx, lna_block(ctx, both, m, 1, k), true);
    lna_array *results[] = {lna_where(ctx, diagonal, lna_int(1), lna_of(lower)),
                            lna_triangle_of(ctx, lna_block(ctx, both, k, 1, lna_columns(a)), false),
                            row_order(ctx, pivots, m)};
    return lna_give_results(ctx, scope, 3, results, (lna_array * *[]){l, u, rows});
}

/* ---- Determinants ---- */

/* The column whose product is the determinant: U's diagonal, negated at each swap of rows. */
static lna_array *signed_pivots(lna_context *ctx, const lna_array *a) {
    double largest;
    lna_array *both = lna_square_copy(ctx, a), *pivots = lna_factor_lu(ctx, both, &largest);
    if (!pivots)
        return NULL;
    lna_device device = a->storage->device;
    lna_layout from_one = {1, 1, (int64_t[]){lna_rows(a)}, (int64_t[]){1}};
    lna_node *stayed = lna_node_apply(ctx, LNA_EQ, lna_node_of(ctx, pivots, device),
                                      lna_node_index(ctx, &from_one, device), NULL);
    lna_node *diagonal = lna_node_of(ctx, lna_diagonal_of(ctx, both), device);
    lna_node *negated = lna_node_apply(ctx, LNA_NEG, lna_node_retain(diagonal), NULL, NULL);
    return lna_finish(ctx, lna_node_apply(ctx, LNA_WHERE, stayed, diagonal, negated));
}

/* The product of each column as a sign, and a logarithm that is summed in f64. */
static void log_product(lna_context *ctx, const lna_array *column, lna_array **sign,
                        lna_array **log_size) {
    *sign = *log_size = NULL;
    if (lna_check_overflow(ctx, column))
        return;
    lna_array *sizes = lna_as(ctx, lna_unary(ctx, LNA_ABS, column), LNA_F64);
    *sign = lna_reduce_matrices(ctx, LNA_PROD, lna_unary(ctx, LNA_SIGN, column), LNA_DOWN);
    *log_size = lna_reduce_matrices(ctx, LNA_SUM, lna_unary(ctx, LNA_LOG, sizes), LNA_DOWN);
}

/* A plain product is exact for small whole numbers. Logarithms serve where it left the range,
 * which it may have done only on the way. */
static lna_array *determinant(lna_context *ctx, const lna_array *a) {
    lna_array *column = signed_pivots(ctx, a);
    lna_array *product = lna_reduce_matrices(ctx, LNA_PROD, column, LNA_DOWN);
    if (!product || product->elements == 0)
        return product;
    lna_array *size = lna_unary(ctx, LNA_ABS, product), *sign, *log_size;
    double least, most, tiny = lna_dtypes[product->dtype].part == LNA_F32 ? FLT_MIN : DBL_MIN;
    if (lna_read_reduced(ctx, LNA_MIN, size, &least) || lna_read_reduced(ctx, LNA_MAX, size, &most))
        return NULL;
    if (least >= tiny && isfinite(most))
        return product;
    log_product(ctx, column, &sign, &log_size);
    lna_array *wide = lna_pair(ctx, LNA_MUL, sign, lna_unary(ctx, LNA_EXP, log_size));
    lna_array *in_range = lna_pair(ctx, LNA_BAND, lna_unary(ctx, LNA_ISFINITE, size),
                                   lna_with(ctx, LNA_GE, size, lna_real(tiny)));
    product = lna_where(ctx, in_range, lna_of(product), lna_of(lna_as(ctx, wide, product->dtype)));
    if (lna_read_largest(ctx, product, &most))
        return NULL;
    if (!isfinite(most))
        return LNA_FAIL_NULL(ctx, LNA_INVALID,
                             "the determinant overflows %s; slogdet gives its logarithm",
                             lna_dtypes[product->dtype].name);
    return product;
}

lna_array *lna_det(lna_context *ctx, const lna_array *a) {
    lna_scope scope = lna_scope_begin(ctx);
    return lna_scope_end(ctx, scope, lna_per_matrix(ctx, determinant(ctx, a), 2));
}

lna_status lna_slogdet(lna_context *ctx, const lna_array *a, lna_array **sign,
                       lna_array **log_size) {
    lna_scope scope = lna_scope_begin(ctx);
    lna_array *results[2];
    log_product(ctx, signed_pivots(ctx, a), &results[0], &results[1]);
    if (results[0])
        results[1] = lna_as(ctx, results[1], lna_dtypes[results[0]->dtype].part);
    for (int i = 0; i < 2; i++)
        results[i] = lna_per_matrix(ctx, results[i], 2);
    return lna_give_results(ctx, scope, 2, results, (lna_array * *[]){sign, log_size});
}

/* ---- Cholesky ---- */

/* Rounding can leave a singular matrix with positive pivots, so it is checked as solve would. */
static lna_array *cholesky(lna_context *ctx, const lna_array *a) {
    lna_array *l = lna_square_copy(ctx, a);
    lna_system system = {
        .method = LNA_BY_CHOLESKY, .matrix = a, .factors = {.a = l, .lower = true}};
    double growth;
    if (lna_check_hermitian(ctx, l) ||
        lna_read_largest(ctx, l->elements <= LNA_TINY ? l : lna_diagonal_of(ctx, l),
                         &system.largest) ||
        lna_factor(ctx, LNA_FACTOR_CHOLESKY, system.factors) ||
        lna_probe_growth(ctx, &system, &growth) || lna_check_regular(ctx, &system, growth))
        return NULL;
    return lna_triangle_of(ctx, l, true);
}

lna_array *lna_cholesky(lna_context *ctx, const lna_array *a) {
    lna_scope scope = lna_scope_begin(ctx);
    return lna_scope_end(ctx, scope, cholesky(ctx, a));
}

/* ---- QR ---- */

lna_array *lna_factor_qr(lna_context *ctx, lna_array *scratch, const char *what) {
    double largest;
    return factor_with_values(ctx, LNA_FACTOR_QR, scratch, what, &largest);
}

lna_array *lna_form_q(lna_context *ctx, const lna_array *factored, const lna_array *scales,
                      int64_t columns) {
    if (!scales)
        return NULL;
    int64_t m = lna_rows(factored), k = lna_rows(scales);
    lna_options options = lna_factor_options(factored, factored);
    lna_array *q = lna_block(ctx, factored, m, 1, k);
    if (columns > k) {
        lna_shape rest = lna_batch_of(factored, m, columns - k);
        lna_array *more = lna_spread(ctx, lna_identity(ctx, m, columns - k, options), &rest);
        q = lna_concat(ctx, 2, (const lna_array *[]){q, more}, 2);
    }
    q = lna_scratch_copy(ctx, q, options);
    if (!q || (k && lna_factor(ctx, LNA_FACTOR_FORM_Q, (lna_factors){.a = q, .values = scales})))
        return NULL;
    return q;
}

lna_status lna_qr(lna_context *ctx, const lna_array *a, bool full, lna_array **q, lna_array **r) {
    lna_scope scope = lna_scope_begin(ctx);
    lna_array *both = lna_matrix_copy(ctx, a), *scales = lna_factor_qr(ctx, both, "the matrix");
    if (!scales)
        return lna_scope_status(ctx, scope, lna_failure(ctx));
    int64_t inner = lna_rows(full ? a : scales);
    lna_array *results[] = {
        lna_form_q(ctx, both, scales, inner),
        lna_triangle_of(ctx, lna_block(ctx, both, inner, 1, lna_columns(a)), false)};
    return lna_give_results(ctx, scope, 2, results, (lna_array * *[]){q, r});
}
