/* Making and ending graph nodes. */
#include "expr/graph.h"

static size_t node_bytes(int rank) {
    return sizeof(lna_node) + 2 * (size_t)rank * sizeof(int64_t);
}

/* Takes the shape of `layout`, and its strides if it has any. */
static lna_node *new_node(lna_context *ctx, lna_node_kind kind, const lna_layout *layout,
                          lna_options options) {
    int rank = layout->rank;
    lna_node *node = lna_record_new(ctx, node_bytes(rank));
    if (!node)
        return NULL;
    *node = (lna_node){.references = 1,
                       .kind = kind,
                       .dtype = options.dtype,
                       .device = options.device,
                       .order = options.order,
                       .serial = ++ctx->serial,
                       .layout = {rank, layout->offset, node->extents, node->extents + rank}};
    for (int d = 0; d < rank; d++) {
        node->layout.dims[d] = layout->dims[d];
        node->layout.strides[d] = layout->strides ? layout->strides[d] : 0;
    }
    node->widest = node->elements = lna_product(rank, layout->dims);
    lna_link_init(&node->link);
    return node;
}

static void read_from(lna_node *node, lna_buffer *buffer) {
    node->buffer = buffer;
    lna_link_append(&buffer->readers, &node->link);
}

static void drop_inputs(lna_context *ctx, lna_node *node) {
    lna_link_remove(&node->link);
    lna_buffer_release(ctx, node->buffer);
    for (int i = 0; i < 3; i++) {
        lna_node_release(ctx, node->args[i]);
        node->args[i] = NULL;
    }
}

void lna_node_release(lna_context *ctx, lna_node *node) {
    if (!node || --node->references)
        return;
    drop_inputs(ctx, node);
    lna_record_free(ctx, node, node_bytes(node->layout.rank));
}

void lna_node_settle(lna_context *ctx, lna_node *node, lna_buffer *buffer) {
    drop_inputs(ctx, node);
    node->kind = LNA_NODE_LOAD;
    node->reads_exposed = false;
    node->widest = node->elements;
    node->layout.offset = 0;
    lna_dense_strides(node->layout.rank, node->layout.dims, node->order, node->layout.strides);
    read_from(node, buffer);
    ctx->survey = (lna_graph_totals){.stamp = ++ctx->serial}; /* it did not count this buffer */
}

void lna_node_rehouse(lna_context *ctx, lna_node *reader, lna_buffer *copy) {
    lna_link_remove(&reader->link);
    lna_buffer_release(ctx, reader->buffer);
    copy->references++;
    read_from(reader, copy);
    ctx->survey = (lna_graph_totals){.stamp = ++ctx->serial};
}

/* Gives `node` its operands and admits it, or releases them if there is no node. */
static lna_node *link_up(lna_context *ctx, lna_node *node, lna_node *const args[3]) {
    for (int i = 0; i < 3; i++) {
        if (!node) {
            lna_node_release(ctx, args[i]);
        } else if ((node->args[i] = args[i])) {
            node->reads_exposed |= args[i]->reads_exposed;
            node->widest = lna_most(node->widest, args[i]->widest);
        }
    }
    return node ? lna_policy_admit(ctx, node) : NULL;
}

static lna_node *new_reader(lna_context *ctx, lna_node_kind kind, const lna_array *a,
                            const lna_layout *layout) {
    lna_node *node = lna_compute(ctx, a) ? NULL : new_node(ctx, kind, layout, lna_options_of(a));
    if (node) {
        a->storage->buffer->references++;
        read_from(node, a->storage->buffer);
        node->reads_exposed = a->storage->exposed != NULL;
    }
    return node;
}

lna_node *lna_node_load(lna_context *ctx, lna_buffer *buffer, const lna_layout *layout,
                        lna_dtype dtype) {
    lna_options options = {dtype, LNA_ORDER_F, buffer->device};
    lna_node *node = new_node(ctx, LNA_NODE_LOAD, layout, options);
    if (node) {
        buffer->references++;
        read_from(node, buffer);
    }
    return node;
}

