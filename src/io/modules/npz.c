/* NumPy's .npz format: a zip archive of .npy files, through libzip. */
#include <stdlib.h>
#include <zip.h>

#include "io/io.h"

#define SUFFIX ".npy"

/* ---- Loading ---- */

typedef struct {
    lna_reader reader;
    zip_file_t *file;
} member_reader;

/* libzip compares the checksum only once a read finds the member's end. */
static lna_status read_member(lna_reader *reader, char *to, int64_t bytes) {
    zip_file_t *file = LNA_OWNER(reader, member_reader, reader)->file;
    char beyond = 0;
    if (zip_fread(file, to, bytes) == bytes &&
        (bytes < lna_left(reader) || zip_fread(file, &beyond, 1) == 0))
        return LNA_OK;
    bool has_cause = zip_error_code_zip(zip_file_get_error(file));
    return LNA_BAD_FILE(reader->ctx, "is damaged: %s",
                        has_cause ? zip_file_strerror(file) : "its size is not as declared");
}

static lna_status load_member(lna_loading *load, zip_t *archive, const zip_stat_t *about,
                              const char *name) {
    lna_context *ctx = load->ctx;
    if (zip_name_locate(archive, about->name, 0) != (int64_t)about->index)
        return LNA_BAD_FILE(ctx, "is in the archive twice");
    member_reader member = {{ctx, read_member, 0, (int64_t)about->size},
                            zip_fopen_index(archive, about->index, 0)};
    if (!member.file)
        return LNA_BAD_FILE(ctx, "%s", zip_strerror(archive));
    lna_description description;
    lna_array *array = NULL;
    lna_status status =
        lna_read_npy(&member.reader, &description, load->is_listing ? NULL : &array);
    zip_fclose(member.file);
    if (status)
        return status;
    lna_entry *entry = lna_add_entry(load, name, &description);
    if (entry)
        entry->array = array;
    return entry ? LNA_OK : LNA_NO_MEMORY;
}

/* With `is_sizing` it only adds up what the members declare, which no read then passes. */
static lna_status visit_members(lna_loading *load, zip_t *archive, bool is_sizing) {
    lna_status status = LNA_OK;
    for (int64_t i = 0; !status && i < zip_get_num_entries(archive, 0); i++) {
        zip_stat_t about;
        if (zip_stat_index(archive, i, 0, &about))
            return LNA_BAD_FILE(load->ctx, "%s", zip_strerror(archive));
        size_t length = strlen(about.name), suffix = strlen(SUFFIX);
        if (length && about.name[length - 1] == '/')
            continue;
        bool has_suffix = length >= suffix && !strcmp(about.name + length - suffix, SUFFIX);
        char *name = strndup(about.name, length - has_suffix * suffix);
        if (!name)
            return LNA_OUT_OF_MEMORY(load->ctx);
        if (lna_is_wanted(load, name))
            status = is_sizing
                         ? lna_admit(load, (int64_t)about.size)
                         : lna_blame(load->ctx, name, load_member(load, archive, &about, name));
        free(name);
    }
    return status;
}

/* The file, as an archive's source. It is read by lunarray, since libzip takes some reads that fail
 * for signs of damage. */
typedef struct {
    lna_loading *load;
    int64_t position;
    const char *cause;
    zip_error_t error;
} archive_reader;

static zip_int64_t serve_file(void *state, void *data, zip_uint64_t length,
                              zip_source_cmd_t command) {
    archive_reader *from = state;
    int64_t bytes = from->load->bytes, step = lna_least((int64_t)length, bytes - from->position);
    switch (command) {
    case ZIP_SOURCE_SUPPORTS: return ZIP_SOURCE_SUPPORTS_SEEKABLE;
    case ZIP_SOURCE_ERROR: return zip_error_to_data(&from->error, data, length);
    case ZIP_SOURCE_TELL: return from->position;
    case ZIP_SOURCE_STAT:
        *(zip_stat_t *)data = (zip_stat_t){.valid = ZIP_STAT_SIZE, .size = bytes};
        return sizeof(zip_stat_t);
    case ZIP_SOURCE_SEEK:
        step = zip_source_seek_compute_offset(from->position, bytes, data, length, &from->error);
        from->position = step < 0 ? from->position : step;
        return step < 0 ? -1 : 0;
    case ZIP_SOURCE_READ:
        if (!from->cause)
            from->cause = lna_read_at(from->load->file, data, step, from->position);
        from->position += step;
        return from->cause ? (zip_error_set(&from->error, ZIP_ER_READ, EIO), -1) : step;
    default: return 0;
    }
}

static lna_status read_archive(archive_reader *from) {
    lna_loading *load = from->load;
    zip_error_t error = {0};
    zip_source_t *source = zip_source_function_create(serve_file, from, &error);
    zip_t *archive =
        source && load->bytes ? zip_open_from_source(source, ZIP_RDONLY, &error) : NULL;
    if (!archive) {
        zip_source_free(source);
        return zip_error_code_zip(&error) == ZIP_ER_MEMORY
                   ? LNA_OUT_OF_MEMORY(load->ctx)
                   : LNA_BAD_FILE(load->ctx, LNA_CUT_SHORT ", damaged, or not a zip archive");
    }
    lna_status status = load->is_listing ? LNA_OK : visit_members(load, archive, true);
    lna_expect(load->ctx, load->expanded);
    if (!status)
        status = visit_members(load, archive, false);
    zip_discard(archive);
    return status;
}

static lna_status load_npz(lna_loading *load) {
    archive_reader from = {.load = load};
    lna_status status = read_archive(&from);
    return from.cause ? LNA_BAD_FILE(load->ctx, "%s", from.cause) : status;
}

