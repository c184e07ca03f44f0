/* Printing, loading and saving. */
#include <stdlib.h>
#include <string.h>

#include "binding.h"
#include "lunarray_io.h"

/* ---- What the core hands over, kept where a Lua error cannot leak it ---- */

typedef struct {
    const lnl_state *state;
    char *text;
    lna_contents contents;
} holder;

static int empty_holder(lua_State *L) {
    holder *held = luaL_checkudata(L, 1, "lunarray.holder");
    if (held->state->ctx)
        lna_contents_free(&held->contents);
    free(held->text);
    held->text = NULL;
    return 0;
}

/* It is emptied when the call ends. */
static holder *push_holder(const lnl_call *call) {
    static const luaL_Reg methods[] = {{"__close", empty_holder}, {"__gc", empty_holder}, {0}};
    holder *held = lnl_scratch(call, 1, sizeof *held);
    *held = (holder){.state = call->state};
    if (luaL_newmetatable(call->L, "lunarray.holder"))
        luaL_setfuncs(call->L, methods, 0);
    lua_setmetatable(call->L, -2);
    lua_toclose(call->L, -1);
    return held;
}

/* ---- Printing ---- */

static int to_string(lnl_call *call) {
    holder *held = push_holder(call);
    const lnl_handle *handle = lnl_to_handle(call->L, call->state, 1);
    if (handle && !lnl_is_live(call->state, handle))
        lua_pushliteral(call->L, "freed array");
    else if ((held->text = lna_summary(call->ctx, lnl_array(call, 1))))
        lua_pushstring(call->L, held->text);
    else
        return LNL_FAILED;
    return 1;
}

/* Through `print`, so that it goes wherever the host sends that. */
static int display(lnl_call *call) {
    int64_t precision = lnl_integer_or(call, 2, LNA_DISPLAY_PRECISION);
    holder *held = push_holder(call);
    if (!(held->text = lna_display(call->ctx, lnl_array(call, 1), precision)))
        return LNL_FAILED;
    if (lua_getglobal(call->L, "print") == LUA_TNIL)
        lnl_error(call, "this Lua state has no print");
    lua_pushlstring(call->L, held->text, strlen(held->text) - 1);
    lua_call(call->L, 1, 0);
    return 0;
}

/* ---- Options ---- */

static lna_choice read_choice(lnl_call *call, int options, const char *name) {
    int index = lnl_option(call, options, name);
    if (lua_isnil(call->L, index))
        return LNA_UNSTATED;
    return lnl_boolean_or(call, index, false) ? LNA_YES : LNA_NO;
}

static char read_character(lnl_call *call, int options, const char *name) {
    int index = lnl_option(call, options, name);
    if (lua_isnil(call->L, index))
        return 0;
    const char *text = lnl_string(call, index);
    if (strlen(text) != 1)
        lnl_expected(call, index, "one character");
    return *text;
}

static lna_dialect read_dialect(lnl_call *call, int options) {
    lna_dialect dialect = {.header = read_choice(call, options, "header")};
    dialect.delimiter = read_character(call, options, "delimiter");
    dialect.decimal = read_character(call, options, "decimal");
    dialect.bom = read_choice(call, options, "bom") == LNA_YES;
    return dialect;
}

static int64_t length_or_zero(const lnl_call *call, int index) {
    return lua_isnil(call->L, index) ? 0 : lnl_list_length(call, index);
}

/* Pushes a list's entry, which must be a string. */
static const char *push_string(const lnl_call *call, int list, int64_t position) {
    lua_rawgeti(call->L, list, position);
    return lnl_string(call, -1);
}

/* The strings last until Lua next allocates. */
static void borrow_strings(const lnl_call *call, int list, int64_t count, const char **strings) {
    for (int64_t i = 0; i < count; i++) {
        strings[i] = push_string(call, list, i + 1);
        lua_pop(call->L, 1);
    }
}

/* ---- Loading ---- */

static void push_entry(lnl_call *call, lna_entry *entry) {
    lua_State *L = call->L;
    if (entry->array) {
        lnl_reserve(call, 1);
        lna_array *array = entry->array;
        entry->array = NULL;
        lnl_return(call, array);
        lua_remove(L, -2);
        return;
    }
    lnl_check_entries(call, 1, &entry->length);
    lua_createtable(L, (int)entry->length, 0);
    for (int64_t i = 0; i < entry->length; i++) {
        lua_pushstring(L, entry->text[i]);
        lua_rawseti(L, -2, i + 1);
    }
}