lna_node *lna_node_like(lna_context *ctx, const lna_node *node, const lna_layout *layout,
                        lna_order order) {
    lna_node *twin =
        new_node(ctx, node->kind, layout, (lna_options){node->dtype, order, node->device});
    if (!twin)
        return NULL;
    twin->op = node->op;
    twin->scalar = node->scalar;
    if (node->buffer) {
        node->buffer->references++;
        read_from(twin, node->buffer);
    }
    return twin;
}

/* Whether `a` sees its storage just as the pending node will fill it. */
static bool is_whole_result(const lna_array *a, const lna_node *pending) {
    return a->layout.rank == pending->layout.rank && a->order == pending->order &&
           lna_same_dims(&a->layout, &pending->layout) && lna_is_dense(&a->layout, a->order);
}

lna_node *lna_node_of(lna_context *ctx, const lna_array *a, lna_device device) {
    if (!a)
        return NULL;
    if (a->storage->device != device) {
        lna_array *moved = lna_copy(ctx, a, (lna_options){.device = device});
        lna_node *node = lna_node_of(ctx, moved, device);
        lna_free(moved);
        return node;
    }
    lna_node *pending = a->storage->pending;
    lna_node *node = NULL;
    if (pending && pending->kind != LNA_NODE_LOAD)
        node = is_whole_result(a, pending) ? lna_node_retain(pending)
                                           : lna_node_restrict(ctx, a, pending);
    return node ? node : new_reader(ctx, LNA_NODE_LOAD, a, &a->layout);
}

lna_node *lna_node_constant(lna_context *ctx, lna_value number, int rank, const int64_t *dims,
                            lna_options options) {
    lna_scalar scalar = {{0}};
    if (lna_pack(ctx, options.dtype, number, scalar.bytes))
        return NULL;
    lna_layout shape = {.rank = rank, .dims = (int64_t *)dims};
    lna_node *node = new_node(ctx, LNA_NODE_CONSTANT, &shape, options);
    if (node)
        node->scalar = scalar;
    return node;
}

lna_node *lna_node_number(lna_context *ctx, lna_value number, lna_dtype dtype, lna_device device) {
    return lna_node_constant(ctx, lna_adopt(number, dtype), 0, NULL,
                             (lna_options){dtype, LNA_ORDER_F, device});
}

lna_node *lna_node_index(lna_context *ctx, const lna_layout *layout, lna_device device) {
    return new_node(ctx, LNA_NODE_INDEX, layout, (lna_options){LNA_S64, LNA_ORDER_F, device});
}

lna_node *lna_node_random(lna_context *ctx, lna_generator *stream, int rank, const int64_t *dims,
                          lna_options options) {
    int64_t strides[LNA_MAX_RANK], words = 16 / lna_dtypes[options.dtype].size; /* in a block */
    lna_layout layout = {rank, (int64_t)stream->counter * words, (int64_t *)dims, strides};
    lna_dense_strides(rank, dims, LNA_ORDER_F, strides);
    stream->counter += (uint64_t)lna_parts(lna_product(rank, dims), words);
    lna_value seed = lna_int((int64_t)stream->key);
    lna_node *key = lna_node_number(ctx, seed, LNA_U64, options.device);
    lna_node *node = key ? new_node(ctx, LNA_NODE_RANDOM, &layout, options) : NULL;
    return link_up(ctx, node, (lna_node *[3]){key});
}

lna_node *lna_node_gather(lna_context *ctx, const lna_array *a, const lna_layout *layout,
                          lna_node *offsets) {
    lna_node *node = offsets ? new_reader(ctx, LNA_NODE_GATHER, a, layout) : NULL;
    return link_up(ctx, node, (lna_node *[3]){offsets});
}

