/* Making up shapes, views and indices. */
#include <math.h>

#include "builder.h"

/* The engine's thresholds lie at powers of two and at three times such powers. */
static int64_t some_extent(double size) {
    int64_t power = (int64_t)1 << (int)round(log2(size));
    int64_t extent = ONE_OF(int64_t, power, power, power * 3 / 4, (int64_t)size);
    extent += ONE_OF(int, -1, 0, 0, 1, 2);
    return extent < 1 ? 1 : extent;
}

array_shape some_shape(double elements) {
    array_shape made = {ONE_OF(int, 1, 2, 2, 2, 3, 3, 4), {1, 1, 1, 1}};
    bool even = one_in(4);
    for (int d = 0; d < made.rank; d++) {
        double share = d == made.rank - 1 ? 1 : even ? 1.0 / made.rank : (double)below(100) / 100;
        made.dims[d] = even && d ? made.dims[0] : some_extent(pow(elements, share));
        elements = fmax(elements / (double)made.dims[d], 1);
        int64_t other = below(d + 1), extent = made.dims[d];
        made.dims[d] = made.dims[other];
        made.dims[other] = extent;
    }
    return made;
}

array_shape some_dims(variable v) {
    int rank = held(v)->shape.rank;
    int64_t chosen = one_in(2) ? 1 << below(rank) : below(1 << rank);
    array_shape dims = {0};
    for (int d = 0; d < rank; d++)
        if (chosen >> d & 1)
            dims.dims[dims.rank++] = d + 1;
    return dims;
}

static int64_t from_either_end(int64_t index, int64_t extent) {
    return one_in(4) ? index - extent - 1 : index;
}

array_shape some_position(variable v) {
    array_shape at = held(v)->shape;
    int64_t corner = below(3); /* the first, the last, or neither */
    for (int d = 0; d < at.rank; d++) {
        int64_t index = corner == 0 ? 1 : corner == 1 ? at.dims[d] : 1 + below(at.dims[d]);
        at.dims[d] = from_either_end(index, at.dims[d]);
    }
    return at;
}

/* A range of `length` positions. */
static index_item some_range(int64_t extent, int64_t length) {
    int64_t step = ONE_OF(int, 1, 1, 1, 2, 3);
    step = (length - 1) * step < extent ? step : 1;
    int64_t reach = (length - 1) * step, first = 1 + below(extent - reach);
    int64_t low = from_either_end(first, extent), high = from_either_end(first + reach, extent);
    if (one_in(7))
        return (index_item){LNA_INDEX_RANGE, high, low, -step, 0};
    return length == extent ? (index_item){0} : (index_item){LNA_INDEX_RANGE, low, high, step, 0};
}

static int64_t some_length(int64_t extent) {
    int64_t length =
        ONE_OF(int64_t, extent, extent, extent - 1, extent - 2, extent - 2, (extent + 1) / 2, 1, 0);
    int64_t any = 1 + below(extent);
    return length > 0 ? length : any;
}

static statement slice_of(variable v) {
    return (statement){.verb = SLICE, .operands = {of(v)}, .item_count = held(v)->shape.rank};
}

statement some_ranges(variable v, array_shape *result) {
    statement s = slice_of(v);
    *result = (array_shape){0, {1, 1, 1, 1}};
    for (int d = 0; d < s.item_count; d++) {
        int64_t extent = held(v)->shape.dims[d], length = some_length(extent);
        s.items[d] = some_range(extent, length);
        if (length == 1 && (result->rank || d < s.item_count - 1) && one_in(2))
            s.items[d] = (index_item){.kind = LNA_INDEX_AT, .first = 1 + below(extent)};
        else
            result->dims[result->rank++] = length;
    }
    return s;
}

/* Positions along an extent, with repeats. They are often pending. */
static variable some_indices(array_shape shape, int64_t extent) {
    variable v = add((statement){.verb = UNIFORM, .shape = shape, .dtype = LNA_S32});
    v = apply(LNA_MOD, of(v), (operand){.number = lna_int(extent)});
    v = apply(LNA_ADD, of(v), (operand){.number = lna_int(one_in(6) ? -extent : 1)});
    if (one_in(2))
        v = convert(v, ONE_OF(lna_dtype, LNA_S64, LNA_S64, LNA_F64));
    if (one_in(2))
        add((statement){.verb = EVAL, .operands = {of(v), of(v)}});
    return v;
}

static int64_t matches(variable mask) {
    int64_t count = 0;
    for (int64_t i = 0; i < held(mask)->count; i++)
        count += held(mask)->cells[i]->integer;
    return count;
}

