/* Joining arrays along a dimension. */
#include "functions/functions.h"

static lna_status joined_shape(lna_context *ctx, int count, const lna_array *const *arrays,
                               int axis, lna_shape *shape) {
    const lna_layout *first = &arrays[0]->layout;
    for (int d = 0; d < shape->rank; d++)
        shape->dims[d] = d == axis ? 0 : lna_extent(first, d);
    for (int i = 0; i < count; i++) {
        const lna_layout *part = &arrays[i]->layout;
        for (int d = 0; d < shape->rank; d++)
            if (d != axis && lna_extent(part, d) != shape->dims[d])
                return LNA_FAIL(ctx, LNA_INVALID,
                                "shapes %s and %s differ outside dimension %d, so cannot be joined",
                                LNA_SHAPE_TEXT(*first), LNA_SHAPE_TEXT(*part), axis + 1);
        shape->dims[axis] += lna_extent(part, axis);
        LNA_TRY(lna_check_shape(ctx, shape->rank, shape->dims));
    }
    return LNA_OK;
}

static lna_status fill(lna_context *ctx, lna_array *whole, int count,
                       const lna_array *const *arrays, int axis) {
    lna_plan plan;
    lna_layout *layout = lna_plan_init(&plan, &whole->layout);
    for (int i = 0; i < count; i++) {
        layout->dims[axis] = lna_extent(&arrays[i]->layout, axis);
        lna_array *part = lna_view(ctx, whole, layout);
        lna_status status = lna_assign(ctx, part, lna_of(arrays[i]));
        lna_free(part);
        LNA_TRY(status);
        layout->offset += layout->dims[axis] * layout->strides[axis];
    }
    return LNA_OK;
}

lna_array *lna_concat(lna_context *ctx, int count, const lna_array *const *arrays, int64_t dim) {
    if (count < 1)
        return LNA_FAIL_NULL(ctx, LNA_INVALID, "there are no arrays to join");
    lna_shape shape = {0};
    lna_options options = {LNA_B8, LNA_ORDER_C, LNA_CPU};
    for (int i = 0; i < count; i++) {
        if (!arrays[i])
            return NULL;
        shape.rank = (int)lna_most(shape.rank, arrays[i]->layout.rank);
        options.dtype = lna_promote(options.dtype, arrays[i]->dtype);
        options.order = arrays[i]->order == options.order ? options.order : LNA_ORDER_F;
        options.device = (lna_device)lna_most(options.device, arrays[i]->storage->device);
    }
    int axis;
    if (lna_check_any_dim(ctx, shape.rank, dim, &axis))
        return NULL;
    shape.rank = (int)lna_most(shape.rank, axis + 1);
    if (joined_shape(ctx, count, arrays, axis, &shape))
        return NULL;
    lna_array *whole = lna_dense(ctx, shape.rank, shape.dims, options);
    if (whole && fill(ctx, whole, count, arrays, axis)) {
        lna_free(whole);
        return NULL;
    }
    return whole;
}
