/* When to evaluate. Nothing here changes a result, only the time and memory that it takes.
 *
 * A handle that a script has dropped looks alive until it is collected, so no decision rests on
 * which handles exist: only on what later nodes were seen to use. */
#include <string.h>

#include "expr/graph.h"

enum {
    MAX_OPERANDS = 48,      /* arrays that one graph reads */
    MAX_REDUCTIONS = 8,     /* pending at once */
    PINNED_BYTES = 1 << 28, /* any graph may keep this much alive, */
    PINNED_BUFFERS = 8,     /* or this many times its largest input */
    ORPHAN_BYTES = 1 << 20, /* smaller buffers may stay for the sake of a few elements */
    STORE_COST = 6,         /* of writing a value and reading it back, in the op table's unit */
    FAR_LARGER = 8,       /* than its inputs: storing such a value must save this many times more */
    GLIMPSE = 1 << 16,    /* a view this many times smaller is computed alone, */
    MAX_GLIMPSES = 64,    /* this often */
    RESTRICTED = 1 << 14, /* elements: a smaller whole is computed sooner than it is cut up */
    NEAR_BYTES = 1 << 20, /* a value that stays in a core's own cache */
    CACHED_BYTES = 1 << 24, /* and in the shared one */
    PIECE_POINTS = 1 << 11, /* that repay one more run of a program */
    RANDOM_COST = 6,
    GATHER_COST = 6
};

static bool is_leaf(const lna_node *node) {
    return !node->args[0];
}

static int64_t bytes_of(const lna_node *node) {
    return node->elements * lna_dtypes[node->dtype].size;
}

static int own_cost(const lna_node *node) {
    switch (node->kind) {
    case LNA_NODE_APPLY: return lna_ops[node->op].cost;
    case LNA_NODE_RANDOM: return RANDOM_COST;
    case LNA_NODE_GATHER: return GATHER_COST;
    case LNA_NODE_CONSTANT: return 0;
    default: return 1;
    }
}

/* ---- Bounding a graph ---- */

/* A new node joins three graphs at most. */
typedef struct {
    int count;
    lna_node *nodes[3 * LNA_MAX_NODES + 1];
} node_list;

static inline void count_in(lna_graph_totals *totals, lna_node *node) {
    node->surveyed = totals->stamp;
    totals->nodes++;
    if (!node->buffer)
        return;
    totals->operands++;
    if (node->buffer->visit != totals->stamp) {
        node->buffer->visit = totals->stamp;
        totals->pinned += node->buffer->bytes;
        totals->largest = lna_most(totals->largest, node->buffer->bytes);
    }
}

/* Adds an inner node to the survey, with what it has not seen of that node's graph, and lists the
 * inner nodes from oldest to newest. */
static void survey(lna_graph_totals *totals, lna_node *node, node_list *inner) {
    count_in(totals, node);
    for (int i = 0; i < 3 && node->args[i]; i++) {
        if (node->args[i]->surveyed == totals->stamp)
            continue;
        if (is_leaf(node->args[i]))
            count_in(totals, node->args[i]);
        else
            survey(totals, node->args[i], inner);
    }
    if (inner)
        lna_insert_by_age(inner->nodes, inner->count++, node);
}

static void survey_alone(lna_context *ctx, lna_node *node, node_list *inner) {
    ctx->survey = (lna_graph_totals){.stamp = ++ctx->serial};
    survey(&ctx->survey, node, inner);
}

static bool within_bounds(const lna_graph_totals *totals) {
    return totals->nodes <= LNA_MAX_NODES && totals->operands <= MAX_OPERANDS &&
           totals->pinned <= lna_most(PINNED_BYTES, PINNED_BUFFERS * totals->largest);
}

/* Evaluates the values that were live at some past moment: those made by then and used since. It
 * takes the moment at which they are smallest, which in a time loop is the same point of each step,
 * so the loop's state is stored by one pass of one kernel. */
