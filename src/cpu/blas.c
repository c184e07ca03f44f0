/* OpenBLAS, loaded on first use. */
#include "cpu/blas.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>

#include "core/process.h"

static lna_blas blas;
static char failure[300];

static void load(void) {
    void *library = lna_load_library("libopenblas.so.0");
#define FIND(name) &&(*(void **)&blas.name = dlsym(library, #name))
    if (!(library LNA_BLAS_FUNCTIONS(FIND)))
        snprintf(failure, sizeof failure, "%s", dlerror());
}

const lna_blas *lna_use_blas(lna_shared *shared) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    if (*failure) {
        lna_report(shared, LNA_DEVICE_ERROR, "OpenBLAS did not load: %s", failure);
        return NULL;
    }
    if (blas.openblas_get_num_threads() != shared->config.threads)
        blas.openblas_set_num_threads(shared->config.threads);
    return &blas;
}
