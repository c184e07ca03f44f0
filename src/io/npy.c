/* NumPy's .npy format: a magic string, a Python dictionary as text, then the dense elements. */
#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

#include "io/io.h"

static const char magic[] = "\x93NUMPY";
enum { MAGIC_BYTES = sizeof magic - 1, MAX_HEADER = 65535, ALIGNMENT = 64 };

/* NumPy's letter for each lna_kind. */
static const char kind_letters[] = "biufc";
#define NATIVE_ORDER (__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? '<' : '>')

typedef struct {
    lna_dtype dtype;
    lna_order order;
    bool is_swapped, has_shape;
    lna_shape shape;
} npy_header;

/* ---- The header ---- */

static bool take(const char **at, const char *token) {
    *at += strspn(*at, " \t\r\n");
    if (strncmp(*at, token, strlen(token)))
        return false;
    *at += strlen(token);
    return true;
}

static bool take_string(const char **at, lna_text *string) {
    if (!take(at, "'") && !take(at, "\""))
        return false;
    const char *end = strchr(*at, (*at)[-1]);
    if (!end || end - *at >= (ptrdiff_t)sizeof string->text)
        return false;
    snprintf(string->text, sizeof string->text, "%.*s", (int)(end - *at), *at);
    *at = end + 1;
    return true;
}

static lna_status damaged(lna_context *ctx) {
    return LNA_BAD_FILE(ctx, "its header is damaged");
}

static const char *unsupported_elements(char letter) {
    switch (letter) {
    case 'O': return "Python objects (an object array)";
    case 'U':
    case 'S': return "strings";
    case 'M':
    case 'm': return "dates or durations";
    default: return "elements";
    }
}

static lna_status parse_dtype(lna_context *ctx, const char **at, npy_header *header) {
    lna_text string;
    if (take(at, "["))
        return LNA_BAD_FILE(ctx, "holds a structured array; save each field on its own");
    if (!take_string(at, &string) || !*string.text)
        return damaged(ctx);
    const char *type = string.text + (strchr("<>|=", *string.text) != NULL);
    header->is_swapped = strchr("<>", *string.text) && *string.text != NATIVE_ORDER;
    for (header->dtype = LNA_B8; header->dtype < LNA_DTYPE_END; header->dtype++) {
        char name[16];
        snprintf(name, sizeof name, "%c%d", kind_letters[lna_kind_of(header->dtype)],
                 lna_dtypes[header->dtype].size);
        if (!strcmp(type, name))
            return LNA_OK;
    }
    return LNA_BAD_FILE(ctx, "holds %s of NumPy's type '%s', which has no dtype here",
                        unsupported_elements(*type), string.text);
}

static lna_status parse_shape(lna_context *ctx, const char **at, lna_shape *shape) {
    if (!take(at, "("))
        return damaged(ctx);
    for (shape->rank = 0; !take(at, ")");) {
        if (shape->rank == LNA_MAX_RANK)
            return LNA_BAD_FILE(ctx, "its rank is above %d", LNA_MAX_RANK);
        if (!isdigit((unsigned char)**at))
            return damaged(ctx);
        char *end = NULL;
        errno = 0;
        shape->dims[shape->rank++] = strtoll(*at, &end, 10);
        *at = end + (*end == 'L'); /* Python 2's long integers */
        if (errno || (!take(at, ",") && **at != ')'))
            return damaged(ctx);
    }
    return lna_check_shape(ctx, shape->rank, shape->dims);
}

static lna_status parse_field(lna_context *ctx, const char **at, npy_header *header) {
    lna_text key;
    if (!take_string(at, &key) || !take(at, ":"))
        return damaged(ctx);
    if (!strcmp(key.text, "descr"))
        return parse_dtype(ctx, at, header);
    if (!strcmp(key.text, "shape")) {
        header->has_shape = true;
        return parse_shape(ctx, at, &header->shape);
    }
    if (strcmp(key.text, "fortran_order"))
        return damaged(ctx);
    header->order = take(at, "True") ? LNA_ORDER_F : LNA_ORDER_C;
    return header->order == LNA_ORDER_F || take(at, "False") ? LNA_OK : damaged(ctx);
}

static lna_status parse_header(lna_context *ctx, const char *at, npy_header *header) {
    if (!take(&at, "{"))
        return damaged(ctx);
    while (!take(&at, "}")) {
        lna_status status = parse_field(ctx, &at, header);
        if (status)
            return status;
        if (!take(&at, ",") && *at != '}')
            return damaged(ctx);
    }
    return header->dtype && header->order && header->has_shape ? LNA_OK : damaged(ctx);
}

static lna_status read_exactly(lna_context *ctx, FILE *stream, void *to, size_t bytes) {
    if (!bytes || fread(to, 1, bytes, stream) == bytes)
        return LNA_OK;
    return ferror(stream) ? LNA_SYSTEM_FAILURE(ctx) : LNA_BAD_FILE(ctx, "the file is cut short");
}

