/* Running a program that has no reductions, and so may go through its space in any order. */
#include "cpu/fusion.h"

enum {
    LONG_ROW = 128,    /* tiles stop at the ends of such rows, which spares every copy */
    TURNED_ROW = 2048, /* the longest row over which a transposed operand's window fits the cache */
    SHORT_ROW = 6,
    LEAST_TASK = 1 << 13,
    BLOCK = 1 << 16, /* elements in one call of a loop that needs no tiles */
    TASKS_A_THREAD = 16
};

typedef struct {
    int64_t grain; /* elements in a task */
    const lna_operand *operands[LNA_MAX_FUSED_VALUES];
} stretches;

static void run_tiles(lna_worker *worker, const void *argument, int64_t index) {
    const stretches *work = argument;
    const lna_tiling *tiling = worker->tiling;
    int64_t start = index * work->grain, row = tiling->line.dims[0].extent;
    int64_t end = lna_least(start + work->grain, tiling->elements);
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

/* The operand that each value of a program's only fused loop is read from or stored to; or NULL
 * for a scalar. Gives false unless that loop can do all the work in place, with no tiles. */
static bool find_operands(const lna_tiling *tiling, const lna_operand **operands) {
    const lna_program *program = tiling->program;
    const lna_segment *segment = tiling->fusion ? tiling->fusion->segments : NULL;
    int64_t row = tiling->line.dims[0].extent;
    if (!segment || row < SHORT_ROW || segment->output_count != program->output_count ||
        tiling->fusion->segment_count > 1)
        return false;
    for (int k = 0; k < segment->input_count + segment->output_count; k++) {
        const lna_step_plan *step = &tiling->steps[segment->values[k]];
        int slot = k < segment->input_count && step->instruction.code == LNA_CODE_LOAD
                       ? step->instruction.slot
                       : -1;
        for (int i = 0; k >= segment->input_count && i < program->output_count; i++)
            if (program->outputs[i].value == segment->values[k] &&
                program->outputs[i].action == LNA_OUTPUT_STORE)
                slot = program->outputs[i].slot;
        operands[k] = slot < 0 ? NULL : &program->operands[slot];
        if (slot < 0 ? step->instruction.code != LNA_CODE_SCALAR
                     : !step->uniform && operands[k]->strides[0] != 1)
            return false;
    }
    return true;
}

static void run_blocks(lna_worker *worker, const void *argument, int64_t index) {
    const stretches *work = argument;
    const lna_tiling *tiling = worker->tiling;
    const lna_segment *segment = tiling->fusion->segments;
    lna_line_dim second = tiling->line.rank > 1 ? tiling->line.dims[1] : (lna_line_dim){0, 0, 1};
    int64_t row = tiling->line.dims[0].extent, pitches[LNA_MAX_FUSED_VALUES];
    int64_t start = index * work->grain, end = lna_least(start + work->grain, tiling->elements);
    while (start < end && !lna_must_stop(worker)) {
        int64_t room = lna_least(end - start, BLOCK), n = lna_least(room, row - start % row);
        int64_t rows =
            n < row ? 1 : lna_least(room / row, second.extent - start / row % second.extent);
        void *values[LNA_MAX_FUSED_VALUES];
        for (int k = 0; k < segment->input_count + segment->output_count; k++) {
            const lna_operand *operand = work->operands[k];
            pitches[k] = operand ? operand->strides[second.of] * second.by : 0;
            values[k] = (void *)worker->values[segment->values[k]];
            if (operand) {
                const lna_track *track = &tiling->tracks[operand - tiling->program->operands];
                int64_t position;
                lna_track_run(track, start, n, &position);
                values[k] = track->data + position * track->size;
            }
        }
        segment->loop(values, pitches, n, rows);
        start += n * rows;
    }
}

static lna_status run_line(lna_cpu *cpu, bool in_order) {
    lna_tiling *tiling = &cpu->tiling;
    if (tiling->line.dims[0].extent >= LONG_ROW)
        tiling->unbroken = tiling->line.dims[0].extent;
    lna_tiling_plan(cpu);
    int threads = in_order ? 1 : lna_cpu_threads(cpu);
    int64_t unit = tiling->window_elements ? tiling->window_elements : LNA_TILE;
    int64_t tasks = threads == 1 ? 1
                                 : lna_least((int64_t)threads * TASKS_A_THREAD,
                                             lna_most(threads, tiling->elements / LEAST_TASK));
    stretches work;
    work.grain = lna_parts(lna_parts(tiling->elements, tasks), unit) * unit;
    LNA_TRY(lna_cpu_reserve(cpu, threads, 0));
    return lna_cpu_run_tasks(cpu, threads, 0, lna_parts(tiling->elements, work.grain),
                             find_operands(tiling, work.operands) ? run_blocks : run_tiles, &work);
}

/* The dimension along which some transposed operand is dense, or zero. */
static int turned_dimension(const lna_program *program) {
    for (int i = 0; i < program->operand_count; i++) {
        const lna_operand *operand = &program->operands[i];
        for (int d = 1; d < program->rank && operand->data; d++)
            if (lna_is_turned(operand->strides[0], operand->strides[d]))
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
    lna_status status = row % TURNED_ROW ? run_line(cpu, false) : LNA_OK;
    if (status == LNA_NO_MEMORY) /* which would promise that nothing had changed */
        return lna_report(cpu->backend.shared, LNA_DEVICE_ERROR, "out of memory partway through");
    return status;
}
