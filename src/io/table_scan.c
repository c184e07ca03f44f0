/* Splits a file into rows of cells, with libcsv, and finds the delimiter that does so. */
#include <csv.h>
#include <inttypes.h>
#include <stdlib.h>

#include "io/table.h"

enum { CHUNK_BYTES = 1 << 15, SAMPLE_ROWS = 100 };

typedef struct {
    const lna_table_source *source;
    lna_row_visitor *visit;
    void *state;
    lna_status status;
    struct csv_parser parser;
    int64_t line;
    bool after_return;
    lna_row row;
    int64_t empty_quotes, cell_room;
    char *text; /* the row's cells, each ended by a NUL */
    size_t length, text_room;
} scanner;

static int64_t count_lines(const char *text, size_t length) {
    int64_t lines = 0;
    for (size_t i = 0; i < length; i++)
        lines += text[i] == '\r' || (text[i] == '\n' && (!i || text[i - 1] != '\r'));
    return lines;
}

/* `text` is NULL for an empty cell that has no quotes. */
static void take_cell(void *text, size_t length, void *data) {
    scanner *scan = data;
    if (!scan->status && scan->length + length >= scan->text_room) {
        scan->text_room = 2 * (scan->length + length + 1);
        char *grown = realloc(scan->text, scan->text_room);
        if (grown)
            scan->text = grown;
        else
            scan->status = LNA_OUT_OF_MEMORY(scan->source->ctx);
    }
    if (scan->status)
        return;
    memcpy(scan->text + scan->length, text ? text : "", length + 1);
    scan->line += count_lines(scan->text + scan->length, length);
    scan->length += length + 1;
    scan->row.count++;
    scan->empty_quotes += text && !length;
}

static lna_status visit_row(scanner *scan) {
    lna_row *row = &scan->row;
    if (row->count > scan->cell_room) {
        free((void *)row->cells);
        scan->cell_room = row->count;
        if (!(row->cells = malloc(row->count * sizeof *row->cells)))
            return LNA_OUT_OF_MEMORY(scan->source->ctx);
    }
    char *cell = scan->text;
    for (int64_t i = 0; i < row->count; i++, cell += strlen(cell) + 1)
        row->cells[i] = cell;
    /* One pair of quotes is how writers mark a row of empty cells as real. */
    row->is_blank = (int64_t)scan->length == row->count && scan->empty_quotes != 1;
    return scan->visit(scan->state, row);
}

static void take_row(int terminator, void *data) {
    scanner *scan = data;
    bool ends_pair = terminator == '\n' && scan->after_return && !scan->row.count;
    scan->after_return = terminator == '\r';
    if (scan->status || ends_pair)
        return;
    scan->row.is_unfinished = terminator < 0;
    scan->status = visit_row(scan);
    scan->row.line = ++scan->line;
    scan->row.count = scan->empty_quotes = 0;
    scan->length = 0;
}

static lna_status parse_failure(scanner *scan, const char *cause) {
    lna_context *ctx = scan->source->ctx;
    if (csv_error(&scan->parser) != CSV_EPARSE)
        return LNA_OUT_OF_MEMORY(ctx);
    return LNA_BAD_FILE(ctx, "line %" PRId64 ", column %" PRId64 ": %s", scan->line,
                        scan->row.count + 1, cause);
}

static lna_status parse_chunk(scanner *scan, const char *chunk, size_t length) {
    lna_context *ctx = scan->source->ctx;
    if (memchr(chunk, 0, length))
        return LNA_BAD_FILE(ctx, "has NUL bytes, so it is UTF-16 or not text; save it as UTF-8");
    /* libcsv grows its buffer by a fixed step, which would be quadratic in a long cell. */
    csv_set_blk_size(&scan->parser, csv_get_buffer_size(&scan->parser) + CHUNK_BYTES);
    if (csv_parse(&scan->parser, chunk, length, take_cell, take_row, scan) < length &&
        !scan->status)
        return parse_failure(scan, "a stray quote; put the cell in quotes, and double those in it");
    return scan->status ? scan->status : lna_check_interrupt(ctx);
}

static lna_status parse_file(scanner *scan) {
    const lna_table_source *source = scan->source;
    if (fseeko(source->stream, source->start, SEEK_SET))
        return LNA_SYSTEM_FAILURE(source->ctx);
    char chunk[CHUNK_BYTES];
    for (size_t length = 0; (length = fread(chunk, 1, sizeof chunk, source->stream));) {
        lna_status status = parse_chunk(scan, chunk, length);
        if (status)
            return status;
    }
    if (ferror(source->stream))
        return LNA_SYSTEM_FAILURE(source->ctx);
    if (csv_fini(&scan->parser, take_cell, take_row, scan))
        return parse_failure(scan, "a quote is never closed; the file may be cut short");
    return scan->status;
}