/* ---- Saving ---- */

typedef struct {
    const lna_saving *save;
    zip_error_t error;
    double done;
    int64_t position;
    lna_status status;
} archive_writer;

enum { PROGRESS_STEPS = 1000 };

/* The draft, as an archive that is empty until libzip writes it. libzip leaks after some failed
 * writes, so it is told of none, and is cancelled instead. */
static zip_int64_t serve_draft(void *state, void *data, zip_uint64_t length,
                               zip_source_cmd_t command) {
    archive_writer *writer = state;
    FILE *stream = writer->save->stream;
    switch (command) {
    case ZIP_SOURCE_SUPPORTS: return ZIP_SOURCE_SUPPORTS_WRITABLE;
    case ZIP_SOURCE_ERROR: return zip_error_to_data(&writer->error, data, length);
    case ZIP_SOURCE_STAT: zip_error_set(&writer->error, ZIP_ER_READ, ENOENT); return -1;
    case ZIP_SOURCE_TELL_WRITE: return writer->position;
    case ZIP_SOURCE_SEEK_WRITE:
        writer->position =
            zip_source_seek_compute_offset(writer->position, INT64_MAX, data, length, NULL);
        if (!writer->status && fseeko(stream, writer->position, SEEK_SET))
            writer->status = LNA_SYSTEM_FAILURE(writer->save->ctx);
        return 0;
    case ZIP_SOURCE_WRITE:
        writer->position += (int64_t)length;
        if (!writer->status && fwrite(data, 1, length, stream) != length)
            writer->status = LNA_SYSTEM_FAILURE(writer->save->ctx);
        return (zip_int64_t)length;
    default: return 0;
    }
}

static void note_progress(zip_t *archive, double done, void *state) {
    (void)archive;
    archive_writer *writer = state;
    int64_t steps = (int64_t)(done * PROGRESS_STEPS) - (int64_t)(writer->done * PROGRESS_STEPS);
    writer->done = done;
    if (!writer->status)
        writer->status = lna_advance(writer->save->ctx, steps);
}

static int is_cancelled(zip_t *archive, void *state) {
    (void)archive;
    return ((archive_writer *)state)->status != LNA_OK;
}

/* The array and `header` must last until the archive is closed. */
static lna_status add_member(const lna_saving *save, zip_t *archive, const lna_entry *entry,
                             char *header) {
    enum { NUMPY_LEVEL = 6, MAX_NAME = 65535 - sizeof SUFFIX };
    lna_context *ctx = save->ctx;
    const lna_array *a = lna_on_host(ctx, entry->array, 0, LNA_DEFAULT_ORDER);
    if (!a)
        return lna_failure(ctx);
    if (strlen(entry->name) > MAX_NAME)
        return LNA_FAIL(ctx, LNA_INVALID, "a name is at most %d bytes", MAX_NAME);
    char *name = NULL;
    if (asprintf(&name, "%s" SUFFIX, entry->name) < 0)
        return LNA_OUT_OF_MEMORY(ctx);
    zip_buffer_fragment_t parts[] = {{(zip_uint8_t *)header, lna_npy_header(a, header)},
                                     {(zip_uint8_t *)lna_data(a), lna_array_bytes(a)}};
    zip_source_t *source = zip_source_buffer_fragment(archive, parts, 2, 0);
    zip_int64_t index = source ? zip_file_add(archive, name, source, ZIP_FL_ENC_UTF_8) : -1;
    free(name);
    if (index < 0)
        zip_source_free(source);
    bool compress = save->contents->encoding.compress;
    if (index < 0 ||
        zip_set_file_compression(archive, index, compress ? ZIP_CM_DEFLATE : ZIP_CM_STORE,
                                 compress ? NUMPY_LEVEL : 0))
        return LNA_FAIL(ctx, LNA_INVALID, "%s (a name must be UTF-8)", zip_strerror(archive));
    return LNA_OK;
}

static lna_status write_archive(archive_writer *writer, zip_t *archive, char *headers) {
    const lna_saving *save = writer->save;
    for (int64_t i = 0; i < save->contents->count; i++) {
        const lna_entry *entry = &save->contents->entries[i];
        LNA_TRY(lna_blame(save->ctx, entry->name,
                          add_member(save, archive, entry, headers + i * LNA_NPY_HEADER_BYTES)));
    }
    lna_expect(save->ctx, PROGRESS_STEPS);
    zip_register_progress_callback_with_state(archive, 1.0 / PROGRESS_STEPS, note_progress, NULL,
                                              writer);
    zip_register_cancel_callback_with_state(archive, is_cancelled, NULL, writer);
    if (!zip_close(archive))
        return LNA_OK;
    return writer->status ? writer->status : LNA_BAD_FILE(save->ctx, "%s", zip_strerror(archive));
}

static lna_status save_npz(const lna_saving *save) {
    archive_writer writer = {.save = save};
    char *headers = calloc(save->contents->count, LNA_NPY_HEADER_BYTES);
    zip_source_t *draft = headers ? zip_source_function_create(serve_draft, &writer, NULL) : NULL;
    zip_t *archive = draft ? zip_open_from_source(draft, ZIP_CREATE, NULL) : NULL;
    lna_status status =
        archive ? write_archive(&writer, archive, headers) : LNA_OUT_OF_MEMORY(save->ctx);
    if (!archive)
        zip_source_free(draft);
    else if (status)
        zip_discard(archive);
    free(headers);
    return status ? status : writer.status;
}

const lna_format lna_module_format = {.load = load_npz, .save = save_npz};
