/* A host that has its own CUDA stream and memory, and never waits between its work and a script's.
 */
#include <cuda.h>

#include "../host.h"

enum { COUNT = 3000 };

int main(void) {
    CUdevice device;
    CUcontext context;
    CUstream stream;
    CUdeviceptr memory;
    static float values[COUNT], results[COUNT];
    CHECK(!cuInit(0) && !cuDeviceGet(&device, 0) && !cuDevicePrimaryCtxRetain(&context, device));
    CHECK(!cuCtxPushCurrent(context) && !cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    CHECK(!cuMemAllocAsync(&memory, sizeof values, stream) && !cuCtxPopCurrent(&context));

    lua_State *L = open_state(NULL);
    lna_context *ctx = lna_lua_context(L);
    CHECK(lna_use_stream(ctx, LNA_CPU, stream) && lna_use_stream(ctx, LNA_CUDA + 9, stream));
    CHECK(!lna_use_stream(ctx, LNA_CUDA, stream));
    CHECK(lna_use_stream(ctx, LNA_CUDA, stream) && failed_with(ctx, "not yet in use"));

    for (int i = 0; i < COUNT; i++)
        values[i] = (float)i;
    CHECK(!cuCtxPushCurrent(context) && !cuMemcpyHtoDAsync(memory, values, sizeof values, stream));
    lna_foreign loan = {.dtype = LNA_F32, .rank = 1, .dims = {COUNT}, .device = LNA_CUDA};
    memcpy(&loan.data, &memory, sizeof loan.data);
    CHECK(!luaL_loadstring(L, "local x = ...; x:addi(x * 2); kept = x + 1"));
    CHECK(!lna_lua_pcall(L, 0, 0, 0, 1, &loan));
    CHECK(!cuMemcpyDtoHAsync(results, memory, sizeof results, stream));
    CHECK(!cuMemFreeAsync(memory, stream) && !cuCtxPopCurrent(&context));
    run(L, "assert(kept[3000] == 8998)");
    lua_close(L);

    CHECK(!cuCtxPushCurrent(context) && !cuStreamSynchronize(stream) && !cuStreamDestroy(stream));
    for (int i = 0; i < COUNT; i++)
        CHECK(results[i] == (float)(3 * i));
    CHECK(!cuCtxPopCurrent(&context) && !cuDevicePrimaryCtxRelease(device));
    return 0;
}
