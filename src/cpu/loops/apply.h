/* The loops of one dtype over a tile: a part for typed.h. */

#ifndef EACH
#define EACH(id, a, b, c)                                                                          \
    LNA_INDEPENDENT for (int64_t i = 0; i < n; i++) out[i] = OWN(one_##id)(a, b, c, &faults)
#define CASES_1(id) EACH(id, a[i], a[i], a[i]);
#define CASES_2(id)                                                                                \
    if (!uniform) {                                                                                \
        EACH(id, a[i], b[i], b[i]);                                                                \
    } else if (uniform == 1) {                                                                     \
        const T x = *a;                                                                            \
        EACH(id, x, b[i], x);                                                                      \
    } else {                                                                                       \
        const T y = *b;                                                                            \
        EACH(id, a[i], y, y);                                                                      \
    }
#define CASES_3(id)                                                                                \
    const T y = *b, z = *c;                                                                        \
    if (!uniform) {                                                                                \
        EACH(id, a[i], b[i], c[i]);                                                                \
    } else if (uniform == 2) {                                                                     \
        EACH(id, a[i], y, c[i]);                                                                   \
    } else if (uniform == 4) {                                                                     \
        EACH(id, a[i], b[i], z);                                                                   \
    } else {                                                                                       \
        EACH(id, a[i], y, z);                                                                      \
    }
#define LOOP_0(id, arity, result, cell)
#define LOOP_1(id, arity, result, cell)                                                            \
    static int OWN(loop_##id)(void *to, const void *first, const void *second, const void *third,  \
                              int64_t n, unsigned uniform) {                                       \
        result *out = to;                                                                          \
        const FIRST_##arity *a = first;                                                            \
        const T *b = second, *c = third;                                                           \
        int faults = 0;                                                                            \
        (void)b, (void)c, (void)uniform;                                                           \
        CASES_##arity(id) return n && faults;                                                      \
    }
#define ENTRY_0(id, arity, result, cell)
#define ENTRY_1(id, arity, result, cell) [LNA_##id] = OWN(loop_##id),
#endif

#if KIND == KIND_REAL && defined(MATH_F32)
#include "vector_math.h"
#endif
#define LNA_OP(id, name, arity, rule, result, cost, fault, ...)                                    \
    WITH_CELL(LOOP, id, arity, RESULT_##result, __VA_ARGS__)
#include "lunarray_ops.h"

#include "folds.h"

static const lna_typed_loops OWN(loops) = {
    .apply =
        {
#define LNA_OP(id, name, arity, rule, result, cost, fault, ...)                                    \
    WITH_CELL(ENTRY, id, arity, , __VA_ARGS__)
#include "lunarray_ops.h"
        },
#if KIND != KIND_BOOLEAN
    .add = OWN(fold_ADD),
    .mul = OWN(fold_MUL),
    .scatter_add = OWN(scatter_add),
#endif
#if KIND != KIND_COMPLEX
    .extreme = {OWN(fold_MINIMUM), OWN(fold_MAXIMUM)},
    .locate = {OWN(locate_least), OWN(locate_greatest)},
    .prefer = {OWN(prefer_least), OWN(prefer_greatest)},
#endif
};
