/* Paces Lua's collector by the memory that arrays hold, which it cannot see.
 *
 * A step is cheap, and usually finds dead temporaries while their buffers are still in cache. But
 * it misses old objects in generational mode and large heaps in incremental mode, so a full
 * collection follows once the growth is worth the cost of walking the Lua heap. */
#include "binding.h"

enum {
    HANDLE_WEIGHT = 512, /* about what a small array's records take */
    LEAST_STEP = 1 << 20,
    HEAP_PER_STEP = 4,      /* a step is due after growth of this fraction of the Lua heap */
    LEAST_WRITE = 64 << 10, /* that is worth a step beforehand, */
    WRITE_PER_HEAP = 32,    /* or at this many times the Lua heap, a full collection */
    LOAN_PER_HEAP = 8,      /* lent memory cannot move, so its copy is all loss */
    LEAST_FULL = 8 << 20,
    HEAPS_PER_FULL = 3
};

static int64_t weigh(const lnl_state *state) {
    return lna_get_memory(state->ctx).used + lna_wrapped_bytes(state->ctx) +
           state->live_count * HANDLE_WEIGHT;
}

/* Inside a finalizer, Lua answers -1 or 0. */
static bool is_running(lua_State *L) {
    return lua_gc(L, LUA_GCISRUNNING) == 1;
}

bool lnl_collect(lua_State *L, lnl_state *state) {
    if (!is_running(L))
        return false;
    lua_gc(L, LUA_GCCOLLECT);
    state->pace.low = state->pace.recent = weigh(state);
    return true;
}

static int64_t heap_bytes(lua_State *L) {
    return (int64_t)lua_gc(L, LUA_GCCOUNT) * 1024;
}

static void step(lua_State *L, lnl_state *state) {
    lua_gc(L, LUA_GCSTEP, 0);
    int64_t heap = heap_bytes(L);
    state->pace.interval = heap / HEAP_PER_STEP;
    state->pace.recent = weigh(state);
    if (state->pace.recent - state->pace.low > LEAST_FULL + HEAPS_PER_FULL * heap)
        lnl_collect(L, state);
}

/* Most readers are temporaries that have died, and for their sake a write or a reclaim would copy.
 */
static bool is_worth_a_step(lua_State *L, const lnl_state *state, int64_t bytes) {
    return bytes >= LEAST_WRITE + state->pace.interval && is_running(L);
}

void lnl_avoid_copy(lua_State *L, lnl_state *state, lnl_cost *cost, const void *subject) {
    if (!is_worth_a_step(L, state, cost(state, subject)))
        return;
    step(L, state);
    if (cost(state, subject) > LOAN_PER_HEAP * heap_bytes(L))
        lnl_collect(L, state);
    state->pace.searched = lna_scope_begin(state->ctx);
}

static int64_t write_cost(const lnl_state *state, const void *target) {
    const lnl_handle *handle = target;
    return lnl_is_live(state, handle) ? lna_write_cost(handle->slot->array, state->pace.searched)
                                      : 0;
}

void lnl_before_write(const lnl_call *call, int target, int value) {
    const lna_array *to = lnl_to_array(call, target);
    if (!to || !lna_has_readers(to))
        return;
    const lna_array *from = lnl_to_array(call, value);
    int64_t bytes = from ? lna_elements(from) * lna_dtypes[lna_dtype_of(to)].size : 0;
    if (lna_write_cost(to, call->state->pace.searched))
        lnl_avoid_copy(call->L, call->state, write_cost, lua_touserdata(call->L, target));
    else if (!is_worth_a_step(call->L, call->state, bytes))
        return;
    else if (bytes > WRITE_PER_HEAP * heap_bytes(call->L))
        lnl_collect(call->L, call->state);
    else
        step(call->L, call->state);
}

void lnl_pace(lua_State *L, lnl_state *state) {
    int64_t weight = weigh(state);
    if (weight < state->pace.recent)
        state->pace.recent = weight;
    if (state->pace.recent < state->pace.low)
        state->pace.low = state->pace.recent;
    if (weight - state->pace.recent > LEAST_STEP + state->pace.interval && is_running(L))
        step(L, state);
}
