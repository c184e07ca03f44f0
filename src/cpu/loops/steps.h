/* A chain's steps for one dtype: a part for typed.h. */

#ifndef STEP_0
/* The loop has a fixed count, so the compiler vectorises it and keeps its arrays in registers. */
#define BLOCK_OP_0(id, arity, result, cell)
#define BLOCK_OP_1(id, arity, result, cell)                                                        \
    ALWAYS block OWN(block_##id)(block first, block second) {                                      \
        enum { COUNT = sizeof(block) / sizeof(T) };                                                \
        FIRST_##arity a[COUNT];                                                                    \
        T b[COUNT];                                                                                \
        result out[COUNT];                                                                         \
        int faults = 0;                                                                            \
        unpack(a, sizeof a, first);                                                                \
        unpack(b, sizeof b, second);                                                               \
        for (int i = 0; i < COUNT; i++)                                                            \
            out[i] = OWN(one_##id)(a[i], b[i], b[i], &faults);                                     \
        return pack(out, sizeof out);                                                              \
    }
#define FORMS_1(id) STEP(OWN(only_##id), OWN(block_##id)(HELD, HELD))
#define FORMS_2(id)                                                                                \
    FORMS_1(id)                                                                                    \
    STEP(OWN(first_##id), OWN(block_##id)(HELD, OPERAND(0)))                                       \
    STEP(OWN(first_uniform_##id), OWN(block_##id)(HELD, OPERAND(sizeof(T))))                       \
    STEP(OWN(second_##id), OWN(block_##id)(OPERAND(0), HELD))                                      \
    STEP(OWN(second_uniform_##id), OWN(block_##id)(OPERAND(sizeof(T)), HELD))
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

#if KIND == KIND_REAL && defined(MATH_F32)
typedef T OWN(vector) __attribute__((vector_size(VECTOR_BYTES)));
#define LNA_MATH(id, function, arity, ...)                                                         \
    enum { OWN(wanted_##id) = true };                                                              \
    OWN(vector) OWN(mvec_##id) MATH_PARAMETERS_##arity __asm__(MATH_NAME(function, arity));        \
    ALWAYS block OWN(block_##id)(block first, block second) {                                      \
        (void)second;                                                                              \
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
    .apply =
        {
#define LNA_OP(id, name, arity, rule, result, cost, fault, ...)                                    \
    WITH_CELL(ENTRY, id, arity, , __VA_ARGS__)
#include "lunarray_ops.h"
        },
};
