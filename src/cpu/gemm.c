/* Matrix products on OpenBLAS. */
#include <string.h>

#include "core/process.h"
#include "cpu/blas.h"

/* Multiplications. OpenBLAS runs smaller products on one thread, so batches of them are shared out
 * here, about this much work to a task. */
enum { SMALL_PRODUCT = 1 << 18 };

typedef struct {
    const lna_blas *blas;
    const lna_gemm *gemm;
    int64_t grain;
} batches;

static const double zero[2] = {0, 0}, double_one[2] = {1, 0};
static const float single_one[2] = {1, 0};

static enum CBLAS_TRANSPOSE turn(bool transposed) {
    return transposed ? CblasTrans : CblasNoTrans;
}

/* y = a x, where a is m x k once transposed, and x has its elements `step` apart. */
static void times_vector(const lna_blas *blas, lna_dtype dtype, lna_matrices a, int m, int k,
                         const void *x, int step, void *y) {
    int rows = a.transposed ? k : m, columns = a.transposed ? m : k, leading = (int)a.leading;
    /* OpenBLAS may scale y by beta before it adds to it, and zero times a stray NaN is NaN. */
    memset(y, 0, (size_t)m * (size_t)lna_dtypes[dtype].size);
#define GEMV(function, alpha, beta)                                                                \
    blas->function(CblasColMajor, turn(a.transposed), rows, columns, alpha, a.data, leading, x,    \
                   step, beta, y, 1)
    switch (dtype) {
    case LNA_F32: GEMV(cblas_sgemv, 1, 1); break;
    case LNA_F64: GEMV(cblas_dgemv, 1, 1); break;
    case LNA_C32: GEMV(cblas_cgemv, single_one, single_one); break;
    default: GEMV(cblas_zgemv, double_one, double_one);
    }
}

static void multiply(const lna_blas *blas, const lna_gemm *gemm) {
    int m = (int)gemm->m, n = (int)gemm->n, k = (int)gemm->k;
    lna_matrices a = gemm->a, b = gemm->b;
    if (n == 1) {
        times_vector(blas, gemm->dtype, a, m, k, b.data, b.transposed ? (int)b.leading : 1,
                     gemm->c.data);
        return;
    }
    if (m == 1) {
        b.transposed = !b.transposed;
        times_vector(blas, gemm->dtype, b, n, k, a.data, a.transposed ? 1 : (int)a.leading,
                     gemm->c.data);
        return;
    }
#define GEMM(function, alpha, beta)                                                                \
    blas->function(CblasColMajor, turn(a.transposed), turn(b.transposed), m, n, k, alpha, a.data,  \
                   (int)a.leading, b.data, (int)b.leading, beta, gemm->c.data, m)
    switch (gemm->dtype) {
    case LNA_F32: GEMM(cblas_sgemm, 1, 0); break;
    case LNA_F64: GEMM(cblas_dgemm, 1, 0); break;
    case LNA_C32: GEMM(cblas_cgemm, single_one, zero); break;
    default: GEMM(cblas_zgemm, double_one, zero);
    }
}

static void run_batches(void *argument, int thread, int64_t task) {
    const batches *job = argument;
    int64_t size = lna_dtypes[job->gemm->dtype].size;
    int64_t end = lna_least((task + 1) * job->grain, job->gemm->batches);
    (void)thread;
    for (int64_t batch = task * job->grain; batch < end; batch++) {
        lna_gemm one = *job->gemm;
        one.a.data = (char *)one.a.data + batch * one.a.batch_stride * size;
        one.b.data = (char *)one.b.data + batch * one.b.batch_stride * size;
        one.c.data = (char *)one.c.data + batch * one.c.batch_stride * size;
        multiply(job->blas, &one);
    }
}

lna_status lna_cpu_gemm(lna_backend *self, const lna_gemm *gemm) {
    batches job = {lna_use_blas(self->shared), gemm, gemm->batches};
    if (!job.blas)
        return LNA_DEVICE_ERROR;
    double work = (double)gemm->m * (double)gemm->n * (double)gemm->k;
    if (work <= SMALL_PRODUCT)
        job.grain = SMALL_PRODUCT / lna_most((int64_t)work, 512);
    lna_parallel(self->shared->config.threads, lna_parts(gemm->batches, job.grain), run_batches,
                 &job);
    return LNA_OK;
}
