/* Loads Matrix Market files: a banner, comments, the size, then a line for each value. */
#include <inttypes.h>
#include <strings.h>

#include "io/rows.h"
#include "lunarray_sparse.h"

enum { GENERAL, SYMMETRIC, SKEW, HERMITIAN };
enum { PATTERN, INTEGER, UNSIGNED, COMPLEX, REAL, DOUBLE };

/* A value of any field; a complex one has both parts. */
typedef union {
    uint64_t bits;
    double parts[2];
} element;

typedef struct {
    lna_loading *load;
    bool is_sparse;
    int field, symmetry;
    lna_dtype dtype;
    int64_t dims[2], count; /* as the size line says, or implies */
    int64_t seen, stored, room;
    int64_t row, column; /* of a dense file's next value, from 0 */
    bool sides[2];       /* whether entries lay below and above the diagonal */
    char *values;
    int64_t *indices; /* room x 2 */
} reading;

static int find_word(const lna_cell *cell, const char *const *words) {
    for (int i = 0; words[i]; i++)
        if (!strcasecmp(cell->text, words[i]))
            return i;
    return -1;
}
#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

static lna_status read_banner(void *state, lna_scanner *scan) {
    static const lna_dtype dtypes[] = {LNA_F64, LNA_S64, LNA_U64, LNA_C64, LNA_F64, LNA_F64};
    reading *read = state;
    const lna_cell *cells = scan->row.cells;
    scan->stop = 0;
    if (scan->row.is_unfinished)
        return LNA_SCAN_FAIL(scan, LNA_CUT_SHORT);
    if (scan->row.count != 5 || find_word(cells, WORDS("%%MatrixMarket", "%MatrixMarket")) < 0 ||
        strcasecmp(cells[1].text, "matrix"))
        return LNA_SCAN_FAIL(scan,
                             "does not begin with \"%%%%MatrixMarket matrix\" and three words");
    int layout = find_word(&cells[2], WORDS("array", "coordinate"));
    read->field = find_word(
        &cells[3], WORDS("pattern", "integer", "unsigned-integer", "complex", "real", "double"));
    read->symmetry =
        find_word(&cells[4], WORDS("general", "symmetric", "skew-symmetric", "hermitian"));
    if (layout < 0 || read->field < 0 || read->symmetry < 0 ||
        (read->field == PATTERN && !layout) || (read->field == UNSIGNED && read->symmetry == SKEW))
        return LNA_SCAN_FAIL(scan, "\"%.20s %.20s %.20s\" is no kind of matrix", cells[2].text,
                             cells[3].text, cells[4].text);
    read->is_sparse = layout;
    read->dtype = dtypes[read->field];
    return LNA_OK;
}

/* A number that the end of the file cuts still looks like one, so each line must have its end. */
static lna_status check_line(lna_scanner *scan, int64_t count) {
    const lna_row *row = &scan->row;
    if (row->is_unfinished)
        return LNA_SCAN_FAIL(scan, LNA_CUT_SHORT ", or line %" PRId64 " lacks its line end",
                             row->line);
    if (row->count != count)
        return LNA_SCAN_FAIL(scan, "line %" PRId64 " has %" PRId64 " numbers, not %" PRId64,
                             row->line, row->count, count);
    return LNA_OK;
}

static lna_status bad_cell(lna_scanner *scan, const lna_cell *cell, const char *expected) {
    return LNA_SCAN_FAIL(scan, "line %" PRId64 ", column %d: \"%.40s\" is not %s", scan->row.line,
                         (int)(cell - scan->row.cells) + 1, cell->text, expected);
}

static bool is_within(const lna_cell *cell, int64_t low, int64_t high) {
    return cell->kind == LNA_CELL_INTEGER && !(cell->traits & (LNA_BEYOND_S64 | LNA_BEYOND_U64)) &&
           (int64_t)cell->digits >= low && (int64_t)cell->digits <= high;
}

