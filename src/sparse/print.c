/* A sparse array as short text. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lunarray_io.h"
#include "sparse/sparse.h"

enum { MAX_SHOWN = 10, SHOWN_AT_AN_END = 4 };

static lna_status print_entry(lna_context *ctx, FILE *out, const lna_sparse *s, int64_t offset) {
    const lna_keying *keying = lna_keying_of(s);
    int64_t key;
    LNA_TRY(lna_sparse_key(ctx, s, offset, &key));
    fputs("\n  (", out);
    for (int d = 0; d < keying->rank; d++)
        fprintf(out, "%s%" PRId64, d ? ", " : "",
                (key >> keying->shifts[d] & ((INT64_C(1) << keying->widths[d]) - 1)) + 1);
    lna_index item = {.kind = LNA_INDEX_AT, .first = offset + 1};
    lna_array *value = lna_slice(ctx, s->values, 1, &item);
    char *summary = lna_summary(ctx, value); /* ends with the value, after a space */
    lna_free(value);
    if (!summary)
        return lna_failure(ctx);
    fprintf(out, ") %s", strrchr(summary, ' '));
    free(summary);
    return LNA_OK;
}

static lna_status print_entries(lna_context *ctx, FILE *out, const lna_sparse *s) {
    int64_t count = lna_sparse_count(s);
    fprintf(out, "sparse %s[%s] on %s, %" PRId64 " stored", lna_dtypes[lna_sparse_dtype(s)].name,
            lna_sparse_rank(s) ? LNA_SHAPE_TEXT(*lna_keying_of(s)) : "",
            lna_device_name(lna_sparse_device(s)), count);
    for (int64_t offset = 0; offset < count; offset++) {
        if (offset == SHOWN_AT_AN_END && count > MAX_SHOWN) {
            fputs("\n  ...", out);
            offset = count - SHOWN_AT_AN_END;
        }
        LNA_TRY(print_entry(ctx, out, s, offset));
    }
    return LNA_OK;
}

char *lna_sparse_summary(lna_context *ctx, const lna_sparse *s) {
    if (!s)
        return NULL;
    char *text = NULL;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    lna_status status = out ? print_entries(ctx, out, s) : LNA_OK;
    if ((!out || fclose(out) || !text) && !status)
        status = LNA_FAIL(ctx, LNA_NO_MEMORY, "out of memory");
    if (!status)
        return text;
    free(text);
    return NULL;
}
