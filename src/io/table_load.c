/* Loads CSV: from the survey it names the columns and takes their memory, then fills them. */
#include <inttypes.h>
#include <search.h>
#include <stdlib.h>

#include "io/table.h"

typedef struct {
    int64_t index; /* among the file's columns */
    lna_column_type type;
    double *reals;
    uint64_t *integers;
    char *text, *text_end; /* the room left for its strings */
} column_plan;

typedef struct {
    lna_context *ctx;
    const lna_load_options *options;
    lna_survey survey;
    lna_contents *contents;
    column_plan *plans; /* one an entry */
    int64_t row;
} loader;

/* ---- Planning ---- */

/* An empty name becomes "column3", and a repeated one gets "_3" added. */
static lna_status name_entry(loader *load, struct hsearch_data *names, int64_t i) {
    int64_t number = load->plans[i].index + 1;
    const char *heading = load->survey.columns[number - 1].first;
    char *name = NULL;
    int length = load->survey.has_header && *heading
                     ? asprintf(&name, "%s", lna_without_apostrophe(heading))
                     : asprintf(&name, "column%" PRId64, number);
    ENTRY *found = NULL;
    while (length >= 0 && hsearch_r((ENTRY){name, NULL}, FIND, &found, names)) {
        char *taken = name;
        length = asprintf(&name, "%s_%" PRId64, taken, number);
        free(taken);
    }
    if (length < 0)
        return LNA_OUT_OF_MEMORY(load->ctx);
    load->contents->entries[i].name = name;
    hsearch_r((ENTRY){name, &load->plans[i]}, ENTER, &found, names);
    return LNA_OK;
}

static lna_status name_entries(loader *load) {
    struct hsearch_data names = {0};
    if (!hcreate_r(2 * load->contents->count + 1, &names))
        return LNA_OUT_OF_MEMORY(load->ctx);
    lna_status status = LNA_OK;
    for (int64_t i = 0; !status && i < load->contents->count; i++)
        status = name_entry(load, &names, i);
    for (int64_t i = 0; !status && i < load->options->text_count; i++) {
        const char *name = load->options->text[i];
        ENTRY *found = NULL;
        if (hsearch_r((ENTRY){(char *)name, NULL}, FIND, &found, &names))
            ((column_plan *)found->data)->type = (lna_column_type){LNA_DEFAULT_DTYPE, false};
        else
            status = LNA_FAIL(load->ctx, LNA_INVALID, "there is no column \"%.60s\"", name);
    }
    hdestroy_r(&names);
    return status;
}

static bool is_used(const lna_survey *survey, int64_t index) {
    return *survey->columns[index].first || survey->columns[index].text_bytes;
}

/* Columns with neither a name nor a value are left out: with no header only at the margins, since
 * the others are then known by their positions. */
static lna_status plan_columns(loader *load) {
    const lna_survey *survey = &load->survey;
    lna_contents *contents = load->contents;
    load->plans = calloc(survey->width, sizeof *load->plans);
    contents->entries = calloc(survey->width, sizeof *contents->entries);
    if (!load->plans || !contents->entries)
        return LNA_OUT_OF_MEMORY(load->ctx);
    int64_t end = survey->width;
    while (end && !is_used(survey, end - 1))
        end--;
    for (int64_t i = 0; i < end; i++)
        if (is_used(survey, i) || (!survey->has_header && contents->count))
            load->plans[contents->count++] =
                (column_plan){.index = i, .type = lna_column_type_of(&survey->columns[i].tally)};
    return name_entries(load);
}

/* Gives 0 if the numbers leave it open: where commas do not separate cells, 1,234 alone may be a
 * thousand, and so may 1.234 beside semicolons. */
