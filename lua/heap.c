/* The allocator of lna_lua_newstate, which sees arrays die and so spares each one a finalizer.
 *
 * A block of a handle's size has a mark after it, which is set if it is one. Such a block is not
 * freed but set aside, since nothing may call Lua from an allocator and a host's release function
 * might. One finalizer at the end of each collection then frees all their arrays. */
#include <stdlib.h>

#include "binding.h"

enum {
    HANDLE_BYTES = 48, /* with Lua's header; a new state has no other block of this size yet */
    MAX_SPARE_BYTES = 64
};

/* The collector frees small blocks in bursts that are too long for malloc's own cache. */
#ifdef __SANITIZE_ADDRESS__
enum { MAX_SPARES = 0 };
#else
enum { MAX_SPARES = 4096 };
#endif

typedef struct block {
    struct block *next;
} block;

struct lnl_heap {
    const void *last;   /* the state's own block, which lua_close frees after all others */
    const void *newest; /* userdata of a handle's size */
    block *dead;
    bool is_taken; /* by one opening of the library, even one that failed */
    struct {
        block *first;
        int count;
    } spares[MAX_SPARE_BYTES + 1]; /* by size */
};

static bool *mark_of(void *memory) {
    return (bool *)memory + HANDLE_BYTES;
}

static lnl_handle *handle_of(void *memory) {
    return (lnl_handle *)(void *)mark_of(memory) - 1;
}

static void push(block **list, void *memory) {
    ((block *)memory)->next = *list;
    *list = memory;
}

static void *pop(block **list) {
    block *first = *list;
    *list = first->next;
    return first;
}

static void recycle(lnl_heap *heap, void *memory, size_t bytes) {
    if (bytes < sizeof(block) || bytes > MAX_SPARE_BYTES ||
        heap->spares[bytes].count >= MAX_SPARES) {
        free(memory);
        return;
    }
    push(&heap->spares[bytes].first, memory);
    heap->spares[bytes].count++;
}

static void end_heap(lnl_heap *heap) {
    while (heap->dead)
        free(pop(&heap->dead));
    for (int bytes = 0; bytes <= MAX_SPARE_BYTES; bytes++)
        while (heap->spares[bytes].first)
            free(pop(&heap->spares[bytes].first));
    free(heap);
}

static void release(lnl_heap *heap, void *memory, size_t bytes) {
    bool is_last = memory == heap->last;
    if (bytes == HANDLE_BYTES && *mark_of(memory))
        push(&heap->dead, memory);
    else
        recycle(heap, memory, bytes);
    if (is_last)
        end_heap(heap);
}

static void *allocate(void *user, void *memory, size_t old_bytes, size_t bytes) {
    lnl_heap *heap = user;
    if (!bytes) {
        if (memory)
            release(heap, memory, old_bytes);
        return NULL;
    }
    if (!memory && bytes <= MAX_SPARE_BYTES && heap->spares[bytes].first) {
        heap->spares[bytes].count--;
        memory = pop(&heap->spares[bytes].first);
    } else {
        memory = realloc(memory, bytes + (bytes == HANDLE_BYTES ? sizeof(bool) : 0));
    }
    if (memory && bytes == HANDLE_BYTES) {
        *mark_of(memory) = false;
        heap->newest = old_bytes == LUA_TUSERDATA ? handle_of(memory) : heap->newest;
    }
    return memory;
}

lua_State *lna_lua_newstate(void) {
    lnl_heap *heap = calloc(1, sizeof *heap);
    lua_State *L = heap ? luaL_newstate() : NULL;
    if (!L) {
        free(heap);
        return NULL;
    }
    heap->last = lua_getextraspace(L);
    lua_setallocf(L, allocate, heap);
    return L;
}

void lnl_watch(lnl_handle *handle) {
    *(bool *)(handle + 1) = true;
}

void lnl_release_dead(lnl_state *state) {
    lnl_heap *heap = state->heap;
    while (heap && heap->dead) {
        void *memory = pop(&heap->dead);
        lnl_release_handle(state, handle_of(memory));
        recycle(heap, memory, HANDLE_BYTES);
    }
}

/* Leaves garbage with the given metatable, which the next collection finds. */
static void leave_bait(lua_State *L, int metatable) {
    lua_newtable(L);
    lua_pushvalue(L, metatable);
    lua_setmetatable(L, -2);
    lua_pop(L, 1);
}

static int end_collection(lua_State *L) {
    lnl_release_dead(lua_touserdata(L, lua_upvalueindex(1)));
    leave_bait(L, lua_upvalueindex(2));
    return 0;
}

bool lnl_open_heap(lua_State *L) {
    void *user;
    if (lua_getallocf(L, &user) != allocate || ((lnl_heap *)user)->is_taken)
        return false;
    lnl_heap *heap = user;
    /* If this Lua lays a userdata out otherwise, arrays keep their finalizers. */
    const void *probe = lua_newuserdatauv(L, sizeof(lnl_handle), 0);
    lua_pop(L, 1);
    if (probe != heap->newest)
        return false;
    lua_newtable(L);
    lua_pushvalue(L, LNL_OPEN_STATE);
    lua_pushvalue(L, -2);
    lua_pushcclosure(L, end_collection, 2);
    lua_setfield(L, -2, "__gc");
    leave_bait(L, lua_gettop(L));
    lua_pop(L, 1);
    heap->is_taken = true;
    ((lnl_state *)lua_touserdata(L, LNL_OPEN_STATE))->heap = heap;
    return true;
}
