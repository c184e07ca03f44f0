/* Random arrays, from the words of a counter-based stream that every device computes alike. */
#include <math.h>

#include "expr/graph.h"
#include "functions/functions.h"

typedef struct {
    int rank;
    const int64_t *dims;
    lna_options options;
} request;

typedef lna_node *distribution(lna_context *ctx, const request *wanted, lna_dtype dtype);

void lna_seed(lna_context *ctx, uint64_t seed) {
    ctx->generator = (lna_generator){.key = seed};
}

static lna_node *unary(lna_context *ctx, lna_op op, lna_node *a) {
    return lna_node_apply(ctx, op, a, NULL, NULL);
}

static lna_node *words(lna_context *ctx, const request *wanted, lna_dtype dtype) {
    lna_options options = wanted->options;
    options.dtype = lna_dtypes[dtype].size == 8 ? LNA_U64 : LNA_U32;
    return lna_node_random(ctx, &ctx->generator, wanted->rank, wanted->dims, options);
}

/* A signed value takes its sign from the lowest of the bits. */
static lna_node *any_integer(lna_context *ctx, const request *wanted, lna_dtype dtype) {
    int size = lna_dtypes[dtype].size, spare = dtype == LNA_B8 ? 31 : size < 4 ? 32 - 8 * size : 0;
    lna_node *bits = lna_node_with(ctx, LNA_SHR, words(ctx, wanted, dtype), lna_int(spare));
    if (lna_kind_of(dtype) != LNA_KIND_SIGNED)
        return lna_node_cast(ctx, bits, dtype);
    lna_node *sign = lna_node_with(ctx, LNA_BAND, lna_node_retain(bits), lna_int(1));
    lna_node *rest = lna_node_cast(ctx, lna_node_with(ctx, LNA_SHR, bits, lna_int(1)), dtype);
    return lna_node_apply(ctx, LNA_BXOR, rest, unary(ctx, LNA_NEG, lna_node_cast(ctx, sign, dtype)),
                          NULL);
}

/* Uses no more bits than `dtype` has digits, so that nothing rounds up to 1. */
static lna_node *uniform(lna_context *ctx, const request *wanted, lna_dtype dtype) {
    if (!lna_is_floating(dtype))
        return any_integer(ctx, wanted, dtype);
    lna_node *bits = words(ctx, wanted, dtype);
    if (dtype == LNA_F16)
        bits = lna_node_with(ctx, LNA_BAND, bits, lna_int(0xffe00000));
    return lna_node_cast(ctx, unary(ctx, dtype == LNA_F64 ? LNA_UNIT_F64 : LNA_UNIT_F32, bits),
                         dtype);
}

/* Box and Muller's transform. A complex value has variance 1 in all, so 1/2 in each part. */
static lna_node *normal(lna_context *ctx, const request *wanted, lna_dtype dtype) {
    double scale = lna_kind_of(wanted->options.dtype) == LNA_KIND_COMPLEX ? -1 : -2;
    lna_node *size = unary(ctx, LNA_NEG, uniform(ctx, wanted, lna_working(dtype)));
    size = unary(ctx, LNA_LOG, lna_node_with(ctx, LNA_ADD, size, lna_int(1)));
    size = unary(ctx, LNA_SQRT, lna_node_with(ctx, LNA_MUL, size, lna_real(scale)));
    lna_node *turn = uniform(ctx, wanted, lna_working(dtype));
    turn = unary(ctx, LNA_COS, lna_node_with(ctx, LNA_MUL, turn, lna_real(2 * M_PI)));
    return lna_node_cast(ctx, lna_node_apply(ctx, LNA_MUL, size, turn, NULL), dtype);
}

static lna_array *draw(lna_context *ctx, distribution *make, request wanted) {
    if (lna_check_new(ctx, wanted.rank, wanted.dims, &wanted.options))
        return NULL;
    lna_dtype dtype = wanted.options.dtype, part = lna_dtypes[dtype].part;
    if (make == normal && !lna_is_floating(dtype))
        return LNA_FAIL_NULL(ctx, LNA_INVALID, "normal values need a floating dtype, not %s",
                             lna_dtypes[dtype].name);
    uint64_t counter = ctx->generator.counter;
    lna_node *node = make(ctx, &wanted, part);
    if (part != dtype)
        node = lna_node_apply(ctx, LNA_COMPLEX, node, make(ctx, &wanted, part), NULL);
    lna_array *result = lna_finish(ctx, node);
    if (!result)
        ctx->generator.counter = counter;
    return result;
}

lna_array *lna_randu(lna_context *ctx, int rank, const int64_t *dims, lna_options options) {
    return draw(ctx, uniform, (request){rank, dims, options});
}

lna_array *lna_randn(lna_context *ctx, int rank, const int64_t *dims, lna_options options) {
    return draw(ctx, normal, (request){rank, dims, options});
}
