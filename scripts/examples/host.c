/* A minimal host. It lends its readings to a script, which smooths them where they lie. */
#include <lauxlib.h>
#include <lualib.h>
#include <stdio.h>

#include "lunarray_lua.h"

static const char script[] = "local x = ...\n"
                             "x['2:-2'] = (x['1:-3'] + x['2:-2'] + x['3:-1']) / 3";

int main(void) {
    double readings[] = {3, 6, 0, 9, 12, 6};
    lna_foreign loan = {.data = readings, .dtype = LNA_F64, .rank = 1, .dims = {6}};

    lua_State *L = luaL_newstate();
    if (!L)
        return 1;
    luaL_openlibs(L);
    int failed =
        lna_lua_open(L, NULL) || luaL_loadstring(L, script) || lna_lua_pcall(L, 0, 0, 0, 1, &loan);
    if (failed)
        fprintf(stderr, "%s\n", lua_tostring(L, -1));
    else
        printf("smoothed: %g %g %g %g\n", readings[1], readings[2], readings[3], readings[4]);
    lua_close(L); /* frees every array too */
    return failed;
}
