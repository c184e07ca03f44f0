/* The FFTW module: a bounded cache of plans, behind the lock that FFTW's planner needs.
 *
 * It has a private copy of FFTW, so it shares no planner, wisdom or threads with a host's. Plans
 * are estimated, never timed, so they are quick to make and the same in every run. */
#include "cpu/fftw/module.h"

#include <fftw3.h>
#include <pthread.h>
#include <stdlib.h>

enum {
    KEPT_PLANS = 64,
    KEPT_POINTS = 1 << 23, /* in all plans but the newest; their tables grow with their length */
    LONG_LINE_PARTS = 8,
    SPARE_BYTES = 1 << 20
};

struct lna_fftw_plan {
    lna_fftw_plan *older;
    lna_fft_kind kind;
    lna_dtype dtype;
    int64_t length;
    int borrowers;
    void *made; /* an fftwf_plan or an fftw_plan */
};

static pthread_mutex_t planner = PTHREAD_MUTEX_INITIALIZER;
static lna_fftw_plan *newest;

/* Calls FFTW's function for the plan's precision. */
#define FFTW(plan, name, ...)                                                                      \
    ((plan)->dtype == LNA_C32 ? fftwf_##name(__VA_ARGS__) : fftw_##name(__VA_ARGS__))
#define PLAN(plan, name, ...)                                                                      \
    ((plan)->dtype == LNA_C32 ? (void *)fftwf_plan_guru64_##name(__VA_ARGS__)                      \
                              : (void *)fftw_plan_guru64_##name(__VA_ARGS__))

static void lock(void) {
    pthread_mutex_lock(&planner);
}

static void unlock(void) {
    pthread_mutex_unlock(&planner);
}

static void start(lna_fftw_loop *loop) {
    fftwf_init_threads();
    fftw_init_threads();
    fftwf_threads_set_callback(loop, NULL);
    fftw_threads_set_callback(loop, NULL);
    pthread_atfork(lock, unlock, unlock);
}

/* FFTW aborts when it cannot allocate, so this tries first for as much as it may want: tables and
 * buffers of a line or two, or of many when a large prime factor calls for a longer transform. */
static bool has_room(const lna_transform *transform) {
    int64_t rest = transform->length;
    for (int factor = 2; factor <= 13; factor++)
        while (rest % factor == 0)
            rest /= factor;
    double points = 2 * (double)transform->length + 10 * (double)rest;
    double bytes = points * (transform->dtype == LNA_C32 ? 8 : 16) + SPARE_BYTES;
    void *volatile trial = bytes < 0x1p62 ? malloc((size_t)bytes) : NULL;
    bool found = trial != NULL;
    free(trial);
    return found;
}

/* An estimate looks at the alignment of its arrays, and never touches them. */
static void *estimate(const lna_fftw_plan *plan) {
    static _Alignas(64) char places[2][64];
    void *in = places[0], *out = places[1];
    fftw_iodim64 line = {plan->length, 1, 1};
    unsigned flags = FFTW_ESTIMATE;
    FFTW(plan, plan_with_nthreads, plan->length >= LNA_FFTW_LONG_LINE ? LONG_LINE_PARTS : 1);
    /* Wisdom would grow without bound, and make a plan depend on those before it. */
    fftwf_forget_wisdom();
    fftw_forget_wisdom();
    switch (plan->kind) {
    case LNA_FFT: return PLAN(plan, dft, 1, &line, 0, NULL, in, out, FFTW_FORWARD, flags);
    case LNA_IFFT: return PLAN(plan, dft, 1, &line, 0, NULL, in, out, FFTW_BACKWARD, flags);
    case LNA_RFFT: return PLAN(plan, dft_r2c, 1, &line, 0, NULL, in, out, flags);
    default: return PLAN(plan, dft_c2r, 1, &line, 0, NULL, in, out, flags);
    }
}

static lna_fftw_plan *make(const lna_transform *transform) {
    lna_fftw_plan *plan = malloc(sizeof *plan);
    if (!plan)
        return NULL;
    *plan = (lna_fftw_plan){NULL, transform->kind, transform->dtype, transform->length, 0, NULL};
    plan->made = has_room(transform) ? estimate(plan) : NULL;
    if (plan->made)
        return plan;
    free(plan);
    return NULL;
}

/* Takes a plan out of the list, if it is there. */
static lna_fftw_plan *take(const lna_transform *transform) {
    for (lna_fftw_plan **link = &newest, *plan; (plan = *link); link = &plan->older)
        if (plan->length == transform->length && plan->kind == transform->kind &&
            plan->dtype == transform->dtype) {
            *link = plan->older;
            return plan;
        }
    return NULL;
}

static void trim(void) {
    int64_t count = 1, points = 0;
    for (lna_fftw_plan **link = &newest->older, *plan; (plan = *link);) {
        if (plan->borrowers || (count < KEPT_PLANS && points + plan->length <= KEPT_POINTS)) {
            count++;
            points += plan->length;
            link = &plan->older;
        } else {
            *link = plan->older;
            FFTW(plan, destroy_plan, plan->made);
            free(plan);
        }
    }
}

static lna_fftw_plan *borrow(const lna_transform *transform) {
    lock();
    lna_fftw_plan *kept = take(transform), *plan = kept ? kept : make(transform);
    if (plan) {
        plan->older = newest;
        newest = plan;
        if (!kept)
            trim();
        if (kept && plan->length >= LNA_FFTW_LONG_LINE && !has_room(transform))
            plan = NULL;
        else
            plan->borrowers++;
    }
    unlock();
    return plan;
}

static void give_back(lna_fftw_plan *plan) {
    lock();
    plan->borrowers--;
    unlock();
}

static void run(const lna_fftw_plan *plan, void *in, void *out) {
    switch (plan->kind) {
    case LNA_RFFT: FFTW(plan, execute_dft_r2c, plan->made, in, out); break;
    case LNA_IRFFT: FFTW(plan, execute_dft_c2r, plan->made, in, out); break;
    default: FFTW(plan, execute_dft, plan->made, in, out);
    }
}

__attribute__((visibility("default")))
const lna_fftw lna_fftw_module = {LNA_VERSION, start, borrow, give_back, run};
