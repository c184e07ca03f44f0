/* A host that gives its user the REPL. */
#include <lauxlib.h>
#include <lualib.h>
#include <lunarray_repl.h>

int main(void) {
    lua_State *L = luaL_newstate();
    luaL_openlibs(L);
    int failed = lna_lua_open(L, NULL) || !lna_repl(L, NULL);
    lua_close(L);
    return failed;
}
