/* Finding values in a sorted vector, and interpolating there. */
#include "functions/order.h"

/* A number adopts the precision of floats, and is compared exactly with integers. */
static lna_array *as_sought(lna_context *ctx, const lna_array *sorted, lna_value value) {
    if (value.kind == LNA_VALUE_ARRAY)
        return lna_as(ctx, value.as.array, value.as.array ? value.as.array->dtype : LNA_F64);
    lna_options options = {lna_number_dtype(value.kind), LNA_ORDER_F, sorted->storage->device};
    int64_t integer;
    if (value.kind != LNA_VALUE_COMPLEX && lna_is_floating(sorted->dtype)) {
        options.dtype = sorted->dtype;
    } else if (lna_as_integer(value, &integer)) {
        options.dtype = lna_fits(sorted->dtype, integer) ? sorted->dtype : LNA_S64;
        value = lna_int(integer);
    }
    return lna_constant(ctx, lna_adopt(value, options.dtype), 0, NULL, options);
}

static lna_array *search(lna_context *ctx, const lna_array *sorted, lna_value sought, bool right) {
    sorted = lna_as_vector(ctx, sorted, "the sorted array");
    if (lna_check_ordered(ctx, sorted))
        return NULL;
    const lna_array *values = as_sought(ctx, sorted, lna_plain(sought));
    if (lna_check_ordered(ctx, values))
        return NULL;
    lna_options options = lna_options_of(values);
    options.dtype = lna_ordered_as(lna_promote(sorted->dtype, values->dtype));
    if (options.device == LNA_CPU)
        options.device = sorted->storage->device;
    sorted = lna_as_dense(ctx, sorted, options);
    if (!sorted || !(values = lna_as_dense(ctx, values, options)))
        return NULL;
    options.dtype = LNA_S64;
    lna_array *out = lna_dense(ctx, values->layout.rank, values->layout.dims, options);
    if (!out || !out->elements)
        return out;
    lna_search job = {.dtype = sorted->dtype,
                      .right = right,
                      .length = sorted->elements,
                      .count = values->elements,
                      .sorted = lna_data(sorted),
                      .values = lna_data(values),
                      .out = (int64_t *)(void *)lna_data(out)};
    lna_backend *backend = lna_primitive(ctx, out);
    return backend->search(backend, &job) ? NULL : out;
}

lna_array *lna_searchsorted(lna_context *ctx, const lna_array *sorted, lna_value values,
                            bool right) {
    lna_scope scope = lna_scope_begin(ctx);
    return lna_scope_end(ctx, scope, search(ctx, sorted, values, right));
}

/* ---- Interpolating ---- */

/* `xs` and `ys` are vectors of one length, and x has the dtype and device of xs. */
static lna_array *along_line(lna_context *ctx, const lna_array *x, const lna_array *xs,
                             const lna_array *ys) {
    lna_array *after = lna_searchsorted(ctx, lna_vector_part(ctx, xs, 2, -1), lna_of(x), true);
    lna_array *low = lna_with(ctx, LNA_SUB, after, lna_int(1));
    lna_array *high = lna_with(ctx, LNA_MINIMUM, after, lna_int(xs->elements - 1));
    lna_array *x0 = lna_look_up(ctx, xs, low), *x1 = lna_look_up(ctx, xs, high);
    lna_array *y0 = lna_look_up(ctx, ys, low), *y1 = lna_look_up(ctx, ys, high);
    lna_array *share =
        lna_pair(ctx, LNA_DIV, lna_pair(ctx, LNA_SUB, x, x0), lna_pair(ctx, LNA_SUB, x1, x0));
    lna_array *rise = lna_pair(ctx, LNA_MUL, share, lna_pair(ctx, LNA_SUB, y1, y0));
    /* On a point, outside them, or level with an infinite y0, the line is y0 itself. */
    lna_array *level =
        lna_pair(ctx, LNA_BOR, lna_pair(ctx, LNA_LE, x, x0), lna_pair(ctx, LNA_GE, x, x1));
    lna_array *from_infinity = lna_pair(ctx, LNA_ADD, y0, lna_pair(ctx, LNA_MUL, share, y1));
    lna_array *y = lna_where(ctx, lna_unary(ctx, LNA_ISINF, y0), lna_of(from_infinity),
                             lna_of(lna_pair(ctx, LNA_ADD, y0, rise)));
    return lna_where(ctx, level, lna_of(y0), lna_of(y));
}

static lna_array *beyond(lna_context *ctx, lna_array *y, const lna_array *x, lna_op side,
                         const lna_array *xs, const lna_value *value) {
    if (!value)
        return y;
    lna_array *end =
        lna_slice(ctx, xs, 1, &(lna_index){LNA_INDEX_AT, side == LNA_LT ? 1 : -1, 0, 0, NULL});
    return lna_where(ctx, lna_pair(ctx, side, x, end), *value, lna_of(y));
}

static lna_array *interp(lna_context *ctx, lna_value at, const lna_array *xs, const lna_array *ys,
                         const lna_value *left, const lna_value *right) {
    xs = lna_as_rising(ctx, xs, 1, "the known x", "the known x must rise; sort the points first");
    if (!xs || !(ys = lna_as_vector(ctx, ys, "the known y")))
        return NULL;
    if (xs->elements != ys->elements)
        return LNA_FAIL_NULL(ctx, LNA_INVALID, "there are %lld known x but %lld known y",
                             (long long)xs->elements, (long long)ys->elements);
    lna_options options = {lna_measure_dtype(xs->dtype), LNA_DEFAULT_ORDER, xs->storage->device};
    const lna_array *x = at.kind == LNA_VALUE_ARRAY
                             ? at.as.array
                             : lna_constant(ctx, lna_adopt(at, options.dtype), 0, NULL, options);
    if (lna_check_ordered(ctx, x))
        return NULL;
    options.dtype = lna_measure_dtype(lna_promote(x->dtype, xs->dtype));
    if (options.device == LNA_CPU)
        options.device = x->storage->device;
    x = lna_as_dense(ctx, x, options);
    xs = lna_as_dense(ctx, xs, options);
    options.dtype = lna_promote(options.dtype, ys->dtype);
    if (!x || !xs || !(ys = lna_as_dense(ctx, ys, options)))
        return NULL;
    lna_array *y = beyond(ctx, along_line(ctx, x, xs, ys), x, LNA_LT, xs, left);
    return beyond(ctx, y, x, LNA_GT, xs, right);
}

lna_array *lna_interp(lna_context *ctx, lna_value x, const lna_array *known_x,
                      const lna_array *known_y, const lna_value *left, const lna_value *right) {
    lna_scope scope = lna_scope_begin(ctx);
    return lna_scope_end(ctx, scope, interp(ctx, lna_plain(x), known_x, known_y, left, right));
}
