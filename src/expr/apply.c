/* Elementwise ops on arrays: as graph nodes, or for tiny arrays as one call of a loop. */
#include <math.h>

#include "cpu/loops.h"
#include "expr/graph.h"
#include "expr/typing.h"

/* Whole powers up to this are products, which are faster than pow and exact for small integers. */
enum { MAX_PRODUCT_POWER = 16 };

static lna_node *operand_node(lna_context *ctx, const lna_call *call, int i, lna_dtype dtype) {
    lna_value value = call->operands[i];
    lna_node *node = value.kind == LNA_VALUE_ARRAY
                         ? lna_node_of(ctx, value.as.array, call->device)
                         : lna_node_number(ctx, value, dtype, call->device);
    return lna_node_cast(ctx, lna_node_cast(ctx, node, dtype), lna_working(dtype));
}

static bool has_plain_exponent(const lna_call *call) {
    lna_value exponent = call->operands[1];
    if (call->op != LNA_POW ||
        (exponent.kind != LNA_VALUE_INTEGER && exponent.kind != LNA_VALUE_REAL))
        return false;
    double power = lna_as_real(exponent);
    return power == 0.5 ||
           (power == floor(power) && power != 0 && power >= -2 && power <= MAX_PRODUCT_POWER);
}

static lna_node *product_power(lna_context *ctx, lna_node *base, int power) {
    if (power == 1)
        return base;
    lna_node *half = product_power(ctx, lna_node_retain(base), power / 2);
    lna_node *square = lna_node_apply(ctx, LNA_MUL, half, lna_node_retain(half), NULL);
    if (power % 2)
        return lna_node_apply(ctx, LNA_MUL, square, base, NULL);
    lna_node_release(ctx, base);
    return square;
}

static lna_node *plain_power(lna_context *ctx, const lna_call *call) {
    double power = lna_as_real(call->operands[1]);
    lna_node *base = operand_node(ctx, call, 0, call->type);
    if (!base || power == 0.5 || power == 1)
        return lna_node_apply(ctx, power == 1 ? LNA_COPY : LNA_SQRT, base, NULL, NULL);
    if (power < 0) {
        lna_node *one = lna_node_number(ctx, lna_int(1), base->dtype, base->device);
        base = lna_node_apply(ctx, LNA_DIV, one, base, NULL);
    }
    return product_power(ctx, base, (int)fabs(power));
}

/* No type holds both u64 and a signed integer. A negative one settles the comparison. */
static bool mixes_signs(const lna_call *call) {
    for (int i = 0; i < 2; i++)
        if (lna_ops[call->op].rule != LNA_RULE_COMPARE || call->type != LNA_F64 ||
            call->operands[i].kind != LNA_VALUE_ARRAY ||
            lna_is_floating(call->operands[i].as.array->dtype))
            return false;
    return true;
}

static lna_node *compare_signs(lna_context *ctx, const lna_call *call) {
    int side = call->operands[0].as.array->dtype == LNA_U64; /* of the signed operand */
    lna_op op = side ? lna_mirror(call->op) : call->op;
    bool if_negative = op == LNA_LT || op == LNA_LE || op == LNA_NE;
    lna_node *sign = lna_node_with(ctx, if_negative ? LNA_LT : LNA_GE,
                                   operand_node(ctx, call, side, LNA_S64), lna_int(0));
    lna_node *left = operand_node(ctx, call, 0, LNA_U64);
    lna_node *sizes =
        lna_node_apply(ctx, call->op, left, operand_node(ctx, call, 1, LNA_U64), NULL);
    return lna_node_apply(ctx, if_negative ? LNA_BOR : LNA_BAND, sign, sizes, NULL);
}

static lna_node *call_node(lna_context *ctx, const lna_call *call) {
    lna_node *result;
    if (call->arity == 2 && has_plain_exponent(call)) {
        result = plain_power(ctx, call);
    } else if (call->arity == 2 && mixes_signs(call)) {
        result = compare_signs(ctx, call);
    } else {
        lna_node *args[3] = {NULL};
        for (int i = 0; i < call->arity && (i == 0 || args[i - 1]); i++)
            args[i] = operand_node(ctx, call, i, i < call->first ? LNA_B8 : call->type);
        result = lna_node_apply(ctx, call->op, args[0], args[1], args[2]);
    }
    return lna_node_cast(ctx, result, lna_op_result(call->op, call->type));
}

lna_node *lna_node_typed(lna_context *ctx, lna_op op, const lna_value *operands,
                         lna_device device) {
    lna_call call;
    if (lna_type_call(ctx, op, operands, &call))
        return NULL;
    call.device = device;
    return call_node(ctx, &call);
}

