/* Loading and saving: chooses the format by extension, and opens the file for it. */
#include <fcntl.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "io/io.h"

typedef struct {
    const char *extension;
    lna_loader *load;
    lna_saver *save;
    bool is_table;
    char delimiter; /* what the extension implies */
} file_format;

static const file_format formats[] = {
    {".npy", lna_load_npy, lna_save_npy, false, 0},
    {".csv", lna_load_csv, lna_save_csv, true, 0},
    {".tsv", lna_load_csv, lna_save_csv, true, '\t'},
};
enum { FORMAT_COUNT = sizeof formats / sizeof *formats };

static const file_format *find_format(lna_context *ctx, const char *path) {
    const char *extension = strrchr(path, '.');
    char known[FORMAT_COUNT * 8] = "";
    for (int i = 0, length = 0; i < FORMAT_COUNT; i++) {
        if (extension && !strcasecmp(extension, formats[i].extension))
            return &formats[i];
        length += snprintf(known + length, sizeof known - length, " %s", formats[i].extension);
    }
    return LNA_FAIL_NULL(ctx, LNA_INVALID, "unknown format; the extension must be one of%s", known);
}

static lna_status check_table_options(lna_context *ctx, const file_format *format,
                                      const lna_load_options *options) {
    lna_dialect dialect = options->dialect;
    bool any = dialect.header || dialect.delimiter || dialect.decimal || options->skip ||
               options->skip_blank || options->text_count;
    if (any && !format->is_table)
        return LNA_FAIL(ctx, LNA_INVALID, "a %s file is not a table, and takes no options for one",
                        format->extension);
    if (options->skip < 0)
        return LNA_FAIL(ctx, LNA_INVALID, "skip must not be negative");
    if (dialect.decimal && !strchr(".,", dialect.decimal))
        return LNA_FAIL(ctx, LNA_INVALID, "decimal must be \".\" or \",\"");
    if (dialect.delimiter && !strchr(",;\t|:", dialect.delimiter))
        return LNA_FAIL(ctx, LNA_INVALID, "delimiter must be a tab or one of , ; | :");
    return LNA_OK;
}

/* O_NONBLOCK lets a named pipe be refused instead of waited for. */
static lna_status open_input(lna_context *ctx, const char *path, lna_input *input) {
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return LNA_SYSTEM_FAILURE(ctx);
    struct stat about;
    bool is_regular = !fstat(file, &about) && S_ISREG(about.st_mode);
    if (is_regular)
        *input = (lna_input){fdopen(file, "rb"), about.st_size};
    if (input->stream)
        return LNA_OK;
    close(file);
    return is_regular ? LNA_OUT_OF_MEMORY(ctx) : LNA_BAD_FILE(ctx, "not a regular file");
}

/* A long path is cut at its front, to leave room for the cause. */
static lna_status name_file(lna_context *ctx, const char *path, lna_status status) {
    enum { SHOWN = 160 };
    size_t cut = strlen(path) > SHOWN ? strlen(path) - SHOWN : 0;
    if (status)
        lna_report(&ctx->shared, status, "%s%s: %s", cut ? "..." : "", path + cut,
                   lna_last_error(ctx));
    return status;
}

static lna_status load(lna_context *ctx, const char *path, lna_load_options options,
                       lna_contents *contents) {
    const file_format *format = find_format(ctx, path);
    if (!format)
        return LNA_INVALID;
    lna_input input = {0};
    lna_status status = check_table_options(ctx, format, &options);
    if (status || (status = lna_use_device(ctx, &options.device)) ||
        (status = open_input(ctx, path, &input)))
        return status;
    if (!options.dialect.delimiter)
        options.dialect.delimiter = format->delimiter;
    status = format->load(ctx, input, &options, contents);
    fclose(input.stream);
    return status;
}

lna_status lna_load(lna_context *ctx, const char *path, lna_load_options options,
                    lna_contents *contents) {
    *contents = (lna_contents){0};
    locale_t locale = lna_enter_c_locale();
    lna_status status = load(ctx, path, options, contents);
    uselocale(locale);
    if (status)
        lna_contents_free(contents);
    return name_file(ctx, path, status);
}

lna_status lna_deliver(lna_context *ctx, lna_array **array, lna_device device) {
    if (lna_device_of(*array) == device)
        return LNA_OK;
    lna_array *moved = lna_copy(ctx, *array, (lna_options){.device = device});
    lna_free(*array);
    *array = moved;
    return moved ? LNA_OK : lna_failure(ctx);
}

void lna_contents_free(lna_contents *contents) {
    for (int64_t i = 0; i < contents->count; i++) {
        lna_free(contents->entries[i].array);
        free((void *)contents->entries[i].name);
        free((void *)contents->entries[i].text);
    }
    lna_free(contents->array);
    free(contents->entries);
    *contents = (lna_contents){0};
}

static lna_status save(lna_context *ctx, const char *path, lna_contents contents) {
    const file_format *format = find_format(ctx, path);
    if (!format ||
        check_table_options(ctx, format, &(lna_load_options){.dialect = contents.dialect}))
        return LNA_INVALID;
    if (format->delimiter)
        contents.dialect.delimiter = format->delimiter;
    lna_draft draft;
    lna_status status = lna_draft_open(ctx, path, &draft);
    if (!status)
        status = format->save(ctx, draft.stream, &contents);
    return lna_draft_close(ctx, &draft, status);
}

lna_status lna_save(lna_context *ctx, const char *path, const lna_contents *contents) {
    if (!contents->array && !contents->count)
        return ctx->shared.status ? ctx->shared.status
                                  : LNA_FAIL(ctx, LNA_INVALID, "there is nothing to save");
    lna_scope scope = lna_scope_begin(ctx);
    locale_t locale = lna_enter_c_locale();
    lna_status status = save(ctx, path, *contents);
    uselocale(locale);
    lna_scope_end(ctx, scope, NULL);
    return name_file(ctx, path, status);
}
