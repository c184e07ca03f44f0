/* Means, variances and covariances. Integers give f64, and f16 computes in f32. */
#include <math.h>

#include "functions/functions.h"
#include "lunarray_statistics.h"

static lna_array *as_working(lna_context *ctx, const lna_array *a) {
    return lna_as(ctx, a, lna_measure_dtype(a->dtype));
}

static lna_array *as_result(lna_context *ctx, lna_array *result, const lna_array *a) {
    return a->dtype == LNA_F16 ? lna_copy(ctx, result, (lna_options){.dtype = LNA_F16}) : result;
}

/* sum / max(count - less, 0), in the sum's type. */
static lna_array *divide(lna_context *ctx, const lna_array *sum, lna_value count, double less) {
    if (!sum || count.kind != LNA_VALUE_ARRAY)
        return lna_with(ctx, LNA_DIV, sum, lna_real(fmax(lna_as_real(count) - less, 0)));
    lna_array *left = lna_binary(ctx, LNA_SUB, count, lna_real(less));
    left = lna_as(ctx, lna_with(ctx, LNA_MAXIMUM, left, lna_int(0)), lna_dtypes[sum->dtype].part);
    return lna_pair(ctx, LNA_DIV, sum, left);
}

lna_array *lna_mean_of(lna_context *ctx, const lna_array *a, const lna_axes *axes) {
    lna_array *sum =
        lna_reduce_axes(ctx, LNA_SUM, a->dtype == LNA_B8 ? a : as_working(ctx, a), axes);
    return as_result(ctx, divide(ctx, sum, lna_valid_count(ctx, a, axes), 0), a);
}

lna_array *lna_square_size(lna_context *ctx, const lna_array *a) {
    if (!a || lna_kind_of(a->dtype) != LNA_KIND_COMPLEX)
        return lna_pair(ctx, LNA_MUL, a, a);
    return lna_pair(ctx, LNA_ADD, lna_square_size(ctx, lna_unary(ctx, LNA_REAL, a)),
                    lna_square_size(ctx, lna_unary(ctx, LNA_IMAG, a)));
}

/* Each element less the mean, which was rounded. An integer that f64 would round, such as a time in
 * nanoseconds, goes there in two parts that are both exact. */
static lna_array *deviations(lna_context *ctx, const lna_array *a, const lna_axes *kept) {
    lna_array *x = as_working(ctx, a), *mean = lna_reduce_axes(ctx, LNA_MEAN, x, kept);
    if (a->dtype != LNA_S64 && a->dtype != LNA_U64)
        return lna_pair(ctx, LNA_SUB, x, mean);
    lna_array *rounded = lna_with(ctx, LNA_GE, lna_unary(ctx, LNA_ABS, x), lna_real(0x1p53));
    lna_array *low =
        lna_where(ctx, rounded, lna_of(lna_with(ctx, LNA_BAND, a, lna_int(2047))), lna_int(0));
    lna_array *high = lna_pair(ctx, LNA_SUB, lna_pair(ctx, LNA_SUB, a, low), mean);
    return lna_pair(ctx, LNA_ADD, high, low);
}

static lna_status check_ddof(lna_context *ctx, double ddof) {
    return ddof >= 0 ? LNA_OK
                     : LNA_FAIL(ctx, LNA_INVALID, "ddof must be zero or more, not %g", ddof);
}

/* Two passes, so that a large mean costs no digits. The second also sums the deviations, to take
 * out what the mean's rounding added to their squares. */
lna_array *lna_variance_of(lna_context *ctx, const lna_array *a, const lna_axes *axes, bool root) {
    if (check_ddof(ctx, axes->ddof))
        return NULL;
    lna_axes kept = lna_keeping(a, *axes), plain = *axes;
    plain.skip_nan = false;
    lna_array *apart = deviations(ctx, a, &kept);
    if (axes->skip_nan)
        apart = lna_where(ctx, lna_unary(ctx, LNA_ISNAN, a), lna_int(0), lna_of(apart));
    lna_array *squares = lna_reduce_axes(ctx, LNA_SUM, lna_square_size(ctx, apart), &plain);
    lna_array *drift = lna_unary(ctx, LNA_ABS, lna_reduce_axes(ctx, LNA_SUM, apart, &plain));
    lna_value count = lna_valid_count(ctx, a, axes);
    lna_array *excess = lna_pair(ctx, LNA_MUL, drift, divide(ctx, drift, count, 0));
    lna_array *sum =
        lna_with(ctx, LNA_MAXIMUM, lna_pair(ctx, LNA_SUB, squares, excess), lna_int(0));
    sum = lna_where(ctx, lna_unary(ctx, LNA_ISINF, squares), lna_of(squares), lna_of(sum));
    lna_array *variance = divide(ctx, sum, count, axes->ddof);
    return as_result(ctx, root ? lna_unary(ctx, LNA_SQRT, variance) : variance, a);
}

