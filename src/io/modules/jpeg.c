/* JPEG, through libjpeg-turbo. Pixels are as stored: an orientation tag is not applied. */
#include <stdlib.h>
#include <turbojpeg.h>

#include "io/io.h"

enum { DEFAULT_QUALITY = 95, MAX_SIDE = 65500 };

/* The library has many words for a cut, which shows as a start marker with no end marker. */
static lna_status invalid(const lna_loading *load, tjhandle codec, const unsigned char *bytes) {
    bool is_cut =
        bytes[0] == 0xFF && (load->bytes < 2 || memcmp(bytes + load->bytes - 2, "\xFF\xD9", 2));
    return LNA_BAD_FILE(load->ctx, "%s: %s", is_cut ? LNA_CUT_SHORT : "not a valid JPEG image",
                        tjGetErrorStr2(codec));
}

/* A warning means that some pixels would be made up, so it is a failure. */
static lna_status decode(lna_loading *load, tjhandle codec, unsigned char *bytes) {
    lna_context *ctx = load->ctx;
    lna_file_reader file;
    LNA_TRY(
        lna_take_bytes(lna_start_reading(&file, ctx, load->file, load->bytes), bytes, load->bytes));
    int width = 0, height = 0, sampling = 0, colours = 0;
    if (load->bytes &&
        tjDecompressHeader3(codec, bytes, load->bytes, &width, &height, &sampling, &colours))
        return invalid(load, codec, bytes);
    if (!width || !height)
        return LNA_BAD_FILE(ctx, LNA_CUT_SHORT ", or has no image");
    if (colours == TJCS_CMYK || colours == TJCS_YCCK)
        return LNA_BAD_FILE(ctx, "is in CMYK; convert it to RGB");
    int format = colours == TJCS_GRAY ? TJPF_GRAY : TJPF_RGB;
    lna_array *samples = lna_blank_samples(load, LNA_U8, height, width, tjPixelSize[format]);
    if (!samples)
        return lna_failure(ctx);
    if (tjDecompress2(codec, bytes, load->bytes, (unsigned char *)lna_data(samples), width, 0,
                      height, format,
                      TJFLAG_STOPONWARNING | TJFLAG_LIMITSCANS | TJFLAG_ACCURATEDCT))
        return invalid(load, codec, bytes);
    return lna_deliver_samples(load, samples);
}

static lna_status load_jpeg(lna_loading *load) {
    tjhandle codec = tjInitDecompress();
    lna_array *bytes =
        lna_blank(load->ctx, &(lna_description){LNA_U8, 1, {load->bytes}}, LNA_ORDER_F);
    lna_status status = !codec   ? LNA_OUT_OF_MEMORY(load->ctx)
                        : !bytes ? lna_failure(load->ctx)
                                 : decode(load, codec, (unsigned char *)lna_data(bytes));
    tjDestroy(codec);
    return status;
}

/* Colour keeps its full resolution, since the image may be data. */
static lna_status encode(const lna_saving *save, const lna_array *samples, int quality) {
    tjhandle codec = tjInitCompress();
    if (!codec)
        return LNA_OUT_OF_MEMORY(save->ctx);
    bool is_grey = lna_extent(&samples->layout, 2) == 1;
    unsigned char *bytes = NULL;
    unsigned long length = 0;
    lna_status status =
        tjCompress2(codec, (unsigned char *)lna_data(samples), (int)lna_dims(samples)[1], 0,
                    (int)lna_dims(samples)[0], is_grey ? TJPF_GRAY : TJPF_RGB, &bytes, &length,
                    is_grey ? TJSAMP_GRAY : TJSAMP_444, quality, TJFLAG_ACCURATEDCT)
            ? LNA_BAD_FILE(save->ctx, "%s", tjGetErrorStr2(codec))
            : lna_put_bytes(save->ctx, save->stream, bytes, (int64_t)length);
    tjFree(bytes);
    tjDestroy(codec);
    return status;
}

static lna_status save_jpeg(const lna_saving *save) {
    lna_context *ctx = save->ctx;
    int64_t quality = save->contents->encoding.quality;
    if (quality < 0 || quality > 100)
        return LNA_FAIL(ctx, LNA_INVALID, "quality must be from 1 to 100");
    const lna_array *samples = lna_samples_of(ctx, save->contents->array, 8);
    if (!samples)
        return lna_failure(ctx);
    if (lna_extent(&samples->layout, 2) % 2 == 0)
        return LNA_FAIL(ctx, LNA_INVALID, "JPEG has no alpha channel; save a .png file");
    if (lna_most(lna_dims(samples)[0], lna_dims(samples)[1]) > MAX_SIDE)
        return LNA_FAIL(ctx, LNA_INVALID, "a JPEG image has at most %d pixels a side", MAX_SIDE);
    return encode(save, samples, quality ? (int)quality : DEFAULT_QUALITY);
}

const lna_format lna_module_format = {.load = load_jpeg, .save = save_jpeg};
