/* What the files of the lunarray program share. */
#ifndef PROGRAM_H
#define PROGRAM_H

#include <lauxlib.h>
#include <lualib.h>

#include "lunarray_lua.h"

#define PROGRAM_NAME "lunarray"

/* lua_pcall, with a traceback on errors, that Ctrl-C interrupts. */
int run_call(lua_State *L, int arguments, int results);
/* Gives whether `status` is LUA_OK. If not, prints and pops the error, after `prefix`. */
bool run_report(lua_State *L, int status, const char *prefix);

/* Runs statements from standard input until it ends. At a prompt, errors are only printed.
 * Without one, the first error ends the run and gives false. */
bool repl_run(lua_State *L, bool prompting);

typedef enum { LINE_READ, LINE_CANCELLED, LINE_END } line_status;
/* Pushes a line of standard input, if it gives LINE_READ. A terminal gets editing and history. */
line_status line_read(lua_State *L, const char *prompt);

#endif
