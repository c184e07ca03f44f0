/* Arrays as text and in files. The conventions of lunarray.h hold here too.
 * No text depends on the locale. */
#ifndef LUNARRAY_IO_H
#define LUNARRAY_IO_H

#include "lunarray.h"

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* ---- Text. The caller passes it to free(). ---- */

#define LNA_DISPLAY_PRECISION 4
#define LNA_MAX_PRECISION 60

/* Every element, in ArrayFire's layout, with `precision` decimals. Ends in a newline. */
char *lna_display(lna_context *ctx, const lna_array *a, int64_t precision);
/* The dtype, shape and device, and the elements at the corners, which are all that it reads. */
char *lna_summary(lna_context *ctx, const lna_array *a);
/* The same, with as many columns as fit `width` characters, and about `height` rows at most. */
char *lna_summary_within(lna_context *ctx, const lna_array *a, int width, int height);

/* ---- Files ---- */

typedef enum { LNA_UNSTATED, LNA_NO, LNA_YES } lna_choice;

/* How a table is written. A field left zero is detected by a load, and defaults in a save. */
typedef struct {
    lna_choice header;
    char delimiter, decimal;
    bool bom; /* begins with UTF-8's byte-order mark */
} lna_dialect;

/* A named part of a file. In a table it is a column: a vector, or `length` strings. */
typedef struct {
    const char *name;
    lna_array *array;
    const char **text;
    int64_t length;
    /* The column of the table's matrix that has its values, or 0. A save takes them from there,
     * and from `array` or `text` only how to spell them. */
    int64_t place;
} lna_entry;

/* What a file holds: an array, entries, or for a table both. */
typedef struct {
    lna_array *array;
    int64_t count;
    lna_entry *entries;
    lna_dialect dialect;
} lna_contents;

/* Zero in any field asks for its default. All but `device` are for tables. */
typedef struct {
    lna_device device;
    lna_dialect dialect;
    int64_t skip;          /* lines before the table */
    lna_choice skip_blank; /* LNA_NO reads a blank row as missing values */
    int64_t text_count;
    const char *const *text; /* the names of columns to read as text */
} lna_load_options;

/* The extension chooses the format: .npy, .csv or .tsv. A failure leaves `contents` empty. */
lna_status lna_load(lna_context *ctx, const char *path, lna_load_options options,
                    lna_contents *contents);
/* Frees and empties what lna_load gave. To keep an array, first set its field to NULL. */
void lna_contents_free(lna_contents *contents);

/* Either completes, or leaves whatever was at `path` whole. */
lna_status lna_save(lna_context *ctx, const char *path, const lna_contents *contents);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
