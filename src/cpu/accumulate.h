/* Combining a reduction's partial results, lane by lane.
 *
 * Sums go through a cascade: a level takes a few partial results and is then added to the next, so
 * the rounding error grows with the logarithm of the length. Extremes need only one level. */
#ifndef LNA_ACCUMULATE_H
#define LNA_ACCUMULATE_H

#include "cpu/cpu.h"

enum { LNA_MAX_LEVELS = 8 };

/* The loops for one reducing output, and where in scratch its levels lie. */
typedef struct {
    const lna_output *output;
    int size, levels;
    lna_loop *merge;
    lna_fold *fold;
    lna_locate *locate; /* with `prefer`, only for a LOCATE */
    lna_prefer *prefer;
    int64_t values[LNA_MAX_LEVELS], places;
} lna_reducer;

/* Values, and for a LOCATE their places: one each, or else `place` for all. */
typedef struct {
    char *values;
    int64_t *places, place;
    int64_t lanes;
} lna_partial;

typedef struct {
    const lna_reducer *reducer;
    lna_partial levels[LNA_MAX_LEVELS];
    int taken[LNA_MAX_LEVELS];
} lna_accumulator;

/* Plans for up to `steps` partial results of up to `lanes` values. */
void lna_reducer_plan(lna_reducer *reducer, lna_tiling *tiling, const lna_output *output,
                      int64_t lanes, int64_t steps);
/* Folds `count` runs into a partial result, which lies in the worker's second spare tile. */
lna_partial lna_reducer_fold(const lna_reducer *reducer, const lna_worker *worker, const void *runs,
                             int64_t length, int64_t count, int64_t first);

void lna_accumulator_start(lna_accumulator *sum, const lna_reducer *reducer, char *scratch);
/* Partial results come in order, and only the last may have fewer lanes. */
void lna_accumulate(lna_accumulator *sum, lna_partial partial);
/* The total. If the lanes were several consecutive rows of `width`, it combines those too. */
lna_partial lna_accumulator_end(lna_accumulator *sum, int64_t width);

#endif
