/* The read-eval-print loop. */
#include <ctype.h>
#include <string.h>
#include <unistd.h>

#include "program.h"

/* Pushes the compiled text, or the error. */
static int load(lua_State *L, const char *text, size_t length) {
    return luaL_loadbufferx(L, text, length, "=stdin", "t");
}

static bool ends_early(lua_State *L, int status) {
    static const char mark[] = "<eof>";
    size_t length;
    const char *message = status == LUA_ERRSYNTAX ? lua_tolstring(L, -1, &length) : NULL;
    return message && length >= strlen(mark) && !strcmp(message + length - strlen(mark), mark);
}

/* The text after a leading `local`, or NULL. */
static const char *after_local(const char *text) {
    static const char word[] = "local";
    text += strspn(text, " \t");
    bool found = !strncmp(text, word, strlen(word)) && isspace((unsigned char)text[strlen(word)]);
    return found ? text + strlen(word) : NULL;
}

/* Pushes the input at index 1 as a function, or else the error. An expression returns its values.
 * A leading `local` is dropped, since the next input could not see the variable. */
static int compile(lua_State *L, bool *incomplete) {
    size_t length, expression_length;
    const char *text = lua_tolstring(L, 1, &length);
    lua_pushliteral(L, "return ");
    lua_pushvalue(L, 1);
    lua_concat(L, 2);
    const char *expression = lua_tolstring(L, -1, &expression_length);
    int status = load(L, expression, expression_length);
    *incomplete = ends_early(L, status);
    if (status == LUA_OK)
        return status;
    status = load(L, text, length);
    *incomplete |= ends_early(L, status);
    const char *global = status == LUA_OK ? after_local(text) : NULL;
    if (global && load(L, global, length - (size_t)(global - text)) != LUA_OK)
        lua_pop(L, 1);
    return status;
}

/* Reads lines until they compile or cannot, and leaves only the function or the error on the stack.
 * Gives false at the end of input. */
static bool read_statement(lua_State *L, bool prompting, int *status) {
    lua_settop(L, 0);
    for (bool incomplete = true; incomplete; incomplete &= *status != LUA_OK) {
        bool first = lua_gettop(L) == 0;
        line_status line = line_read(L, !prompting ? "" : first ? "> " : ">> ");
        if (line == LINE_END && first)
            return false;
        if (line == LINE_END)
            break;
        if (line == LINE_CANCELLED) {
            lua_settop(L, 0);
            lua_pushliteral(L, "");
        } else if (!first) {
            lua_copy(L, -1, 3);
            lua_pushliteral(L, "\n");
            lua_replace(L, 2);
            lua_settop(L, 3);
            lua_concat(L, 3);
        }
        *status = compile(L, &incomplete);
    }
    lua_replace(L, 1);
    lua_settop(L, 1);
    return true;
}

/* Printing a lazy result computes it, so it belongs inside the protected call. */
static int evaluate_and_print(lua_State *L) {
    lua_call(L, 0, LUA_MULTRET);
    int count = lua_gettop(L);
    if (count) {
        luaL_checkstack(L, 1, "too many results to print");
        lua_getglobal(L, "print");
        lua_insert(L, 1);
        lua_call(L, count, 0);
    }
    return 0;
}

static bool repl_run(lua_State *L, bool prompting) {
    for (int status = LUA_OK; read_statement(L, prompting, &status);) {
        if (status == LUA_OK) {
            lua_pushcfunction(L, evaluate_and_print);
            lua_insert(L, 1);
            status = lna_repl_call(L, 1, 0);
        }
        if (!run_report(L, status, prompting ? "" : PROGRAM_NAME ": ") && !prompting)
            return false;
    }
    if (prompting)
        putchar('\n');
    return true;
}

static int protected_run(lua_State *L) {
    lua_pushboolean(L, repl_run(L, lua_toboolean(L, 1)));
    return 1;
}

bool lna_repl(lua_State *L, const lna_repl_options *options) {
    lua_pushcfunction(L, protected_run);
    lua_pushboolean(L, (options && options->interactive) || isatty(STDIN_FILENO));
    if (!run_report(L, lua_pcall(L, 1, 1, 0), PROGRAM_NAME ": "))
        return false;
    bool succeeded = lua_toboolean(L, -1);
    lua_pop(L, 1);
    return succeeded;
}
