/* Arrays that repeat or stack others: tile, repeat_each, meshgrid and stack. */
#include <stdlib.h>

#include "functions/shape.h"
#include "lunarray_order.h"

static lna_status repeated_shape(lna_context *ctx, const lna_layout *layout, const int64_t *times,
                                 int64_t *dims) {
    for (int d = 0; d < layout->rank; d++) {
        if (times[d] < 0)
            return LNA_FAIL(ctx, LNA_INVALID, "cannot repeat %lld times", (long long)times[d]);
        if (__builtin_mul_overflow(layout->dims[d], times[d], &dims[d]))
            return LNA_FAIL(ctx, LNA_INVALID, "%lld repeats of shape %s are too large",
                            (long long)times[d], LNA_SHAPE_TEXT(*layout));
    }
    return LNA_OK;
}

/* Copies a view in which each dimension is two, one of them a broadcast, and merges them again.
 * The broadcast runs faster than its partner for `each`, and slower for a tiling. */
static lna_array *repeat(lna_context *ctx, const lna_array *a, int rank, const int64_t *times,
                         bool each) {
    lna_plan plan;
    lna_layout *from = lna_plan_init(&plan, &a->layout);
    lna_pad_rank(from, rank);
    lna_options options = lna_options_of(a);
    int64_t dims[LNA_MAX_RANK], split_dims[2 * LNA_MAX_RANK], strides[2 * LNA_MAX_RANK];
    if (repeated_shape(ctx, from, times, dims) || lna_check_new(ctx, rank, dims, &options))
        return NULL;
    if (lna_product(rank, dims) == 0)
        return lna_dense(ctx, rank, dims, options);
    lna_layout split = {0, from->offset, split_dims, strides};
    for (int i = 0; i < 2 * rank; i++) {
        bool repeats = (i % 2 == 0) == (each == (a->order == LNA_ORDER_F));
        split_dims[split.rank] = repeats ? times[i / 2] : from->dims[i / 2];
        strides[split.rank] = repeats ? 0 : from->strides[i / 2];
        split.rank += split_dims[split.rank] > 1;
    }
    if (lna_check_shape(ctx, split.rank, split_dims))
        return NULL;
    lna_scope scope = lna_scope_begin(ctx);
    lna_array *copy = lna_copy(ctx, lna_view(ctx, a, &split), options);
    lna_array *result = lna_reshape(ctx, copy, rank, dims, a->order);
    if (result)
        result->is_view = false;
    return lna_scope_end(ctx, scope, result);
}

lna_array *lna_tile(lna_context *ctx, const lna_array *a, int count, const int64_t *times) {
    if (!a || (count > LNA_MAX_RANK && lna_check_shape(ctx, count, times)))
        return NULL;
    int rank = (int)lna_most(a->layout.rank, count);
    int64_t all[LNA_MAX_RANK];
    for (int d = 0; d < rank; d++)
        all[d] = d < count ? times[d] : 1;
    return repeat(ctx, a, rank, all, false);
}

/* Checks one count for each of `extent` slices, and gives them as s64 on `device`. */
static lna_array *check_counts(lna_context *ctx, const lna_array *times, int64_t extent,
                               lna_device device) {
    if (!times)
        return NULL;
    if (!lna_is_line(times) || times->elements != extent)
        return LNA_FAIL_NULL(ctx, LNA_INVALID, "expected %lld counts, not shape %s",
                             (long long)extent, LNA_SHAPE_TEXT(times->layout));
    times = lna_flat(ctx, times, LNA_ORDER_F);
    lna_array *counts = lna_as_dense(ctx, times, (lna_options){.dtype = LNA_S64, .device = device});
    lna_value most = lna_int(INT64_MAX / 2 / lna_most(extent, 1)), bad;
    lna_array *wrong =
        lna_pair(ctx, LNA_NE, lna_clamp(ctx, lna_of(counts), lna_int(0), most), times);
    if (lna_item(ctx, lna_reduce(ctx, LNA_ANY, wrong, (lna_along){0}), &bad))
        return NULL;
    if (bad.as.integer)
        return LNA_FAIL_NULL(ctx, LNA_INVALID, "a count is negative, not whole or too large");
    return counts;
}

