/* Lines up two rising vectors of keys: by a merge on the CPU, and by searches elsewhere. */
#include "core/process.h"
#include "sparse/sparse.h"

enum { MAX_PARTS = 256, PART_KEYS = 1 << 15 };

/* Part i merges the keys of each side from its bounds[side][i], into the output from firsts[i]. */
typedef struct {
    const int64_t *keys[2];
    int64_t bounds[2][MAX_PARTS + 1], firsts[MAX_PARTS + 1];
    int64_t *united, *sources[2];
} merging;

static int64_t *elements_of(const lna_array *a) {
    return (int64_t *)(void *)lna_data(a);
}

/* Gives how many keys the part has. The loop has no branch that depends on them. */
static inline int64_t merge_part(const merging *job, int64_t part, bool write) {
    const int64_t *a = job->keys[0], *b = job->keys[1];
    int64_t i = job->bounds[0][part], a_end = job->bounds[0][part + 1];
    int64_t j = job->bounds[1][part], b_end = job->bounds[1][part + 1];
    int64_t at = write ? job->firsts[part] : 0;
    int64_t *restrict united = job->united;
    int64_t *restrict from_a = job->sources[0], *restrict from_b = job->sources[1];
    for (; i < a_end || j < b_end; at++) {
        int64_t x = i < a_end ? a[i] : INT64_MAX, y = j < b_end ? b[j] : INT64_MAX;
        int64_t in_a = x <= y, in_b = y <= x;
        if (write) {
            united[at] = lna_least(x, y);
            from_a[at] = i | (in_a - 1);
            from_b[at] = j | (in_b - 1);
        }
        i += in_a;
        j += in_b;
    }
    return at;
}

static void count_part(void *argument, int thread, int64_t part) {
    merging *job = argument;
    (void)thread;
    job->firsts[part + 1] = merge_part(job, part, false);
}

static void write_part(void *argument, int thread, int64_t part) {
    (void)thread;
    merge_part(argument, part, true);
}

static lna_array *merge(lna_context *ctx, const lna_sparse *const sides[2], lna_array *sources[2]) {
    const lna_array *keys[] = {sides[0]->pattern->keys, sides[1]->pattern->keys};
    merging job;
    int longer = keys[1]->elements > keys[0]->elements, threads = ctx->shared.config.threads;
    int64_t length = keys[longer]->elements;
    int64_t parts = lna_least(lna_parts(length, PART_KEYS), MAX_PARTS);
    for (int side = 0; side < 2; side++) {
        job.keys[side] = elements_of(keys[side]);
        job.bounds[side][0] = 0;
        job.bounds[side][parts] = keys[side]->elements;
        for (int64_t i = 1; i < parts; i++)
            lna_sparse_rank_of(ctx, sides[side], elements_of(keys[longer])[length / parts * i],
                               &job.bounds[side][i]);
    }
    job.united = job.sources[0] = job.sources[1] = NULL;
    lna_parallel(threads, parts, count_part, &job);
    job.firsts[0] = 0;
    for (int64_t i = 0; i < parts; i++)
        job.firsts[i + 1] += job.firsts[i];
    lna_array *united = lna_dense(ctx, 1, &job.firsts[parts], lna_options_of(keys[0]));
    for (int side = 0; side < 2; side++) {
        if (!united ||
            !(sources[side] = lna_dense(ctx, 1, &united->elements, lna_options_of(united))))
            return NULL;
        job.sources[side] = elements_of(sources[side]);
    }
    job.united = elements_of(united);
    ctx->shared.stats.kernels++;
    lna_parallel(threads, parts, write_part, &job);
    return united;
}

static lna_array *source_of(lna_context *ctx, const lna_array *keys, const lna_array *united) {
    lna_array *below = lna_count_below(ctx, keys, united);
    lna_array *through = lna_count_below(ctx, keys, lna_with(ctx, LNA_ADD, united, lna_int(1)));
    return lna_where(ctx, lna_pair(ctx, LNA_LT, below, through), lna_of(below), lna_int(-1));
}

lna_array *lna_unite(lna_context *ctx, const lna_sparse *a, const lna_sparse *b,
                     lna_array *sources[2]) {
    if (lna_sparse_device(a) == LNA_CPU && lna_sparse_device(b) == LNA_CPU)
        return merge(ctx, (const lna_sparse *[]){a, b}, sources);
    const lna_array *keys[] = {a->pattern->keys, b->pattern->keys};
    lna_array *united = lna_unique(ctx, lna_concat(ctx, 2, keys, 1), NULL, NULL);
    sources[0] = source_of(ctx, keys[0], united);
    sources[1] = source_of(ctx, keys[1], united);
    return sources[0] && sources[1] ? united : NULL;
}
