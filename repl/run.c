/* Runs Lua code, with tracebacks and Ctrl-C. */
#include <signal.h>

#include "program.h"

/* For the signal handler. */
static lua_State *running;
static lna_context *context;

static void clear_interrupt(lua_State *L) {
    lua_sethook(L, NULL, 0, 0);
    lna_interrupt(context, false);
}

static void stop(lua_State *L, lua_Debug *frame) {
    (void)frame;
    clear_interrupt(L);
    luaL_error(L, "interrupted!");
}

/* The flag ends a kernel, and the hook ends Lua code. Both calls are safe in a signal handler. */
static void interrupt(int number) {
    (void)number;
    lna_interrupt(context, true);
    lua_sethook(running, stop, LUA_MASKCALL | LUA_MASKRET | LUA_MASKCOUNT, 1);
}

static int add_traceback(lua_State *L) {
    if (lua_isstring(L, 1))
        luaL_traceback(L, L, lua_tostring(L, 1), 1);
    else if (!luaL_callmeta(L, 1, "__tostring") || !lua_isstring(L, -1))
        luaL_traceback(L, L,
                       lua_pushfstring(L, "(error object is a %s value)", luaL_typename(L, 1)), 1);
    return 1;
}

int lna_repl_call(lua_State *L, int arguments, int results) {
    int handler = lua_gettop(L) - arguments;
    lua_pushcfunction(L, add_traceback);
    lua_insert(L, handler);
    running = L;
    context = lna_lua_context(L);
    /* A second Ctrl-C ends the process, in case the first is not heard. */
    struct sigaction once = {.sa_handler = interrupt, .sa_flags = (int)SA_RESETHAND}, before;
    sigaction(SIGINT, &once, &before);
    int status = lua_pcall(L, arguments, results, handler);
    sigaction(SIGINT, &before, NULL);
    if (lua_gethook(L) == stop)
        clear_interrupt(L);
    lua_remove(L, handler);
    return status;
}
