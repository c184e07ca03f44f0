/* Order statistics by quickselect. */
#include <math.h>

#include "core/process.h"
#include "cpu/cpu.h"

enum { TASK_ELEMENTS = 1 << 13 };

#define T float
#define OWN(name) name##_f32
#include "cpu/select_typed.h"

#define T double
#define OWN(name) name##_f64
#include "cpu/select_typed.h"

static int64_t grain_of(const lna_selection *selection) {
    return lna_parts(TASK_ELEMENTS, selection->length);
}

static void select_runs(void *argument, int thread, int64_t task) {
    const lna_selection *selection = argument;
    int64_t grain = grain_of(selection), end = lna_least((task + 1) * grain, selection->runs);
    (void)thread;
    for (int64_t run = task * grain; run < end; run++)
        (selection->dtype == LNA_F32 ? select_run_f32 : select_run_f64)(selection, run);
}

lna_status lna_cpu_select(lna_backend *self, const lna_selection *selection) {
    lna_parallel(self->shared->config.threads, lna_parts(selection->runs, grain_of(selection)),
                 select_runs, (void *)selection);
    return LNA_OK;
}
