/* A C program that embeds lunarray. It hands its readings to a script, which smooths them. */
#include <lauxlib.h>
#include <lualib.h>
#include <stdio.h>

#include "lunarray_lua.h"

static const char script[] = "local readings = ...\n"
                             "return (readings['1:-3'] + readings['2:-2'] + readings['3:-1']) / 3";

enum { READINGS = 6, SMOOTHED = READINGS - 2 };

/* Runs protected, since the lunarray_ functions raise Lua errors. */
static int smooth(lua_State *L) {
    luaL_openlibs(L);
    luaL_requiref(L, "lunarray", luaopen_lunarray, 0);
    lna_context *ctx = lna_lua_context(L);
    if (luaL_loadstring(L, script) != LUA_OK)
        return lua_error(L);

    const double readings[READINGS] = {3, 6, 0, 9, 12, 6};
    lna_source source = {.data = readings, .bytes = sizeof readings};
    lna_lua_push(
        L, lna_from_memory(ctx, source, 1, (int64_t[]){READINGS}, (lna_options){.dtype = LNA_F64}));
    lua_call(L, 1, 1);

    const lna_array *result = lna_lua_check(L, -1);
    if (lna_elements(result) != SMOOTHED || lna_dtype_of(result) != LNA_F64)
        return luaL_error(L, "the script must return %d f64 values", SMOOTHED);
    double smoothed[SMOOTHED];
    if (lna_read(ctx, result, LNA_DEFAULT_ORDER, smoothed))
        return luaL_error(L, "%s", lna_last_error(ctx));
    printf("smoothed: %g %g %g %g\n", smoothed[0], smoothed[1], smoothed[2], smoothed[3]);
    return 0;
}

int main(void) {
    lua_State *L = luaL_newstate();
    if (!L)
        return 1;
    lua_pushcfunction(L, smooth);
    int status = lua_pcall(L, 0, 0, 0);
    if (status != LUA_OK)
        fprintf(stderr, "%s\n", lua_tostring(L, -1));
    lua_close(L); /* frees every array too */
    return status != LUA_OK;
}
