// A C++ host on a Lua built as C++, which runs the script that it is given.
#include <cstdio>

#include <lauxlib.h>
#include <lualib.h>

#ifndef BY_REQUIRE
#include <lunarray.h>
#include <lunarray_lua.h>
#endif

namespace {

// Lua's errors are exceptions here, and must pass through lunarray to run this destructor.
struct counted {
    static int ended;
    ~counted() {
        ended++;
    }
};
int counted::ended;

int call_counted(lua_State *L) {
    counted guard;
    lua_call(L, lua_gettop(L) - 1, 0);
    return 0;
}

} // namespace

int main(int, char **argv) {
    lua_State *L = luaL_newstate();
    luaL_openlibs(L);
    lua_register(L, "call_counted", call_counted);
    int failed = 0;
#ifndef BY_REQUIRE
    float data[2] = {1, 2};
    lna_foreign loan = lna_foreign();
    loan.data = data;
    loan.dtype = LNA_F32;
    loan.rank = 1;
    loan.dims[0] = 2;
    failed = lna_lua_open(L, nullptr) || luaL_loadstring(L, "(...):muli(3)") ||
             lna_lua_pcall(L, 0, 0, 0, 1, &loan) || data[1] != 6;
#endif
    failed = failed || luaL_dofile(L, argv[1]) ||
             luaL_dostring(L, "assert(not pcall(call_counted, require('lunarray').ones, -1))") ||
             counted::ended != 1;
    if (failed)
        std::fprintf(stderr, "failed: %s\n", lua_isstring(L, -1) ? lua_tostring(L, -1) : "");
    lua_close(L);
    return failed;
}
