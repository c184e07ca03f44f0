/* Finds where a table starts in its file, and the delimiter that splits it, from its first rows. */
#include <inttypes.h>
#include <stdlib.h>

#include "io/table.h"

enum { SAMPLE_ROWS = 100, TITLE_ROWS = 20, SAMPLE_BYTES = 1 << 20, LEAST_ROWS = 4 };

#define DELIMITERS ",;\t|"

typedef struct {
    int64_t start;
    int64_t count, filled, words, numbers, comma_numbers;
    int64_t leftovers; /* cells that hold a quote or another delimiter, and are not in quotes */
    bool starts_with_number;
} row_summary;

/* How the first rows look when split at one delimiter. */
typedef struct {
    char delimiter;
    bool is_valid;
    int count, titles;
    row_summary rows[SAMPLE_ROWS];
    /* Below the titles. All but `width` and `ragged` also leave out a first row with words. */
    int64_t width, ragged, split, leftovers;
    row_summary sum;
} sample;

static lna_status sample_row(void *state, lna_scanner *scan) {
    sample *seen = state;
    const lna_row *row = &scan->row;
    if (row->kind != LNA_ROW_DATA)
        return LNA_OK;
    row_summary *summary = &seen->rows[seen->count++];
    *summary =
        (row_summary){row->start, row->count, .starts_with_number = lna_is_number(row->cells)};
    for (const lna_cell *cell = row->cells; cell < row->cells + row->count; cell++) {
        summary->filled += cell->kind != LNA_CELL_EMPTY;
        summary->words += cell->kind == LNA_CELL_WORD;
        summary->numbers += lna_is_number(cell);
        summary->comma_numbers += (cell->traits & LNA_COMMA) != 0;
        summary->leftovers += cell->kind >= LNA_CELL_FORMATTED && !(cell->traits & LNA_QUOTED) &&
                              strpbrk(cell->text, DELIMITERS "\"");
    }
    if (seen->count == SAMPLE_ROWS ||
        (seen->count >= LEAST_ROWS && scan->next - scan->first > SAMPLE_BYTES))
        scan->stop = 0;
    return LNA_OK;
}

/* Titles are the rows above a row of names that has numbers below it, if none could belong to that
 * table. */
static int count_titles(const sample *seen) {
    for (int at = 1; at <= TITLE_ROWS && at + 1 < seen->count; at++) {
        const row_summary *names = &seen->rows[at];
        if (names->words < 2 || names->words < names->filled || !names[1].numbers ||
            names[1].count != names->count)
            continue;
        for (const row_summary *above = seen->rows; above < names; above++)
            if (above->starts_with_number || (above->filled > 1 && above->count == names->count))
                return 0;
        return at;
    }
    return 0;
}

static lna_status take_sample(const lna_table_place *place, lna_scanner *scan, char delimiter,
                              sample *seen) {
    lna_text_file file = place->file;
    *seen = (sample){.delimiter = file.delimiter = delimiter};
    scan->next = place->start, scan->stop = INT64_MAX;
    lna_status status = lna_scan_rows(&file, scan, sample_row, seen);
    if (status && status != LNA_FILE_ERROR)
        return lna_scan_status(file.load->ctx, scan);
    seen->is_valid = !status;
    seen->titles = file.load->options.dialect.header == LNA_NO ? 0 : count_titles(seen);
    seen->width = seen->rows[seen->titles].count;
    for (int i = seen->titles; i < seen->count; i++) {
        const row_summary *row = &seen->rows[i];
        seen->ragged += row->count != seen->width;
        seen->split += row->count > 1;
        seen->leftovers += row->leftovers;
        if (i > seen->titles || !row->words) {
            seen->sum.count += row->count, seen->sum.words += row->words;
            seen->sum.numbers += row->numbers, seen->sum.comma_numbers += row->comma_numbers;
        }
    }
    return LNA_OK;
}

static bool is_even(const sample *seen) {
    return seen->is_valid && seen->width > 1 && !seen->ragged;
}

static bool is_numeric(const sample *seen) {
    return seen->is_valid && seen->sum.numbers && !seen->sum.words;
}