static char detect_decimal(const loader *load) {
    bool point = false, comma = false, open_point = false, open_comma = false;
    for (int64_t i = 0; i < load->contents->count; i++) {
        const lna_column_survey *column = &load->survey.columns[load->plans[i].index];
        if (!load->plans[i].type.in_matrix)
            continue;
        point |= column->marks[0][0], open_point |= column->marks[0][1];
        comma |= column->marks[1][0], open_comma |= column->marks[1][1];
    }
    char delimiter = load->contents->dialect.delimiter;
    if (point || delimiter == ',')
        return '.';
    if (comma)
        return ',';
    return open_comma || (open_point && delimiter == ';') ? '\0' : '.';
}

static lna_status allocate_column(loader *load, column_plan *plan, lna_entry *entry) {
    int64_t rows = load->survey.rows;
    if (plan->type.in_matrix)
        plan->reals = (double *)lna_data(load->contents->array) + (entry->place - 1) * rows;
    if (plan->type.dtype == LNA_DEFAULT_DTYPE) {
        int64_t bytes = load->survey.columns[plan->index].text_bytes + rows;
        if (!(entry->text = malloc(rows * sizeof *entry->text + bytes + 1)))
            return LNA_OUT_OF_MEMORY(load->ctx);
        entry->length = rows;
        plan->text = (char *)(entry->text + rows);
        plan->text_end = plan->text + bytes;
    } else if (plan->type.dtype != LNA_F64) {
        lna_options options = {plan->type.dtype, LNA_ORDER_F, LNA_CPU};
        if (!(entry->array = lna_empty(load->ctx, 1, &rows, options)))
            return lna_failure(load->ctx);
        plan->integers = (uint64_t *)lna_data(entry->array);
    }
    return LNA_OK;
}

static lna_status allocate(loader *load) {
    lna_contents *contents = load->contents;
    int64_t dims[2] = {load->survey.rows, 0};
    for (int64_t i = 0; i < contents->count; i++)
        if (load->plans[i].type.in_matrix)
            contents->entries[i].place = ++dims[1];
    contents->array = lna_empty(load->ctx, 2, dims, (lna_options){LNA_F64, LNA_ORDER_F, LNA_CPU});
    lna_status status = contents->array ? LNA_OK : lna_failure(load->ctx);
    for (int64_t i = 0; !status && i < contents->count; i++)
        status = allocate_column(load, &load->plans[i], &contents->entries[i]);
    return status;
}

/* ---- Filling ---- */

static lna_status changed(const loader *load) {
    return LNA_BAD_FILE(load->ctx, "the file changed while it was being read");
}

static bool looks_like_header(const lna_row *row) {
    int64_t words = 0;
    for (int64_t i = 0; i < row->count; i++) {
        lna_cell_kind kind = lna_classify_cell(row->cells[i]).kind;
        if (kind != LNA_CELL_WORD && kind != LNA_CELL_EMPTY)
            return false;
        words += kind == LNA_CELL_WORD;
    }
    return words > 1;
}

static lna_status bad_cell(const loader *load, const lna_row *row, int64_t i, const char *cause) {
    const char *name = load->contents->entries[i].name;
    int64_t index = load->plans[i].index;
    char fix[120];
    if (looks_like_header(row))
        snprintf(fix, sizeof fix,
                 "pass {skip = %" PRId64 "} if this is the header, or {skip = %" PRId64
                 "} if data start below",
                 row->line - 1, row->line);
    else
        snprintf(fix, sizeof fix, "to read the column as text, pass {text = {\"%.60s\"}}", name);
    return LNA_BAD_FILE(load->ctx, "line %" PRId64 ", column %" PRId64 " (%.40s): \"%.40s\" %s; %s",
                        row->line, index + 1, name, row->cells[index], cause, fix);
}

/* Why a cell cannot go into the matrix, or NULL. */
static const char *objection(lna_cell cell, char decimal) {
    if (cell.kind == LNA_CELL_WORD)
        return "is not a number";
    if (cell.kind == LNA_CELL_FORMATTED)
        return "is not a plain number";
    if (cell.rounds)
        return "would be rounded in a column of f64";
    if (!cell.mark || cell.mark == decimal)
        return NULL;
    if (!decimal)
        return "may have decimals or thousands; name the decimal mark with the option decimal";
    return decimal == '.' ? "has a comma, but the decimal mark is a point (option decimal)"
                          : "has a point, but the decimal mark is a comma (option decimal)";
}