static lna_status cut(lna_context *ctx, node_list *inner) {
    int count = inner->count, last_use[3 * LNA_MAX_NODES + 1];
    double change[3 * LNA_MAX_NODES + 1];
    memset(change, 0, (size_t)count * sizeof *change);
    for (int i = 0; i < count; i++) {
        lna_node *node = inner->nodes[i];
        node->place = last_use[i] = i;
        for (int k = 0; k < 3 && node->args[k]; k++)
            if (!is_leaf(node->args[k]))
                last_use[node->args[k]->place] = i;
    }
    int first = (count - 1) / 2, last = (count - 1) * 7 / 8, best = first;
    double live = 0, least = 0;
    for (int i = 0; i <= last; i++) {
        change[last_use[i]] -= (double)bytes_of(inner->nodes[i]);
        live += (double)bytes_of(inner->nodes[i]) + change[i];
        if (i == first || (i > first && live <= least)) {
            least = live;
            best = i;
        }
    }
    int chosen = 0;
    for (int i = 0; i <= best; i++)
        if (last_use[i] > best)
            inner->nodes[chosen++] = lna_node_retain(inner->nodes[i]);
    lna_status status = lna_evaluate(ctx, chosen, inner->nodes);
    while (chosen)
        lna_node_release(ctx, inner->nodes[--chosen]);
    return status;
}

/* The running survey covers many graphs, so only when it overflows is this one measured alone. */
__attribute__((noinline)) static lna_status bound(lna_context *ctx, lna_node *node) {
    while (!within_bounds(&ctx->survey)) {
        node_list inner;
        inner.count = 0;
        survey_alone(ctx, node, &inner);
        if (within_bounds(&ctx->survey) || inner.count <= 1)
            break;
        LNA_TRY(cut(ctx, &inner));
        survey_alone(ctx, node, NULL);
    }
    return LNA_OK;
}

/* A pending reduction is small but keeps its whole input alive, so few may wait. */
static lna_status queue_reduction(lna_context *ctx, lna_node *node) {
    if (ctx->survey.pinned > PINNED_BYTES / MAX_REDUCTIONS) /* else that bound will do */
        survey_alone(ctx, node, NULL);
    node->reduction.pinned = ctx->survey.pinned;
    lna_link_append(&ctx->reductions, &node->link);
    int count = 0;
    int64_t pinned = 0;
    for (lna_link *link = ctx->reductions.next; link != &ctx->reductions; link = link->next) {
        count++;
        pinned += LNA_OWNER(link, lna_node, link)->reduction.pinned;
    }
    if (count == 1 || (count <= MAX_REDUCTIONS && pinned <= PINNED_BYTES))
        return LNA_OK;
    lna_node *oldest = lna_node_retain(LNA_OWNER(ctx->reductions.next, lna_node, link));
    lna_status status = lna_evaluate(ctx, 1, &oldest);
    lna_node_release(ctx, oldest);
    return status;
}

/* Dividing by a constant other than zero is the one checked op that is known to pass. */
static bool can_fail(const lna_node *node) {
    if (node->kind != LNA_NODE_APPLY || !lna_ops[node->op].fault ||
        !lna_op_can_fail(node->op, node->args[0]->dtype))
        return false;
    const lna_node *divisor = node->op == LNA_IDIV || node->op == LNA_MOD ? node->args[1] : NULL;
    return !divisor || divisor->kind != LNA_NODE_CONSTANT ||
           lna_unpack(divisor->dtype, divisor->scalar.bytes).as.integer == 0;
}

lna_node *lna_policy_admit(lna_context *ctx, lna_node *node) {
    survey(&ctx->survey, node, NULL);
    lna_status status = within_bounds(&ctx->survey) ? LNA_OK : bound(ctx, node);
    if (!status && node->kind == LNA_NODE_REDUCE && node->widest > LNA_TINY)
        status = queue_reduction(ctx, node);
    if (!status && can_fail(node)) {
        ctx->checks_in_flight |= node->device != LNA_CPU;
        status = lna_evaluate(ctx, 1, &node);
    }
    if (!status)
        return node;
    lna_node_release(ctx, node);
    return NULL;
}

