/* The CPU back end's own parts.
 *
 * The tile engine counts through a program's space as one long line, and cuts it into tiles that
 * fit the first-level cache. Each instruction is one precompiled loop over a tile. */
#ifndef LNA_CPU_H
#define LNA_CPU_H

#include "core/core.h"
#include "core/process.h"
#include "cpu/loops.h"
#include "expr/ops.h"

/* Builds a function for several instruction sets, of which the loader picks one. It would do so
 * before ThreadSanitizer has started, and crash. */
#if defined(__x86_64__) && !defined(__SANITIZE_THREAD__)
#define LNA_CLONES(...) __attribute__((target_clones(__VA_ARGS__, "default")))
#else
#define LNA_CLONES(...)
#endif

/* For a function whose constant arguments must reach its loops. */
#define LNA_ALWAYS static inline __attribute__((always_inline))

enum { LNA_TILE = 1024 }; /* elements, unless all are narrow */
enum { LNA_MAX_AHEAD = 8, LNA_MAX_PATTERNS = 12 };

/* Moves along the program's dimension `of`, `by` points at a time. */
typedef struct {
    int of;
    int64_t by, extent;
} lna_line_dim;

/* A way through a program's space, or a part of it. One dimension may be split in two. */
typedef struct {
    int rank;
    lna_line_dim dims[LNA_MAX_RANK + 1];
    int64_t skip; /* it starts this far along the program's first dimension */
} lna_line;

static inline int lna_arity(const lna_instruction *instruction) {
    if (instruction->code == LNA_CODE_APPLY)
        return lna_ops[instruction->op].arity;
    return instruction->code == LNA_CODE_GATHER || instruction->code == LNA_CODE_RANDOM;
}

static inline bool lna_is_fold(const lna_output *output) {
    return output->action == LNA_OUTPUT_REDUCE || output->action == LNA_OUTPUT_LOCATE;
}

/* ---- Tracks (track.c): where an operand's elements lie along the line ---- */

enum { LNA_MAX_GROUP = 128 };

/* How the elements of a track's first `rank` dimensions, a cell, are moved (pattern.c). */
typedef struct {
    int rank, cell, cells; /* a group has `cells` of `cell` elements */
    int64_t offsets[LNA_MAX_GROUP];
    int count;
    lna_vector_piece pieces[LNA_MAX_GROUP];
} lna_pattern;

typedef struct {
    const lna_pattern *pattern; /* or NULL */
    char *data;
    int64_t base;
    int size; /* of an element */
    int rank; /* dimensions are merged for this operand alone */
    int64_t dims[LNA_MAX_RANK + 1], strides[LNA_MAX_RANK + 1];
} lna_track;

/* Follows the line, leaving out the program's dimensions that are `omitted`. */
void lna_track_init(lna_track *track, const lna_operand *operand, int size, const lna_line *line,
                    uint32_t omitted);
/* The position of point `start`. Gives whether n points from there are evenly spaced. */
bool lna_track_run(const lna_track *track, int64_t start, int64_t n, int64_t *position);
/* These go between n points from `start` and dense memory. */
void lna_track_read(const lna_track *track, int64_t start, int64_t n, void *to);
void lna_track_write(const lna_track *track, int64_t start, int64_t n, const void *from);
void lna_track_positions(const lna_track *track, int64_t start, int64_t n, int64_t *to);
/* Gives whether the track gains from it, for reading or for writing. */
bool lna_plan_pattern(lna_pattern *pattern, const lna_track *track, bool write);
void lna_move_by_pattern(const lna_track *track, int64_t start, int64_t n, char *dense, bool write);

/* ---- Tiles (plan.c, tile.c) ---- */

typedef struct lna_fusion lna_fusion;
typedef struct lna_segment lna_segment;
typedef struct lna_cpu lna_cpu;

/* How an instruction runs. Offsets are into a thread's scratch. */
typedef struct {
    lna_instruction instruction;
    int arity, size;
    lna_loop *loop;
    const lna_segment *segment; /* the fused loop that runs instead, of which it is the last op */
    int64_t tile;               /* the offset of its value */
    int64_t window;             /* the offset of room to read many rows at once, if `window_rows` */
    int64_t window_rows;
    bool repeats; /* its rows are all alike, so one window serves every tile */
    bool uniform; /* in every tile */
    int direct;   /* the output that it may write straight into, or -1 */
} lna_step_plan;

/* Where the values of a whole fusion's loop lie. */
typedef struct {
    int count;
    uint64_t ahead;                                      /* as in an lna_rectangle */
    char *starts[LNA_MAX_OPERANDS];                      /* NULL for one that goes to a batch */
    int64_t strides[LNA_MAX_RANK + 1][LNA_MAX_OPERANDS]; /* in bytes, along the line's dimensions */
} lna_rows;

