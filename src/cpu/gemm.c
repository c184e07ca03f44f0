/* Matrix products on OpenBLAS. */
#include <stdlib.h>
#include <string.h>

#include "cpu/blas.h"

/* In multiplications. A tiny product takes less time than a call of OpenBLAS, whose lock would also
 * keep a batch from scaling over threads. */
enum { TINY_PRODUCT = 256, LARGE_PRODUCT = 1 << 18 };
enum { MIRROR_BLOCK = 16, SMALL_RESULT = 64 * 64, SHORTEST_PART = 2048, MOST_PARTS = 64 };

/* A product as the sum of `parts` products over shares of the inner dimension. */
typedef struct {
    const lna_gemm *whole;
    int64_t parts;
    char *partials;
} split_job;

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

static lna_blas_task *const multiply[LNA_DTYPE_END] = BY_DTYPE(multiply);

/* OpenBLAS shares out the result, so a small one with long sums would keep few threads busy. The
 * number of parts depends on the shape alone. */
static int64_t parts_of(const lna_gemm *gemm) {
    int64_t parts = 1;
    if (gemm->batches == 1 && gemm->m * gemm->n <= SMALL_RESULT && work_of(gemm) > LARGE_PRODUCT)
        while (parts < MOST_PARTS && gemm->k / parts >= 2 * SHORTEST_PART)
            parts *= 2;
    return parts;
}

static void multiply_parts(void *argument, int64_t first, int64_t end) {
    const split_job *job = argument;
    for (int64_t part = first; part < end; part++) {
        lna_gemm one = *job->whole;
        int64_t size = lna_dtypes[one.dtype].size, start = one.k * part / job->parts;
        one.k = one.k * (part + 1) / job->parts - start;
        one.a.data = (char *)one.a.data + start * across(one.a) * size;
        one.b.data = (char *)one.b.data + start * down(one.b) * size;
        one.c.data = job->partials + part * one.m * one.n * size;
        multiply[one.dtype](&one, 0, 1);
    }
}

static lna_status multiply_split(lna_shared *shared, const lna_gemm *gemm, int64_t parts) {
    static void (*const add_parts[LNA_DTYPE_END])(const split_job *) = BY_DTYPE(add_parts);
    size_t bytes = (size_t)(parts * gemm->m * gemm->n * lna_dtypes[gemm->dtype].size);
    split_job job = {gemm, parts, malloc(bytes)};
    if (!job.partials)
        return lna_report(shared, LNA_NO_MEMORY, "out of memory");
    lna_blas_load load = {.batches = parts, .work = work_of(gemm) / (double)parts};
    lna_status status = lna_run_blas(shared, load, multiply_parts, &job);
    if (!status)
        add_parts[gemm->dtype](&job);
    free(job.partials);
    return status;
}

lna_status lna_cpu_gemm(lna_backend *self, const lna_gemm *gemm) {
    int64_t parts = parts_of(gemm);
    if (parts > 1)
        return multiply_split(self->shared, gemm, parts);
    double work = work_of(gemm);
    lna_blas_load load = {gemm->batches, work, work > LARGE_PRODUCT, is_tiny(gemm)};
    return lna_run_blas(self->shared, load, multiply[gemm->dtype], (void *)gemm);
}