lna_status lna_scan_table(const lna_table_source *source, lna_row_visitor *visit, void *state) {
    scanner scan = {source, visit, state, .line = source->line, .row.line = source->line};
    csv_init(&scan.parser,
             CSV_STRICT | CSV_STRICT_FINI | CSV_REPALL_NL | CSV_APPEND_NULL | CSV_EMPTY_IS_NULL);
    csv_set_delim(&scan.parser, source->delimiter);
    lna_status status = parse_file(&scan);
    csv_free(&scan.parser);
    free((void *)scan.row.cells);
    free(scan.text);
    return status;
}

/* ---- Finding the delimiter ---- */

static const char delimiters[] = ",;\t|";

/* How the first rows look when split at one delimiter. */
typedef struct {
    int64_t rows, first_width;
    int64_t split, ragged; /* rows with several cells; with another count than the first */
    int64_t leftovers;     /* cells of text that hold another delimiter */
    int64_t spaced;        /* rows that are numbers with spaces between */
} sample;

static lna_status sample_row(void *state, const lna_row *row) {
    sample *seen = state;
    if (row->is_blank)
        return LNA_OK;
    if (!seen->rows++)
        seen->first_width = row->count;
    seen->split += row->count > 1;
    seen->ragged += row->count != seen->first_width;
    for (int64_t i = 0; i < row->count; i++)
        seen->leftovers += strpbrk(row->cells[i], delimiters) &&
                           lna_classify_cell(row->cells[i]).kind >= LNA_CELL_FORMATTED;
    const char *cell = row->cells[0];
    seen->spaced += row->count == 1 && strchr(cell, ' ') && !cell[strspn(cell, " 0123456789.eE+-")];
    return seen->rows < SAMPLE_ROWS ? LNA_OK : LNA_INTERRUPTED;
}

/* Zero if the delimiter does not make a table. One that splits every row alike beats one that
 * splits most rows, which is still chosen so that the error can name the odd row. */
static int64_t score(const sample *seen, bool is_valid) {
    if (is_valid && seen->first_width > 1 && !seen->ragged)
        return INT64_MAX - seen->leftovers;
    return seen->first_width > 1 || 2 * seen->split >= seen->rows ? seen->split : 0;
}

static lna_status find_delimiter(lna_table_source *source) {
    lna_context *ctx = source->ctx;
    int64_t best = 0;
    char chosen = ',', rival = 0;
    bool is_spaced = false;
    for (const char *delimiter = delimiters; *delimiter; delimiter++) {
        sample seen = {0};
        source->delimiter = *delimiter;
        lna_status status = lna_scan_table(source, sample_row, &seen);
        if (status == LNA_NO_MEMORY || lna_check_interrupt(ctx))
            return lna_failure(ctx);
        int64_t points = score(&seen, status != LNA_FILE_ERROR);
        if (points > best)
            best = points, chosen = *delimiter, rival = 0;
        else if (points == best && best > SAMPLE_ROWS)
            rival = *delimiter;
        is_spaced |= 2 * seen.spaced >= seen.rows && seen.spaced;
    }
    source->delimiter = chosen;
    if (rival)
        return LNA_BAD_FILE(ctx, "cells could be separated by '%c' or by '%c'; pass delimiter",
                            chosen, rival);
    if (!best && is_spaced)
        return LNA_BAD_FILE(ctx, "cells seem to be separated by spaces, not by , ; | or tabs; to "
                                 "read them as one column, pass {delimiter = \",\"}");
    return LNA_OK;
}

static void skip_line(lna_table_source *source) {
    int c = 0;
    while ((c = getc(source->stream)) != EOF && c != '\n' && c != '\r') {
    }
    if (c == '\r' && (c = getc(source->stream)) != '\n')
        ungetc(c, source->stream);
    source->line++;
}

lna_status lna_find_table(lna_table_source *source, int64_t skip, lna_dialect *dialect) {
    char opening[16] = "";
    bool has_bom = fread(opening, 1, sizeof opening - 1, source->stream) >= strlen(LNA_BOM) &&
                   !strncmp(opening, LNA_BOM, strlen(LNA_BOM));
    const char *text = opening + (has_bom ? strlen(LNA_BOM) : 0);
    dialect->bom = has_bom;
    /* Excel's way to state the delimiter: a first line such as "sep=;". */
    if (!strncmp(text, "sep=", 4) && strcspn(text, "\r\n") == 5 && strchr(delimiters, text[4])) {
        skip += !skip;
        if (!dialect->delimiter)
            dialect->delimiter = text[4];
    }
    if (fseeko(source->stream, text - opening, SEEK_SET))
        return LNA_SYSTEM_FAILURE(source->ctx);
    for (source->line = 1; source->line <= skip && !feof(source->stream);)
        skip_line(source);
    source->start = ftello(source->stream);
    source->delimiter = dialect->delimiter;
    lna_status status = source->delimiter ? LNA_OK : find_delimiter(source);
    dialect->delimiter = source->delimiter;
    return status;
}