/* The columns less their means, as a computed matrix or batch of them. */
static lna_array *centred(lna_context *ctx, const lna_array *a) {
    lna_axes down;
    if (a->layout.rank < 2)
        a = lna_reshape(ctx, a, 2, (int64_t[]){a->elements, 1}, LNA_ORDER_F);
    if (lna_check_along(ctx, a, (lna_along){.count = 1, .dims = (int64_t[]){1}}, &down))
        return NULL;
    lna_array *apart = deviations(ctx, a, &down);
    apart = lna_pair(ctx, LNA_SUB, apart, lna_reduce_axes(ctx, LNA_MEAN, apart, &down));
    return lna_as_dense(ctx, apart, (lna_options){0});
}

lna_array *lna_column_lengths(lna_context *ctx, const lna_array *a) {
    lna_along down = {.count = 1, .dims = (int64_t[]){1}};
    return lna_unary(ctx, LNA_SQRT, lna_reduce(ctx, LNA_SUM, lna_square_size(ctx, a), down));
}

/* Divides the products of centred columns by their lengths. A variable with itself gives exactly 1,
 * or NaN if it is constant. */
static lna_array *correlations(lna_context *ctx, const lna_array *products, const lna_array *x,
                               const lna_array *y) {
    lna_array *down = lna_column_lengths(ctx, x),
              *across = x == y ? down : lna_column_lengths(ctx, y);
    lna_array *r = lna_pair(ctx, LNA_DIV, lna_pair(ctx, LNA_DIV, products, across),
                            lna_transpose(ctx, down, false));
    if (r && lna_kind_of(r->dtype) == LNA_KIND_REAL)
        r = lna_clamp(ctx, lna_of(r), lna_int(-1), lna_int(1));
    if (!r || x != y)
        return r;
    lna_array *same =
        lna_eye(ctx, 2, r->layout.dims, (lna_options){LNA_B8, r->order, r->storage->device});
    return lna_where(ctx, same, lna_of(lna_pair(ctx, LNA_DIV, down, down)), lna_of(r));
}

/* Covariances, or without `ddof` correlations. */
static lna_array *relate(lna_context *ctx, const lna_array *a, const lna_array *b,
                         const double *ddof) {
    if (!a || !b || (ddof && check_ddof(ctx, *ddof)))
        return NULL;
    int64_t rows = lna_extent(&a->layout, 0);
    if (rows != lna_extent(&b->layout, 0))
        return LNA_FAIL_NULL(ctx, LNA_INVALID, "shapes %s and %s differ in their number of rows",
                             LNA_SHAPE_TEXT(a->layout), LNA_SHAPE_TEXT(b->layout));
    lna_array *x = centred(ctx, a), *y = a == b ? x : centred(ctx, b);
    if (!x || !y)
        return NULL;
    lna_array *conjugate =
        lna_kind_of(y->dtype) == LNA_KIND_COMPLEX ? lna_unary(ctx, LNA_CONJ, y) : y;
    lna_array *products = lna_matmul(ctx, lna_transpose(ctx, x, false), conjugate);
    lna_array *result =
        ddof ? divide(ctx, products, lna_int(rows), *ddof) : correlations(ctx, products, x, y);
    if (a->layout.rank < 2 && b->layout.rank < 2)
        result = lna_copy(ctx, lna_reshape(ctx, result, 0, NULL, LNA_ORDER_F), (lna_options){0});
    return a->dtype == b->dtype ? as_result(ctx, result, a) : result;
}

lna_array *lna_cov(lna_context *ctx, const lna_array *a, const lna_array *b, double ddof) {
    lna_scope scope = lna_scope_begin(ctx);
    return lna_scope_end(ctx, scope, relate(ctx, a, b, &ddof));
}

lna_array *lna_corrcoef(lna_context *ctx, const lna_array *a, const lna_array *b) {
    lna_scope scope = lna_scope_begin(ctx);
    return lna_scope_end(ctx, scope, relate(ctx, a, b, NULL));
}