static void push_by_name(lnl_call *call, const lna_contents *contents) {
    lua_newtable(call->L);
    for (int64_t i = 0; i < contents->count; i++) {
        push_entry(call, &contents->entries[i]);
        lua_setfield(call->L, -2, contents->entries[i].name);
    }
}

static void push_names(lua_State *L, const lna_contents *contents, bool of_matrix) {
    lua_newtable(L);
    for (int64_t i = 0; i < contents->count; i++) {
        int64_t position = of_matrix ? contents->entries[i].place : i + 1;
        if (position) {
            lua_pushstring(L, contents->entries[i].name);
            lua_rawseti(L, -2, position);
        }
    }
}

static void push_info(lnl_call *call, const lna_contents *contents) {
    lua_State *L = call->L;
    lua_newtable(L);
    push_by_name(call, contents);
    lua_setfield(L, -2, "columns");
    push_names(L, contents, true);
    lua_setfield(L, -2, "names");
    push_names(L, contents, false);
    lua_setfield(L, -2, "order");
    lua_pushboolean(L, contents->dialect.header == LNA_YES);
    lua_setfield(L, -2, "header");
    lua_pushlstring(L, &contents->dialect.delimiter, 1);
    lua_setfield(L, -2, "delimiter");
    lua_pushlstring(L, &contents->dialect.decimal, 1);
    lua_setfield(L, -2, "decimal");
    lua_pushboolean(L, contents->dialect.bom);
    lua_setfield(L, -2, "bom");
}

static int load(lnl_call *call) {
    const char *path = lnl_string(call, 1);
    lnl_check_options(
        call, 2,
        LNL_NAMES("device", "header", "delimiter", "decimal", "skip", "skip_blank", "text"));
    lna_load_options options = {.dialect = read_dialect(call, 2)};
    options.device = lnl_device(call, lnl_option(call, 2, "device"));
    options.skip = lnl_integer_or(call, lnl_option(call, 2, "skip"), 0);
    options.skip_blank = read_choice(call, 2, "skip_blank");
    int text = lnl_option(call, 2, "text");
    options.text_count = length_or_zero(call, text);
    const char **names = lnl_scratch(call, options.text_count, sizeof *names);
    lna_contents *contents = &push_holder(call)->contents;
    borrow_strings(call, text, options.text_count, names);
    options.text = names;
    if (lna_load(call->ctx, path, options, contents))
        return LNL_FAILED;
    lna_array *array = contents->array;
    contents->array = NULL;
    lnl_return(call, array);
    if (contents->count)
        push_info(call, contents);
    return contents->count ? 2 : 1;
}

/* ---- Saving ---- */

/* Stack indices, but for the counts. */
typedef struct {
    int columns; /* the caller's table, or nil */
    int places;  /* name to column of the matrix, or to 0 */
    int names;   /* each name once, in the file's order, after which those not `ordered` follow */
    int64_t count, ordered, strings;
} column_list;

static bool has_key(lua_State *L, int table, int key) {
    if (!lua_istable(L, table))
        return false;
    lua_pushvalue(L, key);
    bool found = lua_rawget(L, table) != LUA_TNIL;
    lua_pop(L, 1);
    return found;
}

/* Pops a name, and lists it if it has a column and is not listed yet. */
static void list_name(lua_State *L, column_list *list) {
    if (has_key(L, list->names, -1) ||
        !(has_key(L, list->places, -1) || has_key(L, list->columns, -1))) {
        lua_pop(L, 1);
        return;
    }
    lua_pushvalue(L, -1);
    lua_rawseti(L, list->names, ++list->count);
    lua_pushboolean(L, true);
    lua_rawset(L, list->names);
}

static void list_names(const lnl_call *call, column_list *list, int names) {
    for (int64_t i = 1, count = length_or_zero(call, names); i <= count; i++) {
        push_string(call, names, i);
        list_name(call->L, list);
    }
}

