/* Sparse arrays through the C interface: their lives, failures that flow through, and hosts. */
#include "host.h"

static const lna_options on_cpu = {LNA_F64, LNA_DEFAULT_ORDER, LNA_CPU};

/* Rows 0 5 0 and 0 0 7. */
static lna_sparse *sample(lna_context *ctx) {
    static const int64_t indices[] = {2, 1, 2, 3, 2, 3};
    static const double values[] = {3, 5, 4};
    lna_array *where = lna_from_memory(ctx, (lna_source){.data = indices, .bytes = sizeof indices},
                                       2, (int64_t[]){3, 2}, (lna_options){LNA_S64, 0, LNA_CPU});
    lna_array *what = lna_from_memory(ctx, (lna_source){.data = values, .bytes = sizeof values}, 1,
                                      (int64_t[]){3}, on_cpu);
    return lna_sparse_new(ctx, where, what, 2, (int64_t[]){2, 3}, (lna_options){0});
}

static void check_product(lna_context *ctx, const lna_sparse *s) {
    lna_scope scope = lna_scope_begin(ctx);
    lna_array *row = lna_ones(ctx, 2, (int64_t[]){1, 2}, on_cpu);
    double sums[3];
    CHECK(!lna_read(ctx, lna_matmul_sparse(ctx, row, s), LNA_ORDER_F, sums));
    CHECK(sums[0] == 0 && sums[1] == 5 && sums[2] == 7);
    lna_scope_end(ctx, scope, NULL);
}

/* Neither the array nor what its first product keeps may end with a scope. */
static void outlives_scopes(lna_context *ctx) {
    lna_scope scope = lna_scope_begin(ctx);
    lna_sparse *s = sample(ctx);
    lna_scope_end(ctx, scope, NULL);
    check_product(ctx, s);
    check_product(ctx, s);
    lna_sparse_free(s);
    CHECK(lna_get_memory(ctx).used == 0);
}

static void passes_failures_on(lna_context *ctx) {
    lna_sparse *s = lna_to_sparse(ctx, lna_zeros(ctx, 1, (int64_t[]){-1}, on_cpu));
    s = lna_sparse_slice(ctx, lna_sparse_transpose(ctx, s, true), 0, NULL);
    s = lna_sparse_apply(ctx, LNA_NEG, &(lna_sparse_operand){.sparse = s});
    CHECK(!lna_to_dense(ctx, lna_sparse_fold(ctx, s, (lna_along){0})));
    CHECK(strstr(lna_last_error(ctx), "negative extent"));
}

static int take_dense(lua_State *L) {
    lna_lua_check(L, 1);
    return 0;
}

static void is_refused_by_hosts(void) {
    lua_State *L = open_state(NULL);
    lua_register(L, "take_dense", take_dense);
    CHECK(luaL_dostring(L, "take_dense(la.sparse({1}, 1, 1))"));
    CHECK(strstr(lua_tostring(L, -1), "to_dense"));
    lua_close(L);
}

int main(void) {
    lna_context *ctx = lna_open();
    outlives_scopes(ctx);
    passes_failures_on(ctx);
    check_product(ctx, sample(ctx)); /* left for lna_close, as the leak checker sees */
    lna_close(ctx);
    is_refused_by_hosts();
    return 0;
}
