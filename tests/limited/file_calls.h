/* Fails the system calls that work on files, wherever they are made: in lunarray, in the C library
 * or in a format's library. */
#ifndef TESTS_FILE_CALLS_H
#define TESTS_FILE_CALLS_H

#include <lua.h>
#include <stdbool.h>

/* Runs action(data) on a thread whose file calls can fail. Gives false if the kernel cannot. */
bool run_with_fallible_files(void (*action)(void *), void *data);

/* fail_file_call(n, fault) makes the nth file call from now go wrong:
 *   "once"    it fails with EIO
 *   "killed"  so do all later ones, which leaves the files as a killed process would
 *   "short"   it moves only half of its bytes
 * With no arguments it stops that, and gives the name of the nth call, if there was one. */
int fail_file_call(lua_State *L);

#endif
