/* Binary search for many values at once, so that their loads overlap and no branch is guessed. */
#include "cpu/order.h"

enum { TASK_VALUES = 1 << 12, TOGETHER = 64 };

/* Leaves in `at` how many sorted elements precede each of n values. */
#define SEARCH(name, T)                                                                            \
    static inline void step_##name(const T *sorted, const T *values, int64_t n, int64_t by,        \
                                   int64_t *restrict at, bool right) {                             \
        for (int64_t i = 0; i < n; i++)                                                            \
            at[i] += by & -(int64_t)LNA_PRECEDES(sorted[at[i] + by - 1], values[i], right);        \
    }                                                                                              \
    LNA_VECTORISED static void search_##name(const lna_search *search, int64_t first, int64_t n,   \
                                             int64_t *at) {                                        \
        const T *values = (const T *)search->values + first;                                       \
        for (int64_t left = search->length + 1; left > 1; left -= left / 2)                        \
            if (search->right)                                                                     \
                step_##name(search->sorted, values, n, left / 2, at, true);                        \
            else                                                                                   \
                step_##name(search->sorted, values, n, left / 2, at, false);                       \
    }
// NOLINTBEGIN(misc-redundant-expression): only NaN differs from itself
SEARCH(s32, lna_s32)
SEARCH(u32, lna_u32)
SEARCH(s64, lna_s64)
SEARCH(u64, lna_u64)
SEARCH(f32, lna_f32)
SEARCH(f64, lna_f64)
// NOLINTEND(misc-redundant-expression)

static void search_part(void *argument, int thread, int64_t task) {
    static void (*const typed[LNA_DTYPE_END])(const lna_search *, int64_t, int64_t, int64_t *) = {
        [LNA_S32] = search_s32, [LNA_U32] = search_u32, [LNA_S64] = search_s64,
        [LNA_U64] = search_u64, [LNA_F32] = search_f32, [LNA_F64] = search_f64};
    const lna_search *search = argument;
    int64_t end = lna_least((task + 1) * TASK_VALUES, search->count);
    (void)thread;
    for (int64_t first = task * TASK_VALUES; first < end; first += TOGETHER) {
        int64_t n = lna_least(TOGETHER, end - first), before[TOGETHER] = {0};
        typed[search->dtype](search, first, n, before);
        for (int64_t i = 0; i < n; i++)
            search->out[first + i] = before[i] + 1;
    }
}

lna_status lna_cpu_search(lna_backend *self, const lna_search *search) {
    return lna_cpu_share(self, lna_parts(search->count, TASK_VALUES), search_part, (void *)search);
}
