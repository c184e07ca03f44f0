/* OpenBLAS and its LAPACK: loading them on first use, and sharing them among threads.
 *
 * OpenBLAS has one thread count for the process, a fixed number of buffers for its callers, and a
 * fork handler that stops its workers even in mid-call. So callers queue for seats. Each thread
 * that runs it serially takes one, while a call on its own threads, or a fork, takes them all. */
#include "cpu/blas.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>

#include "core/process.h"

enum { SEATS = 48, TASK_WORK = 1 << 17, LEAST_WORK = 128 };

struct lna_blas lna_blas;
static char failure[300];

static struct {
    pthread_mutex_t lock;
    pthread_cond_t moved;
    unsigned tickets, served;
    int taken;
    int host_threads; /* the count to restore, since a host may use OpenBLAS too */
} queue = {.lock = PTHREAD_MUTEX_INITIALIZER, .moved = PTHREAD_COND_INITIALIZER};

/* Returns with the lock held. */
static void take_seats(int seats) {
    pthread_mutex_lock(&queue.lock);
    unsigned ticket = queue.tickets++;
    while (ticket != queue.served || queue.taken + seats > SEATS)
        pthread_cond_wait(&queue.moved, &queue.lock);
    queue.served++;
    queue.taken += seats;
}

static void let_others_move(void) {
    pthread_cond_broadcast(&queue.moved);
    pthread_mutex_unlock(&queue.lock);
}

static void enter(int seats, int threads) {
    take_seats(seats);
    if (queue.taken == seats) {
        queue.host_threads = lna_blas.openblas_get_num_threads();
        lna_blas.openblas_set_num_threads(threads);
    }
    let_others_move();
}

static void leave(int seats) {
    pthread_mutex_lock(&queue.lock);
    queue.taken -= seats;
    if (!queue.taken)
        lna_blas.openblas_set_num_threads(queue.host_threads);
    let_others_move();
}

static void before_fork(void) {
    take_seats(SEATS);
}

static void in_parent(void) {
    queue.taken = 0;
    let_others_move();
}

static void in_child(void) {
    queue.taken = 0;
    queue.served = queue.tickets;
    pthread_mutex_init(&queue.lock, NULL);
    pthread_cond_init(&queue.moved, NULL);
}

/* Registered after OpenBLAS's handler, before_fork runs ahead of it. */
static void load_library(void) {
    void *library = lna_load_library("libopenblas.so.0");
#define FIND(name) &&(*(void **)&lna_blas.name = dlsym(library, #name))
    if (library LNA_BLAS_FUNCTIONS(FIND))
        pthread_atfork(before_fork, in_parent, in_child);
    else
        snprintf(failure, sizeof failure, "%s", dlerror());
}

typedef struct {
    lna_shared *shared;
    lna_blas_task *task;
    void *argument;
    int64_t batches, grain;
    atomic_bool stopped;
} batch_job;

static void run_part(void *argument, int thread, int64_t index) {
    batch_job *job = argument;
    int64_t first = index * job->grain;
    (void)thread;
    if (job->shared->interrupted)
        job->stopped = true;
    else
        job->task(job->argument, first, lna_least(first + job->grain, job->batches));
}

lna_status lna_run_blas(lna_shared *shared, lna_blas_load load, lna_blas_task *task,
                        void *argument) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    batch_job job = {
        shared, task, argument, load.batches, (int64_t)(TASK_WORK / (load.work + LEAST_WORK)) + 1,
        false};
    int64_t parts = lna_parts(job.batches, job.grain);
    int threads = shared->config.threads;
    if (load.by_hand) {
        lna_parallel(threads, parts, run_part, &job);
    } else {
        pthread_once(&once, load_library);
        if (*failure)
            return lna_report(shared, LNA_DEVICE_ERROR, "OpenBLAS did not load: %s", failure);
        bool its_threads = load.large && parts < 4 * threads && parts % threads != 0;
        int seats = its_threads ? SEATS : (int)lna_least(lna_least(threads, parts), SEATS);
        enter(seats, its_threads ? threads : 1);
        lna_parallel(its_threads ? 1 : seats, parts, run_part, &job);
        leave(seats);
    }
    return job.stopped ? lna_report(shared, LNA_INTERRUPTED, "%s", lna_interrupted) : LNA_OK;
}