static column_list list_columns(lnl_call *call, int columns) {
    lua_State *L = call->L;
    int order = lnl_option(call, 3, "order"), names = lnl_option(call, 3, "names");
    column_list list = {.columns = columns, .places = names + 1, .names = names + 2};
    lua_newtable(L);
    lua_newtable(L);
    for (int64_t i = 1, count = length_or_zero(call, names); i <= count; i++) {
        const char *name = push_string(call, names, i);
        if (has_key(L, list.places, -1))
            lnl_error(call, "the name \"%s\" is given twice", name);
        lua_pushinteger(L, i);
        lua_rawset(L, list.places);
    }
    list_names(call, &list, order);
    list_names(call, &list, names);
    list.ordered = list.count;
    if (lua_isnil(L, columns))
        return list;
    for (lua_pushnil(L); lua_next(L, columns); lua_pop(L, 1)) {
        if (lua_type(L, -2) != LUA_TSTRING)
            lnl_expected(call, -2, "names as the keys of columns (la.array makes a matrix)");
        list.strings += lua_istable(L, -1) ? lnl_list_length(call, -1) : 0;
        lua_pushvalue(L, -2);
        list_name(L, &list);
    }
    return list;
}

/* Takes its strings' pointers from the end of the first list->strings of `strings`. */
static lna_entry borrow_entry(const lnl_call *call, column_list *list, int64_t position,
                              const char **strings) {
    lua_State *L = call->L;
    int name = lua_gettop(L) + 1;
    lna_entry entry = {.name = push_string(call, list->names, position)};
    lua_pushvalue(L, name);
    lua_rawget(L, list->places);
    entry.place = lua_tointeger(L, -1);
    lua_pushvalue(L, name);
    int type = lua_isnil(L, list->columns) ? LUA_TNIL : lua_rawget(L, list->columns);
    if (type == LUA_TTABLE && (entry.length = (int64_t)lua_rawlen(L, -1)) <= list->strings) {
        list->strings -= entry.length;
        entry.text = strings + list->strings;
        borrow_strings(call, lua_gettop(L), entry.length, entry.text);
    } else if (!(entry.array = lnl_to_array(call, -1)) && (type != LUA_TNIL || !entry.place)) {
        lnl_error(call, "column \"%s\" must be an array or a list of strings", entry.name);
    }
    lua_settop(L, name - 1);
    return entry;
}

static int compare_names(const void *a, const void *b) {
    return strcmp(((const lna_entry *)a)->name, ((const lna_entry *)b)->name);
}

static int save(lnl_call *call) {
    lua_State *L = call->L;
    const char *path = lnl_string(call, 1);
    bool by_name = lua_istable(L, 2);
    if (by_name)
        lnl_check_options(call, 3, LNL_NAMES("order", "header", "delimiter", "decimal", "bom"));
    else
        lnl_check_options(
            call, 3,
            LNL_NAMES("names", "columns", "order", "header", "delimiter", "decimal", "bom"));
    lna_contents contents = {.dialect = read_dialect(call, 3)};
    int columns = by_name ? 2 : lnl_option(call, 3, "columns");
    if (!lua_istable(L, columns) && !lua_isnil(L, columns))
        lnl_expected(call, columns, "a table");
    column_list list = list_columns(call, columns);
    if (by_name && !list.count)
        lnl_error(call, "the table has no columns");
    const char **strings = lnl_scratch(call, list.strings, sizeof *strings);
    contents.entries = lnl_scratch(call, list.count, sizeof *contents.entries);
    contents.array = by_name ? NULL : lnl_array(call, 2);
    for (; contents.count < list.count; contents.count++)
        contents.entries[contents.count] = borrow_entry(call, &list, contents.count + 1, strings);
    qsort(contents.entries + list.ordered, list.count - list.ordered, sizeof *contents.entries,
          compare_names);
    return lnl_return_nothing(lna_save(call->ctx, path, &contents));
}

void lnl_open_io(lua_State *L) {
    static const lnl_function functions[] = {
        {"__tostring", to_string, LNL_METAMETHOD, 0},
        {"display", display, LNL_METHOD, 0},
        {"load", load, LNL_FUNCTION | LNL_OUTSIDE, 0},
        {"save", save, LNL_FUNCTION | LNL_OUTSIDE, 0},
        {0},
    };
    lnl_register(L, functions);
}
