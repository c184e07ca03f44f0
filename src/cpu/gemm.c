/* Matrix products on OpenBLAS. */
#include <string.h>

#include "cpu/blas.h"

/* In multiplications. A tiny product takes less time than a call of OpenBLAS, whose lock would also
 * keep a batch from scaling over threads. */
enum { TINY_PRODUCT = 256, LARGE_PRODUCT = 1 << 18 };
enum { MIRROR_BLOCK = 16 };

static double work_of(const lna_gemm *gemm) {
    return (double)gemm->m * (double)gemm->n * (double)gemm->k;
}

static bool is_tiny(const lna_gemm *gemm) {
    return work_of(gemm) <= TINY_PRODUCT;
}

static enum CBLAS_TRANSPOSE turn(bool transposed) {
    return transposed ? CblasTrans : CblasNoTrans;
}

/* The distances between rows and between columns, once transposed. */
static int64_t down(lna_matrices matrices) {
    return matrices.transposed ? matrices.leading : 1;
}

static int64_t across(lna_matrices matrices) {
    return matrices.transposed ? 1 : matrices.leading;
}

#define TYPED "cpu/gemm_typed.h"
#include "cpu/blas_types.h"

lna_status lna_cpu_gemm(lna_backend *self, const lna_gemm *gemm) {
    static lna_blas_task *const tasks[LNA_DTYPE_END] = BY_DTYPE(multiply);
    double work = work_of(gemm);
    lna_blas_load load = {gemm->batches, work, work > LARGE_PRODUCT, is_tiny(gemm)};
    return lna_run_blas(self->shared, load, tasks[gemm->dtype], (void *)gemm);
}
