/* lunarray's REPL, for a host to run on its own Lua state. It is a library apart because it links
 * GNU Readline, whose licence is the GPL.
 *
 * The state needs lunarray and Lua's string library to be open. These functions raise no errors.
 * They use the process's standard streams, and handle SIGINT until they return, so only one thread
 * may be in them at a time. */
#ifndef LUNARRAY_REPL_H
#define LUNARRAY_REPL_H

#include "lunarray_lua.h"

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

typedef struct {
    /* The file that keeps history between runs, or NULL for none. Its folders are made. */
    const char *history;
    /* Prompts, and carries on after errors, even if standard input is not a terminal. */
    bool interactive;
} lna_repl_options;

/* Runs statements from standard input until it ends, and prints the values of expressions. Without
 * prompts, the first error ends the run. Gives false if an error did. `options` may be NULL. */
bool lna_repl(lua_State *L, const lna_repl_options *options);

/* lua_pcall, but Ctrl-C interrupts it, and an error becomes text that quotes the lines that led to
 * it and suggests a name for a misspelt one. */
int lna_repl_call(lua_State *L, int arguments, int results);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
