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
    LEAST_FULL = 8 << 20,
    HEAPS_PER_FULL = 3,
    LEAST_COPY = 1 << 18, /* a smaller copy is cheaper than any collection */
    COPIED_PER_HEAP = 8   /* bytes copied in the time that collecting takes for one */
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

/* Most readers are temporaries that have died, and for their sake a write would copy. */
void lnl_before_write(const lnl_call *call, int target, int value) {
    const lna_array *to = lnl_to_array(call, target), *from = lnl_to_array(call, value);
    int64_t bytes = to && from ? lna_elements(from) * lna_dtypes[lna_dtype_of(to)].size : 0;
    if (bytes < LEAST_WRITE + call->state->pace.interval || !lna_has_readers(to) ||
        !is_running(call->L))
        return;
    if (bytes > WRITE_PER_HEAP * 1024 * (int64_t)lua_gc(call->L, LUA_GCCOUNT))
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

void lnl_avoid_copy(lua_State *L, lnl_state *state, int64_t bytes) {
    if (bytes < LEAST_COPY || !is_running(L))
        return;
    state->pace.searched = lna_scope_begin(state->ctx);
    if (heap_bytes(L) * COPIED_PER_HEAP <= bytes)
        lnl_collect(L, state);
    else
        step(L, state);
}
