/* What the formats share. A format is a pair of functions, and a row of the table in files.c.
 * They run in the C locale, and their errors get the file's name put in front. */
#ifndef LNA_IO_H
#define LNA_IO_H

#include <errno.h>
#include <locale.h>
#include <stdio.h>
#include <string.h>

#include "core/core.h"
#include "lunarray_io.h"

/* A regular file, open at its start. */
typedef struct {
    FILE *stream;
    int64_t bytes;
} lna_input;

/* The options' device is open. After a failure the caller frees `contents`. */
typedef lna_status lna_loader(lna_context *ctx, lna_input input, const lna_load_options *options,
                              lna_contents *contents);
/* The caller checks the stream for errors, and frees the handles made meanwhile. */
typedef lna_status lna_saver(lna_context *ctx, FILE *stream, const lna_contents *contents);

lna_loader lna_load_npy, lna_load_csv;
lna_saver lna_save_npy, lna_save_csv;

#define LNA_BAD_FILE(ctx, ...) LNA_FAIL(ctx, LNA_FILE_ERROR, __VA_ARGS__)
#define LNA_SYSTEM_FAILURE(ctx) LNA_BAD_FILE(ctx, "%s", strerror(errno))
#define LNA_OUT_OF_MEMORY(ctx) LNA_FAIL(ctx, LNA_NO_MEMORY, "out of memory")

static inline lna_status lna_check_interrupt(lna_context *ctx) {
    return ctx->shared.interrupted ? LNA_FAIL(ctx, LNA_INTERRUPTED, "interrupted") : LNA_OK;
}

/* Puts this thread in the C locale, and gives the locale to hand back to uselocale. glibc's C
 * locale is a static object, so this neither fails nor allocates. */
static inline locale_t lna_enter_c_locale(void) {
    return uselocale(newlocale(LC_ALL_MASK, "C", (locale_t)0));
}

/* Exchanges an array that a loader filled on the CPU for one on `device`. */
lna_status lna_deliver(lna_context *ctx, lna_array **array, lna_device device);

/* ---- Replacing a file (draft.c) ---- */

typedef struct {
    FILE *stream;
    char *temporary, *target;
    bool replaces;
} lna_draft;

/* Opens a temporary file beside the file that `path` leads to, with that file's permissions. */
lna_status lna_draft_open(lna_context *ctx, const char *path, lna_draft *draft);
/* Renames it into place if `status` is LNA_OK and all of it was written; otherwise removes it. */
lna_status lna_draft_close(lna_context *ctx, lna_draft *draft, lna_status status);

#endif
