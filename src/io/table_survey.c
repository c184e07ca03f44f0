/* The first pass over a table: its size, what each column holds, and whether it has a header. */
#include <inttypes.h>
#include <stdlib.h>

#include "io/table.h"

/* How far down a wider row still suggests that a title came first. */
enum { TITLE_ROWS = 20 };

typedef struct {
    lna_context *ctx;
    const lna_load_options *options;
    lna_survey *survey;
    lna_row shortest;
    int64_t blank_line, inner_blank_line;
} surveyor;

static void tally(lna_column_survey *column, const char *text) {
    lna_cell cell = lna_classify_cell(text);
    lna_tally_cell(&column->tally, cell);
    column->text_bytes += (int64_t)strlen(text);
    if (cell.mark)
        column->marks[cell.mark == ','][cell.may_group] = true;
}

static lna_status keep_first_row(surveyor *state, const lna_row *row) {
    lna_survey *survey = state->survey;
    if (!(survey->columns = calloc(row->count, sizeof *survey->columns)))
        return LNA_OUT_OF_MEMORY(state->ctx);
    survey->first_line = row->line;
    state->shortest = *row;
    for (; survey->width < row->count; survey->width++)
        if (!(survey->columns[survey->width].first = strdup(row->cells[survey->width])))
            return LNA_OUT_OF_MEMORY(state->ctx);
    return LNA_OK;
}

static lna_status ragged(const surveyor *state, const lna_row *row) {
    const lna_survey *survey = state->survey;
    char hint[100] = "";
    if (row->count < survey->width && row->is_unfinished)
        snprintf(hint, sizeof hint, "; the file seems to be cut short");
    else if (row->count > survey->width && survey->rows < TITLE_ROWS)
        snprintf(hint, sizeof hint, "; if the table starts there, pass {skip = %" PRId64 "}",
                 row->line - 1);
    return LNA_BAD_FILE(
        state->ctx,
        "line %" PRId64 " has %" PRId64 " cell%s, but line %" PRId64 " has %" PRId64 "%s",
        row->line, row->count, row->count == 1 ? "" : "s", survey->first_line, survey->width, hint);
}

static lna_status survey_row(void *data, const lna_row *row) {
    surveyor *state = data;
    lna_survey *survey = state->survey;
    if (!survey->width)
        return row->is_blank ? LNA_OK : keep_first_row(state, row);
    if (row->is_blank && state->options->skip_blank != LNA_NO) {
        if (survey->rows && !state->blank_line)
            state->blank_line = row->line;
        return LNA_OK;
    }
    state->inner_blank_line = state->blank_line;
    for (int64_t i = survey->width; i < row->count; i++)
        if (*row->cells[i])
            return ragged(state, row);
    if (row->count < state->shortest.count && !row->is_blank)
        state->shortest = *row;
    for (int64_t i = 0; i < survey->width; i++)
        tally(&survey->columns[i], i < row->count ? row->cells[i] : "");
    survey->rows++;
    return LNA_OK;
}

/* A row may lack only columns that are wholly empty, as a trailing delimiter makes. */
static lna_status check_rows(const surveyor *state) {
    const lna_survey *survey = state->survey;
    if (!survey->width)
        return LNA_BAD_FILE(state->ctx, "the file has no rows; it is empty or cut short");
    for (int64_t i = state->shortest.count; i < survey->width; i++)
        if (*survey->columns[i].first || survey->columns[i].text_bytes)
            return ragged(state, &state->shortest);
    if (survey->width == 1 && state->inner_blank_line && !state->options->skip_blank)
        return LNA_BAD_FILE(state->ctx,
                            "line %" PRId64 " is blank, which in a single column may be a missing "
                            "value; pass {skip_blank = false} if so, else {skip_blank = true}",
                            state->inner_blank_line);
    return LNA_OK;
}

/* Whether a number could be the name of the column below it: a year over no years, or an integer
 * over fractions. */
static bool could_label(lna_cell cell, const lna_tally *below) {
    if (lna_is_year(cell) && !below->any_year)
        return true;
    return cell.kind == LNA_CELL_INTEGER && !below->counts[LNA_CELL_INTEGER] &&
           below->counts[LNA_CELL_REAL];
}

/* Whether a first row with no numbers may still be no header: a title has one cell, and a row of
 * data may have gaps under all its numbers. An index in the first column often has no name. */
static bool is_sparse(const lna_survey *survey, bool names_numbers) {
    int64_t named = 0, unnamed = 0, unnamed_numeric = 0;
    for (int64_t i = 1; i < survey->width; i++) {
        const lna_column_survey *column = &survey->columns[i];
        bool lacks_name = !*column->first && column->text_bytes;
        named += *column->first != 0;
        unnamed += lacks_name;
        unnamed_numeric += lacks_name && !column->tally.counts[LNA_CELL_WORD];
    }
    return (unnamed && !named) || (unnamed_numeric && !names_numbers);
}

/* Words over numeric columns make a header, and numbers over them make data. Text alone is taken
 * to have a header. */
static lna_status detect_header(lna_context *ctx, lna_survey *survey) {
    int64_t word = 0, numbers = 0, labels = 0;
    uint64_t previous = 0;
    for (int64_t i = 0; i < survey->width; i++) {
        const lna_column_survey *column = &survey->columns[i];
        lna_cell cell = lna_classify_cell(column->first);
        lna_column_type type = lna_column_type_of(&column->tally);
        bool is_text = !type.in_matrix && column->tally.counts[LNA_CELL_WORD];
        if (cell.kind == LNA_CELL_EMPTY || is_text)
            continue;
        if (cell.kind == LNA_CELL_WORD) {
            word = word || !column->text_bytes ? word : i + 1;
        } else {
            labels += survey->rows && could_label(cell, &column->tally) &&
                      (!numbers || cell.magnitude > previous);
            previous = cell.magnitude;
            numbers++;
        }
    }
    survey->has_header = !numbers;
    const char *fix = "pass {header = true} or {header = false}";
    if (word && numbers)
        return LNA_BAD_FILE(ctx,
                            "line %" PRId64 ", column %" PRId64 ": \"%.40s\" is not a number, but "
                            "others on its line are, so it may or may not be a header; %s",
                            survey->first_line, word, survey->columns[word - 1].first, fix);
    if (!numbers && is_sparse(survey, word))
        return LNA_BAD_FILE(
            ctx, "line %" PRId64 " may be a header, data or a title; %s, or {skip = %" PRId64 "}",
            survey->first_line, fix, survey->first_line);
    if (labels > 1 && labels == numbers)
        return LNA_BAD_FILE(ctx, "the numbers on line %" PRId64 " may be column names; %s",
                            survey->first_line, fix);
    return LNA_OK;
}

lna_status lna_survey_table(const lna_table_source *source, const lna_load_options *options,
                            lna_survey *survey) {
    surveyor state = {.ctx = source->ctx, .options = options, .survey = survey};
    *survey = (lna_survey){.has_header = options->dialect.header == LNA_YES};
    lna_status status = lna_scan_table(source, survey_row, &state);
    if (status || (status = check_rows(&state)) ||
        (!options->dialect.header && (status = detect_header(source->ctx, survey))))
        return status;
    for (int64_t i = 0; !survey->has_header && i < survey->width; i++)
        tally(&survey->columns[i], survey->columns[i].first);
    survey->rows += !survey->has_header;
    return LNA_OK;
}

void lna_survey_free(lna_survey *survey) {
    for (int64_t i = 0; i < survey->width; i++)
        free(survey->columns[i].first);
    free(survey->columns);
}
