/* The stand-in driver's devices, contexts and modules. */
#include <dlfcn.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "stand_in.h"

enum { MAX_GPUS = 4, MAX_DEPTH = 8 };

struct CUctx_st {
    atomic_int references;
};

static struct CUctx_st primary[MAX_GPUS];
static atomic_bool started;
static _Thread_local CUcontext stack[MAX_DEPTH];
static _Thread_local int depth;

void stand_in_require_context(void) {
    stand_in_require(depth > 0, "a context is current");
}

static int setting(const char *name, int otherwise) {
    const char *text = getenv(name);
    return text ? (int)strtol(text, NULL, 10) : otherwise;
}

CUresult cuDriverGetVersion(int *driverVersion) {
    *driverVersion = setting("STAND_IN_VERSION", CUDA_VERSION);
    return CUDA_SUCCESS;
}

CUresult cuInit(unsigned Flags) {
    stand_in_require(Flags == 0, "cuInit has no flags");
    started = true;
    return setting("STAND_IN_GPUS", 1) ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE;
}

CUresult cuGetErrorString(CUresult error, const char **pStr) {
    *pStr = error == CUDA_ERROR_OUT_OF_MEMORY ? "out of memory" : "the stand-in failed";
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int *count) {
    *count = setting("STAND_IN_GPUS", 1);
    stand_in_require(started && *count <= MAX_GPUS, "cuInit comes first, and GPUs are few");
    return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal) {
    *device = ordinal;
    return CUDA_SUCCESS;
}

/* Two multiprocessors of four blocks, so that small arrays reach every way of dividing work. */
CUresult cuDeviceGetAttribute(int *pi, CUdevice_attribute attrib, CUdevice dev) {
    switch (attrib) {
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: *pi = 9; break;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: *pi = 0; break;
    case CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED: *pi = 1; break;
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: *pi = 2; break;
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR: *pi = 1024; break;
    default: return CUDA_ERROR_INVALID_VALUE;
    }
    return dev < MAX_GPUS ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuDeviceTotalMem(size_t *bytes, CUdevice dev) {
    *bytes = STAND_IN_CAPACITY;
    return dev < MAX_GPUS ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *pctx, CUdevice dev) {
    *pctx = &primary[dev];
    primary[dev].references++;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice dev) {
    stand_in_require(primary[dev].references-- > 0, "a context is released once");
    stand_in_require(depth == 0, "every push of a context has its pop");
    stand_in_require_empty();
    return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent(CUcontext ctx) {
    stand_in_require(ctx->references > 0 && depth < MAX_DEPTH, "a live context is pushed");
    stack[depth++] = ctx;
    return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext *pctx) {
    stand_in_require_context();
    *pctx = stack[--depth];
    return CUDA_SUCCESS;
}

/* The stand-in NVRTC's image is the path of a shared library. */
CUresult cuModuleLoadData(CUmodule *module, const void *image) {
    stand_in_require_context();
    *module = dlopen(image, RTLD_NOW | RTLD_LOCAL);
    if (!*module)
        fprintf(stderr, "%s\n", dlerror());
    return *module ? CUDA_SUCCESS : CUDA_ERROR_INVALID_IMAGE;
}

CUresult cuModuleUnload(CUmodule hmod) {
    stand_in_require_context();
    return dlclose(hmod) ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction *hfunc, CUmodule hmod, const char *name) {
    *hfunc = dlsym(hmod, name) ? dlsym(hmod, "stand_in_main") : NULL;
    return *hfunc ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}
