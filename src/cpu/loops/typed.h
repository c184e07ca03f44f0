/* One dtype's ops on single elements, made from the op table, and then the file TYPED_PART, which
 * builds on them. Included once for each dtype, with TYPE (such as f32), KIND, and WIDE if its
 * parts have 64 bits. */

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

/* The symbol of libmvec's function, for `arity` vectors. */
#define MATH_NAME(function, arity) MATH_PREFIX MATH_OPERANDS_##arity "_" #function MATH_SUFFIX
#define MATH_OPERANDS_1 "v"
#define MATH_OPERANDS_2 "vv"

#define FIRST_1 T
#define FIRST_2 T
#define FIRST_3 lna_b8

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
#endif

#ifdef WIDE
#define U lna_u64
#define F(name) name
#define C(name) lna_c64_##name
#define RESULT_PAIR lna_c64
#define P lna_f64
#define MATH_PREFIX MATH_F64
#define MATH_SUFFIX ""
#else
#define U lna_u32
#define F(name) name##f
#define C(name) lna_c32_##name
#define RESULT_PAIR lna_c32
#define P lna_f32
#define MATH_PREFIX MATH_F32
#define MATH_SUFFIX "f"
#endif
#if KIND == KIND_COMPLEX
#define RESULT_PART P
#else
#define RESULT_PART T
#endif

#define LNA_OP(id, name, arity, rule, result, cost, fault, ...)                                    \
    WITH_CELL(ELEMENT, id, arity, RESULT_##result, __VA_ARGS__)
#include "lunarray_ops.h"

#include TYPED_PART

#undef TYPE
#undef KIND
#undef WIDE
#undef U
#undef F
#undef C
#undef P
#undef MATH_PREFIX
#undef MATH_SUFFIX
#undef RESULT_PAIR
#undef RESULT_PART
