/* limited_host [--sandbox] SCRIPT [ARGUMENT]
 *
 * Runs a script in little memory. It gets attempt(n, persist, f, ...), a pcall in which the nth
 * allocation fails, and with `persist` all later ones too. It counts Lua's allocations, those of
 * the host's allocator, and the library's own calls of malloc and its kin, which the linker sends
 * here. */
#include <errno.h>
#include <stdatomic.h>

#include "../host.h"

enum { NEVER = INT32_MAX, MEMORY_LIMIT = 16 << 20 };

static atomic_long countdown = NEVER;
static bool persist;
static int64_t held;

static bool must_fail(size_t bytes) {
    long left = countdown == NEVER ? NEVER : --countdown;
    bool fails = bytes > MEMORY_LIMIT || left == 0 || (left < 0 && persist);
    if (fails)
        errno = ENOMEM;
    return fails;
}

#define FALLIBLE(type, name, parameters, arguments, bytes)                                         \
    type real_##name parameters __asm__("__real_" #name);                                          \
    type fallible_##name parameters __asm__("__wrap_" #name);                                      \
    type fallible_##name parameters {                                                              \
        return must_fail(bytes) ? NULL : real_##name arguments;                                    \
    }

FALLIBLE(void *, malloc, (size_t bytes), (bytes), bytes)
FALLIBLE(void *, calloc, (size_t count, size_t size), (count, size), (count * size))
FALLIBLE(void *, realloc, (void *old, size_t bytes), (old, bytes), bytes)
FALLIBLE(void *, aligned_alloc, (size_t alignment, size_t bytes), (alignment, bytes), bytes)
FALLIBLE(char *, strdup, (const char *text), (text), 0)

static void *allocate_for_lua(void *user, void *old, size_t had, size_t bytes) {
    (void)user;
    if (!bytes) {
        free(old);
        return NULL;
    }
    return old && bytes <= had ? real_realloc(old, bytes) : fallible_realloc(old, bytes);
}

static void *allocate(void *user, size_t bytes, size_t alignment) {
    (void)user;
    void *data = fallible_aligned_alloc(alignment, bytes);
    held += data ? (int64_t)bytes : 0;
    return data;
}

static void release(void *user, void *data, size_t bytes) {
    (void)user;
    held -= (int64_t)bytes;
    free(data);
}

/* Empties the caches, which would hide allocations, and gives the bytes that are still held. */
static int bytes_held(lua_State *L) {
    lna_has_room(lna_lua_context(L), MEMORY_LIMIT);
    lua_pushinteger(L, held);
    return 1;
}

/* Gives whether there was an nth allocation, and then what pcall would. */
static int attempt(lua_State *L) {
    persist = lua_toboolean(L, 2);
    lna_has_room(lna_lua_context(L), MEMORY_LIMIT);
    /* Lua drops a finalizer that it has no memory to call, which would look like a leak. */
    lua_gc(L, persist ? LUA_GCSTOP : LUA_GCRESTART);
    countdown = (long)lua_tointeger(L, 1);
    int status = lua_pcall(L, lua_gettop(L) - 3, LUA_MULTRET, 0);
    bool reached = countdown <= 0;
    countdown = NEVER;
    lua_gc(L, LUA_GCRESTART);
    luaL_checkstack(L, 1, NULL);
    lua_pushboolean(L, reached);
    lua_replace(L, 1);
    lua_pushboolean(L, status == LUA_OK);
    lua_replace(L, 2);
    return lua_gettop(L);
}

int main(int count, char **words) {
    bool sandbox = count > 1 && !strcmp(words[1], "--sandbox");
    words += sandbox;
    CHECK(count - sandbox >= 2);
    lua_State *L = lua_newstate(allocate_for_lua, NULL);
    luaL_openlibs(L);
    setvbuf(stdout, NULL, _IOLBF, 0);
    lna_limits limits = {.memory = MEMORY_LIMIT, .allocator = {allocate, release, NULL}};
    open_library(L, &(lna_lua_options){.limits = limits, .sandbox = sandbox});
    lua_register(L, "attempt", attempt);
    lua_register(L, "bytes_held", bytes_held);
    if (luaL_loadfile(L, words[1]) || (lua_pushstring(L, words[2]), lua_pcall(L, 1, 0, 0)))
        fail(lua_tostring(L, -1), 0);
    lua_close(L);
    CHECK(held == 0);
    return 0;
}
