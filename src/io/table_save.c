/* Saves CSV that loads again with the same values, and in which a spreadsheet finds no formula. */
#include <csv.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "io/table.h"

typedef struct {
    const char *name;
    int64_t length;
    lna_dtype dtype; /* of `values`: s64, u64 or f64 */
    const void *values;
    const char *const *text; /* its cells; with `values`, spellings of them */
    bool as_integers;        /* reals that need no ".0" */
    bool guards_numbers;     /* text that would otherwise load as numbers */
} column;

typedef struct {
    lna_context *ctx;
    FILE *stream;
    lna_dialect dialect;
    int64_t count;
    column *columns;
} saver;

/* ---- Gathering the columns ---- */

/* A dense copy on the CPU, in the widest dtype of its kind. */
static const lna_array *widen(lna_context *ctx, const lna_array *a) {
    lna_kind kind = lna_kind_of(a->dtype);
    if (kind == LNA_KIND_COMPLEX)
        return LNA_FAIL_NULL(ctx, LNA_INVALID, "a table cannot hold %s; save a .npy file",
                             lna_dtypes[a->dtype].name);
    if (lna_rank(a) > 2)
        return LNA_FAIL_NULL(ctx, LNA_INVALID, "a table cannot hold a %s array; save a .npy file",
                             LNA_SHAPE_TEXT(a->layout));
    lna_dtype wide = kind == LNA_KIND_REAL ? LNA_F64 : a->dtype == LNA_U64 ? LNA_U64 : LNA_S64;
    return lna_as_dense(ctx, a, (lna_options){wide, LNA_ORDER_F, LNA_CPU});
}

/* Whole numbers keep a ".0" unless they were loaded as integers, as those with gaps may be. */
static void take_values(column *to, const lna_array *wide, int64_t index, bool was_integer) {
    to->dtype = wide->dtype;
    to->length = lna_extent(&wide->layout, 0);
    const double *reals = to->values = (double *)lna_data(wide) + index * to->length;
    bool is_whole = to->dtype == LNA_F64, has_gaps = false;
    for (int64_t i = 0; is_whole && i < to->length; i++) {
        has_gaps |= isnan(reals[i]);
        is_whole = isnan(reals[i]) || (reals[i] == trunc(reals[i]) && fabs(reals[i]) < 0x1p63);
    }
    to->as_integers = is_whole && (was_integer || has_gaps);
}

static void take_text(column *to, const lna_entry *entry) {
    lna_tally tally = {0};
    for (int64_t i = 0; i < entry->length; i++)
        lna_tally_cell(&tally, lna_classify_cell(entry->text[i]));
    lna_column_type type = lna_column_type_of(&tally);
    to->guards_numbers = type.dtype != LNA_DEFAULT_DTYPE;
    to->text = entry->text;
    to->length = entry->length;
}

static lna_status take_entry(lna_context *ctx, column *to, const lna_entry *entry,
                             const lna_array *matrix) {
    to->name = entry->name;
    if (entry->place && matrix) {
        bool was_integer = entry->text || (entry->array && !lna_is_floating(entry->array->dtype));
        take_values(to, matrix, entry->place - 1, was_integer);
        to->text = entry->length == to->length ? entry->text : NULL;
    } else if (entry->array) {
        const lna_array *wide = widen(ctx, entry->array);
        if (!wide)
            return lna_failure(ctx);
        if (lna_extent(&wide->layout, 1) != 1)
            return LNA_FAIL(ctx, LNA_INVALID, "column \"%.60s\" is %s, not a vector", entry->name,
                            LNA_SHAPE_TEXT(wide->layout));
        take_values(to, wide, 0, false);
    } else if (entry->text) {
        take_text(to, entry);
    } else {
        return LNA_FAIL(ctx, LNA_INVALID, "column \"%.60s\" has no values", entry->name);
    }
    return LNA_OK;
}

/* Each of the matrix's columns needs one entry, or it would be left out. */
static lna_status check_places(lna_context *ctx, const lna_contents *contents, int64_t width) {
    bool *is_named = calloc(width + 1, sizeof *is_named);
    if (!is_named)
        return LNA_OUT_OF_MEMORY(ctx);
    int64_t names = 0, named = 0;
    for (int64_t i = 0; i < contents->count; i++) {
        int64_t place = contents->entries[i].place;
        names += place != 0;
        if (place > 0 && place <= width && !is_named[place])
            named += is_named[place] = true;
    }
    free(is_named);
    if (names == width && named == width)
        return LNA_OK;
    return LNA_FAIL(ctx, LNA_INVALID,
                    "the matrix has %" PRId64 " columns, but there are %" PRId64 " names for them",
                    width, names);
}

static lna_status gather(saver *save, const lna_contents *contents) {
    lna_context *ctx = save->ctx;
    const lna_array *matrix = contents->array ? widen(ctx, contents->array) : NULL;
    if (contents->array && !matrix)
        return lna_failure(ctx);
    int64_t width = matrix ? lna_extent(&matrix->layout, 1) : 0;
    if (!contents->count && (!matrix || !lna_elements(matrix)))
        return LNA_FAIL(ctx, LNA_INVALID, "an empty table needs names; save a .npy file");
    lna_status status = contents->count ? check_places(ctx, contents, width) : LNA_OK;
    save->count = contents->count ? contents->count : width;
    if (!status && !(save->columns = calloc(save->count, sizeof *save->columns)))
        return LNA_OUT_OF_MEMORY(ctx);
    for (int64_t i = 0; !status && i < save->count; i++) {
        column *to = &save->columns[i], *first = save->columns;
        lna_entry entry = contents->count ? contents->entries[i] : (lna_entry){.place = i + 1};
        status = take_entry(ctx, to, &entry, matrix);
        if (!status && to->length != first->length)
            status = LNA_FAIL(ctx, LNA_INVALID,
                              "column \"%.60s\" has %" PRId64 " rows, but \"%.60s\" has %" PRId64,
                              to->name, to->length, first->name, first->length);
    }
    return status;
}

