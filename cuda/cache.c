/* The kernels that a device has loaded, of which the least recently used makes room. */
#include <stdlib.h>
#include <string.h>

#include "device.h"

static uint64_t hash_of(const unsigned char *key, size_t bytes) {
    uint64_t hash = bytes;
    for (size_t at = 0; at + sizeof hash <= bytes; at += sizeof hash) {
        uint64_t word;
        memcpy(&word, key + at, sizeof word);
        hash = (hash ^ hash >> 32 ^ word) * 0x9E3779B97F4A7C15U;
    }
    return hash;
}

/* The stream must be done with the kernel. */
static void unload(lna_kernel *kernel) {
    if (kernel->module)
        lna_driver.cuModuleUnload(kernel->module);
    free(kernel->key);
}

void lna_cuda_unload_kernels(lna_cuda *cuda) {
    while (cuda->kernel_count)
        unload(&cuda->kernels[--cuda->kernel_count]);
}

static lna_status make_room(lna_cuda *cuda) {
    if (cuda->kernel_count < cuda->kernel_limit)
        return LNA_OK;
    lna_kernel *oldest = cuda->kernels;
    for (int i = 1; i < cuda->kernel_count; i++)
        if (cuda->kernels[i].last_use < oldest->last_use)
            oldest = &cuda->kernels[i];
    if (lna_cuda_wait(cuda))
        return cuda->backend.shared->status;
    unload(oldest);
    *oldest = cuda->kernels[--cuda->kernel_count];
    return LNA_OK;
}

static lna_status load(lna_cuda *cuda, lna_kernel *kernel, lna_writer *write, const void *subject) {
    lna_shared *shared = cuda->backend.shared;
    char *image;
    lna_status status = lna_compile(shared, cuda->target, write, subject, &image);
    if (!status) {
        shared->stats.compiles++;
        CUresult result = lna_driver.cuModuleLoadData(&kernel->module, image);
        if (result == CUDA_SUCCESS)
            result = lna_driver.cuModuleGetFunction(&kernel->function, kernel->module, "lna_main");
        status = lna_check(cuda, result, "load a kernel");
    }
    free(image);
    return status;
}

lna_status lna_cuda_kernel(lna_cuda *cuda, const void *key, size_t key_bytes, lna_writer *write,
                           const void *subject, CUfunction *function) {
    uint64_t hash = hash_of(key, key_bytes);
    for (lna_kernel *known = cuda->kernels; known < cuda->kernels + cuda->kernel_count; known++) {
        if (known->hash == hash && known->key_bytes == key_bytes &&
            !memcmp(known->key, key, key_bytes)) {
            known->last_use = ++cuda->clock;
            *function = known->function;
            return LNA_OK;
        }
    }
    lna_kernel kernel = {hash, ++cuda->clock, malloc(key_bytes), key_bytes, NULL, NULL};
    if (!kernel.key)
        return lna_report(cuda->backend.shared, LNA_NO_MEMORY, "out of memory");
    memcpy(kernel.key, key, key_bytes);
    if (make_room(cuda) || load(cuda, &kernel, write, subject)) {
        unload(&kernel);
        return cuda->backend.shared->status;
    }
    cuda->kernels[cuda->kernel_count++] = kernel;
    *function = kernel.function;
    return LNA_OK;
}

lna_status lna_cuda_launch(lna_cuda *cuda, CUfunction function, int64_t blocks, int64_t parts,
                           void *arguments, int pass) {
    void *parameters[] = {arguments, &pass};
    return lna_check(cuda,
                     lna_driver.cuLaunchKernel(function, (unsigned)blocks, (unsigned)parts, 1,
                                               LNA_THREADS, 1, 1, 0, cuda->stream, parameters,
                                               NULL),
                     "launch a kernel");
}
