/* Decides whether the first row of a table has its names. */
#include <inttypes.h>

#include "io/table.h"

/* Whether a number could be the name of the column below it: a year over no years, or an integer
 * over fractions. */
static bool could_label(lna_cell cell, const lna_tally *below) {
    if (cell.traits & LNA_YEAR && !(below->traits & LNA_YEAR))
        return true;
    return cell.kind == LNA_CELL_INTEGER && !below->counts[LNA_CELL_INTEGER] &&
           below->counts[LNA_CELL_REAL];
}

/* Whether a first row with no numbers may still be no header: a title has one cell, and a row of
 * data may have gaps under all its numbers. An index in the first column often has no name. */
static bool is_sparse(const lna_survey *survey, bool names_numbers) {
    int64_t named = 0, unnamed = 0, unnamed_numeric = 0;
    for (int64_t i = 1; i < survey->width; i++) {
        const lna_tally *column = &survey->tallies[i];
        bool lacks_name = !*survey->first[i] && column->text_bytes;
        named += *survey->first[i] != 0;
        unnamed += lacks_name;
        unnamed_numeric += lacks_name && !column->counts[LNA_CELL_WORD];
    }
    return (unnamed && !named) || (unnamed_numeric && !names_numbers);
}

/* Words over numeric columns make a header, and numbers over them make data. Text alone is taken
 * to have a header. */
lna_status lna_detect_header(lna_context *ctx, lna_survey *survey) {
    int64_t word = 0, numbers = 0, labels = 0;
    uint64_t previous = 0;
    for (int64_t i = 0; i < survey->width; i++) {
        const lna_tally *column = &survey->tallies[i];
        lna_cell cell = lna_classify_cell(survey->first[i]);
        lna_column_type type = lna_column_type_of(column);
        bool is_text = !type.in_matrix && column->counts[LNA_CELL_WORD];
        if (cell.kind == LNA_CELL_EMPTY || is_text)
            continue;
        if (cell.kind == LNA_CELL_WORD) {
            word = word || !column->text_bytes ? word : i + 1;
        } else {
            labels +=
                survey->rows && could_label(cell, column) && (!numbers || cell.digits > previous);
            previous = cell.digits;
            numbers++;
        }
    }
    survey->has_header = !numbers;
    const char *fix = "pass {header = true} or {header = false}";
    if (word && numbers)
        return LNA_BAD_FILE(ctx,
                            "line %" PRId64 ", column %" PRId64 ": \"%.40s\" is not a number, but "
                            "others on its line are, so it may or may not be a header; %s",
                            survey->first_line, word, survey->first[word - 1], fix);
    if (!numbers && is_sparse(survey, word))
        return LNA_BAD_FILE(
            ctx, "line %" PRId64 " may be a header, data or a title; %s, or {skip = %" PRId64 "}",
            survey->first_line, fix, survey->first_line);
    if (labels > 1 && labels == numbers)
        return LNA_BAD_FILE(ctx, "the numbers on line %" PRId64 " may be column names; %s",
                            survey->first_line, fix);
    return LNA_OK;
}
