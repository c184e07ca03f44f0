/* Seeded random programs of ops, views, picks, reductions, overlapping writes and frees, checked
 * against a plain model that computes everything at once. An argument gives the number of seeds. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lunarray.h"

enum { RANK = 3, SLOTS = 8, STEPS = 60, MAX_ELEMENTS = 200000, MAX_BLOCKS = 4 * STEPS + SLOTS };

/* The model of an array: a pointer to each element, in column-major order. */
typedef struct {
    lna_array *array;
    int64_t dims[RANK], count;
    int64_t **cells;
    bool writable;
} pair;

static lna_context *ctx;
static lna_dtype dtype;
static uint64_t state;
static pair slots[SLOTS];
static void *blocks[MAX_BLOCKS];
static int block_count, seed;

static int64_t below(int64_t limit) {
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (int64_t)((state >> 33) % (uint64_t)limit);
}

static void require(bool holds, const char *what) {
    if (holds)
        return;
    printf("seed %d: %s failed (%s)\n", seed, what, lna_last_error(ctx));
    exit(1);
}

static void *block(int64_t count) {
    blocks[block_count] = calloc((size_t)count + 1, sizeof(int64_t));
    require(blocks[block_count], "calloc");
    return blocks[block_count++];
}

static int64_t wrap(uint64_t value) {
    int spare = 64 - 8 * lna_dtypes[dtype].size;
    return (int64_t)(value << spare) >> spare;
}

/* With `owned` it has cells of its own; else the caller points them at another's. */
static pair model(const int64_t *dims, bool owned) {
    pair made = {NULL, {dims[0], dims[1], dims[2]}, dims[0] * dims[1] * dims[2], NULL, true};
    made.cells = block(made.count);
    int64_t *values = owned ? block(made.count) : NULL;
    for (int64_t i = 0; owned && i < made.count; i++)
        made.cells[i] = &values[i];
    return made;
}

static void coordinates(const pair *of, int64_t i, int64_t *at) {
    for (int d = 0; d < RANK; i /= of->dims[d++])
        at[d] = i % of->dims[d];
}

/* Broadcasts. */
static int64_t *cell(const pair *of, const int64_t *at) {
    int64_t i = 0;
    for (int d = RANK - 1; d >= 0; d--)
        i = i * of->dims[d] + (of->dims[d] == 1 ? 0 : at[d]);
    return of->cells[i];
}

static void check(const pair *of) {
    lna_array *wide = lna_copy(ctx, of->array, (lna_options){.dtype = LNA_S64});
    int64_t *values = malloc((size_t)of->count * sizeof *values + 1);
    require(values && wide && !memcmp(lna_dims(wide), of->dims, sizeof of->dims), "the shape");
    require(!lna_read(ctx, wide, LNA_ORDER_F, values), "read");
    for (int64_t i = 0; i < of->count; i++)
        require(values[i] == *of->cells[i], "a value");
    lna_free(wide);
    free(values);
}

static pair fresh(const int64_t *dims) {
    pair made = model(dims, true);
    for (int64_t i = 0; i < made.count; i++)
        *made.cells[i] = below(200) - 100;
    lna_source source = {.data = made.cells[0], .bytes = made.count * 8};
    lna_array *wide = lna_from_memory(ctx, source, RANK, dims, (lna_options){.dtype = LNA_S64});
    lna_order order = below(3) ? LNA_ORDER_F : LNA_ORDER_C;
    made.array = lna_copy(ctx, wide, (lna_options){.dtype = dtype, .order = order});
    return made;
}

/* A view with the given extents, which are no larger than the parent's. */
static pair slice(const pair *of, const int64_t *dims) {
    lna_index items[RANK];
    for (int d = 0; d < RANK; d++) {
        int64_t step = dims[d] * 2 <= of->dims[d] && !below(3) ? 2 : 1;
        int64_t reach = (dims[d] - 1) * step, first = 1 + below(of->dims[d] - reach);
        items[d] = below(6) ? (lna_index){LNA_INDEX_RANGE, first, first + reach, step, NULL}
                            : (lna_index){LNA_INDEX_RANGE, first + reach, first, -step, NULL};
    }
    pair view = model(dims, false);
    for (int64_t i = 0, at[RANK]; i < view.count; i++) {
        coordinates(&view, i, at);
        for (int d = 0; d < RANK; d++)
            at[d] = items[d].first - 1 + at[d] * items[d].step;
        view.cells[i] = cell(of, at);
    }
    view.array = lna_slice(ctx, of->array, RANK, items);
    view.writable = of->writable;
    return view;
}

static pair some_part(const pair *of) {
    int64_t dims[RANK];
    for (int d = 0; d < RANK; d++) {
        int64_t less = below(2) ? below(3) : below(2) * below(of->dims[d]);
        dims[d] = less < of->dims[d] ? of->dims[d] - less : 1;
    }
    return slice(of, dims);
}

