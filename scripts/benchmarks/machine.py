"""A device's name, and the bytes that a large copy on it reads and writes a second."""

import ctypes
import platform
import re
import time
from concurrent.futures import ThreadPoolExecutor
from ctypes import byref, c_int, c_size_t, c_uint64, c_void_p
from pathlib import Path
from statistics import median

import numpy as np

NON_BLOCKING = 1
QUEUED_COPIES = 10


def median_seconds(work):
    samples = []
    for _ in range(9):
        start = time.perf_counter()
        work()
        samples.append(time.perf_counter() - start)
    return median(samples)


def processor(threads):
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    source = np.array_split(np.ones(1 << 28, np.uint8), threads)
    target = [np.ones_like(part) for part in source]
    with ThreadPoolExecutor(threads) as pool:
        seconds = median_seconds(lambda: list(pool.map(np.copyto, target, source)))
    return f"{model[1] if model else platform.machine()}, {threads} threads", (2 << 28) / seconds


def gpu():
    """Asks the driver itself, so that none of the sides sets the standard."""
    driver = ctypes.CDLL("libcuda.so.1")

    def call(name, *arguments):
        if error := getattr(driver, name)(*arguments):
            raise RuntimeError(f"{name} gave CUDA error {error}")

    handle, context, stream, memory = c_int(), c_void_p(), c_void_p(), c_size_t()
    name, source, target = ctypes.create_string_buffer(256), c_uint64(), c_uint64()
    call("cuInit", 0)
    call("cuDeviceGet", byref(handle), 0)
    call("cuDeviceGetName", name, len(name), handle)
    call("cuDeviceTotalMem_v2", byref(memory), handle)
    call("cuDevicePrimaryCtxRetain", byref(context), handle)
    call("cuCtxPushCurrent_v2", context)
    call("cuStreamCreate", byref(stream), NON_BLOCKING)
    size = c_size_t(memory.value // 64)
    for address in source, target:
        call("cuMemAllocAsync", byref(address), size, stream)
        call("cuMemsetD8Async", address, 0xA5, size, stream)

    def copy():
        for _ in range(QUEUED_COPIES):
            call("cuMemcpyDtoDAsync_v2", target, source, size, stream)
        call("cuStreamSynchronize", stream)

    seconds = median_seconds(copy)
    for address in source, target:
        call("cuMemFreeAsync", address, stream)
    call("cuStreamDestroy_v2", stream)
    call("cuCtxPopCurrent_v2", byref(context))
    call("cuDevicePrimaryCtxRelease_v2", handle)
    return name.value.decode(), 2 * QUEUED_COPIES * size.value / seconds
