/* Running a program that has no reductions, and so may go through its space in any order. */
#include <stdlib.h>

#include "cpu/cpu.h"

enum {
    LONG_ROW = 128,    /* tiles stop at the ends of such rows, which spares every copy */
    TURNED_ROW = 2048, /* the longest row over which a transposed operand's window fits the cache */
    TASKS_A_THREAD = 16
};

static void run_stretch(lna_worker *worker, const void *grain, int64_t index) {
    const lna_tiling *tiling = worker->tiling;
    int64_t start = index * *(const int64_t *)grain, row = tiling->line.dims[0].extent;
    int64_t end = lna_least(start + *(const int64_t *)grain, tiling->elements);
    for (int64_t n, column = start % row; start < end; start += n) {
        n = lna_least(tiling->tile, end - start);
        if (row >= LONG_ROW) {
            n = lna_least(n, row - column);
            column = column + n == row ? 0 : column + n;
        }
        if (!lna_run_tile(worker, start, n))
            return;
    }
}

static lna_status run_line(lna_cpu *cpu, bool in_order) {
    lna_tiling *tiling = &cpu->tiling;
    if (tiling->line.dims[0].extent >= LONG_ROW)
        tiling->unbroken = tiling->line.dims[0].extent;
    lna_tiling_plan(cpu);
    int threads = in_order ? 1 : lna_cpu_threads(cpu);
    int64_t unit = tiling->window_elements ? tiling->window_elements : LNA_TILE;
    int64_t tasks = threads == 1 ? 1 : (int64_t)threads * TASKS_A_THREAD;
    int64_t grain = lna_parts(lna_parts(tiling->elements, tasks), unit) * unit;
    LNA_TRY(lna_cpu_reserve(cpu, threads, 0));
    return lna_cpu_run_tasks(cpu, threads, 0, lna_parts(tiling->elements, grain), run_stretch,
                             &grain);
}

/* The dimension along which some transposed operand is dense, or zero. */
static int turned_dimension(const lna_program *program) {
    for (int i = 0; i < program->operand_count; i++) {
        const lna_operand *operand = &program->operands[i];
        for (int d = 1; d < program->rank && operand->data && llabs(operand->strides[0]) > 1; d++)
            if (llabs(operand->strides[d]) == 1)
                return d;
    }
    return 0;
}

static void move_second(lna_line *line, int d) {
    for (; d > 1; d--) {
        lna_line_dim swap = line->dims[d];
        line->dims[d] = line->dims[d - 1];
        line->dims[d - 1] = swap;
    }
}

lna_status lna_cpu_map(lna_cpu *cpu, const lna_program *program) {
    lna_line *line = &cpu->tiling.line;
    lna_tiling_init(&cpu->tiling, program);
    bool in_order = program->outputs[0].action >= LNA_OUTPUT_SCATTER;
    int64_t row = program->dims[0];
    int turned = in_order || row < 32 ? 0 : turned_dimension(program);
    move_second(line, turned);
    if (!turned || row <= TURNED_ROW)
        return run_line(cpu, in_order);
    /* Long rows go in strips, and what is left over in a second run. */
    line->dims[0].extent = TURNED_ROW;
    line->dims[line->rank++] = (lna_line_dim){0, TURNED_ROW, row / TURNED_ROW};
    LNA_TRY(run_line(cpu, false));
    line->rank--;
    cpu->tiling.unbroken = INT64_MAX;
    line->dims[0].extent = row % TURNED_ROW;
    line->skip = row - row % TURNED_ROW;
    return row % TURNED_ROW ? run_line(cpu, false) : LNA_OK;
}
