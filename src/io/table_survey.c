/* The first pass over a table: its size, what each column holds, and its pieces. */
#include <inttypes.h>
#include <stdlib.h>

#include "core/process.h"
#include "io/table.h"

/* A piece of a wide table has at least this many bytes for each column. */
enum { BYTES_PER_COLUMN = LNA_PIECE_BYTES / 1024 + 1 };
/* How far down a wider row still suggests that a title came first. */
enum { TITLE_LINES = 20 };

/* A line of 0 stands for none. */
typedef struct {
    lna_row shortest;
    int64_t blank_line, last_line; /* the first that is blank, and the last with data */
    int64_t comment_line;          /* the first comment that has as many cells as a row */
} findings;

typedef struct {
    lna_scanner scan;
    const lna_table_place *place;
    lna_survey *survey;
    lna_tally *tallies;
    int64_t rows, first_row;
    findings found;
    bool is_staged;
    lna_stage stage;
} surveyor;

static lna_status ragged(lna_scanner *scan, const lna_survey *survey, const lna_row *row) {
    char hint[100] = "";
    if (row->count < survey->width && row->is_unfinished)
        snprintf(hint, sizeof hint, "; the file seems to be cut short");
    else if (row->count > survey->width && row->line < survey->first_line + TITLE_LINES)
        snprintf(hint, sizeof hint, "; if the table starts there, pass {skip = %" PRId64 "}",
                 row->line - 1);
    return LNA_SCAN_FAIL(
        scan, "line %" PRId64 " has %" PRId64 " cell%s, but line %" PRId64 " has %" PRId64 "%s",
        row->line, row->count, row->count == 1 ? "" : "s", survey->first_line, survey->width, hint);
}

static lna_status survey_row(void *data, lna_scanner *scan) {
    surveyor *state = data;
    const lna_row *row = &scan->row;
    findings *found = &state->found;
    int64_t width = state->survey->width;
    if (!lna_is_data(&state->place->file.load->options, row)) {
        int64_t *line = row->kind == LNA_ROW_BLANK ? &found->blank_line : &found->comment_line;
        if (!*line && (row->kind == LNA_ROW_BLANK || row->count == width))
            *line = row->line;
        return LNA_OK;
    }
    for (int64_t i = width; i < row->count; i++)
        if (row->cells[i].length)
            return ragged(scan, state->survey, row);
    if (row->count < found->shortest.count && row->kind != LNA_ROW_BLANK)
        found->shortest = *row;
    for (int64_t i = 0; i < width; i++)
        lna_tally_cell(&state->tallies[i], lna_cell_at(row, i));
    state->is_staged = state->is_staged && lna_stage_row(&state->stage, row, width);
    found->last_line = row->line;
    state->rows++;
    return LNA_OK;
}

static void survey_piece(void *wave, int thread, int64_t index) {
    (void)thread;
    surveyor *state = (surveyor *)wave + index;
    int64_t width = state->survey->width;
    state->rows = state->stage.count = 0;
    state->is_staged = !state->survey->early.is_lost;
    state->found = (findings){.shortest.count = width};
    if (!state->tallies && !(state->tallies = malloc(width * sizeof *state->tallies))) {
        LNA_SCAN_OUT_OF_MEMORY(&state->scan);
        return;
    }
    memset(state->tallies, 0, width * sizeof *state->tallies);
    lna_scan_rows(&state->place->file, &state->scan, survey_row, state);
}

static lna_status add_piece(lna_context *ctx, lna_survey *survey, lna_piece piece) {
    if (!(survey->piece_count & (survey->piece_count - 1))) {
        lna_piece *grown = reallocarray(survey->pieces, 2 * survey->piece_count + 1, sizeof *grown);
        if (!grown)
            return LNA_OUT_OF_MEMORY(ctx);
        survey->pieces = grown;
    }
    if (!(piece.text_before = malloc(survey->width * sizeof *piece.text_before)))
        return LNA_OUT_OF_MEMORY(ctx);
    for (int64_t i = 0; i < survey->width; i++)
        piece.text_before[i] = survey->tallies[i].text_bytes;
    piece.row = survey->rows;
    survey->pieces[survey->piece_count++] = piece;
    return LNA_OK;
}

