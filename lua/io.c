/* Printing, and the readers that loading and saving share. */
#include "io.h"

#include <stdlib.h>
#include <string.h>

#include "tools.h"

static int empty_holder(lua_State *L) {
    lnl_holder *held = luaL_checkudata(L, 1, "lunarray.holder");
    if (held->state->ctx)
        lna_contents_free(&held->contents);
    free(held->text);
    held->text = NULL;
    return 0;
}

lnl_holder *lnl_push_holder(const lnl_call *call) {
    static const luaL_Reg methods[] = {{"__close", empty_holder}, {"__gc", empty_holder}, {0}};
    lnl_holder *held = lnl_scratch(call, 1, sizeof *held);
    *held = (lnl_holder){.state = call->state};
    if (luaL_newmetatable(call->L, "lunarray.holder"))
        luaL_setfuncs(call->L, methods, 0);
    lua_setmetatable(call->L, -2);
    lua_toclose(call->L, -1);
    return held;
}

/* ---- Printing ---- */

static int to_string(lnl_call *call) {
    lnl_holder *held = lnl_push_holder(call);
    const lnl_handle *handle = lnl_to_handle(call->L, call->state, 1);
    if (handle && !lnl_is_live(call->state, handle))
        lua_pushliteral(call->L, "freed array");
    else if ((held->text = lna_summary(call->ctx, lnl_array(call, 1))))
        lua_pushstring(call->L, held->text);
    else
        return LNL_FAILED;
    return 1;
}

static int display(lnl_call *call) {
    int64_t precision = lnl_integer_or(call, 2, LNA_DISPLAY_PRECISION);
    lnl_holder *held = lnl_push_holder(call);
    if (!(held->text = lna_display(call->ctx, lnl_array(call, 1), precision)))
        return LNL_FAILED;
    lua_pushlstring(call->L, held->text, strlen(held->text) - 1);
    lnl_print(call);
    return 0;
}

/* ---- Options ---- */

lna_choice lnl_choice_option(lnl_call *call, int options, const char *name) {
    int index = lnl_option(call, options, name);
    if (lua_isnil(call->L, index))
        return LNA_UNSTATED;
    return lnl_boolean_or(call, index, false) ? LNA_YES : LNA_NO;
}

char lnl_character_option(lnl_call *call, int options, const char *name) {
    int index = lnl_option(call, options, name);
    if (lua_isnil(call->L, index))
        return 0;
    const char *text = lnl_string(call, index);
    if (strlen(text) != 1)
        lnl_expected(call, index, "one character");
    return *text;
}

int64_t lnl_positive_option(lnl_call *call, int options, const char *name) {
    int index = lnl_option(call, options, name);
    if (!lua_isnil(call->L, index) && lnl_integer(call, index) < 1)
        lnl_expected(call, index, "a positive integer");
    return lnl_integer_or(call, index, 0);
}

const char *lnl_string_option(lnl_call *call, int options, const char *name) {
    int index = lnl_option(call, options, name);
    return lua_isnil(call->L, index) ? NULL : lnl_string(call, index);
}

lna_dialect lnl_dialect_options(lnl_call *call, int options) {
    lna_dialect dialect = {.header = lnl_choice_option(call, options, "header")};
    dialect.delimiter = lnl_character_option(call, options, "delimiter");
    dialect.decimal = lnl_character_option(call, options, "decimal");
    dialect.bom = lnl_choice_option(call, options, "bom") == LNA_YES;
    return dialect;
}

int64_t lnl_length_or_zero(const lnl_call *call, int index) {
    return lua_isnil(call->L, index) ? 0 : lnl_list_length(call, index);
}

const char *lnl_push_string_at(const lnl_call *call, int list, int64_t position) {
    lua_rawgeti(call->L, list, position);
    return lnl_string(call, -1);
}

void lnl_borrow_strings(const lnl_call *call, int list, int64_t count, const char **strings) {
    for (int64_t i = 0; i < count; i++) {
        strings[i] = lnl_push_string_at(call, list, i + 1);
        lua_pop(call->L, 1);
    }
}

void lnl_open_io(lua_State *L) {
    static const lnl_function functions[] = {
        {"__tostring", to_string, LNL_METAMETHOD, 0},
        {"display", display, LNL_METHOD, 0},
        {0},
    };
    lnl_register(L, functions);
}
