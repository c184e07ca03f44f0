/* Times a host that lends its buffers to a script, beside the same loops in C on one thread. */
#include <lauxlib.h>
#include <lualib.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "lunarray_lua.h"

enum { SAMPLES = 21, LARGE = 1000000 };
static const float dt = 1.0F / 128;

typedef void loop(float *restrict x, float *restrict v, int64_t count);

static void drift(float *restrict x, float *restrict v, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        x[i] += v[i] * dt;
}

static void spring(float *restrict x, float *restrict v, int64_t count) {
    for (int64_t i = 0; i < count; i++) {
        v[i] -= x[i] * dt;
        x[i] += v[i] * dt;
    }
}

typedef struct {
    const char *script;
    loop *in_c;
    int64_t count;
    int threads;
    bool generational;
} row;

#define DRIFT "x:addi(v * dt)", drift
#define SPRING "v:subi(x * dt); x:addi(v * dt)", spring
static const row rows[] = {{DRIFT, 16, 1, false},     {DRIFT, 16, 1, true},
                           {DRIFT, 10000, 1, false},  {DRIFT, LARGE, 1, false},
                           {DRIFT, LARGE, 1, true},   {DRIFT, LARGE, LNA_ALL_CORES, false},
                           {SPRING, LARGE, 1, false}, {SPRING, LARGE, LNA_ALL_CORES, false}};

/* The script's x and v, then the loop's. */
static _Alignas(64) float buffers[4][LARGE];

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static void check(lua_State *L, int status) {
    if (status) {
        fprintf(stderr, "%s\n", lua_tostring(L, -1));
        exit(EXIT_FAILURE);
    }
}

static double time_script(lua_State *L, int64_t count, int64_t calls) {
    lna_foreign loans[] = {{buffers[0], LNA_F32, 1, {count}, .device = LNA_CPU},
                           {buffers[1], LNA_F32, 1, {count}, .device = LNA_CPU}};
    double start = now();
    for (int64_t i = 0; i < calls; i++) {
        lua_pushvalue(L, -1);
        lua_pushnumber(L, dt);
        check(L, lna_lua_pcall(L, 1, 0, 0, 2, loans));
    }
    return (now() - start) / (double)calls;
}

static double time_loop(loop *volatile in_c, int64_t count, int64_t calls) {
    double start = now();
    for (int64_t i = 0; i < calls; i++)
        in_c(buffers[2], buffers[3], count);
    return (now() - start) / (double)calls;
}

static int compare(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median(double *samples) {
    qsort(samples, SAMPLES, sizeof *samples, compare);
    return samples[SAMPLES / 2];
}

/* Gives whether the script and the loop ended with the same bits. */
static bool measure(const row *work) {
    for (int i = 0; i < LARGE; i++)
        for (int k = 0; k < 4; k++)
            buffers[k][i] = (float)(i % (k % 2 ? 7 : 101) + 1);
    lua_State *L = luaL_newstate();
    luaL_openlibs(L);
    check(L, lna_lua_open(L, &(lna_lua_options){.limits.threads = work->threads}));
    if (work->generational)
        lua_gc(L, LUA_GCGEN, 0, 0);
    check(L, luaL_loadstring(L, lua_pushfstring(L, "local x, v, dt = ...; %s", work->script)));

    double scripted[SAMPLES], compiled[SAMPLES];
    int64_t calls = 20 * LARGE / (work->count + 2000);
    for (int i = 0; i < SAMPLES; i++) {
        scripted[i] = time_script(L, work->count, calls);
        compiled[i] = time_loop(work->in_c, work->count, calls);
    }
    printf("| `%s` | %lld | %d | %s | %.3g | %.3g | %.2f |\n", work->script, (long long)work->count,
           lna_get_config(lna_lua_context(L)).threads,
           work->generational ? "generational" : "incremental", median(scripted) * 1e6,
           median(compiled) * 1e6, median(scripted) / median(compiled));
    lua_close(L);
    return !memcmp((char *)buffers[0], (char *)buffers[2], 2 * sizeof *buffers);
}

int main(void) {
    puts("Medians in microseconds, for lending two f32 buffers, the call and reclaiming them.\n\n"
         "| Script | Elements | Threads | Collector | Host and script | C | Ratio |\n"
         "| --- | ---: | ---: | --- | ---: | ---: | ---: |");
    for (size_t i = 0; i < sizeof rows / sizeof *rows; i++) {
        if (!measure(&rows[i])) {
            fputs("the script and the loop disagree\n", stderr);
            return EXIT_FAILURE;
        }
    }
    return EXIT_SUCCESS;
}
