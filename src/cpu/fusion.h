/* The compiled tier: runs of cheap ops in a busy program become single loops.
 *
 * Tiles still do the loading, storing, reducing and vector maths, and a fused loop applies the very
 * expressions that the precompiled ones do. So compiling changes no bit of any result. */
#ifndef LNA_FUSION_H
#define LNA_FUSION_H

#include <stdio.h>

#include "cpu/cpu.h"

/* Ops in one loop. A longer chain would wait on its own latency. */
enum { LNA_MAX_FUSED = 32, LNA_MAX_FUSED_VALUES = 4 * LNA_MAX_FUSED };

/* `values` are the inputs and then the outputs, for `rows` rows of n elements. It moves each on by
 * its `pitches` elements from row to row. */
typedef void lna_fused_loop(void *const *values, const int64_t *pitches, int64_t n, int64_t rows);

struct lna_segment {
    int first, last; /* its ops lie among these instructions */
    int input_count, output_count;
    uint16_t
        values[LNA_MAX_FUSED_VALUES]; /* the instructions that make its inputs, then its outputs */
    lna_fused_loop *loop;
};

/* All that the loops depend on. */
typedef struct {
    lna_instruction instruction;
    bool uniform, output;
} lna_fusion_key;

struct lna_fusion {
    lna_link link; /* most recently used last */
    int count, segment_count;
    double spent; /* nanoseconds that tiles have taken over its fusable ops, by estimate */
    bool tried;
    void *library;
    lna_segment *segments;
    int16_t segment_of[LNA_MAX_INSTRUCTIONS]; /* -1 for an instruction that tiles run */
    lna_fusion_key key[];
};

/* The compiled loops for a planned program, or NULL while it is not worth compiling or cannot be.
 */
const lna_fusion *lna_find_fusion(lna_cpu *cpu);
void lna_close_fusions(lna_cpu *cpu);

/* Writes a C file that defines each segment as loop_0, loop_1, ... Gives false if out of memory. */
bool lna_write_fusion(FILE *out, const lna_fusion *fusion);
/* Compiles that file with the system's compiler and loads it, or gives NULL. */
void *lna_compile_fusion(const lna_fusion *fusion, const lna_loops *like);

#endif
