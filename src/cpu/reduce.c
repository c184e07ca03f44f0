/* Running a program that has reductions.
 *
 * The line is arranged as `width` kept points, by `length` reduced ones, by `slabs` kept ones. All
 * that follows depends on those three numbers alone, and never on strides or threads, so a result
 * has the same bits however it was fused and wherever it ran. */
#include <string.h>

#include "cpu/accumulate.h"

enum {
    SMALL_SLAB = 256, /* such slabs run side by side, as lanes */
    LONG_TILE = 8 * LNA_TILE,
    ENOUGH_TASKS = 256,
    LEAST_STEPS = 16 /* tiles in a task, so that merging the tasks' results is little work */
};

typedef struct {
    int64_t width, length, slabs;
    int64_t tile;
    int64_t strip, strips; /* a tile is up to `strip` lanes wide, */
    int64_t rows;          /* and this long */
    int64_t chunk, chunks; /* a task takes this much of the length */
    int64_t grain;         /* slabs in a task */
    int count;
    lna_reducer reducers[LNA_MAX_OUTPUTS];
    char *partials; /* when there are several chunks: by task, then by reducer */
    int64_t partial_bytes;
} reduction;

static void arrange(reduction *work, lna_line *line, const lna_program *program) {
    int leading = 0;
    work->width = work->length = work->slabs = 1;
    for (; leading < program->rank && !(program->reduced >> leading & 1); leading++)
        work->width *= program->dims[leading];
    for (int d = leading; d < program->rank; d++)
        *(program->reduced >> d & 1 ? &work->length : &work->slabs) *= program->dims[d];
    bool side_by_side = work->width > 1 && work->width * work->length <= SMALL_SLAB;
    if (side_by_side) {
        work->width *= work->slabs;
        work->slabs = 1;
    }
    line->rank = leading;
    for (int turn = 0; turn < 2; turn++)
        for (int d = leading; d < program->rank; d++)
            if ((bool)(program->reduced >> d & 1) == ((turn == 0) != side_by_side))
                line->dims[line->rank++] = (lna_line_dim){d, 1, program->dims[d]};
}

/* Extremes of one operand need no tiles to fit the cache, and no order. */
static bool is_plain_search(const lna_program *program) {
    for (int i = 0; i < program->output_count; i++)
        if (program->outputs[i].op != LNA_MINIMUM && program->outputs[i].op != LNA_MAXIMUM)
            return false;
    return program->instruction_count == 1;
}

static void divide(reduction *work) {
    work->strips = lna_parts(work->width, work->tile);
    work->strip = lna_least(lna_parts(lna_parts(work->width, work->strips), 16) * 16, work->width);
    work->strips = lna_parts(work->width, work->strip);
    work->rows = work->strips > 1 ? 1 : lna_least(work->tile / work->width, work->length);
    int64_t steps = lna_parts(work->length, work->rows);
    int64_t wanted = lna_parts(ENOUGH_TASKS, work->strips * work->slabs);
    work->chunk =
        lna_most(lna_parts(steps, wanted), LEAST_STEPS * LNA_TILE / work->tile) * work->rows;
    work->chunks = lna_parts(work->length, work->chunk);
    work->grain = lna_parts(work->slabs, ENOUGH_TASKS);
}

static void store(const lna_worker *worker, const lna_reducer *reducer, int64_t start,
                  lna_partial result) {
    lna_track_write(&worker->tiling->tracks[reducer->output->slot], start, result.lanes,
                    result.places ? (char *)result.places : result.values);
}

/* When a tile holds whole runs, nothing is carried from one to the next. */
static void fold_whole_runs(lna_worker *worker, const void *argument, int64_t task) {
    const reduction *work = argument;
    int64_t end = lna_least((task + 1) * work->grain, work->slabs);
    for (int64_t slab = task * work->grain, count; slab < end; slab += count) {
        count = lna_least(work->tile / work->length, end - slab);
        if (!lna_run_tile(worker, slab * work->length, count * work->length))
            return;
        for (const lna_reducer *one = work->reducers; one < work->reducers + work->count; one++) {
            const void *runs = lna_tile_value(worker, one->output->value, count * work->length, 0);
            store(worker, one, slab, lna_reducer_fold(one, worker, runs, work->length, count, 1));
        }
    }
}

/* A column is one strip of one slab: the results that are accumulated together. */
typedef struct {
    int64_t index, slab, lane, lanes;
    lna_accumulator sums[LNA_MAX_OUTPUTS];
} column;

static void start_column(column *at, const reduction *work, const lna_worker *worker, int64_t slab,
                         int64_t strip) {
    at->index = slab * work->strips + strip;
    at->slab = slab;
    at->lane = strip * work->strip;
    at->lanes = lna_least(work->strip, work->width - at->lane);
    for (int i = 0; i < work->count; i++)
        lna_accumulator_start(&at->sums[i], &work->reducers[i], worker->scratch);
}

static lna_partial kept_partial(const reduction *work, const column *at, int64_t chunk, int i) {
    int64_t slot = (at->index * work->chunks + chunk) * work->count + i;
    char *values = work->partials + slot * work->partial_bytes;
    int64_t *places = work->reducers[i].locate ? (int64_t *)(void *)values + work->strip : NULL;
    return (lna_partial){values, places, 0, at->lanes};
}