/* Zero if the delimiter does not make a table. One that splits every row alike beats one that
 * splits most rows, which is still chosen so that the error can name the odd row. */
static int64_t score(const sample *seen) {
    if (is_even(seen))
        return INT64_MAX - seen->leftovers - seen->titles;
    return seen->width > 1 || 2 * seen->split >= seen->count ? seen->split : 0;
}

/* Prose and dates have spaces too, so unless the extension suggests them, they must split numbers
 * and leave no title. */
static bool is_spaced(const lna_loading *load, const sample *spaced, const sample *best) {
    if (is_even(best) && best->delimiter == '\t')
        return false;
    if (is_numeric(spaced) && score(spaced) && (is_even(spaced) || !is_even(best)))
        return true;
    if (score(best) && (best->delimiter != '\t' || !is_even(spaced)))
        return false;
    return load->delimiter == ' ' ? score(spaced) && (is_even(spaced) || spaced->sum.numbers)
                                  : is_even(spaced) && 2 * spaced->sum.numbers > spaced->sum.count;
}

enum { COMMAS, SEMICOLONS, TABS, BARS, SPACES, CANDIDATES };

/* A .tsv file is split at tabs, so one of another kind would pass for a column of text. */
static lna_status choose_tabs(const lna_loading *load, const sample *samples,
                              const sample **chosen) {
    *chosen = &samples[TABS];
    if (samples[TABS].split || is_numeric(&samples[TABS]))
        return LNA_OK;
    for (const sample *seen = samples; seen < samples + SPACES; seen++)
        if (is_even(seen) && seen->sum.numbers)
            return LNA_BAD_FILE(load->ctx,
                                "has no tabs; pass {delimiter = \"%c\"}, or {delimiter = \"\\t\"} "
                                "if it is one column",
                                seen->delimiter);
    return LNA_OK;
}

static lna_status choose(const lna_loading *load, const sample *samples, const sample **chosen) {
    const sample *best = samples, *rival = NULL, *whole = &samples[SEMICOLONS];
    for (const sample *seen = samples + 1; seen < samples + SPACES; seen++)
        if (score(seen) > score(best))
            best = seen, rival = NULL;
        else if (score(seen) == score(best) && is_even(seen))
            rival = seen;
    bool is_one_column = !whole->split && is_numeric(whole);
    if (is_one_column && load->options.dialect.decimal == ',') {
        *chosen = whole;
    } else if (is_one_column && !whole->leftovers && whole->sum.comma_numbers &&
               samples[COMMAS].split && !is_even(&samples[COMMAS])) {
        return LNA_BAD_FILE(load->ctx,
                            "its commas may be decimal marks in one column; pass {decimal = \",\"} "
                            "if so, else {delimiter = \",\"}, with skip for a title");
    } else if (is_spaced(load, &samples[SPACES], best)) {
        *chosen = &samples[SPACES];
        if (is_one_column && load->delimiter != ' ' && !samples[TABS].split)
            return LNA_BAD_FILE(load->ctx, "its spaces may separate thousands; if they separate "
                                           "cells, pass {delimiter = \" \"}");
    } else if (rival) {
        return LNA_BAD_FILE(load->ctx,
                            "cells could be separated by '%c' or by '%c'; pass delimiter",
                            best->delimiter, rival->delimiter);
    } else {
        *chosen = best;
    }
    return LNA_OK;
}

/* Gives the start of the row below the titles. */
static lna_status find_delimiter(lna_table_place *place, lna_scanner *scan, int64_t *first_row) {
    const lna_loading *load = place->file.load;
    const char given[] = {place->file.delimiter, '\0'};
    const char *candidates = *given ? given : DELIMITERS " ";
    sample *samples = malloc(CANDIDATES * sizeof *samples);
    const sample *chosen = samples;
    lna_status status = samples ? LNA_OK : LNA_OUT_OF_MEMORY(load->ctx);
    for (int i = 0; !status && candidates[i]; i++)
        status = take_sample(place, scan, candidates[i], &samples[i]);
    if (!status && !*given)
        status = (load->delimiter == '\t' ? choose_tabs : choose)(load, samples, &chosen);
    if (!status) {
        place->file.delimiter = chosen->delimiter;
        *first_row = chosen->titles ? chosen->rows[chosen->titles].start : 0;
        if (chosen->width <= 1 && place->file.comments == LNA_LIKELY_COMMENTS)
            place->file.comments = LNA_SPACED_COMMENTS;
    }
    free(samples);
    return status;
}

