/* What the text of a cell is, and what its cells make a column. */
#include <math.h>
#include <stdlib.h>
#include <strings.h>

#include "io/table.h"

#define DIGITS "0123456789"

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

static const char *skip_digits(const char *at) {
    while (is_digit(*at))
        at++;
    return at;
}

static const char *skip_padding(const char *at) {
    while (*at == ' ' || *at == '\t')
        at++;
    return at;
}

static bool is_one_of(const char *text, const char *const *words) {
    for (; *words; words++)
        if (!strncasecmp(text, *words, strlen(*words)) && !*skip_padding(text + strlen(*words)))
            return true;
    return false;
}

static void describe_integer(lna_cell *cell, const char *digits, const char *end) {
    cell->kind = LNA_CELL_INTEGER;
    cell->is_padded = *digits == '0' && end - digits > 1;
    for (; digits < end; digits++)
        cell->is_huge |= __builtin_mul_overflow(cell->magnitude, 10, &cell->magnitude) |
                         __builtin_add_overflow(cell->magnitude, *digits - '0', &cell->magnitude);
    uint64_t odd_part = cell->magnitude ? cell->magnitude >> __builtin_ctzll(cell->magnitude) : 0;
    cell->rounds = cell->is_huge || odd_part >> 53;
}

/* Digits, with a sign, a fraction and an exponent if any. */
static bool is_plain_number(const char *text, lna_cell *cell) {
    const char *digits = text + (*text == '-' || *text == '+');
    const char *whole_end = skip_digits(digits), *end = whole_end;
    lna_cell number = {.kind = LNA_CELL_REAL, .is_negative = *text == '-'};
    if (*end == '.' || (*end == ',' && is_digit(end[1]))) {
        number.mark = *end;
        end = skip_digits(end + 1);
    }
    if (end - digits == (number.mark != 0))
        return false;
    number.may_group = end - whole_end == 4 && whole_end - digits <= 3 && *digits > '0';
    if (*end == 'e' || *end == 'E') {
        const char *exponent = end + 1 + (end[1] == '-' || end[1] == '+');
        if ((end = skip_digits(exponent)) == exponent)
            return false;
        number.may_group = false;
    }
    if (*skip_padding(end))
        return false;
    if (end == whole_end)
        describe_integer(&number, digits, end);
    *cell = number;
    return true;
}

static size_t match_any(const char *at, const char *const *choices) {
    for (; *choices; choices++)
        if (!strncmp(at, *choices, strlen(*choices)))
            return strlen(*choices);
    return 0;
}

static const char *skip_ornaments(const char *at) {
    static const char *const ornaments[] = {" ", "\u00A0", "\u202F", "+", "-", "\u2212", "(",
                                            ")", "%",      "$",      "€", "£", "¥",      NULL};
    for (size_t length = 0; (length = match_any(at, ornaments));)
        at += length;
    return at;
}

static bool is_formatted_number(const char *text) {
    static const char *const separators[] = {",", ".", "'", " ", "\u00A0", "\u202F", NULL};
    const char *digits = skip_ornaments(text), *at = skip_digits(digits);
    if (at == digits)
        return false;
    char separator = 0;
    for (size_t length = 0;
         (separator ? *at == separator : at - digits <= 3) &&
         (length = match_any(at, separators)) && strspn(at + length, DIGITS) == 3;
         at += length + 3)
        separator = *at;
    if ((*at == '.' || *at == ',') && *at != separator && is_digit(at[1]))
        at = skip_digits(at + 1);
    return !*skip_ornaments(at);
}

lna_cell lna_classify_cell(const char *text) {
    static const char *const missing[] = {"NA", "N/A", "#N/A", "<NA>", "NaN", "-NaN", "null", NULL};
    static const char *const infinite[] = {"inf", "infinity", NULL};
    lna_cell cell = {LNA_CELL_EMPTY};
    text = skip_padding(text);
    if (!*text || is_plain_number(text, &cell))
        return cell;
    if (is_one_of(text, missing))
        cell.kind = LNA_CELL_MISSING;
    else if (is_one_of(text + (*text == '-' || *text == '+'), infinite))
        cell.kind = LNA_CELL_REAL;
    else
        cell.kind = is_formatted_number(text) ? LNA_CELL_FORMATTED : LNA_CELL_WORD;
    return cell;
}

bool lna_cell_value(lna_cell cell, char *text, double *value) {
    if (cell.kind <= LNA_CELL_MISSING) {
        *value = NAN;
    } else if (cell.kind == LNA_CELL_INTEGER && !cell.is_huge) {
        *value = cell.is_negative ? -(double)cell.magnitude : (double)cell.magnitude;
    } else {
        if (cell.mark == ',')
            text[strcspn(text, ",")] = '.';
        errno = 0;
        *value = strtod(text, NULL);
        return !errno || (isfinite(*value) && *value != 0);
    }
    return true;
}

bool lna_needs_apostrophe(const char *text, bool numbers_too) {
    const char *bare = text + strspn(text, "'");
    const char *start = bare + strspn(bare, " ");
    if (*start && strchr("=+-@\t\r\n", *start) && lna_classify_cell(start).kind != LNA_CELL_INTEGER)
        return true;
    if (!numbers_too && bare == text)
        return false;
    lna_cell_kind kind = lna_classify_cell(bare).kind;
    return kind != LNA_CELL_EMPTY && kind != LNA_CELL_WORD;
}

const char *lna_without_apostrophe(const char *text) {
    return text + (*text == '\'' && lna_needs_apostrophe(text + 1, true));
}

bool lna_is_year(lna_cell cell) {
    return cell.kind == LNA_CELL_INTEGER && cell.magnitude >= 1900 && cell.magnitude <= 2100;
}

void lna_tally_cell(lna_tally *tally, lna_cell cell) {
    tally->counts[cell.kind]++;
    if (cell.kind != LNA_CELL_INTEGER)
        return;
    tally->any_padded |= cell.is_padded;
    tally->any_rounds |= cell.rounds;
    tally->any_year |= lna_is_year(cell);
    tally->beyond_s64 |= cell.is_huge || cell.magnitude > (uint64_t)INT64_MAX + cell.is_negative;
    tally->beyond_u64 |= cell.is_huge || cell.is_negative;
}

/* A column is numeric unless words outnumber its numbers, so that a stray word is an error. */
lna_column_type lna_column_type_of(const lna_tally *tally) {
    const int64_t *counts = tally->counts;
    int64_t others = counts[LNA_CELL_REAL] + counts[LNA_CELL_FORMATTED];
    if (counts[LNA_CELL_WORD] > counts[LNA_CELL_INTEGER] + others)
        return (lna_column_type){LNA_DEFAULT_DTYPE, false};
    if (others || counts[LNA_CELL_WORD] || !counts[LNA_CELL_INTEGER])
        return (lna_column_type){LNA_F64, true};
    bool has_gaps = counts[LNA_CELL_EMPTY] || counts[LNA_CELL_MISSING];
    lna_column_type type = {LNA_DEFAULT_DTYPE, !tally->any_rounds};
    if (tally->any_padded)
        return type;
    if (has_gaps)
        type.dtype = type.in_matrix ? LNA_F64 : LNA_DEFAULT_DTYPE;
    else if (!tally->beyond_s64)
        type.dtype = LNA_S64;
    else if (!tally->beyond_u64)
        type.dtype = LNA_U64;
    return type;
}