/* Adds a piece's results to the whole, whose scan says where that piece must start. */
static lna_status merge(lna_context *ctx, surveyor *whole, const surveyor *part) {
    lna_survey *survey = whole->survey;
    lna_scanner *at = &whole->scan;
    LNA_TRY(add_piece(ctx, survey,
                      (lna_piece){at->next, part->scan.next, at->line, .rows = part->rows}));
    for (int64_t i = 0; i < survey->width; i++) {
        for (int kind = 0; kind < LNA_CELL_KINDS; kind++)
            survey->tallies[i].counts[kind] += part->tallies[i].counts[kind];
        survey->tallies[i].text_bytes += part->tallies[i].text_bytes;
        survey->tallies[i].traits |= part->tallies[i].traits;
    }
    survey->rows += part->rows;
    int64_t shift = lna_lines_before(&part->scan, at);
    findings *all = &whole->found;
    if (part->found.shortest.count < all->shortest.count) {
        all->shortest = part->found.shortest;
        all->shortest.line += shift;
    }
    if (part->found.blank_line && !all->blank_line)
        all->blank_line = part->found.blank_line + shift;
    if (part->found.comment_line && !all->comment_line)
        all->comment_line = part->found.comment_line + shift;
    if (part->found.last_line)
        all->last_line = part->found.last_line + shift;
    return lna_pass_piece(ctx, &part->scan, at);
}

static void place_piece(void *wave, int thread, int64_t index) {
    (void)thread;
    const surveyor *state = (surveyor *)wave + index;
    lna_early_place(&state->survey->early, &state->stage, state->first_row);
}

static void place_wave(const lna_loading *load, surveyor *wave, int64_t count) {
    lna_early *early = &wave->survey->early;
    for (int64_t i = 0; i < count; i++)
        if (!wave[i].is_staged)
            lna_early_give_up(early);
    if (!early->is_lost && !early->matrix)
        lna_early_start(load, wave->survey);
    if (early->matrix)
        lna_parallel(load->ctx->shared.config.threads, count, place_piece, wave);
}

static lna_status survey_wave(surveyor *whole, surveyor *wave, int64_t count, int64_t piece_bytes) {
    lna_context *ctx = whole->place->file.load->ctx;
    for (int64_t i = 0; i < count; i++) {
        wave[i].place = whole->place, wave[i].survey = whole->survey;
        lna_aim_piece(&wave[i].scan, &whole->scan, i, piece_bytes);
    }
    lna_parallel(ctx->shared.config.threads, count, survey_piece, wave);
    LNA_TRY(lna_scan_status(ctx, &wave->scan));
    int64_t merged = 0;
    for (surveyor *part = wave; merged < count && lna_piece_follows(&part->scan, &whole->scan);
         part++, merged++) {
        part->first_row = whole->survey->rows;
        LNA_TRY(merge(ctx, whole, part));
    }
    place_wave(whole->place->file.load, wave, merged);
    return LNA_OK;
}

static lna_status survey_body(surveyor *whole) {
    const lna_loading *load = whole->place->file.load;
    int64_t piece_bytes = lna_most(LNA_PIECE_BYTES, BYTES_PER_COLUMN * whole->survey->width);
    int64_t size = lna_wave_size(load->ctx, lna_parts(load->bytes, piece_bytes));
    surveyor *wave = lna_new_wave(size, sizeof *wave);
    if (!wave)
        return LNA_OUT_OF_MEMORY(load->ctx);
    lna_status status = LNA_OK;
    for (int64_t left = 0; !status && (left = load->bytes - whole->scan.next);)
        status =
            survey_wave(whole, wave, lna_least(size, lna_parts(left, piece_bytes)), piece_bytes);
    for (int64_t i = 0; i < size; i++) {
        lna_scan_free(&wave[i].scan);
        free(wave[i].tallies);
        free(wave[i].stage.values);
    }
    free(wave);
    return status;
}

