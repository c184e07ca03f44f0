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

/* A scratch copy with a column for each result. */
static lna_array *as_runs(lna_context *ctx, const lna_array *a, const lna_axes *axes,
                          int64_t runs) {
    int64_t order[LNA_MAX_RANK];
    int count = 0;
    for (int reduced = 1; reduced >= 0; reduced--)
        for (int d = 0; d < a->layout.rank; d++)
            if ((int)(axes->axes >> d & 1) == reduced)
                order[count++] = d + 1;
    lna_array *turned = lna_permute(ctx, as_working(ctx, a), count, order);
    lna_array *copy = lna_copy(ctx, turned, (lna_options){.order = LNA_ORDER_F});
    return lna_as_dense(ctx,
                        lna_reshape(ctx, copy, 2, (int64_t[]){axes->length, runs}, LNA_ORDER_F),
                        (lna_options){.order = LNA_ORDER_F});
}

/* The values at `places` (from 0) of each sorted column. It reorders `runs`. */
static lna_array *select_places(lna_context *ctx, lna_array *runs, const lna_array *places) {
    places = lna_as_dense(ctx, places, (lna_options){LNA_S64, LNA_ORDER_F, runs->storage->device});
    if (!places)
        return NULL;
    lna_array *out = lna_dense(ctx, 2, places->layout.dims, lna_options_of(runs));
    if (!out)
        return NULL;
    lna_selection selection = {.dtype = runs->dtype,
                               .length = runs->layout.dims[0],
                               .runs = runs->layout.dims[1],
                               .count = places->layout.dims[0],
                               .values = lna_data(runs),
                               .places = (const int64_t *)(void *)lna_data(places),
                               .out = lna_data(out)};
    lna_backend *backend = lna_primitive(ctx, runs);
    return backend->select(backend, &selection) ? NULL : out;
}

lna_array *lna_median_of(lna_context *ctx, const lna_array *a, const lna_axes *axes) {
    const lna_shape *shape = &axes->shape;
    lna_options options = lna_options_of(a);
    options.dtype = lna_is_floating(a->dtype) ? a->dtype : LNA_F64;
    if (a->elements == 0)
        return lna_constant(ctx, lna_real(NAN), shape->rank, shape->dims, options);
    lna_along down = {.count = 1, .dims = (int64_t[]){1}};
    lna_array *runs = as_runs(ctx, a, axes, a->elements / axes->length);
    lna_array *valid = lna_reduce(ctx, LNA_COUNT, lna_pair(ctx, LNA_EQ, runs, runs), down);
    if (lna_eval(ctx, 1, (const lna_array *[]){valid}))
        return NULL;
    lna_array *twice =
        lna_pair(ctx, LNA_ADD, valid, lna_count_along(ctx, 0, 2, -1, options.device));
    lna_array *places =
        lna_with(ctx, LNA_SHR, lna_with(ctx, LNA_MAXIMUM, twice, lna_int(0)), lna_int(1));
    lna_array *halves = lna_with(ctx, LNA_MUL, select_places(ctx, runs, places), lna_real(0.5));
    lna_array *known = lna_with(ctx, LNA_GE, valid, lna_int(axes->skip_nan ? 1 : axes->length));
    lna_array *middle =
        lna_where(ctx, known, lna_of(lna_reduce(ctx, LNA_SUM, halves, down)), lna_real(NAN));
    return lna_copy(ctx, lna_reshape(ctx, middle, shape->rank, shape->dims, LNA_ORDER_F), options);
}