/* ---- Writing ---- */

/* Quotes around any delimiter keep a reader that guesses another one from splitting the cell. */
static lna_status write_text(const saver *save, const char *text, bool guards_numbers) {
    char *guarded = NULL;
    if (lna_needs_apostrophe(text, guards_numbers)) {
        if (asprintf(&guarded, "'%s", text) < 0)
            return LNA_OUT_OF_MEMORY(save->ctx);
        text = guarded;
    }
    size_t length = strlen(text);
    if (strpbrk(text, ",;\t|\"\r\n") || strchr(text, save->dialect.delimiter) ||
        (length && (*text == ' ' || text[length - 1] == ' ')))
        csv_fwrite(save->stream, text, length);
    else
        fputs(text, save->stream);
    free(guarded);
    return LNA_OK;
}

/* In the fewest digits, from 15, that read back as the same number. */
static void write_real(const saver *save, double value, bool as_integer) {
    char text[40];
    for (int digits = 15; digits <= 17; digits++) {
        int length = snprintf(text, sizeof text, as_integer ? "%.*f" : "%.*g",
                              as_integer ? 0 : digits, value);
        if (!as_integer && !strpbrk(text, ".en"))
            snprintf(text + length, sizeof text - length, ".0");
        if (strtod(text, NULL) == value)
            break;
    }
    /* Three decimals alone could be taken for thousands. */
    bool pads = (save->dialect.decimal == ',' || save->dialect.delimiter == ';') &&
                lna_classify_cell(text).may_group;
    char *point = strchr(text, '.');
    if (point)
        *point = save->dialect.decimal;
    bool could_split = save->dialect.delimiter == ',' || save->count == 1;
    const char *quote = point && *point == ',' && could_split ? "\"" : "";
    fprintf(save->stream, "%s%s%s%s", quote, text, pads ? "0" : "", quote);
}

/* Whether `text` is an integer such as 007, or a gap such as NA, with that value. */
static bool spells(const char *text, double value) {
    lna_cell_kind kind = lna_classify_cell(text).kind;
    return kind == LNA_CELL_INTEGER ? strtod(text, NULL) == value
                                    : kind == LNA_CELL_MISSING && isnan(value);
}

static bool is_text(const column *from) {
    return from->text && from->dtype == LNA_DEFAULT_DTYPE;
}

static bool is_empty(const column *from, int64_t row) {
    if (is_text(from))
        return !*from->text[row];
    return from->dtype == LNA_F64 && isnan(((const double *)from->values)[row]) &&
           !(from->text && spells(from->text[row], NAN));
}

static lna_status write_cell(const saver *save, const column *from, int64_t row) {
    if (is_text(from))
        return write_text(save, from->text[row], from->guards_numbers);
    if (from->dtype == LNA_S64)
        fprintf(save->stream, "%" PRId64, ((const int64_t *)from->values)[row]);
    else if (from->dtype == LNA_U64)
        fprintf(save->stream, "%" PRIu64, ((const uint64_t *)from->values)[row]);
    else if (from->text && spells(from->text[row], ((const double *)from->values)[row]))
        fputs(from->text[row], save->stream);
    else
        write_real(save, ((const double *)from->values)[row], from->as_integers);
    return LNA_OK;
}

/* A missing number is an empty cell, but for where a load would then drop the row as blank or the
 * column as a margin. */
static lna_status write_row(const saver *save, int64_t row) {
    bool is_blank = true;
    for (int64_t i = 0; is_blank && i < save->count; i++)
        is_blank = is_empty(&save->columns[i], row);
    bool starts_file = !row && save->dialect.header == LNA_NO;
    lna_status status = lna_check_interrupt(save->ctx);
    for (int64_t i = 0; !status && i < save->count; i++) {
        const column *from = &save->columns[i];
        if (!is_empty(from, row))
            status = write_cell(save, from, row);
        else if (from->text ? is_blank && !i : is_blank || starts_file)
            fputs(from->text ? "\"\"" : "NaN", save->stream);
        putc(i + 1 < save->count ? save->dialect.delimiter : '\n', save->stream);
    }
    return status || !ferror(save->stream) ? status : LNA_SYSTEM_FAILURE(save->ctx);
}

static lna_status write_table(const saver *save) {
    lna_status status = LNA_OK;
    if (save->dialect.bom)
        fputs(LNA_BOM, save->stream);
    for (int64_t i = 0; !status && save->dialect.header == LNA_YES && i < save->count; i++) {
        status = write_text(save, save->columns[i].name, true);
        putc(i + 1 < save->count ? save->dialect.delimiter : '\n', save->stream);
    }
    for (int64_t row = 0; !status && row < save->columns->length; row++)
        status = write_row(save, row);
    return status;
}

lna_status lna_save_csv(lna_context *ctx, FILE *stream, const lna_contents *contents) {
    saver save = {.ctx = ctx, .stream = stream, .dialect = contents->dialect};
    lna_dialect *dialect = &save.dialect;
    if (dialect->header == LNA_YES && !contents->count)
        return LNA_FAIL(ctx, LNA_INVALID, "a header needs names");
    if (!dialect->header)
        dialect->header = contents->count ? LNA_YES : LNA_NO;
    if (!dialect->delimiter)
        dialect->delimiter = ',';
    if (!dialect->decimal)
        dialect->decimal = '.';
    lna_status status = gather(&save, contents);
    if (!status)
        status = write_table(&save);
    free(save.columns);
    return status;
}