/* ---- Buffers that only pending results need ---- */

void lna_policy_orphan(lna_context *ctx, lna_buffer *buffer) {
    if (buffer->bytes >= ORPHAN_BYTES)
        lna_link_append(&ctx->orphans, &buffer->link);
}

/* Frees each orphan whose readers need only a small part of it. */
static lna_status free_orphans(lna_context *ctx) {
    lna_status status = LNA_OK;
    while (!status && !lna_link_alone(&ctx->orphans)) {
        lna_buffer *buffer = LNA_OWNER(ctx->orphans.next, lna_buffer, link);
        lna_link *readers = &buffer->readers;
        lna_link_remove(&buffer->link);
        int64_t spare = buffer->bytes / 4;
        for (lna_link *link = readers->next; link != readers && spare >= 0; link = link->next)
            spare -= bytes_of(LNA_OWNER(link, lna_node, link));
        buffer->references++;
        while (!status && spare >= 0 && !lna_link_alone(readers))
            status = lna_detach(ctx, LNA_OWNER(readers->next, lna_node, link));
        lna_buffer_release(ctx, buffer);
    }
    return status;
}

lna_array *lna_finish(lna_context *ctx, lna_node *node) {
    if (!node)
        return NULL;
    bool tiny = node->widest <= (node->device == LNA_CPU ? LNA_TINY : 0);
    bool now = tiny || node->reads_exposed || !ctx->shared.config.fuse;
    lna_array *a = lna_deferred(ctx, node);
    if (!a) {
        lna_node_release(ctx, node);
    } else if ((!lna_link_alone(&ctx->orphans) && free_orphans(ctx)) ||
               (now && lna_compute(ctx, a))) {
        lna_free(a);
        return NULL;
    }
    return a;
}

/* ---- Views of pending results ---- */

static bool is_far_larger(const lna_node *node, int64_t inputs) {
    return node->elements / FAR_LARGER > inputs;
}

/* Usually the whole is wanted, and is better computed once. Not so if it is a constant or a
 * count, if it is far larger than its inputs, or if the view is a mere glimpse, as in printing. */
bool lna_policy_restrict(const lna_array *view, lna_node *const *graph, int count) {
    lna_node *whole = graph[count - 1];
    int64_t inputs = 0, cost = 0;
    for (int i = 0; i < count; i++) {
        inputs = lna_most(inputs, graph[i]->kind == LNA_NODE_APPLY ? 0 : graph[i]->elements);
        cost += graph[i]->buffer ? STORE_COST : own_cost(graph[i]);
    }
    if (cost < STORE_COST)
        return true;
    bool glimpse = view->elements <= whole->elements / GLIMPSE && whole->glimpses < MAX_GLIMPSES;
    if (glimpse)
        whole->glimpses++;
    else if (whole->elements >= RESTRICTED && is_far_larger(whole, inputs) &&
             (whole->times_computed < FAR_LARGER || bytes_of(whole) > PINNED_BYTES))
        whole->times_computed += whole->times_computed < FAR_LARGER;
    else
        return false;
    return true;
}

/* ---- Shaping a pass ---- */

bool lna_policy_widens(const lna_node *node) {
    return node->kind == LNA_NODE_APPLY && node->op == lna_conversion(node->dtype) &&
           bytes_of(node) > lna_most(bytes_of(node->args[0]), NEAR_BYTES);
}

static bool reads_same(const lna_pass *pass, const lna_node *load) {
    for (int i = 0; i < pass->node_count; i++)
        if (pass->nodes[i]->buffer == load->buffer && load->elements == pass->elements &&
            lna_same_layout(&pass->nodes[i]->layout, &load->layout))
            return true;
    return false;
}

