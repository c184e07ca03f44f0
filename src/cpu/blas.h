/* OpenBLAS, loaded on first use. */
#ifndef LNA_BLAS_H
#define LNA_BLAS_H

#include <cblas.h>

#include "cpu/cpu.h"

#define LNA_BLAS_FUNCTIONS(ROW)                                                                    \
    ROW(openblas_set_num_threads)                                                                  \
    ROW(openblas_get_num_threads)                                                                  \
    ROW(cblas_sgemm)                                                                               \
    ROW(cblas_dgemm) ROW(cblas_cgemm) ROW(cblas_zgemm) ROW(cblas_sgemv) ROW(cblas_dgemv)           \
        ROW(cblas_cgemv) ROW(cblas_zgemv)

typedef struct {
#define LNA_BLAS_FIELD(name) __typeof__(name) *name;
    LNA_BLAS_FUNCTIONS(LNA_BLAS_FIELD)
} lna_blas;

/* The library, set to the context's number of threads; or NULL, with the cause reported. */
const lna_blas *lna_use_blas(lna_shared *shared);

#endif
