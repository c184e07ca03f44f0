/* Sparse products, on cuSPARSE. */
#include "device.h"

static const cuDoubleComplex zero = {0, 0}; /* the same bytes in every type */

/* What both kinds of product are called with. */
typedef struct {
    const lna_sparse_product *product;
    cudaDataType type;
    const void *one;
    cusparseConstSpMatDescr_t a;
} operands;

static lna_status check(lna_cuda *cuda, cusparseStatus_t result, const char *action) {
    if (result == CUSPARSE_STATUS_SUCCESS)
        return LNA_OK;
    return lna_report(cuda->backend.shared,
                      result == CUSPARSE_STATUS_ALLOC_FAILED ? LNA_NO_MEMORY : LNA_DEVICE_ERROR,
                      "cuSPARSE could not %s: %s", action,
                      lna_cusparse.cusparseGetErrorString(result));
}

#define FAILS(action, call) check(cuda, lna_cusparse.call, action)

static lna_status start(lna_cuda *cuda) {
    cusparseHandle_t handle;
    if (lna_cuda_load(cuda->backend.shared, LNA_CUSPARSE) ||
        FAILS("start", cusparseCreate(&handle)))
        return cuda->backend.shared->status;
    lna_status status = FAILS("start", cusparseSetStream(handle, cuda->stream));
    if (status)
        lna_cusparse.cusparseDestroy(handle);
    else
        cuda->cusparse = handle;
    return status;
}

/* CSR_ALG2 is the algorithm that gives the same bits in every run. */
static bool times_vector(lna_cuda *cuda, const operands *with) {
    const lna_sparse_product *product = with->product;
    cusparseConstDnVecDescr_t b = NULL;
    cusparseDnVecDescr_t c = NULL;
    size_t bytes = 0;
#define ARGUMENTS                                                                                  \
    cuda->cusparse, CUSPARSE_OPERATION_NON_TRANSPOSE, with->one, with->a, b, &zero, c, with->type, \
        CUSPARSE_SPMV_CSR_ALG2
    bool failed =
        FAILS("take a vector", cusparseCreateConstDnVec(&b, product->k, product->b, with->type)) ||
        FAILS("take a vector", cusparseCreateDnVec(&c, product->m, product->c, with->type)) ||
        FAILS("plan a product", cusparseSpMV_bufferSize(ARGUMENTS, &bytes)) ||
        lna_cuda_reserve(cuda, bytes) || FAILS("multiply", cusparseSpMV(ARGUMENTS, cuda->scratch));
#undef ARGUMENTS
    if (b)
        lna_cusparse.cusparseDestroyDnVec(b);
    if (c)
        lna_cusparse.cusparseDestroyDnVec(c);
    return !failed;
}

static bool times_matrix(lna_cuda *cuda, const operands *with) {
    const lna_sparse_product *product = with->product;
    int64_t m = product->m, n = product->n;
    /* Both dense matrices have one order: by columns, b's rows describe its transpose. */
    bool by_rows = product->by_rows;
    cusparseOrder_t order = by_rows ? CUSPARSE_ORDER_ROW : CUSPARSE_ORDER_COL;
    cusparseOperation_t turn =
        by_rows ? CUSPARSE_OPERATION_NON_TRANSPOSE : CUSPARSE_OPERATION_TRANSPOSE;
    cusparseConstDnMatDescr_t b = NULL;
    cusparseDnMatDescr_t c = NULL;
    size_t bytes = 0;
#define ARGUMENTS                                                                                  \
    cuda->cusparse, CUSPARSE_OPERATION_NON_TRANSPOSE, turn, with->one, with->a, b, &zero, c,       \
        with->type, CUSPARSE_SPMM_ALG_DEFAULT
    bool failed =
        FAILS("take a matrix",
              cusparseCreateConstDnMat(&b, by_rows ? product->k : n, by_rows ? n : product->k, n,
                                       product->b, with->type, order)) ||
        FAILS("take a matrix",
              cusparseCreateDnMat(&c, m, n, by_rows ? n : m, product->c, with->type, order)) ||
        FAILS("plan a product", cusparseSpMM_bufferSize(ARGUMENTS, &bytes)) ||
        lna_cuda_reserve(cuda, bytes) || FAILS("multiply", cusparseSpMM(ARGUMENTS, cuda->scratch));
#undef ARGUMENTS
    if (b)
        lna_cusparse.cusparseDestroyDnMat(b);
    if (c)
        lna_cusparse.cusparseDestroyDnMat(c);
    return !failed;
}

lna_status lna_cuda_sparse_product(lna_cuda *cuda, const lna_sparse_product *product) {
    int size = lna_dtypes[product->dtype].size;
    operands with = {product, lna_cublas_type(product->dtype), lna_cublas_one(product->dtype),
                     NULL};
    /* cuSPARSE may scale c by beta before it adds to it, and zero times a stray NaN is NaN. */
    if ((!cuda->cusparse && start(cuda)) ||
        lna_cuda_clear(cuda, product->c, (size_t)(product->m * product->n * size)) ||
        FAILS("take a sparse matrix",
              cusparseCreateConstCsr(&with.a, product->m, product->k, product->count,
                                     product->starts, product->columns, product->values,
                                     CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I,
                                     CUSPARSE_INDEX_BASE_ZERO, with.type)))
        return cuda->backend.shared->status;
    bool done = (product->n == 1 ? times_vector : times_matrix)(cuda, &with);
    lna_cusparse.cusparseDestroySpMat(with.a);
    return done ? LNA_OK : cuda->backend.shared->status;
}