/* A line's dimensions, and what each instruction and output does along it. */
typedef struct {
    const lna_program *program;
    const lna_loops *loops;
    lna_line line;
    int64_t elements, cost;  /* cost is of one element */
    int64_t tile;            /* the most elements in one */
    int64_t window_elements; /* the largest window's, or zero */
    int64_t spare[2];        /* offsets of two tiles with room for any dtype */
    int64_t scratch_bytes;
    int64_t unbroken;         /* no tile crosses a multiple of this */
    const lna_fusion *fusion; /* fused loops, if there are any */
    bool whole;               /* one of them is all of the program, and tiles are not planned */
    bool awaits_whole;        /* it will be, once it is compiled */
    int busy_count;           /* instructions that have something to do in each tile */
    uint16_t busy[LNA_MAX_INSTRUCTIONS];
    bool sequential;     /* each tile follows the last along the line */
    int ahead_count;     /* operands whose next tile is fetched early, */
    int64_t ahead_share; /* this many elements before each loop */
    const lna_track *ahead[LNA_MAX_AHEAD];
    uint32_t streams; /* a bit for each output that bypasses the cache */
    int pattern_count;
    lna_pattern patterns[LNA_MAX_PATTERNS];
    lna_rows rows;
    lna_step_plan steps[LNA_MAX_INSTRUCTIONS];
    lna_track tracks[LNA_MAX_OPERANDS];
} lna_tiling;

/* What one thread holds while it runs tiles. */
typedef struct {
    const lna_tiling *tiling;
    char *scratch;
    const char *stop; /* an op's fault, or lna_interrupted */
    const atomic_bool *interrupted;
    char *batches[LNA_MAX_OUTPUTS]; /* see lna_run_stretch */
    int64_t stretch_start;
    uint32_t borrowed; /* a bit for each batch that is the operand itself */
    const void *values[LNA_MAX_INSTRUCTIONS];
    bool uniform[LNA_MAX_INSTRUCTIONS]; /* the value is one element, which stands for the tile */
    int64_t window_start[LNA_MAX_INSTRUCTIONS], window_end[LNA_MAX_INSTRUCTIONS];
} lna_worker;

/* Starts a tiling that follows the program's own dimensions. */
void lna_tiling_init(lna_tiling *tiling, const lna_program *program);
/* Plans the rest, once the caller has arranged the line. */
void lna_tiling_plan(lna_cpu *cpu);
/* The work for one element, in bytes through an addition. */
int64_t lna_program_cost(const lna_program *program);
/* How many planes along the line's last dimension share the largest input, or 1. Tasks that follow
 * each other then take the same part of each plane, which keeps that input in one core's cache. */
int64_t lna_shared_planes(const lna_tiling *tiling);
/* Takes room in every thread's scratch, and gives its offset. */
int64_t lna_tiling_reserve(lna_tiling *tiling, int64_t bytes);

extern const char lna_interrupted[];
/* lna_parallel on the context's threads, which skips the remaining tasks after an interrupt. */
lna_status lna_cpu_share(lna_backend *self, int64_t count, lna_task *task, void *argument);

static inline bool lna_must_stop(lna_worker *worker) {
    if (atomic_load_explicit(worker->interrupted, memory_order_relaxed))
        worker->stop = lna_interrupted;
    return worker->stop;
}

void lna_worker_start(lna_worker *worker, const lna_tiling *tiling, char *scratch);
/* Runs the instructions, stores and scatters for n points from `start`. The values of each fold go
 * to the worker's batch for that output, or else it is pointed at where they lie already. Gives
 * false, to end the task, after a fault or an interrupt. */
bool lna_run_stretch(lna_worker *worker, int64_t start, int64_t n);

/* ---- Rows (rows.c): the same for a whole fusion, which needs no worker ---- */

void lna_plan_rows(lna_tiling *tiling);
void lna_run_rows(const lna_tiling *tiling, int64_t start, int64_t n, char *const *batches);

/* ---- The back end (backend.c) ---- */

struct lna_cpu {
    lna_backend backend;
    lna_tiling tiling;
    char *scratch;
    size_t scratch_bytes;
    lna_link fusions;
    int fusion_count;
};

/* One part of a planned run. */
typedef void lna_tile_task(lna_worker *worker, const void *argument, int64_t index);

/* How many threads the planned work is worth. */
int lna_cpu_threads(const lna_cpu *cpu);
/* Makes sure of scratch for the threads, after `common` bytes that they share. */
lna_status lna_cpu_reserve(lna_cpu *cpu, int threads, int64_t common);
/* Runs tasks on reserved scratch, and reports a fault or an interrupt. */
lna_status lna_cpu_run_tasks(lna_cpu *cpu, int threads, int64_t common, int64_t count,
                             lna_tile_task *task, const void *argument);

lna_status lna_cpu_map(lna_cpu *cpu, const lna_program *program);
lna_status lna_cpu_reduce(lna_cpu *cpu, const lna_program *program);
lna_status lna_cpu_gemm(lna_backend *self, const lna_gemm *gemm);
lna_status lna_cpu_factor(lna_backend *self, lna_factoring *factoring);
lna_status lna_cpu_sparse_product(lna_backend *self, const lna_sparse_product *product);
lna_status lna_cpu_fft(lna_backend *self, const lna_transform *transform);
lna_status lna_cpu_filter(lna_backend *self, const lna_filter *filter);
lna_status lna_cpu_find(lna_backend *self, const uint8_t *mask, int64_t length, int64_t *positions,
                        int64_t count);

#endif
