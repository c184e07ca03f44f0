/* A stand-in for NVIDIA's driver, NVRTC and cuBLAS, which runs our kernels on the host. It is for
 * tests alone, and says nothing of how a GPU behaves or performs.
 *
 * It is stricter than the driver: misuse ends the process with a message. These variables set it:
 *   STAND_IN_GPUS      how many GPUs there are; 1 by default
 *   STAND_IN_VERSION   the driver's version; that of cuda.h by default */
#ifndef STAND_IN_H
#define STAND_IN_H

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#pragma GCC visibility push(default)
#include <cublas_v2.h>
#include <cuda.h>
#include <nvrtc.h>

#include "thread.h"

/* Work on a stream goes between these two calls, which hold a lock. */
void stand_in_enter(CUstream stream);
void stand_in_leave(void);
/* The host memory behind bytes of one allocation. Call it after stand_in_enter. */
void *stand_in_bytes(CUdeviceptr address, size_t bytes);
#pragma GCC visibility pop

#define STAND_IN_CAPACITY (1ULL << 32)

static inline void stand_in_require(bool condition, const char *rule) {
    if (condition)
        return;
    fprintf(stderr, "the CUDA stand-in requires that %s\n", rule);
    abort();
}

unsigned long long stand_in_to_host(unsigned long long word);
/* Requires a context to be current on this thread. */
void stand_in_require_context(void);
/* Requires all memory to have been freed. */
void stand_in_require_empty(void);

#endif
