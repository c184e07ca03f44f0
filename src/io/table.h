/* What reading and writing CSV share: cells, what a column's cells make it, and rows. */
#ifndef LNA_TABLE_H
#define LNA_TABLE_H

#include "io/io.h"

#define LNA_BOM "\xEF\xBB\xBF"

/* ---- Cells (table_cell.c) ---- */

typedef enum {
    LNA_CELL_EMPTY,
    LNA_CELL_MISSING, /* NA and its like */
    LNA_CELL_INTEGER,
    LNA_CELL_REAL,
    LNA_CELL_FORMATTED, /* a number as displayed: 1,234,567 or $5 or 12% or (3) */
    LNA_CELL_WORD,
    LNA_CELL_KINDS
} lna_cell_kind;

typedef struct {
    lna_cell_kind kind;
    char mark;        /* a real's decimal mark, if it has one */
    bool may_group;   /* the mark could as well separate thousands: 1,234 */
    bool is_negative; /* this and the rest describe integers */
    bool is_padded;   /* with zeros: 007 */
    bool is_huge;     /* beyond 64 bits */
    bool rounds;      /* in f64 */
    uint64_t magnitude;
} lna_cell;

lna_cell lna_classify_cell(const char *text);
/* Of a cell that is missing, an integer or a real. Changes a decimal comma in `text` to a point.
 * Gives false for a number beyond f64's range. */
bool lna_cell_value(lna_cell cell, char *text, double *value);

/* A spreadsheet takes a cell that starts with an apostrophe as text. We put one before formulas,
 * and with `numbers_too` before text that reads as a number or as missing; loading removes it. */
bool lna_needs_apostrophe(const char *text, bool numbers_too);
const char *lna_without_apostrophe(const char *text);

typedef struct {
    int64_t counts[LNA_CELL_KINDS];
    bool any_padded, any_rounds, any_year, beyond_s64, beyond_u64;
} lna_tally;
void lna_tally_cell(lna_tally *tally, lna_cell cell);
bool lna_is_year(lna_cell cell);

/* A column's vector has `dtype`; with LNA_DEFAULT_DTYPE it is text. */
typedef struct {
    lna_dtype dtype;
    bool in_matrix;
} lna_column_type;
lna_column_type lna_column_type_of(const lna_tally *tally);

/* ---- Rows (table_scan.c) ---- */

typedef struct {
    int64_t line; /* where it starts */
    int64_t count;
    char **cells;
    bool is_blank;
    bool is_unfinished; /* the file ended before its line did */
} lna_row;

/* Where a table lies in its file. */
typedef struct {
    lna_context *ctx;
    FILE *stream;
    int64_t start, line;
    char delimiter;
} lna_table_source;

typedef lna_status lna_row_visitor(void *state, const lna_row *row);

/* Finds the table, and fills in the dialect's delimiter and byte-order mark. */
lna_status lna_find_table(lna_table_source *source, int64_t skip, lna_dialect *dialect);
/* Visits every row, until one visit fails. */
lna_status lna_scan_table(const lna_table_source *source, lna_row_visitor *visit, void *state);

/* ---- The first pass of a load (table_survey.c) ---- */

typedef struct {
    char *first; /* its cell in the first row */
    lna_tally tally;
    int64_t text_bytes;
    bool marks[2][2]; /* whether it has a [point, comma] that is [sure, may group] */
} lna_column_survey;

typedef struct {
    int64_t width, rows; /* the tallies and `rows` leave out a header */
    lna_column_survey *columns;
    int64_t first_line;
    bool has_header;
} lna_survey;

/* Checks that the rows make a rectangle, and tallies each column. Free it even after a failure. */
lna_status lna_survey_table(const lna_table_source *source, const lna_load_options *options,
                            lna_survey *survey);
void lna_survey_free(lna_survey *survey);

#endif
