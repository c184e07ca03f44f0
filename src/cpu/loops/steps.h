/* A chain's steps for one dtype: a part for typed.h. */

#ifndef STEP_0
/* An op on two blocks, each of which is the held one or else an operand. */
#define BLOCK_OP_0(id, arity, result, cell)
#define BLOCK_OP_1(id, arity, result, cell) BLOCK_OP_OF_##arity(id, result)
#define BLOCK_OP_OF_1 BLOCK_OP_OF_2
#define BLOCK_OP_OF_2(id, result)                                                                  \
    ALWAYS block OWN(block_##id)(block first, bool first_held, block second, bool second_held) {   \
        OWN(room) a, b, out;                                                                       \
        int faults = 0;                                                                            \
        unpack(&a, first);                                                                         \
        unpack(&b, second);                                                                        \
        for (size_t i = 0; i < sizeof(block) / sizeof(T); i++) {                                   \
            T x = OWN(get)(&a, i, first_held), y = OWN(get)(&b, i, second_held);                   \
            union {                                                                                \
                result made;                                                                       \
                T kept;                                                                            \
            } value = {OWN(one_##id)(x, y, y, &faults)};                                           \
            OWN(set)(&out, i, true, value.kept);                                                   \
        }                                                                                          \
        return pack(&out);                                                                         \
    }
#define BLOCK_OP_OF_3(id, result)
#define FORMS_1(id) STEP(OWN(only_##id), OWN(block_##id)(HELD, true, HELD, true))
#define FORMS_2(id)                                                                                \
    FORMS_1(id)                                                                                    \
    STEP(OWN(first_##id), OWN(block_##id)(HELD, true, OPERAND(0), false))                          \
    STEP(OWN(first_uniform_##id), OWN(block_##id)(HELD, true, OPERAND(sizeof(T)), false))          \
    STEP(OWN(second_##id), OWN(block_##id)(OPERAND(0), false, HELD, true))                         \
    STEP(OWN(second_uniform_##id), OWN(block_##id)(OPERAND(sizeof(T)), false, HELD, true))
#define FORMS_3(id)
#define STEP_0(id, arity, result, cell)
#define STEP_1(id, arity, result, cell) FORMS_##arity(id)

/* The compiler drops the steps that the table leaves out. */
#define IF_WANTED(name, id) OWN(wanted_##id) ? (lna_step_function *)OWN(name##_##id) : NULL
#define ENTRIES_1(id) [LNA_##id] = {IF_WANTED(only, id)},
#define ENTRIES_2(id)                                                                              \
    [LNA_##id] = {IF_WANTED(only, id), IF_WANTED(first, id), IF_WANTED(first_uniform, id),         \
                  IF_WANTED(second, id), IF_WANTED(second_uniform, id)},
#define ENTRIES_3(id)
#define ENTRY_0(id, arity, result, cell)
#define ENTRY_1(id, arity, result, cell) ENTRIES_##arity(id)

#define MATH_PARAMETERS_1 (OWN(vector))
#define MATH_PARAMETERS_2 (OWN(vector), OWN(vector))
#define MATH_ARGUMENTS_1(k) ((OWN(vector))first.v[k])
#define MATH_ARGUMENTS_2(k) ((OWN(vector))first.v[k], (OWN(vector))second.v[k])
#endif

/* A block as an array of elements, in which only complex numbers can be split. */
#if KIND == KIND_COMPLEX
typedef struct {
    P parts[sizeof(block) / sizeof(P)];
} OWN(room);

ALWAYS T OWN(get)(const OWN(room) * from, size_t i, bool split) {
    size_t at = split ? i : 2 * i, apart = split ? sizeof(block) / sizeof(T) : 1;
    return C(make)(from->parts[at], from->parts[at + apart]);
}

ALWAYS void OWN(set)(OWN(room) * to, size_t i, bool split, T value) {
    size_t at = split ? i : 2 * i, apart = split ? sizeof(block) / sizeof(T) : 1;
    to->parts[at] = value.re;
    to->parts[at + apart] = value.im;
}

ALWAYS block OWN(rearrange)(block held, bool split) {
    OWN(room) in, out;
    unpack(&in, held);
    for (size_t i = 0; i < sizeof(block) / sizeof(T); i++)
        OWN(set)(&out, i, split, OWN(get)(&in, i, !split));
    return pack(&out);
}

STEP(OWN(split), OWN(rearrange)(HELD, true))
STEP(OWN(merge), OWN(rearrange)(HELD, false))
#else
typedef struct {
    T values[sizeof(block) / sizeof(T)];
} OWN(room);

ALWAYS T OWN(get)(const OWN(room) * from, size_t i, bool held) {
    (void)held;
    return from->values[i];
}

ALWAYS void OWN(set)(OWN(room) * to, size_t i, bool held, T value) {
    (void)held;
    to->values[i] = value;
}
#endif

#if KIND == KIND_REAL && defined(MATH_F32)
typedef T OWN(vector) __attribute__((vector_size(VECTOR_BYTES)));
#define LNA_MATH(id, function, arity, ...)                                                         \
    enum { OWN(wanted_##id) = true };                                                              \
    OWN(vector) OWN(mvec_##id) MATH_PARAMETERS_##arity __asm__(MATH_NAME(function, arity));        \
    ALWAYS block OWN(block_##id)(block first, bool first_held, block second, bool second_held) {   \
        (void)first_held, (void)second, (void)second_held;                                         \
        EACH_VECTOR(k) first.v[k] = (vector)OWN(mvec_##id) MATH_ARGUMENTS_##arity(k);              \
        return first;                                                                              \
    }
#endif
/* Cheap ops that keep the size of an element and cannot fail. */
#define LNA_OP(id, name, arity, rule, result, cost, fault, ...)                                      \
    enum {                                                                                         \
        OWN(wanted_##id) = sizeof(RESULT_##result) == sizeof(T) &&                                 \
                           (cost) < (KIND == KIND_COMPLEX ? 2 : 8) &&                              \
                           _Generic((fault), char *: false, default: true)                         \
    }; \
    WITH_CELL(BLOCK_OP, id, arity, RESULT_##result, __VA_ARGS__)
#include "lunarray_ops.h"

#define LNA_OP(id, name, arity, rule, result, cost, fault, ...)                                    \
    WITH_CELL(STEP, id, arity, , __VA_ARGS__)
#include "lunarray_ops.h"

static const lna_typed_steps OWN(steps) = {
#if KIND == KIND_COMPLEX
    .split = (lna_step_function *)OWN(split),
    .merge = (lna_step_function *)OWN(merge),
#endif
    .apply =
        {
#define LNA_OP(id, name, arity, rule, result, cost, fault, ...)                                    \
    WITH_CELL(ENTRY, id, arity, , __VA_ARGS__)
#include "lunarray_ops.h"
        },
};
