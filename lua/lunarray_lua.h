/* lunarray for a program that embeds Lua 5.4. Each Lua state has its own context. */
#ifndef LUNARRAY_LUA_H
#define LUNARRAY_LUA_H

#include "lunarray.h"

#ifdef __cplusplus
extern "C" {
#endif
#include <lua.h>
#pragma GCC visibility push(default)

/* Opens the library: luaL_requiref(L, "lunarray", luaopen_lunarray, 0). */
int luaopen_lunarray(lua_State *L);

/* The state's context, which lua_close closes. NULL until the library is opened. */
lna_context *lunarray_context(lua_State *L);

/* Pushes an array of the state's context. Lua then owns the handle, even if this raises an error:
 * the host must not free it, directly or through lna_scope_end. NULL raises lna_last_error. */
void lunarray_push(lua_State *L, lna_array *array);

/* The array at a stack index; raises an error for any other value, or for a freed array. It is
 * borrowed until Lua next runs code or allocates, since either can free it. */
lna_array *lunarray_check(lua_State *L, int index);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
