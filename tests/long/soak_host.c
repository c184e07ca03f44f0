/* Runs a script with its arguments. The script can ask what the process holds, through
 * malloc_bytes() and library_count(), and can call setenv(name, value). Closing the state must
 * then give back every byte that the library took. */
#include <link.h>
#include <malloc.h>

#include "host.h"

#ifdef __SANITIZE_ADDRESS__
size_t __sanitizer_get_current_allocated_bytes(void);
#endif

static int malloc_bytes(lua_State *L) {
#ifdef __SANITIZE_ADDRESS__
    size_t bytes = __sanitizer_get_current_allocated_bytes();
#else
    struct mallinfo2 heap = mallinfo2();
    size_t bytes = heap.uordblks + heap.hblkhd;
#endif
    lua_pushinteger(L, (lua_Integer)bytes);
    return 1;
}

static int count_one(struct dl_phdr_info *library, size_t size, void *count) {
    (void)library, (void)size;
    ++*(int *)count;
    return 0;
}

static int library_count(lua_State *L) {
    int count = 0;
    dl_iterate_phdr(count_one, &count);
    lua_pushinteger(L, count);
    return 1;
}

static int set_variable(lua_State *L) {
    CHECK(setenv(luaL_checkstring(L, 1), luaL_checkstring(L, 2), 1) == 0);
    return 0;
}

/* The library would otherwise map its large buffers, where malloc does not count them. */
static void *allocate(void *held, size_t bytes, size_t alignment) {
    void *data = aligned_alloc(alignment, bytes);
    *(size_t *)held += data ? bytes : 0;
    return data;
}

static void release(void *held, void *data, size_t bytes) {
    *(size_t *)held -= bytes;
    free(data);
}

int main(int argc, char **argv) {
    CHECK(argc > 1);
    size_t held = 0;
    lua_State *L = open_state(&(lna_lua_options){.limits.allocator = {allocate, release, &held}});
    lua_register(L, "malloc_bytes", malloc_bytes);
    lua_register(L, "library_count", library_count);
    lua_register(L, "setenv", set_variable);
    int status = luaL_loadfile(L, argv[1]);
    for (int i = 2; i < argc && status == LUA_OK; i++)
        lua_pushstring(L, argv[i]);
    if (status != LUA_OK || lua_pcall(L, argc - 2, 0, 0) != LUA_OK)
        fail(lua_tostring(L, -1), __LINE__);
    lua_close(L);
    CHECK(held == 0);
    return 0;
}