/* A mask may match nothing, so the result may be empty. */
statement some_picks(variable v, array_shape *result) {
    statement s = slice_of(v);
    *result = held(v)->shape;
    if (one_in(4)) {
        s.item_count = 1;
        s.items[0] = (index_item){.kind = LNA_INDEX_PICK, .pick = some_mask(*result)};
        *result = (array_shape){1, {matches(s.items[0].pick), 1, 1, 1}};
        return s;
    }
    for (int d = 0, chosen = (int)below(s.item_count); d < s.item_count; d++) {
        int64_t extent = result->dims[d];
        result->dims[d] = one_in(2) ? extent : some_length(extent);
        if (d != chosen && !one_in(4)) {
            s.items[d] = some_range(extent, result->dims[d]);
        } else if (one_in(4)) {
            variable mask = some_mask((array_shape){1, {extent, 1, 1, 1}});
            s.items[d] = (index_item){.kind = LNA_INDEX_PICK, .pick = mask};
            result->dims[d] = matches(mask);
        } else {
            variable indices = some_indices((array_shape){1, {result->dims[d], 1, 1, 1}}, extent);
            s.items[d] = (index_item){.kind = LNA_INDEX_PICK, .pick = indices};
        }
    }
    return s;
}

statement some_pairs(variable v, array_shape *result) {
    *result = held(v)->shape;
    int64_t d = below(result->rank), extent = result->dims[d];
    result->dims[d] = some_length(extent);
    array_shape given = *result;
    for (int other = 0; other < given.rank; other++)
        given.dims[other] = other != d && one_in(4) ? 1 : given.dims[other];
    variable indices = some_indices(given, extent);
    return (statement){.verb = TAKE_ALONG, .operands = {of(v), of(indices)}, .dim = d + 1};
}

variable some_permutation(variable v) {
    statement s = {.verb = PERMUTE, .operands = {of(v)}, .list.rank = held(v)->shape.rank};
    for (int d = 0; d < s.list.rank; d++) {
        int64_t other = d == 1 ? 0 : below(d + 1);
        s.list.dims[d] = s.list.dims[other];
        s.list.dims[other] = d + 1;
    }
    return add(s);
}

variable some_roll(variable v) {
    statement s = {.verb = ROLL, .operands = {of(v)}, .list = some_dims(v)};
    if (s.list.rank == 0)
        s.list = (array_shape){1, {1}};
    s.shape.rank = s.list.rank;
    for (int k = 0; k < s.list.rank; k++) {
        int64_t any = below(held(v)->shape.dims[s.list.dims[k] - 1] + 1);
        s.shape.dims[k] = ONE_OF(int64_t, 1, 1, 1, -1, -1, -1, 2, any, -any);
    }
    return add(s);
}

/* Whether other layouts give a view or a copy is the library's choice, so those are copied. */
variable some_reshape(variable v) {
    array_shape to = {(int)below(3) + 1, {1, 1, 1, 1}}, from = held(v)->shape;
    for (int d = 0; d < from.rank; d++) {
        int64_t factor = from.dims[d] % 2 ? 1 : 2;
        to.dims[below(to.rank)] *= factor;
        to.dims[below(to.rank)] *= from.dims[d] / factor;
    }
    variable made = add((statement){.verb = RESHAPE, .operands = {of(v)}, .shape = to});
    return is_column_major(v) ? made : convert(made, held(v)->dtype);
}

static int64_t overlap(array_shape a, array_shape b) {
    int64_t count = 1;
    for (int d = 0; d < MAX_RANK; d++)
        count *= a.dims[d] >= b.dims[d] ? b.dims[d] : 1;
    return count;
}

variable fitted(variable v, array_shape shape) {
    if (held(v)->shape.rank > 1 && one_in(5)) {
        variable turned = some_permutation(v);
        v = one_in(4) || overlap(held(turned)->shape, shape) >= overlap(held(v)->shape, shape)
                ? turned
                : v;
    }
    statement s = slice_of(v);
    bool whole = true;
    for (int d = 0; d < s.item_count; d++) {
        int64_t extent = held(v)->shape.dims[d];
        if (d >= shape.rank)
            s.items[d] = (index_item){.kind = LNA_INDEX_AT, .first = 1 + below(extent)};
        else
            s.items[d] =
                some_range(extent, extent >= shape.dims[d] && !one_in(12) ? shape.dims[d] : 1);
        whole &= s.items[d].kind == LNA_INDEX_ALL;
    }
    return whole && !one_in(8) ? v : add(s);
}