/* Stores the column's results, or with a chunk of zero or more keeps them to be merged. */
static void end_column(column *at, const reduction *work, const lna_worker *worker, int64_t chunk) {
    for (int i = 0; i < work->count; i++) {
        lna_partial total = lna_accumulator_end(&at->sums[i], at->lanes);
        if (chunk < 0) {
            store(worker, &work->reducers[i], at->slab * work->width + at->lane, total);
            continue;
        }
        lna_partial kept = kept_partial(work, at, chunk, i);
        memcpy(kept.values, total.values, (size_t)(total.lanes * work->reducers[i].size));
        if (kept.places)
            memcpy(kept.places, total.places, (size_t)total.lanes * sizeof *total.places);
    }
}

static bool fold_chunk(lna_worker *worker, const reduction *work, column *at, int64_t chunk) {
    int64_t end = lna_least((chunk + 1) * work->chunk, work->length);
    for (int64_t row = chunk * work->chunk; row < end; row += work->rows) {
        int64_t n = lna_least(work->rows, end - row) * at->lanes;
        if (!lna_run_tile(worker, (at->slab * work->length + row) * work->width + at->lane, n))
            return false;
        for (int i = 0; i < work->count; i++) {
            const lna_reducer *reducer = &work->reducers[i];
            char *values = (char *)lna_tile_value(worker, reducer->output->value, n, 0);
            lna_accumulate(&at->sums[i],
                           work->width == 1
                               ? lna_reducer_fold(reducer, worker, values, n, 1, row + 1)
                               : (lna_partial){values, NULL, row + 1, n});
        }
    }
    return true;
}

static void fold_columns(lna_worker *worker, const void *argument, int64_t task) {
    const reduction *work = argument;
    int64_t strip = task % work->strips, chunk = task / work->strips % work->chunks;
    int64_t first = task / work->strips / work->chunks * work->grain;
    for (int64_t slab = first; slab < lna_least(first + work->grain, work->slabs); slab++) {
        column at;
        start_column(&at, work, worker, slab, strip);
        if (!fold_chunk(worker, work, &at, chunk))
            return;
        end_column(&at, work, worker, work->chunks > 1 ? chunk : -1);
    }
}

static void merge_chunks(lna_worker *worker, const void *argument, int64_t task) {
    const reduction *work = argument;
    column at;
    start_column(&at, work, worker, task / work->strips, task % work->strips);
    for (int64_t chunk = 0; chunk < work->chunks; chunk++)
        for (int i = 0; i < work->count; i++)
            lna_accumulate(&at.sums[i], kept_partial(work, &at, chunk, i));
    end_column(&at, work, worker, -1);
}

lna_status lna_cpu_reduce(lna_cpu *cpu, const lna_program *program) {
    lna_tiling *tiling = &cpu->tiling;
    reduction work;
    lna_tiling_init(tiling, program);
    arrange(&work, &tiling->line, program);
    if (work.width == 1 && is_plain_search(program))
        tiling->tile = LONG_TILE;
    work.tile = tiling->tile;
    divide(&work);
    tiling->sequential = work.strips == 1;
    if (work.rows == 1 && work.width > 1)
        tiling->unbroken = work.width;
    else if (work.width > 1 || work.length > work.tile / 2)
        tiling->unbroken = work.width * work.length;
    lna_tiling_plan(cpu);
    work.count = 0;
    int64_t steps = lna_most(lna_least(work.chunk, work.length) / work.rows + 1, work.chunks);
    for (int i = 0; i < program->output_count; i++)
        if (program->outputs[i].action != LNA_OUTPUT_STORE)
            lna_reducer_plan(&work.reducers[work.count++], tiling, &program->outputs[i],
                             work.width == 1 ? 1 : work.strip * work.rows, steps);

    int threads = lna_cpu_threads(cpu);
    int64_t columns = work.strips * work.slabs;
    work.partial_bytes = lna_parts(work.strip * (int64_t)sizeof(lna_scalar), 64) * 64;
    int64_t common = work.chunks > 1 ? columns * work.chunks * work.count * work.partial_bytes : 0;
    LNA_TRY(lna_cpu_reserve(cpu, threads, common));
    work.partials = cpu->scratch;
    if (work.width == 1 && work.length <= work.tile) {
        work.grain = lna_most(work.grain, lna_parts(LEAST_STEPS * LNA_TILE, work.tile) *
                                              (work.tile / work.length));
        return lna_cpu_run_tasks(cpu, threads, common, lna_parts(work.slabs, work.grain),
                                 fold_whole_runs, &work);
    }
    int64_t tasks = work.strips * work.chunks * lna_parts(work.slabs, work.grain);
    LNA_TRY(lna_cpu_run_tasks(cpu, threads, common, tasks, fold_columns, &work));
    if (work.chunks == 1)
        return LNA_OK;
    return lna_cpu_run_tasks(cpu, work.width > 1 ? threads : 1, common, columns, merge_chunks,
                             &work);
}
