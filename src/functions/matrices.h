/* What linear algebra's functions share. Each is called inside a scope, and passes NULL on. */
#ifndef LNA_MATRICES_H
#define LNA_MATRICES_H

#include <float.h>

#include "factor.h"
#include "functions/functions.h"
#include "lunarray_linear.h"
#include "lunarray_shape.h"

static inline int64_t lna_rows(const lna_array *a) {
    return lna_extent(&a->layout, 0);
}

static inline int64_t lna_columns(const lna_array *a) {
    return lna_extent(&a->layout, 1);
}

static inline double lna_epsilon(lna_dtype dtype) {
    return lna_dtypes[dtype].part == LNA_F32 ? FLT_EPSILON : DBL_EPSILON;
}

static inline lna_array *lna_spread(lna_context *ctx, const lna_array *a, const lna_shape *shape) {
    return lna_broadcast_to(ctx, a, shape->rank, shape->dims);
}

/* ---- Shapes and parts (matrices.c) ---- */

/* How a factorisation of `a`, with right-hand sides `b`, computes. The two may be the same. */
lna_options lna_factor_options(const lna_array *a, const lna_array *b);
lna_status lna_check_square(lna_context *ctx, const lna_array *a);
/* A batch like a's of rows x columns matrices. */
lna_shape lna_batch_of(const lna_array *a, int64_t rows, int64_t columns);
/* Broadcasts the batches of two arrays, and sets all of `shape` but its first two extents. */
lna_status lna_join_batches(lna_context *ctx, const lna_array *a, const lna_array *b,
                            lna_shape *shape);
/* Words for a message that name matrix `batch`, from 1. */
lna_text lna_matrix_text(const lna_array *a, int64_t batch);

/* Views: a block of each matrix, which starts at row 1, and the diagonal as a column. */
lna_array *lna_block(lna_context *ctx, const lna_array *a, int64_t rows, int64_t first_column,
                     int64_t columns);
lna_array *lna_diagonal_of(lna_context *ctx, const lna_array *a);
/* `a`, or a view of it with rank 2 if it has less. */
const lna_array *lna_as_matrix(lna_context *ctx, const lna_array *a);
/* Zero outside a triangle, which includes the diagonal. */
lna_array *lna_triangle_of(lna_context *ctx, const lna_array *a, bool lower);
lna_array *lna_identity(lna_context *ctx, int64_t rows, int64_t columns, lna_options options);
lna_array *lna_adjoint(lna_context *ctx, const lna_array *a);
/* A new array in another shape, as its owner. */
lna_array *lna_recast(lna_context *ctx, const lna_array *fresh, int rank, const int64_t *dims);
/* A new 1 x 1 or k x 1 result for each matrix, without its `dropped` extents of 1. */
lna_array *lna_per_matrix(lna_context *ctx, const lna_array *fresh, int dropped);

/* Reduces, keeping the dimensions: down the columns, along the rows, or each whole matrix. */
enum { LNA_DOWN = 1, LNA_ACROSS = 2, LNA_WHOLE = 3 };
lna_array *lna_reduce_matrices(lna_context *ctx, lna_reduction reduction, const lna_array *a,
                               uint32_t axes);
/* A reduction of all of a real array that has elements, read now. */
lna_status lna_read_reduced(lna_context *ctx, lna_reduction reduction, const lna_array *a,
                            double *value);
/* |a|, or of a complex number that of its larger part, which is quicker and cannot overflow. */
lna_array *lna_sizes(lna_context *ctx, const lna_array *a);
/* The largest of those sizes, which is NaN if any is, and zero for no elements. */
lna_status lna_read_largest(lna_context *ctx, const lna_array *a, double *largest);
/* The first position, from 1, at which a mask is false; else zero. */
lna_status lna_first_false(lna_context *ctx, const lna_array *mask, int64_t *position);

/* ---- Running the primitive (factoring.c) ---- */

/* A computed, dense copy for the primitive to overwrite. */
lna_array *lna_scratch_copy(lna_context *ctx, const lna_array *a, lna_options options);
/* The same with the default options, for any matrices or for square ones. */
lna_array *lna_matrix_copy(lna_context *ctx, const lna_array *a);
lna_array *lna_square_copy(lna_context *ctx, const lna_array *a);
/* Fails if `a` holds NaN or an infinity, calling it `what`. Gives its largest size. */
lna_status lna_check_finite(lna_context *ctx, const lna_array *a, const char *what,
                            double *largest);
/* Fails if a result computed from finite input is not finite. */
lna_status lna_check_overflow(lna_context *ctx, const lna_array *result);
/* Whether a factorisation could overflow, for input up to this size. */
bool lna_may_overflow(double largest, lna_dtype dtype);
/* Checks that a's matrices are Hermitian within rounding, and finite. */
lna_status lna_check_hermitian(lna_context *ctx, const lna_array *a);
/* Room for min(m, n) values of each matrix, as a column. */
lna_array *lna_new_values(lna_context *ctx, const lna_array *a, lna_dtype dtype);

/* The primitive's operands, which are dense and computed. Only `a` is always there. */
typedef struct {
    const lna_array *a, *values, *b, *right;
    bool lower, adjoint;
} lna_factors;
lna_status lna_factor(lna_context *ctx, lna_factor_kind kind, lna_factors factors);

/* Ends a scope, and hands over the results that have a place; fails if one of those is NULL. */
lna_status lna_give_results(lna_context *ctx, lna_scope scope, int count, lna_array *const *results,
                            lna_array **const *places);

/* ---- Steps that other files build on ---- */

/* factorise.c. These two check a scratch copy, overwrite it, and give its pivots or scales. */
lna_array *lna_factor_lu(lna_context *ctx, lna_array *scratch, double *largest);
lna_array *lna_factor_qr(lna_context *ctx, lna_array *scratch, const char *what);
lna_array *lna_form_q(lna_context *ctx, const lna_array *factored, const lna_array *scales,
                      int64_t columns);
/* spectral.c. The singular values as a column, and `tolerance` checked or given its default. */
lna_array *lna_singular_values(lna_context *ctx, const lna_array *a);
lna_status lna_use_tolerance(lna_context *ctx, const lna_array *a, lna_dtype dtype,
                             double *tolerance);

#endif
