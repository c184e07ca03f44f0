/* Means, variances and medians. Integers give f64, and f16 computes in f32. */
#include <math.h>

#include "functions/functions.h"

static lna_array *as_working(lna_context *ctx, const lna_array *a) {
    return lna_as(ctx, a, lna_is_floating(a->dtype) ? lna_working(a->dtype) : LNA_F64);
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

/* Two passes, so that a large mean costs no digits. */
lna_array *lna_variance_of(lna_context *ctx, const lna_array *a, const lna_axes *axes, bool root) {
    if (!(axes->ddof >= 0))
        return LNA_FAIL_NULL(ctx, LNA_INVALID, "ddof must be zero or more, not %g", axes->ddof);
    lna_axes kept = lna_keeping(a, *axes), plain = *axes;
    plain.skip_nan = false;
    lna_array *x = as_working(ctx, a);
    lna_array *apart = lna_pair(ctx, LNA_SUB, x, lna_reduce_axes(ctx, LNA_MEAN, x, &kept));
    if (axes->skip_nan)
        apart = lna_where(ctx, lna_unary(ctx, LNA_ISNAN, x), lna_int(0), lna_of(apart));
    lna_array *sum = lna_reduce_axes(ctx, LNA_SUM, lna_square_size(ctx, apart), &plain);
    lna_array *variance = divide(ctx, sum, lna_valid_count(ctx, a, axes), axes->ddof);
    return as_result(ctx, root ? lna_unary(ctx, LNA_SQRT, variance) : variance, a);
}
