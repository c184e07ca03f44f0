/* What reading and writing tables share. A load finds the table, surveys it, and then fills it. */
#ifndef LNA_TABLE_H
#define LNA_TABLE_H

#include "io/rows.h"

/* ---- Columns (cell.c) ---- */

/* A spreadsheet takes a cell that starts with an apostrophe as text. We put one before formulas,
 * and with `numbers_too` before text that reads as a number or as missing; loading removes it. */
bool lna_needs_apostrophe(const char *text, bool numbers_too);
const char *lna_without_apostrophe(const char *text);

typedef struct {
    int64_t counts[LNA_CELL_KINDS], text_bytes;
    uint64_t traits; /* that any cell has */
} lna_tally;

static inline void lna_tally_cell(lna_tally *tally, const lna_cell *cell) {
    tally->counts[cell->kind]++;
    tally->text_bytes += cell->length;
    tally->traits |= cell->traits;
}

/* A column's vector has `dtype`; with LNA_DEFAULT_DTYPE it is text. */
typedef struct {
    lna_dtype dtype;
    bool in_matrix;
} lna_column_type;
lna_column_type lna_column_type_of(const lna_tally *tally);

/* ---- Finding the table (table_find.c) ---- */

typedef struct {
    lna_text_file file;
    int64_t start, line; /* of its first row */
} lna_table_place;

/* Passes titles and comments, which become the contents' notes, and fills in their dialect's
 * delimiter and byte-order mark. */
lna_status lna_find_table(const lna_loading *load, lna_table_place *place);

/* ---- The first pass (table_survey.c) ---- */

/* A run of rows that one thread can fill. */
typedef struct {
    int64_t start, stop, line;
    int64_t row, rows;
    int64_t *text_before; /* the bytes of each column's earlier cells */
} lna_piece;

/* The matrix, as far as the survey could fill it. */
typedef struct {
    lna_array *matrix;
    bool has_header, is_lost;
} lna_early;

typedef struct {
    int64_t width, rows; /* the tallies, `rows` and the pieces leave out a header */
    char **first;        /* the cells of the first row */
    lna_tally *tallies;
    int64_t first_line;
    bool has_header;
    int64_t piece_count;
    lna_piece *pieces;
    lna_early early;
} lna_survey;

/* Checks that the rows make a rectangle, and tallies each column. Free it even after a failure. */
lna_status lna_survey_table(const lna_table_place *place, lna_survey *survey);
void lna_survey_free(lna_survey *survey);
/* Sets has_header, from tallies that leave out the first row. (table_header.c) */
lna_status lna_detect_header(lna_context *ctx, lna_survey *survey);

/* ---- Filling during the first pass (table_early.c) ---- */

/* One piece's values, row after row, until it is known where they go. */
typedef struct {
    double *values;
    int64_t count, room;
} lna_stage;

/* Gives false unless the row is all numbers and gaps. */
bool lna_stage_row(lna_stage *stage, const lna_row *row, int64_t width);
/* Takes the matrix's memory, or gives up. */
void lna_early_start(const lna_loading *load, lna_survey *survey);
/* `first_row` counts from the file's second row. Safe on any thread. */
void lna_early_place(const lna_early *early, const lna_stage *stage, int64_t first_row);
void lna_early_give_up(lna_early *early);

/* ---- Both passes ---- */

static inline bool lna_is_data(const lna_load_options *options, const lna_row *row) {
    return row->kind == LNA_ROW_DATA ||
           (row->kind == LNA_ROW_BLANK && options->skip_blank == LNA_NO);
}

/* A short row's last cells are empty. */
static inline const lna_cell *lna_cell_at(const lna_row *row, int64_t index) {
    static const lna_cell nothing = {.text = ""};
    return index < row->count ? &row->cells[index] : &nothing;
}

#endif
