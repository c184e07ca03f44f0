/* The loops of one dtype, made from the op table. Included once for each, with TYPE (such as f32),
 * KIND, and WIDE if its parts have 64 bits. */

#ifndef KIND_BOOLEAN
#define KIND_BOOLEAN 1
#define KIND_SIGNED 2
#define KIND_UNSIGNED 3
#define KIND_REAL 4
#define KIND_COMPLEX 5

#define T JOIN(lna, TYPE)
#define OWN(name) JOIN(name, TYPE)

#define RESULT_SAME T
#define RESULT_B8 lna_b8
#define RESULT_S8 lna_s8
#define RESULT_U8 lna_u8
#define RESULT_S16 lna_s16
#define RESULT_U16 lna_u16
#define RESULT_S32 lna_s32
#define RESULT_U32 lna_u32
#define RESULT_S64 lna_s64
#define RESULT_U64 lna_u64
#define RESULT_F16 lna_f16
#define RESULT_F32 lna_f32
#define RESULT_F64 lna_f64
#define RESULT_C32 lna_c32
#define RESULT_C64 lna_c64

/* A cell becomes a flag and an expression, and the flag picks one of two macros. */
#define IS(expression) 1, (expression)
#define NO 0, ()
#define CELL_1(has, cell, ...) has, cell
#define CELL_2(has, cell, ...) CELL_1(__VA_ARGS__)
#define CELL_3(has, cell, ...) CELL_2(__VA_ARGS__)
#define CELL_4(has, cell, ...) CELL_3(__VA_ARGS__)
#define CELL_5(has, cell, ...) CELL_4(__VA_ARGS__)
#define WITH_CELL(action, id, arity, result, ...)                                                  \
    CHOOSE(action, id, arity, result, JOIN(CELL, KIND)(__VA_ARGS__, end))
#define CHOOSE(...) CHOOSE_BY_FLAG(__VA_ARGS__)
#define CHOOSE_BY_FLAG(action, id, arity, result, has, cell) action##_##has(id, arity, result, cell)

#define FIRST_1 T
#define FIRST_2 T
#define FIRST_3 lna_b8

/* The op on one element, and over many. */
#define ELEMENT_0(id, arity, result, cell)
#define ELEMENT_1(id, arity, result, cell)                                                         \
    ALWAYS result OWN(one_##id)(FIRST_##arity a, T b, T c, int *faults) {                          \
        typedef result R;                                                                          \
        int fault = 0;                                                                             \
        R value = cell;                                                                            \
        (void)a, (void)b, (void)c;                                                                 \
        *faults |= fault;                                                                          \
        return value;                                                                              \
    }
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

#ifdef WIDE
#define U lna_u64
#define F(name) name
#define C(name) lna_c64_##name
#define RESULT_PAIR lna_c64
#define P lna_f64
#else
#define U lna_u32
#define F(name) name##f
#define C(name) lna_c32_##name
#define RESULT_PAIR lna_c32
#define P lna_f32
#endif
#if KIND == KIND_COMPLEX
#define RESULT_PART P
#else
#define RESULT_PART T
#endif

#define LNA_OP(id, name, arity, rule, result, cost, fault, ...)                                    \
    WITH_CELL(ELEMENT, id, arity, RESULT_##result, __VA_ARGS__)
#include "lunarray_ops.h"

#if KIND == KIND_REAL && defined(VECTOR_BYTES)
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
    .add = OWN(fold_add),
    .mul = OWN(fold_mul),
    .scatter_add = OWN(scatter_add),
#endif
#if KIND != KIND_COMPLEX
    .extreme = {OWN(fold_least), OWN(fold_greatest)},
    .locate = {OWN(locate_least), OWN(locate_greatest)},
    .prefer = {OWN(prefer_least), OWN(prefer_greatest)},
#endif
};

#undef TYPE
#undef KIND
#undef WIDE
#undef U
#undef F
#undef C
#undef P
#undef RESULT_PAIR
#undef RESULT_PART