static lna_status fill_cell(loader *load, const lna_row *row, int64_t i) {
    column_plan *plan = &load->plans[i];
    char nothing[] = "";
    char *text = plan->index < row->count ? row->cells[plan->index] : nothing;
    if (plan->text) {
        const char *bare = lna_without_apostrophe(text);
        load->contents->entries[i].text[load->row] = plan->text;
        if (!(plan->text = memccpy(plan->text, bare, '\0', plan->text_end - plan->text)))
            return changed(load);
    }
    if (!plan->integers && !plan->reals)
        return LNA_OK;
    lna_cell cell = lna_classify_cell(text);
    if (plan->integers) {
        if (cell.kind != LNA_CELL_INTEGER)
            return changed(load);
        plan->integers[load->row] = cell.is_negative ? 0 - cell.magnitude : cell.magnitude;
    }
    if (!plan->reals)
        return LNA_OK;
    const char *cause = objection(cell, load->contents->dialect.decimal);
    if (!cause && !lna_cell_value(cell, text, &plan->reals[load->row]))
        cause = "is beyond the range of f64";
    return cause ? bad_cell(load, row, i, cause) : LNA_OK;
}

static lna_status fill_row(void *state, const lna_row *row) {
    loader *load = state;
    if (row->line < load->survey.first_line + load->survey.has_header ||
        (row->is_blank && load->options->skip_blank != LNA_NO))
        return LNA_OK;
    lna_status status = load->row < load->survey.rows ? LNA_OK : changed(load);
    for (int64_t i = 0; !status && i < load->contents->count; i++)
        status = fill_cell(load, row, i);
    load->row++;
    return status;
}

/* A column of f64 is a view of the matrix. One of integers is a copy, and is read-only if a save
 * would take its values from the matrix. */
static lna_status deliver(const loader *load) {
    lna_context *ctx = load->ctx;
    lna_contents *contents = load->contents;
    lna_status status = lna_deliver(ctx, &contents->array, load->options->device);
    for (int64_t i = 0; !status && i < contents->count; i++) {
        lna_entry *entry = &contents->entries[i];
        if (entry->array) {
            status = lna_deliver(ctx, &entry->array, load->options->device);
            if (entry->place)
                lna_protect(entry->array, "a copy of one of the matrix's columns");
        } else if (!entry->text) {
            lna_index column[2] = {{LNA_INDEX_ALL}, {.kind = LNA_INDEX_AT, .first = entry->place}};
            entry->array = lna_slice(ctx, contents->array, 2, column);
            status = entry->array ? LNA_OK : lna_failure(ctx);
        }
    }
    return status;
}

static lna_status load_table(loader *load, lna_table_source *source) {
    lna_dialect *dialect = &load->contents->dialect;
    *dialect = load->options->dialect;
    lna_status status = lna_find_table(source, load->options->skip, dialect);
    if (status || (status = lna_survey_table(source, load->options, &load->survey)) ||
        (status = plan_columns(load)) || (status = allocate(load)))
        return status;
    dialect->header = load->survey.has_header ? LNA_YES : LNA_NO;
    if (!dialect->decimal)
        dialect->decimal = detect_decimal(load);
    if ((status = lna_scan_table(source, fill_row, load)))
        return status;
    return load->row == load->survey.rows ? deliver(load) : changed(load);
}

lna_status lna_load_csv(lna_context *ctx, lna_input input, const lna_load_options *options,
                        lna_contents *contents) {
    loader load = {.ctx = ctx, .options = options, .contents = contents};
    lna_status status = load_table(&load, &(lna_table_source){.ctx = ctx, .stream = input.stream});
    lna_survey_free(&load.survey);
    free(load.plans);
    return status;
}