/* Lines are skipped unsplit, since they may have stray quotes. */
static lna_status skip_lines(lna_table_place *place, int64_t count) {
    const lna_loading *load = place->file.load;
    lna_file_reader file;
    lna_reader *reader = lna_start_reading(&file, load->ctx, load->file, load->bytes);
    reader->position = place->start;
    for (char c = 0, previous = 0; lna_left(reader); previous = c) {
        LNA_TRY(lna_take_bytes(reader, &c, 1));
        bool ends_pair = c == '\n' && previous == '\r';
        if (place->line > count && !ends_pair)
            break;
        place->line += !ends_pair && (c == '\n' || c == '\r');
        place->start = reader->position;
    }
    return LNA_OK;
}

typedef struct {
    lna_table_place *place;
    int64_t first_row;
    FILE *notes;
} preamble;

static lna_status note_row(void *state, lna_scanner *scan) {
    preamble *above = state;
    const lna_row *row = &scan->row;
    if (row->kind == LNA_ROW_DATA && row->start >= above->first_row) {
        scan->stop = 0;
        return LNA_OK;
    }
    above->place->start = scan->next;
    above->place->line = scan->line;
    int64_t count = row->kind == LNA_ROW_BLANK ? 0 : row->kind == LNA_ROW_COMMENT ? 1 : row->count;
    while (count && !row->cells[count - 1].length)
        count--;
    for (int64_t i = 0; i < count; i++)
        fprintf(above->notes, "%s%c", row->cells[i].text,
                i + 1 < count ? above->place->file.delimiter : '\n');
    return LNA_OK;
}

static lna_status take_notes(lna_table_place *place, lna_scanner *scan, int64_t first_row) {
    const lna_loading *load = place->file.load;
    char *notes = NULL;
    size_t length = 0;
    preamble above = {place, first_row, open_memstream(&notes, &length)};
    if (!above.notes)
        return LNA_OUT_OF_MEMORY(load->ctx);
    scan->next = place->start, scan->line = place->line, scan->stop = INT64_MAX;
    lna_scan_rows(&place->file, scan, note_row, &above);
    bool is_lost = ferror(above.notes) | fclose(above.notes);
    if (length)
        load->contents->notes = notes;
    else
        free(notes);
    return is_lost ? LNA_OUT_OF_MEMORY(load->ctx) : lna_scan_status(load->ctx, scan);
}

lna_status lna_find_table(const lna_loading *load, lna_table_place *place) {
    const lna_load_options *options = &load->options;
    lna_text_file file = {load, options->dialect.delimiter, '#', LNA_LIKELY_COMMENTS};
    if (options->comment) {
        file.comment = options->comment;
        file.comments = options->comment == '\n' ? LNA_NO_COMMENTS : LNA_ALL_COMMENTS;
    }
    *place = (lna_table_place){file, 0, 1};
    LNA_TRY(lna_skip_bom(load, &place->start));
    load->contents->dialect.bom = place->start > 0;
    /* Excel's way to state the delimiter: a first line such as "sep=;". */
    char opening[8] = "";
    const char *cause =
        lna_read_at(load->file, opening, lna_least(load->bytes - place->start, 7), place->start);
    if (cause)
        return LNA_BAD_FILE(load->ctx, "%s", cause);
    bool is_stated = !strncmp(opening, "sep=", 4) && strcspn(opening, "\r\n") == 5 &&
                     strchr(DELIMITERS, opening[4]);
    if (!file.delimiter && is_stated)
        place->file.delimiter = opening[4];
    LNA_TRY(skip_lines(place, lna_most(options->skip, is_stated)));
    lna_scanner scan = {0};
    int64_t first_row = 0;
    lna_status status = find_delimiter(place, &scan, &first_row);
    if (!status)
        status = take_notes(place, &scan, first_row);
    lna_scan_free(&scan);
    load->contents->dialect.delimiter = place->file.delimiter;
    return status;
}