/* The array that a tiny call's result will look like, if one loop can do the call as it stands. */
static const lna_array *direct_model(const lna_call *call) {
    const lna_array *model = NULL;
    for (int i = 0; i < call->arity; i++) {
        if (call->operands[i].kind != LNA_VALUE_ARRAY)
            continue;
        const lna_array *a = call->operands[i].as.array;
        if (a->elements > LNA_TINY || !a->storage->buffer ||
            (i >= call->first && a->dtype != call->type) || !lna_is_dense(&a->layout, a->order))
            return NULL;
        if (model && (a->order != model->order || a->layout.rank != model->layout.rank ||
                      !lna_same_dims(&a->layout, &model->layout)))
            return NULL;
        model = a;
    }
    return call->type == LNA_F16 || (call->arity == 2 && has_plain_exponent(call)) ? NULL : model;
}

/* Runs the call's loop into `result`, which looks like its model. */
static lna_status run_directly(lna_context *ctx, const lna_call *call, lna_array *result) {
    lna_scalar numbers[3];
    const void *args[3] = {NULL};
    unsigned uniform = 0;
    for (int i = 0; i < call->arity; i++) {
        lna_value value = call->operands[i];
        if (value.kind == LNA_VALUE_ARRAY) {
            args[i] = lna_data(value.as.array);
            continue;
        }
        LNA_TRY(lna_pack(ctx, call->type, lna_adopt(value, call->type), &numbers[i]));
        args[i] = &numbers[i];
        uniform |= 1U << i;
    }
    ctx->shared.stats.kernels++;
    lna_loop *loop = lna_cpu_loops()->typed[call->type]->apply[call->op];
    if (loop(lna_data(result), args[0], args[1], args[2], result->elements, uniform))
        return LNA_FAIL(ctx, LNA_INVALID, "%s", lna_ops[call->op].fault);
    return LNA_OK;
}

static lna_array *call_directly(lna_context *ctx, const lna_call *call, const lna_array *model) {
    lna_options options = {lna_op_result(call->op, call->type), model->order, LNA_CPU};
    lna_array *result = lna_dense(ctx, model->layout.rank, model->layout.dims, options);
    if (!result || !run_directly(ctx, call, result))
        return result;
    lna_free(result);
    return NULL;
}

bool lna_update_directly(lna_context *ctx, lna_array *a, lna_op op, const lna_value *operands) {
    lna_call call;
    if (a->elements > LNA_TINY || lna_type_call(ctx, op, operands, &call) ||
        call.device != LNA_CPU || !direct_model(&call) || lna_ops[op].fault ||
        lna_op_result(call.op, call.type) != a->dtype)
        return false;
    bool in_place = false;
    for (int i = 0; i < call.arity; i++) {
        const lna_array *operand =
            call.operands[i].kind == LNA_VALUE_ARRAY ? call.operands[i].as.array : NULL;
        if (operand && operand != a && operand->storage == a->storage)
            return false;
        in_place |= operand == a;
    }
    return in_place && lna_link_alone(&a->storage->buffer->readers) && !run_directly(ctx, &call, a);
}

lna_array *lna_apply(lna_context *ctx, lna_op op, const lna_value *operands) {
    lna_call call;
    if (lna_type_call(ctx, op, operands, &call))
        return NULL;
    if (!call.device) {
        call.device = LNA_CPU;
        return lna_as_number(lna_finish(ctx, call_node(ctx, &call)));
    }
    if (op == LNA_POW && has_plain_exponent(&call) && lna_as_real(call.operands[1]) == 2) {
        call.op = LNA_MUL;
        call.operands[1] = call.operands[0];
    }
    const lna_array *model = call.device == LNA_CPU ? direct_model(&call) : NULL;
    return model ? call_directly(ctx, &call, model) : lna_finish(ctx, call_node(ctx, &call));
}

static lna_array *apply_counted(lna_context *ctx, lna_op op, int count, const lna_value *operands) {
    if (lna_op_name(op) && lna_op_arity(op) != count)
        return LNA_FAIL_NULL(ctx, LNA_INVALID, "%s takes %d operands, not %d", lna_op_name(op),
                             lna_op_arity(op), count);
    return lna_apply(ctx, op, operands);
}

lna_array *lna_unary(lna_context *ctx, lna_op op, const lna_array *a) {
    return apply_counted(ctx, op, 1, (lna_value[3]){lna_of(a)});
}

lna_array *lna_binary(lna_context *ctx, lna_op op, lna_value a, lna_value b) {
    return apply_counted(ctx, op, 2, (lna_value[3]){a, b});
}

lna_array *lna_where(lna_context *ctx, const lna_array *mask, lna_value yes, lna_value no) {
    return lna_apply(ctx, LNA_WHERE, (lna_value[]){lna_of(mask), yes, no});
}

lna_array *lna_clamp(lna_context *ctx, lna_value a, lna_value low, lna_value high) {
    lna_array *raised = lna_binary(ctx, LNA_MAXIMUM, a, low);
    lna_array *result = lna_binary(ctx, LNA_MINIMUM, lna_of(raised), high);
    lna_free(raised);
    return result;
}
