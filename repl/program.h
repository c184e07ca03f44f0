/* What the files of the lunarray program share. */
#ifndef PROGRAM_H
#define PROGRAM_H

#include <lauxlib.h>
#include <lualib.h>

#include "lunarray_repl.h"

#define PROGRAM_NAME "lunarray"

/* Gives whether `status` is LUA_OK. If not, prints and pops the error, after `prefix`. */
static inline bool run_report(lua_State *L, int status, const char *prefix) {
    if (status == LUA_OK)
        return true;
    const char *message = lua_tostring(L, -1);
    fflush(stdout);
    fprintf(stderr, "%s%s\n", prefix, message ? message : "(the error has no message)");
    lua_pop(L, 1);
    return false;
}

typedef enum { LINE_READ, LINE_CANCELLED, LINE_END } line_status;
/* Pushes a line of standard input, if it gives LINE_READ. A terminal gets editing and history. */
line_status line_read(lua_State *L, const char *prompt);

#endif