static lna_status read_size(void *state, lna_scanner *scan) {
    reading *read = state;
    const lna_cell *cells = scan->row.cells;
    if (scan->row.is_blank || scan->row.is_comment)
        return LNA_OK;
    scan->stop = 0;
    LNA_TRY(check_line(scan, 2 + read->is_sparse));
    for (int i = 0; i < 2 + read->is_sparse; i++)
        if (!is_within(&cells[i], 0, INT64_MAX))
            return bad_cell(scan, &cells[i], "a size");
    int64_t rows = read->dims[0] = (int64_t)cells[0].digits;
    read->dims[1] = (int64_t)cells[1].digits;
    if (read->symmetry && rows != read->dims[1])
        return LNA_SCAN_FAIL(scan, "a symmetric matrix must be square");
    if (read->is_sparse)
        read->count = (int64_t)cells[2].digits;
    else if (__builtin_mul_overflow(rows, read->dims[1], &read->count))
        read->count = INT64_MAX;
    else if (read->symmetry)
        read->count = (read->count - rows) / 2 + (read->symmetry == SKEW ? 0 : rows);
    if (read->count > (read->load->bytes - scan->next) / 2)
        return LNA_SCAN_FAIL(scan, LNA_CUT_SHORT ": it has no room for %" PRId64 " values",
                             read->count);
    read->row = read->symmetry == SKEW;
    return LNA_OK;
}

static lna_status read_value(const reading *read, lna_scanner *scan, const lna_cell *cell,
                             element *value) {
    if (read->field == INTEGER || read->field == UNSIGNED) {
        value->bits = lna_cell_bits(cell);
        bool fits = !(cell->traits & (read->field == INTEGER ? LNA_BEYOND_S64 : LNA_BEYOND_U64)) &&
                    (read->symmetry != SKEW || value->bits != 1ULL << 63);
        return cell->kind == LNA_CELL_INTEGER && fits
                   ? LNA_OK
                   : bad_cell(scan, cell, "an integer of 64 bits");
    }
    for (int i = 0; cell < scan->row.cells + scan->row.count; i++, cell++)
        if (!cell->kind || cell->kind > LNA_CELL_REAL || cell->traits & LNA_COMMA ||
            !lna_cell_value(cell, &value->parts[i]))
            return bad_cell(scan, cell, "a number in the range of f64");
    return LNA_OK;
}

static void store(reading *read, int64_t row, int64_t column, const element *value) {
    int64_t place = read->is_sparse ? read->stored++ : row + column * read->dims[0];
    if (read->is_sparse) {
        read->indices[place] = row + 1;
        read->indices[place + read->room] = column + 1;
    }
    if (read->field == COMPLEX)
        memcpy(read->values + place * sizeof *value, value, sizeof *value);
    else
        memcpy(read->values + place * sizeof value->bits, value, sizeof value->bits);
}

static element mirror(const reading *read, element value) {
    if (read->symmetry == SKEW && read->field == INTEGER)
        value.bits = 0 - value.bits;
    else if (read->symmetry == SKEW)
        value.parts[0] = -value.parts[0];
    if (read->symmetry != SYMMETRIC)
        value.parts[1] = -value.parts[1];
    return value;
}

static lna_status read_entry(void *state, lna_scanner *scan) {
    reading *read = state;
    const lna_cell *cells = scan->row.cells;
    if (scan->row.is_blank || scan->row.is_comment)
        return LNA_OK;
    int indices = 2 * read->is_sparse;
    LNA_TRY(check_line(scan, indices + (read->field != PATTERN) + (read->field == COMPLEX)));
    if (read->seen++ == read->count)
        return LNA_SCAN_FAIL(scan, "line %" PRId64 " is past the %" PRId64 " values declared",
                             scan->row.line, read->count);
    for (int i = 0; i < indices; i++)
        if (!is_within(&cells[i], 1, read->dims[i]))
            return bad_cell(scan, &cells[i], "an index within the matrix");
    int64_t row = indices ? (int64_t)cells[0].digits - 1 : read->row++;
    int64_t column = indices ? (int64_t)cells[1].digits - 1 : read->column;
    if (!indices && read->row == read->dims[0]) {
        read->column++;
        read->row = read->symmetry ? read->column + (read->symmetry == SKEW) : 0;
    }
    element value = {.parts = {1, 0}};
    LNA_TRY(read_value(read, scan, cells + indices, &value));
    store(read, row, column, &value);
    if (!read->symmetry || row == column)
        return LNA_OK;
    read->sides[row < column] = true;
    if (read->sides[0] && read->sides[1])
        return LNA_SCAN_FAIL(scan, "line %" PRId64 ": a symmetric file must list only one triangle",
                             scan->row.line);
    value = mirror(read, value);
    store(read, column, row, &value);
    return LNA_OK;
}

