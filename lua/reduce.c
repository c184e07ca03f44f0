/* Reductions: sum, mean, argmax and the rest of the core's table. */
#include "binding.h"

/* An empty table in the place of the dimensions is a table of options, unless one follows it. */
static bool has_dims(const lnl_call *call) {
    if (!lua_istable(call->L, 2))
        return !lua_isnil(call->L, 2);
    return !lnl_is_options(call, 2) && (call->count > 2 || lnl_list_length(call, 2));
}

static int reduce(lnl_call *call) {
    lna_reduction reduction = (lna_reduction)call->variant;
    const lna_array *a = lnl_array(call, 1);
    if ((reduction == LNA_MIN || reduction == LNA_MAX) && lnl_to_array(call, 2))
        lnl_error(call, "it reduces one array; la.%simum compares two", call->name);

    lnl_integers dims;
    lna_along along = {.ddof = 1};
    if (has_dims(call)) {
        lnl_integer_list(call, 2, &dims);
        along.count = dims.count;
        along.dims = dims.at;
    }
    int options = along.dims || lua_isnil(call->L, 2) ? 3 : 2;
    if (options <= call->count) {
        bool spread = reduction == LNA_VAR || reduction == LNA_STD;
        lnl_check_options(call, options, LNL_NAMES("keep", "skip_nan", spread ? "ddof" : NULL));
        along.drop = !lnl_boolean_or(call, lnl_option(call, options, "keep"), along.dims != NULL);
        along.skip_nan = lnl_boolean_or(call, lnl_option(call, options, "skip_nan"), false);
        along.ddof = lnl_real_or(call, lnl_option(call, options, "ddof"), along.ddof);
        if (!along.dims && !along.drop) {
            for (along.dims = dims.at; along.count < lna_rank(a); along.count++)
                dims.at[along.count] = along.count + 1;
        }
    }
    lna_array *result = lna_reduce(call->ctx, reduction, a, along);
    return along.dims ? lnl_return(call, result) : lnl_return_item(call, result);
}

void lnl_open_reduce(lua_State *L) {
    for (lna_reduction i = 0; i < LNA_REDUCTION_END; i++)
        lnl_add(L, (lnl_function){lna_reduction_name(i), reduce, LNL_METHOD, (int)i});
}