static lna_status read_header(lna_context *ctx, FILE *stream, npy_header *header) {
    uint8_t start[MAGIC_BYTES], version[2], size[4] = {0};
    if (memcmp(start, magic, fread(start, 1, sizeof start, stream)))
        return LNA_BAD_FILE(ctx, "not a .npy file: it does not begin as one");
    lna_status status = read_exactly(ctx, stream, version, sizeof version);
    if (status)
        return status;
    if (version[0] < 1 || version[0] > 3 || version[1])
        return LNA_BAD_FILE(ctx, ".npy version %d.%d is not one of 1.0, 2.0 and 3.0", version[0],
                            version[1]);
    if ((status = read_exactly(ctx, stream, size, version[0] == 1 ? 2 : 4)))
        return status;
    if (size[2] || size[3])
        return LNA_BAD_FILE(ctx, "its header is longer than %d bytes", MAX_HEADER);
    size_t length = size[0] | size[1] << 8;
    char *text = calloc(length + 1, 1);
    if (!text)
        return LNA_OUT_OF_MEMORY(ctx);
    if (!(status = read_exactly(ctx, stream, text, length)))
        status = parse_header(ctx, text, header);
    free(text);
    return status;
}

/* ---- Loading ---- */

static lna_status check_size(lna_context *ctx, const npy_header *header, int64_t held) {
    int64_t needed = 0;
    if (__builtin_mul_overflow(lna_product(header->shape.rank, header->shape.dims),
                               lna_dtypes[header->dtype].size, &needed))
        return damaged(ctx);
    if (held == needed)
        return LNA_OK;
    return LNA_BAD_FILE(ctx, "%s: %s %s needs %" PRId64 " bytes, and it holds %" PRId64,
                        held < needed ? "the file is cut short" : "more follows its array",
                        LNA_SHAPE_TEXT(header->shape), lna_dtypes[header->dtype].name, needed,
                        held);
}

static void swap_bytes(char *data, int64_t bytes, int size) {
    for (char *part = data; part < data + bytes; part += size)
        for (int low = 0, high = size - 1; low < high; low++, high--) {
            char byte = part[low];
            part[low] = part[high];
            part[high] = byte;
        }
}

lna_status lna_load_npy(lna_context *ctx, lna_input input, const lna_load_options *options,
                        lna_contents *contents) {
    npy_header header = {0};
    lna_status status = read_header(ctx, input.stream, &header);
    int64_t bytes = input.bytes - ftello(input.stream);
    if (status || (status = check_size(ctx, &header, bytes)))
        return status;
    contents->array = lna_empty(ctx, header.shape.rank, header.shape.dims,
                                (lna_options){header.dtype, header.order, LNA_CPU});
    if (!contents->array)
        return lna_failure(ctx);
    char *data = lna_data(contents->array);
    if ((status = read_exactly(ctx, input.stream, data, bytes)))
        return status;
    if (header.is_swapped)
        swap_bytes(data, bytes, lna_dtypes[lna_dtypes[header.dtype].part].size);
    if (header.dtype == LNA_B8) /* kernels rely on 0 and 1 */
        for (int64_t i = 0; i < bytes; i++)
            data[i] = (char)(data[i] != 0);
    return lna_deliver(ctx, &contents->array, options->device);
}

/* ---- Saving ---- */

static void write_header(FILE *stream, const lna_array *a, lna_order order) {
    enum { PREFIX_BYTES = MAGIC_BYTES + 4 };
    const lna_dtype_info *type = &lna_dtypes[a->dtype];
    char text[128 + LNA_MAX_RANK * 24];
    int length = sprintf(text, "{'descr': '%c%c%d', 'fortran_order': %s, 'shape': (",
                         type->size == 1 ? '|' : NATIVE_ORDER, kind_letters[type->kind], type->size,
                         order == LNA_ORDER_F ? "True" : "False");
    for (int axis = 0; axis < lna_rank(a); axis++)
        length += sprintf(text + length, "%s%" PRId64, axis ? ", " : "", lna_dims(a)[axis]);
    length += sprintf(text + length, "%s), }", lna_rank(a) == 1 ? "," : "");
    int padded = (PREFIX_BYTES + length + ALIGNMENT) / ALIGNMENT * ALIGNMENT - PREFIX_BYTES;
    fprintf(stream, "%s%c%c%c%c%-*s\n", magic, 1, 0, padded & 0xFF, padded >> 8, padded - 1, text);
}

lna_status lna_save_npy(lna_context *ctx, FILE *stream, const lna_contents *contents) {
    if (contents->count)
        return LNA_FAIL(ctx, LNA_INVALID, "a .npy file holds one array, and no names or columns");
    lna_order order = lna_order_of(contents->array);
    const lna_array *a =
        lna_as_dense(ctx, contents->array, (lna_options){.order = order, .device = LNA_CPU});
    if (!a)
        return lna_failure(ctx);
    write_header(stream, a, order);
    if (lna_elements(a))
        fwrite(lna_data(a), lna_dtypes[a->dtype].size, lna_elements(a), stream);
    return LNA_OK;
}
