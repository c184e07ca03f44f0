/* Combining a reduction's partial results, lane by lane. */
#include "cpu/accumulate.h"

#include <string.h>

enum { LEVEL_TAKES = 16 };

void lna_reducer_plan(lna_reducer *reducer, lna_tiling *tiling, const lna_output *output,
                      int64_t lanes, int64_t steps) {
    lna_dtype dtype = tiling->program->instructions[output->value].dtype;
    const lna_typed_loops *loops = tiling->loops->typed[dtype];
    bool greatest = output->op == LNA_MAXIMUM, extreme = greatest || output->op == LNA_MINIMUM;
    *reducer = (lna_reducer){.output = output, .size = lna_dtypes[dtype].size, .levels = 1};
    reducer->merge = loops->apply[output->op];
    reducer->fold = lna_fold_for(loops, output->op);
    if (output->action == LNA_OUTPUT_LOCATE) {
        reducer->locate = loops->locate[greatest];
        reducer->prefer = loops->prefer[greatest];
        reducer->places = lna_tiling_reserve(tiling, lanes * (int64_t)sizeof(int64_t));
    }
    for (; !extreme && lna_is_floating(dtype) && steps > LEVEL_TAKES; steps /= LEVEL_TAKES)
        reducer->levels += reducer->levels < LNA_MAX_LEVELS;
    for (int i = 0; i < reducer->levels; i++)
        reducer->values[i] = lna_tiling_reserve(tiling, lanes * reducer->size);
}

lna_partial lna_reducer_fold(const lna_reducer *reducer, const lna_worker *worker, const void *runs,
                             int64_t length, int64_t count, int64_t first) {
    lna_partial partial = {.values = worker->scratch + worker->tiling->spare[1], .lanes = count};
    if (reducer->locate) { /* no value that has an order is wider than half the tile's room */
        partial.places = (int64_t *)(void *)partial.values + worker->tiling->tile;
        reducer->locate(partial.values, partial.places, runs, length, count, first);
    } else {
        reducer->fold(partial.values, runs, length, count);
    }
    return partial;
}

void lna_accumulator_start(lna_accumulator *sum, const lna_reducer *reducer, char *scratch) {
    sum->reducer = reducer;
    for (int i = 0; i < reducer->levels; i++) {
        sum->levels[i] = (lna_partial){.values = scratch + reducer->values[i]};
        sum->taken[i] = 0;
    }
    if (reducer->locate)
        sum->levels[0].places = (int64_t *)(void *)(scratch + reducer->places);
}

static void combine(const lna_reducer *reducer, lna_partial *into, lna_partial other) {
    if (into->lanes && reducer->prefer) {
        reducer->prefer(into->values, into->places, other.values, other.places, other.place,
                        other.lanes);
    } else if (into->lanes) {
        reducer->merge(into->values, into->values, other.values, NULL, other.lanes, 0);
    } else {
        into->lanes = other.lanes;
        memcpy(into->values, other.values, (size_t)(other.lanes * reducer->size));
        for (int64_t i = 0; into->places && i < other.lanes; i++)
            into->places[i] = other.places ? other.places[i] : other.place;
    }
}

void lna_accumulate(lna_accumulator *sum, lna_partial partial) {
    const lna_reducer *reducer = sum->reducer;
    combine(reducer, &sum->levels[0], partial);
    for (int i = 0; i + 1 < reducer->levels && ++sum->taken[i] == LEVEL_TAKES; i++) {
        combine(reducer, &sum->levels[i + 1], sum->levels[i]);
        sum->levels[i].lanes = sum->taken[i] = 0;
    }
}

lna_partial lna_accumulator_end(lna_accumulator *sum, int64_t width) {
    const lna_reducer *reducer = sum->reducer;
    lna_partial total = sum->levels[0];
    for (int i = 1; i < reducer->levels; i++) {
        if (sum->levels[i].lanes && total.lanes)
            combine(reducer, &sum->levels[i], total);
        total = sum->levels[i].lanes ? sum->levels[i] : total;
    }
    int64_t rows = total.lanes == width ? 1 : total.lanes / width;
    for (int64_t row = 1; total.places && row < rows;
         row++) /* each was noted at its tile's start */
        for (int64_t i = 0; i < width; i++)
            total.places[row * width + i] += row;
    for (; rows > 1; rows -= rows / 2) {
        int64_t lanes = rows / 2 * width, upper = rows * width - lanes;
        combine(reducer, &total,
                (lna_partial){total.values + upper * reducer->size,
                              total.places ? total.places + upper : NULL, 0, lanes});
    }
    total.lanes = width;
    return total;
}
