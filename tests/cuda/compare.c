/* Making the same seeded arrays on the CPU and the GPU, and comparing what becomes of them. */
#include "compare.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <string.h>

enum { MAX_RESULTS = 512, BATCH = 16 };

typedef struct {
    lna_array *array;
    char name[80];
} result;

lna_context *ctx;
static result results[2][MAX_RESULTS], *kept;
static int count, flushed;
static uint64_t state;

static double draw(int low, int high, double scale) {
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (low + (int64_t)(state >> 33) % (high - low + 1)) / scale;
}

lna_array *sample(lna_dtype dtype, int low, int high, double scale, int rank, const int64_t *dims) {
    int64_t size = lna_dtypes[dtype].size, bytes = size;
    for (int axis = 0; axis < rank; axis++)
        bytes *= dims[axis];
    char *data = malloc(bytes);
    CHECK(data);
    for (int64_t at = 0; at < bytes; at += size) {
        double real = draw(low, high, scale);
        lna_value number = dtype == LNA_B8    ? lna_bool(real != 0)
                           : dtype >= LNA_C32 ? lna_complex(real, draw(low, high, scale))
                                              : lna_real(real);
        OK(lna_pack(ctx, dtype, number, data + at));
    }
    lna_array *made = lna_from_memory(ctx, (lna_source){.data = data, .bytes = bytes}, rank, dims,
                                      (lna_options){.dtype = dtype});
    free(data);
    OK(!made);
    return made;
}

void flush(void) {
    const lna_array *arrays[BATCH];
    for (int i = flushed; i < count; i++)
        arrays[i - flushed] = kept[i].array;
    OK(lna_eval(ctx, count - flushed, arrays));
    flushed = count;
}

void keep(lna_array *array, const char *name, ...) {
    CHECK(count < MAX_RESULTS);
    va_list arguments;
    va_start(arguments, name);
    vsnprintf(kept[count].name, sizeof kept->name, name, arguments);
    va_end(arguments);
    if (!array)
        FAIL("%s: %s", kept[count].name, lna_last_error(ctx));
    kept[count++].array = array;
    if (count - flushed == BATCH)
        flush();
}

static char *read_all(const lna_array *array) {
    char *data = malloc(lna_elements(array) * lna_dtypes[lna_dtype_of(array)].size + 1);
    CHECK(data);
    OK(lna_read(ctx, array, LNA_ORDER_F, data));
    return data;
}

static bool is_close(double a, double b, double tolerance) {
    return a == b || (isnan(a) && isnan(b)) || (isfinite(a) && fabs(a - b) <= tolerance);
}

static void compare_results(const result *cpu, const result *gpu, double ulps) {
    lna_dtype dtype = lna_dtype_of(cpu->array), part = lna_dtypes[dtype].part;
    double epsilon = part == LNA_F16 ? 0x1p-10 : part == LNA_F32 ? FLT_EPSILON : DBL_EPSILON;
    CHECK(lna_device_of(cpu->array) == LNA_CPU && lna_device_of(gpu->array) == LNA_CUDA);
    CHECK(lna_dtype_of(gpu->array) == dtype &&
          lna_elements(gpu->array) == lna_elements(cpu->array));
    char *expected = read_all(cpu->array), *found = read_all(gpu->array);
    for (int64_t i = 0, size = lna_dtypes[dtype].size; i < lna_elements(cpu->array); i++) {
        lna_value a = lna_unpack(dtype, expected + i * size),
                  b = lna_unpack(dtype, found + i * size);
        if (dtype < LNA_F16) {
            if (a.as.integer != b.as.integer)
                FAIL("%s, %s element %" PRId64 ": %" PRId64 " on the CPU, %" PRId64 " on the GPU",
                     cpu->name, lna_dtypes[dtype].name, i + 1, a.as.integer, b.as.integer);
            continue;
        }
        double tolerance = ulps * epsilon * fmax(1, hypot(a.as.real, a.imag));
        if (!is_close(a.as.real, b.as.real, tolerance) || !is_close(a.imag, b.imag, tolerance))
            FAIL("%s, %s element %" PRId64 ": %.17g%+gi on the CPU, %.17g%+gi on the GPU",
                 cpu->name, lna_dtypes[dtype].name, i + 1, a.as.real, a.imag, b.as.real, b.imag);
    }
    free(expected);
    free(found);
}

void compare(test_case *run, int variant, double ulps) {
    lna_scope scope = lna_scope_begin(ctx);
    int counts[2];
    for (int side = 0; side < 2; side++) {
        OK(lna_set_device(ctx, side ? LNA_CUDA : LNA_CPU));
        state = variant + 1;
        lna_seed(ctx, variant);
        kept = results[side];
        count = flushed = 0;
        run(variant);
        flush();
        counts[side] = count;
    }
    CHECK(count > 0 && counts[0] == counts[1]);
    for (int i = 0; i < count; i++)
        compare_results(&results[0][i], &results[1][i], ulps);
    lna_scope_end(ctx, scope, NULL);
}