static lna_status keep_first_row(void *data, lna_scanner *scan) {
    lna_survey *survey = data;
    const lna_row *row = &scan->row;
    scan->stop = 0;
    survey->first = calloc(row->count, sizeof *survey->first);
    survey->tallies = calloc(row->count, sizeof *survey->tallies);
    if (!survey->first || !survey->tallies)
        return LNA_SCAN_OUT_OF_MEMORY(scan);
    for (; survey->width < row->count; survey->width++)
        if (!(survey->first[survey->width] = strdup(row->cells[survey->width].text)))
            return LNA_SCAN_OUT_OF_MEMORY(scan);
    return LNA_OK;
}

/* A row may lack only columns that are wholly empty, as a trailing delimiter makes. */
static lna_status check_rows(surveyor *whole) {
    const lna_survey *survey = whole->survey;
    const findings *found = &whole->found;
    const lna_load_options *options = &whole->place->file.load->options;
    for (int64_t i = found->shortest.count; i < survey->width; i++)
        if (*survey->first[i] || survey->tallies[i].text_bytes)
            return ragged(&whole->scan, survey, &found->shortest);
    if (survey->width == 1 && found->blank_line && found->blank_line < found->last_line &&
        !options->skip_blank)
        return LNA_SCAN_FAIL(&whole->scan,
                             "line %" PRId64 " is blank, which in a single column may be a missing "
                             "value; pass {skip_blank = false} if so, else {skip_blank = true}",
                             found->blank_line);
    if (found->comment_line && !options->comment && survey->tallies->counts[LNA_CELL_WORD])
        return LNA_SCAN_FAIL(&whole->scan,
                             "line %" PRId64 " may be a comment or a row; pass {comment = \"#\"} "
                             "or {comment = false}",
                             found->comment_line);
    return LNA_OK;
}

/* The first piece is the first row, which has no rows yet in case it is a header. */
static void count_first_row(lna_survey *survey) {
    for (int64_t i = 0; i < survey->width; i++) {
        lna_cell cell = lna_classify_cell(survey->first[i]);
        lna_tally_cell(&survey->tallies[i], &cell);
        for (int64_t k = 1; k < survey->piece_count; k++)
            survey->pieces[k].text_before[i] += cell.length;
    }
    for (int64_t k = 1; k < survey->piece_count; k++)
        survey->pieces[k].row++;
    survey->pieces->rows = 1;
    survey->rows++;
}

static lna_status survey_all(surveyor *whole) {
    const lna_table_place *place = whole->place;
    lna_context *ctx = place->file.load->ctx;
    lna_survey *survey = whole->survey;
    if (lna_scan_rows(&place->file, &whole->scan, keep_first_row, survey))
        return lna_scan_status(ctx, &whole->scan);
    if (!survey->width)
        return LNA_BAD_FILE(ctx, "the file has no rows; it is empty or cut short");
    whole->found.shortest.count = survey->width;
    LNA_TRY(
        add_piece(ctx, survey, (lna_piece){place->start, whole->scan.next, .line = place->line}));
    LNA_TRY(survey_body(whole));
    if (check_rows(whole))
        return lna_scan_status(ctx, &whole->scan);
    if (!place->file.load->options.dialect.header)
        LNA_TRY(lna_detect_header(ctx, survey));
    if (!survey->has_header)
        count_first_row(survey);
    return LNA_OK;
}

lna_status lna_survey_table(const lna_table_place *place, lna_survey *survey) {
    *survey = (lna_survey){.first_line = place->line,
                           .has_header = place->file.load->options.dialect.header == LNA_YES};
    surveyor whole = {
        {place->start, place->line, .stop = INT64_MAX}, .place = place, .survey = survey};
    lna_status status = survey_all(&whole);
    lna_scan_free(&whole.scan);
    return status;
}

void lna_survey_free(lna_survey *survey) {
    for (int64_t i = 0; i < survey->width; i++)
        free(survey->first[i]);
    for (int64_t i = 0; i < survey->piece_count; i++)
        free(survey->pieces[i].text_before);
    free((void *)survey->first);
    free(survey->tallies);
    free(survey->pieces);
    lna_free(survey->early.matrix);
}