/* Marks the place at which each slice's run starts; a running total then names the slices. */
static lna_array *repeat_by_counts(lna_context *ctx, const lna_array *a, const lna_array *times,
                                   int axis) {
    lna_options options = {LNA_S64, LNA_ORDER_F, a->storage->device};
    lna_array *counts = check_counts(ctx, times, a->layout.dims[axis], options.device);
    lna_value total;
    if (lna_item(ctx, lna_reduce(ctx, LNA_SUM, counts, (lna_along){0}), &total))
        return NULL;
    lna_scope scope = lna_scope_begin(ctx);
    lna_array *before = lna_pair(ctx, LNA_SUB, lna_cumsum(ctx, counts, 1), counts);
    lna_index starts = {.kind = LNA_INDEX_PICK, .pick = lna_with(ctx, LNA_ADD, before, lna_int(1))};
    lna_array *marks = lna_zeros(ctx, 1, &(int64_t){total.as.integer + 1}, options);
    if (!starts.pick || lna_add_at(ctx, marks, 1, &starts, lna_int(1)))
        return NULL;
    lna_array *slices = lna_cumsum(ctx, lna_section(ctx, marks, 0, 0, total.as.integer), 1);
    slices = lna_scope_end(ctx, scope, slices);
    return lna_protect(lna_take(ctx, a, slices, axis + 1), NULL);
}

lna_array *lna_repeat_each(lna_context *ctx, const lna_array *a, lna_value times, int64_t dim) {
    int axis;
    bool listed = times.kind == LNA_VALUE_ARRAY;
    if (!a || (listed ? lna_check_dim : lna_check_any_dim)(ctx, a->layout.rank, dim, &axis))
        return NULL;
    if (listed) {
        lna_scope scope = lna_scope_begin(ctx);
        return lna_scope_end(ctx, scope, repeat_by_counts(ctx, a, times.as.array, axis));
    }
    int rank = (int)lna_most(a->layout.rank, axis + 1);
    int64_t all[LNA_MAX_RANK];
    for (int d = 0; d < rank; d++)
        all[d] = 1;
    if (!lna_as_integer(times, &all[axis]))
        return LNA_FAIL_NULL(ctx, LNA_INVALID, "the number of repeats must be whole");
    return repeat(ctx, a, rank, all, true);
}

static int grid_axis(int vector, int count, bool xy) {
    return xy && count > 1 && vector < 2 ? 1 - vector : vector;
}

lna_status lna_meshgrid(lna_context *ctx, int count, const lna_array *const *vectors, bool xy,
                        lna_array **grids) {
    int64_t dims[LNA_MAX_RANK] = {0};
    for (int i = 0; i < count && i < LNA_MAX_RANK; i++) {
        if (!vectors[i])
            return lna_failure(ctx);
        if (!lna_is_line(vectors[i]))
            return LNA_FAIL(ctx, LNA_INVALID, "expected vectors, not shape %s",
                            LNA_SHAPE_TEXT(vectors[i]->layout));
        dims[grid_axis(i, count, xy)] = vectors[i]->elements;
    }
    LNA_TRY(lna_check_shape(ctx, count, dims));
    lna_scope scope = lna_scope_begin(ctx);
    for (int i = 0; i < count; i++) {
        int64_t strides[LNA_MAX_RANK] = {0};
        lna_element_stride(vectors[i], &strides[grid_axis(i, count, xy)]);
        lna_layout layout = {count, vectors[i]->layout.offset, dims, strides};
        lna_array *spread = lna_view(ctx, vectors[i], &layout);
        grids[i] = lna_copy(ctx, spread, (lna_options){.order = LNA_ORDER_F});
        lna_free(spread);
        if (!grids[i])
            return lna_scope_status(ctx, scope, lna_failure(ctx));
    }
    return LNA_OK;
}

static lna_array *stack(lna_context *ctx, int count, const lna_array *const *arrays, int64_t dim,
                        const lna_array **slices) {
    for (int i = 0; i < count; i++) {
        if (!(slices[i] = lna_unsqueeze(ctx, arrays[i], dim)))
            return NULL;
        const lna_layout *first = &arrays[0]->layout, *next = &arrays[i]->layout;
        if (next->rank != first->rank || !lna_same_dims(first, next))
            return LNA_FAIL_NULL(ctx, LNA_INVALID, "shapes %s and %s differ, so cannot be stacked",
                                 LNA_SHAPE_TEXT(*first), LNA_SHAPE_TEXT(*next));
    }
    return lna_concat(ctx, count, slices, dim);
}

lna_array *lna_stack(lna_context *ctx, int count, const lna_array *const *arrays, int64_t dim) {
    const lna_array **slices = calloc((size_t)lna_most(count, 1), sizeof(lna_array *));
    if (!slices)
        return LNA_FAIL_NULL(ctx, LNA_NO_MEMORY, "out of memory");
    lna_scope scope = lna_scope_begin(ctx);
    lna_array *result = lna_scope_end(ctx, scope, stack(ctx, count, arrays, dim, slices));
    free(slices);
    return result;
}