static lna_status broadcast(lna_context *ctx, int count, lna_node *const *args, lna_shape *shape) {
    shape->rank = 0;
    for (int i = 0; i < count; i++) {
        if (!args[i])
            return lna_failure(ctx);
        if (lna_broadcast(shape, args[i]->layout.rank, args[i]->layout.dims))
            continue;
        shape->rank = 0;
        for (int k = 0; k < i; k++)
            lna_broadcast(shape, args[k]->layout.rank, args[k]->layout.dims);
        return LNA_FAIL(ctx, LNA_INVALID,
                        "shapes %s and %s do not broadcast (their first dimensions line up)",
                        LNA_SHAPE_TEXT(*shape), LNA_SHAPE_TEXT(args[i]->layout));
    }
    return count > 1 ? lna_check_shape(ctx, shape->rank, shape->dims) : LNA_OK;
}

lna_node *lna_node_apply(lna_context *ctx, lna_op op, lna_node *a, lna_node *b, lna_node *c) {
    lna_node *const args[3] = {a, b, c};
    int arity = lna_ops[op].arity;
    lna_shape shape;
    if (broadcast(ctx, arity, args, &shape))
        return link_up(ctx, NULL, args);
    const lna_node *last = args[arity - 1];
    lna_order_vote vote = {LNA_ORDER_F, 0};
    for (int i = 0; i < 3 && args[i]; i++)
        lna_vote_order(&vote, &args[i]->layout, args[i]->order);
    lna_options options = {lna_op_result(op, last->dtype), vote.order, last->device};
    lna_layout layout = {.rank = shape.rank, .dims = shape.dims};
    lna_node *node = new_node(ctx, LNA_NODE_APPLY, &layout, options);
    if (node)
        node->op = op;
    return link_up(ctx, node, args);
}

lna_node *lna_node_with(lna_context *ctx, lna_op op, lna_node *a, lna_value number) {
    return a ? lna_node_apply(ctx, op, a, lna_node_number(ctx, number, a->dtype, a->device), NULL)
             : NULL;
}

/* The type to go through when no op converts `from` straight to `to`. */
static lna_dtype stepping_stone(lna_dtype from, lna_dtype to) {
    if (from == LNA_F16)
        return LNA_F32;
    if (lna_is_floating(from) || !lna_is_floating(to))
        return to;
    return to == LNA_F16 ? LNA_F32 : lna_dtypes[to].part;
}

lna_node *lna_node_cast(lna_context *ctx, lna_node *a, lna_dtype dtype) {
    if (!a || a->dtype == dtype)
        return a;
    lna_dtype next = stepping_stone(a->dtype, dtype);
    lna_op op = a->dtype == LNA_F16 ? LNA_FROM_F16 : lna_conversion(next);
    if (op != LNA_FROM_F16 && !lna_ops[op].expression[lna_kind_of(a->dtype)]) {
        lna_report(&ctx->shared, LNA_INVALID,
                   "cannot convert %s to %s; choose a part with :real(), :imag() or :abs()",
                   lna_dtypes[a->dtype].name, lna_dtypes[dtype].name);
        lna_node_release(ctx, a);
        return NULL;
    }
    return lna_node_cast(ctx, lna_node_apply(ctx, op, a, NULL, NULL), dtype);
}

lna_node *lna_node_reduce(lna_context *ctx, lna_node *a, lna_action action, lna_op op,
                          uint32_t axes, bool drop) {
    if (!a)
        return NULL;
    int64_t dims[LNA_MAX_RANK];
    lna_layout layout = {.dims = dims};
    int long_axes = 0;
    for (int d = 0; d < a->layout.rank; d++) {
        bool reduced = axes >> d & 1;
        long_axes += reduced && a->layout.dims[d] > 1;
        if (!reduced || !drop)
            dims[layout.rank++] = reduced ? 1 : a->layout.dims[d];
    }
    bool locate = action == LNA_OUTPUT_LOCATE;
    lna_options options = {locate ? LNA_S64 : a->dtype, a->order, a->device};
    lna_node *node = new_node(ctx, LNA_NODE_REDUCE, &layout, options);
    if (node) {
        node->op = op;
        lna_order order = locate && long_axes > 1 ? LNA_ORDER_F : a->order;
        node->reduction = (lna_node_reduction){action, axes, order, 0};
    }
    return link_up(ctx, node, (lna_node *[3]){a});
}
