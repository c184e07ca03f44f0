/* A host that runs the REPL on a state that has only the base and string libraries.
 * It is sandboxed unless there is an argument, and shows the progress of files at once. */
#include <lauxlib.h>
#include <lualib.h>
#include <signal.h>

#include "lunarray_repl.h"

int main(int argc, char **argv) {
    (void)argv;
    lua_State *L = luaL_newstate();
    luaL_requiref(L, LUA_GNAME, luaopen_base, 1);
    luaL_requiref(L, LUA_STRLIBNAME, luaopen_string, 1);
    if (lna_lua_open(L, &(lna_lua_options){.sandbox = argc == 1}) != LUA_OK)
        return 2;
    lua_setglobal(L, "la");
    lna_lua_show_progress(L, 0);
    lua_pushinteger(L, 20);
    lua_setglobal(L, "speed");

    int top = lua_gettop(L);
    bool succeeded = lna_repl(L, NULL);
    bool is_restored = lua_gettop(L) == top && signal(SIGINT, SIG_DFL) == SIG_DFL;
    lua_getglobal(L, "speed");
    printf("speed is %s; restored: %d\n", luaL_tolstring(L, -1, NULL), is_restored);
    lua_close(L);
    return !succeeded;
}
