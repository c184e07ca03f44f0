/* A particle simulation whose rule is a Lua script, which it does not trust, over its own buffers.
 * Usage: particles rule.lua */
#include <lauxlib.h>
#include <lualib.h>
#include <stdio.h>

#include "lunarray_lua.h"

enum { PARTICLES = 100000, ROW = 400, STEPS_A_SECOND = 100, SECONDS = 4 };

typedef struct {
    float x, y, z;
} vector;

static vector positions[PARTICLES], velocities[PARTICLES];

/* la.ground(x, y): the height of the host's terrain, as an expression that fuses with the rule. */
static lna_status ground(lna_context *ctx, const lna_value *arguments, lna_value *result,
                         void *roughness) {
    lna_array *across = lna_unary(ctx, LNA_SIN, arguments[0].as.array);
    lna_array *along = lna_unary(ctx, LNA_COS, arguments[1].as.array);
    lna_array *hills = lna_binary(ctx, LNA_MUL, lna_of(across), lna_of(along));
    *result = lna_of(lna_binary(ctx, LNA_MUL, lna_of(hills), lna_real(*(double *)roughness)));
    return result->as.array ? LNA_OK : lna_last_status(ctx);
}

static int require_lunarray(lua_State *L) {
    luaL_checkoption(L, 1, NULL, (const char *const[]){"lunarray", NULL});
    return luaopen_lunarray(L);
}

/* The sandbox covers lunarray. Of Lua's own libraries, this opens only parts that stay inside. */
static void open_libraries(lua_State *L) {
    luaL_requiref(L, LUA_GNAME, luaopen_base, 1);
    luaL_requiref(L, LUA_MATHLIBNAME, luaopen_math, 1);
    if (luaL_dostring(L, "dofile, loadfile, load = nil"))
        lua_error(L);
    lua_register(L, "require", require_lunarray);

    lna_lua_options options = {.limits = {.memory = 64 << 20, .threads = 2}, .sandbox = true};
    if (lna_lua_open(L, &options))
        lua_error(L);
    static double roughness = 0.25;
    lna_lua_register(L, "ground", "aa", ground, &roughness);
}

/* Runs the rule at the top of the stack once, and gives its count of bounces. */
static lua_Integer step(lua_State *L) {
    lna_foreign loans[] = {
        {.data = positions, .dtype = LNA_F32, .rank = 2, .dims = {3, PARTICLES}},
        {.data = velocities, .dtype = LNA_F32, .rank = 2, .dims = {3, PARTICLES}}};
    lua_pushvalue(L, -1);
    lua_pushnumber(L, 1.0 / STEPS_A_SECOND);
    if (lna_lua_pcall(L, 1, 1, 0, 2, loans))
        lua_error(L);
    lua_Integer bounces = lua_tointeger(L, -1);
    lua_pop(L, 1);
    return bounces;
}

static double mean_height(void) {
    double sum = 0;
    for (int i = 0; i < PARTICLES; i++)
        sum += positions[i].z;
    return sum / PARTICLES;
}

/* Runs protected, so that errors can be raised. */
static int simulate(lua_State *L) {
    const char *path = lua_touserdata(L, 1);
    open_libraries(L);
    if (luaL_loadfilex(L, path, "t"))
        return lua_error(L);
    lua_call(L, 0, 1);
    for (int second = 1; second <= SECONDS; second++) {
        long long bounces = 0;
        for (int i = 0; i < STEPS_A_SECOND; i++)
            bounces += step(L);
        printf("%d s: mean height %.2f m, %lld bounces\n", second, mean_height(), bounces);
    }
    return 0;
}

int main(int argc, char **argv) {
    lua_State *L = argc == 2 ? luaL_newstate() : NULL;
    if (!L) {
        fputs("usage: particles rule.lua\n", stderr);
        return 1;
    }
    for (int i = 0; i < PARTICLES; i++) {
        int row = i / ROW, column = i % ROW;
        positions[i] = (vector){0.1F * (float)column, 0.1F * (float)row, 10};
        velocities[i] = (vector){1, 0, 0};
    }
    lua_pushcfunction(L, simulate);
    lua_pushlightuserdata(L, argv[1]);
    int failed = lua_pcall(L, 1, 0, 0);
    if (failed)
        fprintf(stderr, "%s\n", lua_isstring(L, -1) ? lua_tostring(L, -1) : "the rule failed");
    lua_close(L);
    return failed;
}
