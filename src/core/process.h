/* What must be process-wide: the worker threads and libraries loaded on first use. */
#ifndef LNA_PROCESS_H
#define LNA_PROCESS_H

#include <stdint.h>

enum { LNA_MAX_THREADS = 1024 };

/* The cores that this process may use. */
int lna_core_count(void);

/* `thread` is below the number of threads asked for, and no two running tasks share one. */
typedef void lna_task(void *argument, int thread, int64_t index);

/* Runs tasks 0 to count - 1 on up to `threads` threads, the caller's among them, and returns when
 * all are done. Runs them alone while the workers serve another call. Safe across fork. */
void lna_parallel(int threads, int64_t count, lna_task *task, void *argument);

/* Each context counts as a user of the workers, which end when the last has gone. */
void lna_workers_retain(void);
void lna_workers_release(void);

/* Loads a library for good, or gives NULL and leaves the cause in dlerror. A module is one of
 * lunarray's own, which lie beside the file that holds the core, or else on the loader's path. */
void *lna_load_library(const char *name);
void *lna_load_module(const char *name);

#endif
