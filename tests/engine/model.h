/* The plain model: every statement is computed at once, an element at a time. */
#ifndef ENGINE_MODEL_H
#define ENGINE_MODEL_H

#include "cells.h"
#include "program.h"

typedef struct cell_store cell_store;

typedef struct {
    array_shape shape;
    lna_dtype dtype;
    int64_t count;
    cell **cells; /* a pointer to each element, in column-major order; views share elements */
    cell_store *storage;
    bool writable;
    double *slack; /* for each element, if the library may round it another way */
} array;

/* ---- arrays.c ---- */

array new_array(array_shape shape, lna_dtype dtype);
void free_array(array *a);
array copy_of(const array *a, lna_dtype dtype);

/* Views. */
array stretched(const array *a, array_shape shape);
array reshaped(const array *a, array_shape shape);
array permuted(const array *a, array_shape order);
array rolled(const array *a, array_shape shifts, array_shape dims);
/* `arrays` holds the picks. */
array sliced(const array *a, int count, const index_item *items, const array *arrays);
array taken_along(const array *a, const array *indices, int64_t dim);

/* ---- folds.c ---- */

array reduced(const array *a, lna_reduction reduction, array_shape along, bool drop);

/* ---- model.c ---- */

/* Sets arrays[number], if the statement makes one. */
void model_statement(array *arrays, const statement *s, int number);
/* Requires that the library's elements agree, and adopts its rounding where there is slack. */
void reconcile(array *a, const void *elements, int number);

#endif
