/* Device memory, copies, and waiting for the stream. */
#include <string.h>

#include "device.h"
#include "expr/ops.h"

enum { KEPT_SCRATCH_BYTES = 32 << 20 };

lna_status lna_cuda_allocate(lna_cuda *cuda, size_t bytes, void **data) {
    /* An atomic on a narrow element reaches the whole word around it. */
    size_t whole_words = ((bytes ? bytes - 1 : 0) | 3) + 1;
    CUdeviceptr address = 0;
    CUresult result = lna_driver.cuMemAllocAsync(&address, whole_words, cuda->stream);
    /* Freed memory goes back to the device only when the stream is waited for. */
    if (result == CUDA_ERROR_OUT_OF_MEMORY && !lna_cuda_wait(cuda))
        result = lna_driver.cuMemAllocAsync(&address, whole_words, cuda->stream);
    if (result == CUDA_ERROR_OUT_OF_MEMORY)
        return lna_report(cuda->backend.shared, LNA_NO_MEMORY, "out of GPU memory for %zu bytes",
                          bytes);
    if (result == CUDA_SUCCESS)
        memcpy(data, &address, sizeof *data);
    return lna_check(cuda, result, "allocate memory");
}

void lna_cuda_release(lna_cuda *cuda, void *data) {
    if (data)
        lna_driver.cuMemFreeAsync((CUdeviceptr)data, cuda->stream);
}

lna_status lna_cuda_clear(lna_cuda *cuda, void *data, size_t bytes) {
    return lna_check(cuda, lna_driver.cuMemsetD8Async((CUdeviceptr)data, 0, bytes, cuda->stream),
                     "clear memory");
}

static void drop_scratch(lna_cuda *cuda) {
    lna_cuda_release(cuda, cuda->scratch);
    cuda->scratch = NULL;
    cuda->scratch_bytes = 0;
}

lna_status lna_cuda_reserve(lna_cuda *cuda, size_t bytes) {
    if (bytes <= cuda->scratch_bytes)
        return LNA_OK;
    drop_scratch(cuda);
    lna_status status = lna_cuda_allocate(cuda, bytes, &cuda->scratch);
    if (!status)
        cuda->scratch_bytes = bytes;
    return status;
}

void lna_cuda_trim(lna_cuda *cuda) {
    if (cuda->scratch_bytes > KEPT_SCRATCH_BYTES)
        drop_scratch(cuda);
}

lna_status lna_cuda_wait(lna_cuda *cuda) {
    cuda->staged = 0;
    return lna_check(cuda, lna_driver.cuStreamSynchronize(cuda->stream), "finish its work");
}

static lna_status start_upload(lna_cuda *cuda, void *to, const void *from, size_t bytes) {
    return lna_check(cuda, lna_driver.cuMemcpyHtoDAsync((CUdeviceptr)to, from, bytes, cuda->stream),
                     "copy to the GPU");
}

static lna_status start_download(lna_cuda *cuda, void *to, const void *from, size_t bytes) {
    return lna_check(cuda, lna_driver.cuMemcpyDtoHAsync(to, (CUdeviceptr)from, bytes, cuda->stream),
                     "copy from the GPU");
}

lna_status lna_cuda_sync(lna_cuda *cuda) {
    lna_u32 fault = 0, *flag = &cuda->control->fault;
    if ((cuda->may_have_fault && start_download(cuda, &fault, flag, sizeof fault)) ||
        lna_cuda_wait(cuda) || (fault && lna_cuda_clear(cuda, flag, sizeof fault)))
        return cuda->backend.shared->status;
    cuda->may_have_fault = false;
    return fault ? lna_report(cuda->backend.shared, LNA_INVALID, "%s", lna_ops[fault - 1].fault)
                 : LNA_OK;
}

/* The stream may read the source at any time until it is waited for. Small sources are copied to
 * the staging area, so that they need no wait. */
static lna_status upload(lna_cuda *cuda, void *to, const void *from, size_t bytes) {
    if (bytes > LNA_STAGING_BYTES / 4) {
        lna_status status = start_upload(cuda, to, from, bytes);
        return status ? status : lna_cuda_wait(cuda);
    }
    if (cuda->staged + bytes > LNA_STAGING_BYTES && lna_cuda_wait(cuda))
        return cuda->backend.shared->status;
    char *staged = memcpy(cuda->staging + cuda->staged, from, bytes);
    cuda->staged += (bytes + 63) / 64 * 64;
    return start_upload(cuda, to, staged, bytes);
}

lna_status lna_cuda_copy(lna_cuda *cuda, lna_direction direction, void *to, const void *from,
                         size_t bytes) {
    if (direction == LNA_UPLOAD)
        return upload(cuda, to, from, bytes);
    lna_status status = start_download(cuda, to, from, bytes);
    return status ? status : lna_cuda_sync(cuda);
}
