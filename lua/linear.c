/* Linear algebra. */
#include "binding.h"

static int matmul(lnl_call *call) {
    const lna_array *a = lnl_array(call, 1);
    return lnl_return(call, lna_matmul(call->ctx, a, lnl_array(call, 2)));
}

static int dot(lnl_call *call) {
    const lna_array *a = lnl_array(call, 1);
    return lnl_return_item(call, lna_dot(call->ctx, a, lnl_array(call, 2)));
}

static int norm(lnl_call *call) {
    const lna_array *a = lnl_array(call, 1);
    if (call->count > 1)
        lnl_expected(call, 2, "absent, as the norm is the Euclidean one of all elements");
    return lnl_return_item(call, lna_norm(call->ctx, a));
}

void lnl_open_linear(lua_State *L) {
    static const lnl_function functions[] = {
        {"matmul", matmul, LNL_METHOD, 0},
        {"dot", dot, LNL_METHOD, 0},
        {"norm", norm, LNL_METHOD, 0},
        {0},
    };
    lnl_register(L, functions);
}
