/* Collecting what a function prints about an array. */
#ifndef LNA_PRINT_H
#define LNA_PRINT_H

#include "io/io.h"

/* It runs in the C locale, and the handles that it makes are freed for it. */
typedef lna_status lna_printer(lna_context *ctx, FILE *out, const lna_array *a,
                               const void *settings);

/* Gives text for free(). Passes NULL on. */
char *lna_print_to_string(lna_context *ctx, lna_printer *print, const lna_array *a,
                          const void *settings);

#endif