static lna_status read_entries(reading *read, const lna_text_file *file, lna_scanner *scan) {
    enum { STEP_BYTES = 1 << 22 };
    lna_context *ctx = read->load->ctx;
    while (scan->next < read->load->bytes) {
        int64_t start = scan->next;
        scan->stop = start + STEP_BYTES;
        if (lna_scan_rows(file, scan, read_entry, read))
            return lna_scan_status(ctx, scan);
        LNA_TRY(lna_advance(ctx, scan->next - start));
    }
    if (read->seen < read->count)
        return LNA_BAD_FILE(ctx, LNA_CUT_SHORT ": it has %" PRId64 " of %" PRId64 " values",
                            read->seen, read->count);
    return LNA_OK;
}

static lna_status read_dense(reading *read, const lna_text_file *file, lna_scanner *scan) {
    lna_description matrix = {read->dtype, 2, {read->dims[0], read->dims[1]}};
    lna_array *a = read->load->contents->array = lna_blank(read->load->ctx, &matrix, LNA_ORDER_F);
    if (!a)
        return lna_failure(read->load->ctx);
    read->values = lna_data(a);
    for (int64_t i = 0; read->symmetry == SKEW && i < read->dims[0]; i++)
        store(read, i, i, &(element){.parts = {0, 0}});
    return read_entries(read, file, scan);
}

static lna_status read_sparse(reading *read, const lna_text_file *file, lna_scanner *scan) {
    lna_loading *load = read->load;
    lna_context *ctx = load->ctx;
    int64_t room = read->room = read->symmetry ? 2 * read->count : read->count;
    lna_array *indices = lna_blank(ctx, &(lna_description){LNA_S64, 2, {room, 2}}, LNA_ORDER_F);
    lna_array *values = lna_blank(ctx, &(lna_description){read->dtype, 1, {room}}, LNA_ORDER_F);
    if (!indices || !values)
        return lna_failure(ctx);
    read->indices = (int64_t *)lna_data(indices);
    read->values = lna_data(values);
    LNA_TRY(read_entries(read, file, scan));
    lna_index stored = {room ? LNA_INDEX_RANGE : LNA_INDEX_ALL, 1, read->stored, 1, NULL};
    load->contents->sparse = lna_sparse_new(
        ctx, lna_slice(ctx, indices, 1, &stored), lna_slice(ctx, values, 1, &stored), 2, read->dims,
        (lna_options){.dtype = load->options.dtype, .device = load->options.device});
    return load->contents->sparse ? LNA_OK : lna_failure(ctx);
}

static lna_status read_file(reading *read, lna_scanner *scan) {
    lna_context *ctx = read->load->ctx;
    lna_text_file file = {read->load, ' ', '%', LNA_NO_COMMENTS};
    scan->stop = INT64_MAX;
    if (lna_scan_rows(&file, scan, read_banner, read))
        return lna_scan_status(ctx, scan);
    file.comments = LNA_ALL_COMMENTS;
    scan->stop = INT64_MAX;
    if (lna_scan_rows(&file, scan, read_size, read))
        return lna_scan_status(ctx, scan);
    if (read->dims[0] < 0)
        return LNA_BAD_FILE(ctx, LNA_CUT_SHORT);
    return (read->is_sparse ? read_sparse : read_dense)(read, &file, scan);
}

static lna_status load_market(lna_loading *load) {
    reading read = {.load = load, .dims = {-1}};
    lna_scanner scan = {.next = lna_bom_bytes(load), .line = 1};
    lna_status status = read_file(&read, &scan);
    lna_scan_free(&scan);
    return status;
}

const lna_format lna_market_format = {.load = load_market, .save = lna_save_market};
