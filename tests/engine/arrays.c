/* The model's arrays and their views. */
#include <stdlib.h>

#include "model.h"

struct cell_store {
    int references;
    cell values[];
};

static array unfilled(array_shape shape, lna_dtype dtype, cell_store *storage) {
    int64_t count = elements_of(shape);
    storage->references++;
    return (array){shape, dtype, count, allocate(count, sizeof(cell *)), storage, true, NULL};
}

array new_array(array_shape shape, lna_dtype dtype) {
    cell_store *storage = allocate(1 + elements_of(shape), sizeof(cell));
    storage->references = 0;
    array a = unfilled(shape, dtype, storage);
    for (int64_t i = 0; i < a.count; i++)
        a.cells[i] = &storage->values[i];
    return a;
}

void free_array(array *a) {
    if (a->storage && --a->storage->references == 0)
        free(a->storage);
    free(a->cells);
    free(a->slack);
    *a = (array){0};
}

array copy_of(const array *a, lna_dtype dtype) {
    array copy = new_array(a->shape, dtype);
    for (int64_t i = 0; i < a->count; i++)
        *copy.cells[i] = converted(*a->cells[i], a->dtype, dtype);
    return copy;
}

static array view_of(const array *a, array_shape shape) {
    array view = unfilled(shape, a->dtype, a->storage);
    view.writable = a->writable;
    return view;
}

/* How far apart in `cells` the neighbours along dimension d are. */
static int64_t pitch(const array *a, int d) {
    return d == 0 ? 1 : pitch(a, d - 1) * a->shape.dims[d - 1];
}

/* One dimension of a view: the positions that it takes from a dimension of its parent. */
typedef struct {
    int64_t extent, pitch, first, step;
    int64_t *listed; /* instead of `first` and `step` */
} view_axis;

static int64_t distance(const view_axis *axis, int64_t i) {
    return axis->pitch * (axis->listed ? axis->listed[i] : axis->first + i * axis->step);
}

static void whole_axes(const array *a, view_axis *axes) {
    for (int d = 0; d < MAX_RANK; d++)
        axes[d] = (view_axis){a->shape.dims[d], pitch(a, d), 0, 1, NULL};
}

static cell **walk(cell **to, cell *const *from, const view_axis *axes, int d) {
    for (int64_t i = 0; i < axes[d].extent; i++) {
        if (d == 0)
            *to++ = from[distance(axes, i)];
        else
            to = walk(to, from + distance(&axes[d], i), axes, d - 1);
    }
    return to;
}

/* Frees the axes' lists. */
static array selected(const array *a, array_shape shape, view_axis *axes) {
    array view = view_of(a, shape);
    view_axis moving[MAX_RANK] = {{1, 0, 0, 0, NULL}};
    cell *const *start = a->cells;
    int count = 0;
    for (int d = 0; d < MAX_RANK && view.count; d++) {
        if (axes[d].extent == 1)
            start += distance(&axes[d], 0);
        else
            moving[count++] = axes[d];
    }
    if (view.count)
        walk(view.cells, start, moving, count ? count - 1 : 0);
    for (int d = 0; d < MAX_RANK; d++)
        free(axes[d].listed);
    return view;
}

array stretched(const array *a, array_shape shape) {
    view_axis axes[MAX_RANK];
    for (int d = 0; d < MAX_RANK; d++)
        axes[d] = (view_axis){shape.dims[d], pitch(a, d), 0, a->shape.dims[d] != 1, NULL};
    return selected(a, shape, axes);
}

array reshaped(const array *a, array_shape shape) {
    view_axis axes[MAX_RANK];
    whole_axes(a, axes);
    return selected(a, shape, axes);
}

array permuted(const array *a, array_shape order) {
    view_axis from[MAX_RANK], axes[MAX_RANK];
    array_shape shape = a->shape;
    whole_axes(a, from);
    for (int d = 0; d < MAX_RANK; d++) {
        axes[d] = from[d < order.rank ? order.dims[d] - 1 : d];
        shape.dims[d] = axes[d].extent;
    }
    return selected(a, shape, axes);
}

array rolled(const array *a, array_shape shifts, array_shape dims) {
    view_axis axes[MAX_RANK];
    whole_axes(a, axes);
    for (int k = 0; k < dims.rank; k++) {
        view_axis *along = &axes[dims.dims[k] - 1];
        int64_t extent = along->extent;
        along->listed = allocate(extent, sizeof(int64_t));
        for (int64_t i = 0; i < extent; i++)
            along->listed[i] = ((i - shifts.dims[k]) % extent + extent) % extent;
    }
    return selected(a, a->shape, axes);
}

static int64_t from_zero(int64_t index, int64_t extent) {
    return index < 0 ? index + extent : index - 1;
}

static int64_t position_in(const array *indices, int64_t i, int64_t extent) {
    cell index = *indices->cells[i];
    return from_zero(is_float(indices->dtype) ? (int64_t)index.real : index.integer, extent);
}

static void pick(view_axis *axis, const array *by) {
    int64_t count = 0;
    axis->listed = allocate(by->count, sizeof(int64_t));
    for (int64_t i = 0; i < by->count; i++) {
        if (by->dtype != LNA_B8)
            axis->listed[count++] = position_in(by, i, axis->extent);
        else if (by->cells[i]->integer)
            axis->listed[count++] = i;
    }
    axis->extent = count;
}

static void narrow(view_axis *axis, index_item item) {
    axis->first = from_zero(item.first, axis->extent);
    if (item.kind == LNA_INDEX_AT) {
        axis->extent = 1;
        return;
    }
    int64_t reach = from_zero(item.last, axis->extent) - axis->first;
    axis->step = item.step;
    axis->extent = reach * item.step < 0 ? 0 : reach / item.step + 1;
}

array sliced(const array *a, int count, const index_item *items, const array *arrays) {
    array whole = *a;
    if (count == 1 && items->pick && arrays[items->pick].shape.rank > 1)
        whole.shape = (array_shape){1, {a->count, 1, 1, 1}};
    view_axis axes[MAX_RANK];
    array_shape shape = {0, {1, 1, 1, 1}};
    whole_axes(&whole, axes);
    for (int d = 0; d < whole.shape.rank; d++) {
        lna_index_kind kind = d < count ? items[d].kind : LNA_INDEX_ALL;
        if (kind == LNA_INDEX_PICK)
            pick(&axes[d], &arrays[items[d].pick]);
        else if (kind != LNA_INDEX_ALL)
            narrow(&axes[d], items[d]);
        if (kind != LNA_INDEX_AT)
            shape.dims[shape.rank++] = axes[d].extent;
    }
    return selected(&whole, shape, axes);
}

array taken_along(const array *a, const array *indices, int64_t dim) {
    int d = (int)dim - 1;
    array_shape shape = a->shape;
    shape.dims[d] = indices->shape.dims[d];
    array view = view_of(a, shape), each = stretched(indices, shape);
    int64_t inner = pitch(a, d), extent = a->shape.dims[d];
    for (int64_t i = 0; i < view.count; i++) {
        int64_t outer = i / inner / shape.dims[d];
        view.cells[i] =
            a->cells[i % inner + inner * (position_in(&each, i, extent) + extent * outer)];
    }
    free_array(&each);
    return view;
}