/* Something that broadcasts to `dims`, from a slot if one will do. */
static pair partner(const int64_t *dims) {
    const pair *other = &slots[below(SLOTS)];
    int64_t cut[RANK];
    for (int d = 0; d < RANK; d++)
        cut[d] = other->dims[d] >= dims[d] && below(8) ? dims[d] : 1;
    return memcmp(cut, other->dims, sizeof cut) ? slice(other, cut) : *other;
}

static pair permuted(const pair *of) {
    static const int64_t orders[][RANK] = {{2, 1, 3}, {3, 2, 1}, {1, 3, 2}, {2, 3, 1}, {3, 1, 2}};
    const int64_t *order = orders[below(5)];
    pair view = model(
        (int64_t[]){of->dims[order[0] - 1], of->dims[order[1] - 1], of->dims[order[2] - 1]}, false);
    for (int64_t i = 0, at[RANK], from[RANK] = {0}; i < view.count; i++) {
        coordinates(&view, i, at);
        for (int d = 0; d < RANK; d++)
            from[order[d] - 1] = at[d];
        view.cells[i] = cell(of, from);
    }
    view.array = lna_permute(ctx, of->array, RANK, order);
    view.writable = of->writable;
    return view;
}

static const lna_op ops[] = {LNA_ADD, LNA_SUB, LNA_MUL, LNA_BXOR, LNA_MAXIMUM};

static int64_t one(lna_op op, int64_t a, int64_t b) {
    switch (op) {
    case LNA_ADD: return wrap((uint64_t)a + (uint64_t)b);
    case LNA_SUB: return wrap((uint64_t)a - (uint64_t)b);
    case LNA_MUL: return wrap((uint64_t)a * (uint64_t)b);
    case LNA_BXOR: return a ^ b;
    case LNA_MAXIMUM: return a > b ? a : b;
    default: return b;
    }
}

static pair expected(lna_op op, const pair *a, const pair *b) {
    pair result = model(a->dims, true);
    for (int64_t i = 0, at[RANK]; i < result.count; i++) {
        coordinates(&result, i, at);
        *result.cells[i] = one(op, *a->cells[i], *cell(b, at));
    }
    return result;
}

/* Sometimes a long chain, to make the policy cut the graph. */
static pair computed(const pair *a) {
    lna_op op = ops[below(5)];
    pair b = partner(a->dims), result = expected(op, a, &b);
    result.array = lna_binary(ctx, op, lna_of(a->array), lna_of(b.array));
    for (int64_t more = below(8) ? 0 : below(90); more; more--) {
        lna_array *twice = lna_binary(ctx, LNA_ADD, lna_of(result.array), lna_of(result.array));
        result.array = lna_binary(ctx, LNA_SUB, lna_of(twice), lna_of(result.array));
    }
    return result;
}

static pair reduced(const pair *a) {
    static const lna_reduction kinds[] = {LNA_SUM, LNA_MAX, LNA_ARGMAX};
    lna_reduction kind = kinds[below(3)];
    int64_t axes = 1 + below(7), dims[RANK], listed[RANK];
    lna_along along = {.dims = listed};
    for (int d = 0; d < RANK; d++) {
        dims[d] = axes >> d & 1 ? 1 : a->dims[d];
        if (axes >> d & 1)
            listed[along.count++] = d + 1;
    }
    pair result = model(dims, true);
    int64_t *seen = block(2 * result.count), *best = seen + result.count;
    for (int64_t i = 0, at[RANK]; i < a->count; i++) {
        coordinates(a, i, at);
        int64_t *out = cell(&result, at), k = out - result.cells[0], value = *a->cells[i];
        if (kind == LNA_SUM) {
            *out = (int64_t)((uint64_t)*out + (uint64_t)value);
        } else if (!seen[k]++ || value > best[k]) {
            best[k] = value;
            *out = kind == LNA_MAX ? value : seen[k];
        }
    }
    result.array = lna_reduce(ctx, kind, a->array, along);
    if (below(2))
        check(&result);
    for (int64_t i = 0; i < result.count; i++)
        *result.cells[i] &= 127;
    result.array = lna_binary(ctx, LNA_BAND, lna_of(result.array), lna_int(127));
    result.array = lna_copy(ctx, result.array, (lna_options){.dtype = dtype});
    return result;
}

