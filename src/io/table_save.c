/* Saves a table that loads again with the same values, and in which a spreadsheet finds no formula.
 */
#include <inttypes.h>
#include <stdlib.h>

#include "io/table.h"

typedef struct {
    const char *name;
    int64_t length;
    lna_dtype dtype; /* of `values`: s64, u64 or f64 */
    const void *values;
    const char *const *text; /* its cells; with `values`, spellings of them */
    bool as_integers;        /* reals that need no ".0" */
    bool is_single;          /* reals that need only the digits of f32 */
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
    for (int64_t i = 0; i < entry->length; i++) {
        lna_cell cell = lna_classify_cell(entry->text[i]);
        lna_tally_cell(&tally, &cell);
    }
    lna_column_type type = lna_column_type_of(&tally);
    to->guards_numbers = type.dtype != LNA_DEFAULT_DTYPE || type.in_matrix;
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
        const lna_array *source = entry.place && matrix ? contents->array : entry.array;
        to->is_single = source && lna_working(source->dtype) == LNA_F32;
        if (!status && to->length != first->length)
            status = LNA_FAIL(ctx, LNA_INVALID,
                              "column \"%.60s\" has %" PRId64 " rows, but \"%.60s\" has %" PRId64,
                              to->name, to->length, first->name, first->length);
    }
    return status;
}

/* ---- Writing ---- */

/* Quotes around any delimiter keep a reader that guesses another one from splitting the cell. */
static bool needs_quotes(const saver *save, const char *text) {
    size_t length = strlen(text);
    return strpbrk(text, ",;\t|\"\r\n") || strchr(text, save->dialect.delimiter) ||
           (length && (*text == ' ' || text[length - 1] == ' ')) || *text == '#' ||
           (save->count == 1 && strchr(text, ' ')) || !strncmp(text, LNA_BOM, strlen(LNA_BOM)) ||
           !strcmp(text, "sep=");
}

static void write_text(const saver *save, const char *text, bool guards_numbers) {
    bool is_quoted = needs_quotes(save, text);
    if (is_quoted)
        putc_unlocked('"', save->stream);
    if (lna_needs_apostrophe(text, guards_numbers))
        putc_unlocked('\'', save->stream);
    for (; *text; text++) {
        if (*text == '"')
            putc_unlocked('"', save->stream);
        putc_unlocked(*text, save->stream);
    }
    if (is_quoted)
        putc_unlocked('"', save->stream);
}

static void write_real(const saver *save, const column *from, double value) {
    char text[LNA_NUMBER_BYTES], *end = NULL;
    if (from->as_integers && (value != 0 || !signbit(value)))
        end = lna_write_integer(text, (int64_t)value, true);
    else
        end = lna_write_real(text, value, from->is_single);
    /* Three decimals alone could be taken for thousands. */
    if ((save->dialect.decimal == ',' || save->dialect.delimiter == ';') &&
        lna_classify_cell(text).traits & LNA_OPEN_POINT)
        stpcpy(end, "0");
    char *comma = save->dialect.decimal == ',' ? strchr(text, '.') : NULL;
    if (comma)
        *comma = ',';
    if (comma && (save->dialect.delimiter == ',' || save->count == 1))
        fprintf(save->stream, "\"%s\"", text);
    else
        fputs_unlocked(text, save->stream);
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

static void write_cell(const saver *save, const column *from, int64_t row) {
    char text[LNA_NUMBER_BYTES];
    if (is_text(from)) {
        write_text(save, from->text[row], from->guards_numbers);
    } else if (from->dtype != LNA_F64) {
        lna_write_integer(text, ((const uint64_t *)from->values)[row], from->dtype == LNA_S64);
        fputs_unlocked(text, save->stream);
    } else if (from->text && spells(from->text[row], ((const double *)from->values)[row])) {
        fputs_unlocked(from->text[row], save->stream);
    } else {
        write_real(save, from, ((const double *)from->values)[row]);
    }
}

static void end_cell(const saver *save, int64_t index) {
    putc_unlocked(index + 1 < save->count ? save->dialect.delimiter : '\n', save->stream);
}

/* A missing number is an empty cell, but for where a load would then drop the cell, the row as
 * blank or the column as a margin. */
static void write_row(const saver *save, int64_t row) {
    bool is_blank = true, is_spaced = save->dialect.delimiter == ' ';
    for (int64_t i = 0; is_blank && i < save->count; i++)
        is_blank = is_empty(&save->columns[i], row);
    bool starts_file = !row && save->dialect.header == LNA_NO;
    for (int64_t i = 0; i < save->count; i++) {
        const column *from = &save->columns[i];
        if (!is_empty(from, row))
            write_cell(save, from, row);
        else if (is_spaced || (from->text ? is_blank && !i : is_blank || starts_file))
            fputs(from->text ? "\"\"" : "NaN", save->stream);
        end_cell(save, i);
    }
}

/* Notes become comments. A spreadsheet splits those too, so what could start a formula in one of
 * its cells gets an apostrophe. */
static void write_notes(FILE *stream, const char *notes) {
    for (bool starts_line = true, starts_cell = false; *notes; notes++) {
        if (starts_line && !(*notes == '#' && strchr(" \r\n", notes[1])))
            fputs("# ", stream);
        if (starts_cell && strchr("=+-@", *notes))
            putc('\'', stream);
        starts_cell = strchr(",;\t|", *notes) || (starts_cell && strchr(" \"", *notes));
        starts_line = *notes == '\n' || *notes == '\r';
        putc(starts_line ? '\n' : *notes, stream);
        if (!starts_line && !notes[1])
            putc('\n', stream);
    }
}

static lna_status write_table(const saver *save, const char *notes) {
    if (save->dialect.bom)
        fputs(LNA_BOM, save->stream);
    write_notes(save->stream, notes ? notes : "");
    for (int64_t i = 0; save->dialect.header == LNA_YES && i < save->count; i++) {
        const char *name = save->columns[i].name;
        if (*name)
            write_text(save, name, true);
        else
            fputs("\"\"", save->stream);
        end_cell(save, i);
    }
    int64_t rows = save->columns->length, step = 1 + (1 << 16) / save->count;
    lna_expect(save->ctx, rows);
    for (int64_t row = 0; row < rows;) {
        for (int64_t stop = lna_least(row + step, rows); row < stop; row++)
            write_row(save, row);
        if (ferror(save->stream))
            return LNA_SYSTEM_FAILURE(save->ctx);
        LNA_TRY(lna_advance(save->ctx, step));
    }
    return LNA_OK;
}

lna_status lna_save_table(const lna_saving *saving) {
    const lna_contents *contents = saving->contents;
    saver save = {.ctx = saving->ctx, .stream = saving->stream, .dialect = contents->dialect};
    lna_dialect *dialect = &save.dialect;
    if (dialect->header == LNA_YES && !contents->count)
        return LNA_FAIL(save.ctx, LNA_INVALID, "a header needs names");
    if (!dialect->header)
        dialect->header = contents->count ? LNA_YES : LNA_NO;
    if (!dialect->decimal)
        dialect->decimal = '.';
    lna_status status = gather(&save, contents);
    if (!status)
        status = write_table(&save, contents->notes);
    free(save.columns);
    return status;
}
