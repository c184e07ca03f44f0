/* The stand-in driver's memory and streams.
 *
 * Device addresses lie where the host can map nothing, so host code that follows one crashes. Each
 * allocation starts as garbage, and is followed by a guard that is checked when it is freed. A copy
 * stays queued for as long as the stream's order allows, so a missing wait shows. */
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "stand_in.h"

enum { ALIGNMENT = 256, GUARD = 256, GARBAGE = 0xA5 };

static const CUdeviceptr FIRST_ADDRESS = 0x5EEDC0DAULL << 32;

typedef struct allocation {
    struct allocation *next; /* at a higher address */
    size_t start, bytes;
} allocation;

struct CUstream_st {
    void *to; /* the queued copy */
    const void *from;
    size_t bytes;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static char *memory;
static allocation *allocations;
static int streams;

unsigned long long stand_in_to_host(unsigned long long word) {
    return word - FIRST_ADDRESS < STAND_IN_CAPACITY ? (uintptr_t)memory + word - FIRST_ADDRESS
                                                    : word;
}

static void flush(CUstream stream) {
    if (stream->bytes)
        memcpy(stream->to, stream->from, stream->bytes);
    stream->bytes = 0;
}

void stand_in_enter(CUstream stream) {
    stand_in_require_context();
    stand_in_require(stream != NULL, "work goes to a stream of its own");
    pthread_mutex_lock(&lock);
    flush(stream);
}

void stand_in_leave(void) {
    pthread_mutex_unlock(&lock);
}

void *stand_in_bytes(CUdeviceptr address, size_t bytes) {
    size_t start = address - FIRST_ADDRESS;
    const allocation *at = allocations;
    while (at && start + bytes > at->start + at->bytes)
        at = at->next;
    stand_in_require(at && start >= at->start, "an access lies in one allocation");
    return memory + start;
}

void stand_in_require_empty(void) {
    pthread_mutex_lock(&lock);
    stand_in_require(streams || !allocations, "memory is freed before the last stream ends");
    pthread_mutex_unlock(&lock);
}

CUresult cuStreamCreate(CUstream *phStream, unsigned Flags) {
    stand_in_require_context();
    stand_in_require(Flags == CU_STREAM_NON_BLOCKING, "a stream is apart from the host's");
    pthread_mutex_lock(&lock);
    if (!memory)
        memory = mmap(NULL, STAND_IN_CAPACITY, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    streams++;
    pthread_mutex_unlock(&lock);
    *phStream = calloc(1, sizeof **phStream);
    stand_in_require(memory != MAP_FAILED && *phStream, "the host has memory");
    return CUDA_SUCCESS;
}

CUresult cuStreamSynchronize(CUstream hStream) {
    stand_in_enter(hStream);
    stand_in_leave();
    return CUDA_SUCCESS;
}

CUresult cuStreamDestroy(CUstream hStream) {
    stand_in_enter(hStream);
    streams--;
    free(hStream);
    stand_in_leave();
    return CUDA_SUCCESS;
}

CUresult cuMemAllocAsync(CUdeviceptr *dptr, size_t bytesize, CUstream hStream) {
    stand_in_require(bytesize > 0, "an allocation is not empty");
    stand_in_enter(hStream);
    allocation **link = &allocations;
    size_t start = 0;
    for (; *link && (*link)->start - start < bytesize + GUARD; link = &(*link)->next)
        start = ((*link)->start + (*link)->bytes + GUARD + ALIGNMENT - 1) & -ALIGNMENT;
    bool fits = bytesize < STAND_IN_CAPACITY && start + bytesize + GUARD <= STAND_IN_CAPACITY;
    allocation *made = fits ? malloc(sizeof *made) : NULL;
    if (made) {
        memset(memory + start, GARBAGE, bytesize + GUARD);
        *made = (allocation){*link, start, bytesize};
        *link = made;
        *dptr = FIRST_ADDRESS + start;
    }
    stand_in_leave();
    return made ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult cuMemFreeAsync(CUdeviceptr dptr, CUstream hStream) {
    stand_in_enter(hStream);
    allocation **link = &allocations;
    while (*link && FIRST_ADDRESS + (*link)->start != dptr)
        link = &(*link)->next;
    allocation *freed = *link;
    stand_in_require(freed != NULL, "what is freed was allocated");
    for (size_t i = 0; i < GUARD; i++)
        stand_in_require((uint8_t)memory[freed->start + freed->bytes + i] == GARBAGE,
                         "nothing is written past an allocation");
    *link = freed->next;
    free(freed);
    stand_in_leave();
    return CUDA_SUCCESS;
}

CUresult cuMemHostAlloc(void **pp, size_t bytesize, unsigned Flags) {
    stand_in_require_context();
    *pp = Flags ? NULL : malloc(bytesize);
    return *pp ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult cuMemFreeHost(void *p) {
    stand_in_require_context();
    free(p);
    return CUDA_SUCCESS;
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr dstDevice, const void *srcHost, size_t ByteCount,
                           CUstream hStream) {
    stand_in_enter(hStream);
    *hStream = (struct CUstream_st){stand_in_bytes(dstDevice, ByteCount), srcHost, ByteCount};
    stand_in_leave();
    return CUDA_SUCCESS;
}

CUresult cuMemcpyDtoHAsync(void *dstHost, CUdeviceptr srcDevice, size_t ByteCount,
                           CUstream hStream) {
    stand_in_enter(hStream);
    *hStream = (struct CUstream_st){dstHost, stand_in_bytes(srcDevice, ByteCount), ByteCount};
    stand_in_leave();
    return CUDA_SUCCESS;
}

CUresult cuMemsetD8Async(CUdeviceptr dstDevice, unsigned char uc, size_t N, CUstream hStream) {
    stand_in_enter(hStream);
    memset(stand_in_bytes(dstDevice, N), uc, N);
    stand_in_leave();
    return CUDA_SUCCESS;
}