static bool shares_work(const lna_pass *pass, const lna_node *node, uint64_t visit, int depth) {
    if (!node || node->kind == LNA_NODE_CONSTANT)
        return false;
    if (node->visit == visit || (node->kind == LNA_NODE_LOAD && reads_same(pass, node)))
        return true;
    for (int i = 0; depth && i < 3; i++)
        if (shares_work(pass, node->args[i], visit, depth - 1))
            return true;
    return false;
}

/* Reductions over one costly value, such as a force's three components, nearly always both run. */
bool lna_policy_join(const lna_pass *pass, const lna_node *input, uint64_t visit) {
    return shares_work(pass, input, visit, 3);
}

/* Sums and scatters fix their order over the whole space. */
bool lna_policy_unroll(const lna_pass *pass) {
    for (int i = 0; i < pass->root_count; i++)
        if (pass->roots[i]->kind == LNA_NODE_REDUCE)
            return true;
    int64_t most = lna_most(1 << LNA_MAX_ROLLED, pass->elements / PIECE_POINTS);
    return (pass->target && pass->target->offsets) ||
           lna_count_pieces(pass) > lna_least(most, LNA_MAX_PIECES);
}

/* What a pass does with one of its nodes. */
typedef struct {
    int uses;       /* by its other nodes, and by its reductions */
    bool used_anew; /* by something that was never computed */
    bool is_root;
    int64_t cost, inputs; /* of computing it again, and the elements of its largest input */
} usage;

static void find_usage(const lna_pass *pass, usage *all) {
    for (int i = 0; i < pass->node_count; i++) {
        const lna_node *node = pass->nodes[i];
        all[i] = (usage){0};
        for (int k = 0; k < 3 && node->args[k]; k++) {
            all[node->args[k]->place].uses++;
            all[node->args[k]->place].used_anew |= node->times_computed == 0;
        }
    }
    if (pass->target)
        all[pass->target->value->place].used_anew = true;
    for (int i = 0; i < pass->root_count; i++) {
        usage *value = &all[lna_root_value(pass->roots[i])->place];
        bool reduces = pass->roots[i]->kind == LNA_NODE_REDUCE;
        value->uses += reduces;
        value->used_anew = true;
        value->is_root |= !reduces;
    }
}

/* A value is needed again if nodes outside the pass wait for it, and is likely to be if it was
 * computed before and something new now uses it. One that is too large for the cache waits for the
 * second sign, and the use that was foreseen does not count as that. */
static bool worth_storing(lna_node *node, const usage *use) {
    bool awaited = node->users > use->uses, foreseen = node->was_awaited;
    node->was_awaited = awaited && node->times_computed == 0;
    int uses = (awaited && bytes_of(node) <= CACHED_BYTES) +
               (use->used_anew && !foreseen ? node->times_computed : 0);
    if (node->references == 1 || !is_far_larger(node, use->inputs))
        return node->references > 1 && uses * use->cost >= STORE_COST;
    return uses > 1 && uses * use->cost >= FAR_LARGER * STORE_COST &&
           bytes_of(node) <= PINNED_BYTES;
}

int lna_policy_keep(const lna_pass *pass, lna_node **kept, int room) {
    if (!pass->may_keep)
        return 0;
    usage all[LNA_MAX_INSTRUCTIONS];
    find_usage(pass, all);
    int count = 0;
    for (int i = 0; i < pass->node_count && count < room; i++) {
        lna_node *node = pass->nodes[i];
        usage *use = &all[i];
        use->cost = own_cost(node);
        use->inputs = node->kind == LNA_NODE_APPLY ? 0 : node->elements;
        for (int k = 0; k < 3 && node->args[k]; k++) {
            use->cost =
                lna_least(use->cost + all[node->args[k]->place].cost, FAR_LARGER * STORE_COST);
            use->inputs = lna_most(use->inputs, all[node->args[k]->place].inputs);
        }
        if (is_leaf(node) || node->elements < pass->elements)
            continue;
        if (!use->is_root && worth_storing(node, use))
            kept[count++] = node;
        else if (!use->is_root)
            continue;
        use->cost = 1;
    }
    return count;
}