/* The model is a view, though the library's pick is a copy. */
static pair pick(const pair *of, lna_index *items) {
    int64_t dims[RANK], indices[RANK][300];
    for (int d = 0, first = (int)below(RANK); d < RANK; d++) {
        bool picked = d == first || !below(3);
        dims[d] = picked ? 1 + below(of->dims[d] < 300 ? of->dims[d] : 300) : of->dims[d];
        for (int64_t i = 0; picked && i < dims[d]; i++)
            indices[d][i] = 1 + below(of->dims[d]);
        lna_source source = {.data = indices[d], .bytes = sizeof indices[d]};
        items[d] = (lna_index){.kind = picked ? LNA_INDEX_PICK : LNA_INDEX_ALL};
        if (picked)
            items[d].pick =
                lna_from_memory(ctx, source, 1, &dims[d], (lna_options){.dtype = LNA_S64});
    }
    pair view = model(dims, false);
    for (int64_t i = 0, at[RANK]; i < view.count; i++) {
        coordinates(&view, i, at);
        for (int d = 0; d < RANK; d++)
            at[d] = items[d].pick ? indices[d][at[d]] - 1 : at[d];
        view.cells[i] = cell(of, at);
    }
    return view;
}

static pair gathered(const pair *of) {
    lna_index items[RANK];
    pair view = pick(of, items), copy = expected(LNA_COPY, &view, &view);
    copy.array = lna_slice(ctx, of->array, RANK, items);
    copy.writable = false;
    return copy;
}

static void scatter(const pair *to) {
    lna_index items[RANK];
    pair view = pick(to, items), value = partner(view.dims),
         read = expected(LNA_COPY, &view, &value);
    bool add = below(2);
    for (int64_t i = 0; i < view.count; i++)
        *view.cells[i] = one(add ? LNA_ADD : LNA_COPY, *view.cells[i], *read.cells[i]);
    require(!(add ? lna_add_at : lna_put)(ctx, to->array, RANK, items, lna_of(value.array)), "put");
}

static void write(const pair *to) {
    pair part = below(4) ? some_part(to) : *to, value = partner(part.dims);
    lna_op op = below(2) ? LNA_COPY : ops[below(5)];
    pair result = expected(op, &part, &value);
    for (int64_t i = 0; i < part.count; i++)
        *part.cells[i] = *result.cells[i];
    lna_value operands[] = {lna_of(part.array), lna_of(value.array)};
    require(!(op == LNA_COPY ? lna_assign(ctx, part.array, operands[1])
                             : lna_update(ctx, part.array, op, operands)),
            "a write");
}

/* Temporaries are sometimes left alive, as a collector leaves them. */
static void step(void) {
    pair *from = &slots[below(SLOTS)], *to = &slots[below(SLOTS)], made = {0};
    lna_scope scope = lna_scope_begin(ctx);
    switch (below(12)) {
    case 0: made = some_part(from); break;
    case 1: made = permuted(from); break;
    case 2: made = reduced(from); break;
    case 3: made = gathered(from); break;
    case 4: check(from); break;
    case 5:
        require(!lna_eval(ctx, 2, (const lna_array *[]){from->array, to->array}), "eval");
        break;
    case 6:
    case 7:
    case 8:
        if (from->writable)
            (below(4) ? write : scatter)(from);
        break;
    default: made = computed(from);
    }
    require(!made.cells || made.array, "a step");
    if (below(2))
        lna_scope_end(ctx, scope, made.array);
    if (made.cells) {
        if (below(2))
            lna_free(to->array);
        *to = made;
    }
}

static void run_seed(void) {
    static const int64_t extents[] = {1,  1,   2,   3,   4,    7,    16,   33,
                                      64, 130, 257, 600, 1025, 2100, 20000};
    state = (uint64_t)seed * 0x9E3779B97F4A7C15U;
    dtype = (lna_dtype[]){LNA_S8, LNA_S16, LNA_S32, LNA_S64}[below(4)];
    ctx = lna_open();
    lna_config config = lna_get_config(ctx);
    config.threads = 1 + (int)below(4);
    config.fuse = below(8) != 0;
    config.jit = seed % 16 == 0; /* compiling is slow */
    require(!lna_set_config(ctx, config), "config");
    int64_t dims[RANK], limit = below(4) ? MAX_ELEMENTS / 20 : MAX_ELEMENTS;
    do {
        for (int d = 0; d < RANK; d++)
            dims[d] = extents[below(sizeof extents / sizeof *extents)];
    } while (dims[0] * dims[1] * dims[2] > limit);
    for (int i = 0; i < SLOTS; i++)
        slots[i] = fresh(dims);
    for (int i = 0; i < STEPS && block_count + 10 < MAX_BLOCKS; i++)
        step();
    for (int i = 0; i < SLOTS; i++)
        check(&slots[i]);
    lna_scope_end(ctx, 0, NULL);
    require(lna_get_memory(ctx).used == 0, "freeing everything");
    lna_close(ctx);
    while (block_count)
        free(blocks[--block_count]);
}

int main(int argc, char **argv) {
    setenv("LUNARRAY_COMPILE_AFTER", "0", 1);
    long seeds = argc > 1 ? strtol(argv[1], NULL, 10) : 400;
    for (seed = 1; seed <= seeds; seed++)
        run_seed();
    printf("%ld random programs agree with the model\n", seeds);
    return 0;
}
