/* Turns the text of dates and times into seconds. */
#include <inttypes.h>
#include <stdlib.h>
#include <time.h>

#include "io/cell.h"

/* Gives the text after what `format` matches, or else leaves `parts` alone and gives `at`. */
static const char *optional(const char *at, const char *format, struct tm *parts) {
    struct tm tried = *parts;
    const char *end = strptime(at, format, &tried);
    if (end)
        *parts = tried;
    return end ? end : at;
}

static const char *parse_iso(const char *text, struct tm *parts, double *fraction) {
    const char *at = strptime(text, "%Y-%m-%d", parts);
    if (!at || (*at != 'T' && *at != ' ') || !lna_is_digit(at[1]))
        return at;
    const char *minutes_end = strptime(at + 1, "%H:%M", parts);
    if (!minutes_end)
        return NULL;
    at = optional(minutes_end, ":%S", parts);
    if (at != minutes_end && (*at == '.' || *at == ',') && lna_is_digit(at[1]))
        for (double unit = 0.1; lna_is_digit(*++at); unit /= 10)
            *fraction += unit * (*at - '0');
    return optional(at, " %z", parts);
}

/* Refuses days such as February 30, and years that %Y read from fewer than four digits. */
static bool parse_date(const char *text, const char *format, double *seconds) {
    struct tm parts = {.tm_mday = 1, .tm_year = 70};
    double fraction = 0;
    text += strspn(text, " ");
    const char *end = format ? strptime(text, format, &parts) : parse_iso(text, &parts, &fraction);
    if (!end || end[strspn(end, " ")] || parts.tm_year < 1000 - 1900)
        return false;
    struct tm day = {.tm_mday = parts.tm_mday, .tm_mon = parts.tm_mon, .tm_year = parts.tm_year};
    int64_t since_midnight = parts.tm_hour * 3600 + parts.tm_min * 60 + parts.tm_sec;
    *seconds = (double)(timegm(&day) + since_midnight - parts.tm_gmtoff) + fraction;
    return day.tm_mday == parts.tm_mday;
}

static lna_status parse_dates(lna_context *ctx, int64_t count, const char *const *texts,
                              const char *format, double *seconds) {
    for (int64_t i = 0; i < count; i++) {
        seconds[i] = NAN;
        if (lna_classify_cell(texts[i]).kind <= LNA_CELL_MISSING ||
            parse_date(texts[i], format, &seconds[i]))
            continue;
        return LNA_FAIL(
            ctx, LNA_INVALID, "entry %" PRId64 ", \"%.60s\", is not a date of the form %.100s",
            i + 1, texts[i],
            format ? format : "2024-12-31 23:59:59; give its format, such as \"%d/%m/%Y\"");
    }
    return LNA_OK;
}

lna_array *lna_parse_dates(lna_context *ctx, int64_t count, const char *const *texts,
                           const char *format) {
    lna_loading load = {.ctx = ctx};
    if (lna_use_device(ctx, &load.options.device))
        return NULL;
    lna_array *a = lna_blank(ctx, &(lna_description){LNA_F64, 1, {count}}, LNA_ORDER_F);
    locale_t locale = lna_enter_c_locale();
    bool failed = !a || parse_dates(ctx, count, texts, format, (double *)lna_data(a)) ||
                  lna_deliver(&load, &a);
    uselocale(locale);
    if (failed)
        lna_free(a);
    return failed ? NULL : a;
}
