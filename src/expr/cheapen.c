/* Cheaper ops that give the very same bits, for some numbers as the second operand. */
#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "expr/typing.h"

/* Gives whether the number is 2 to some power, of either sign. */
static bool is_power_of_two(double number, int *power) {
    bool is = fabs(frexp(number, power)) == 0.5;
    --*power;
    return is;
}

static void replace(lna_call *call, lna_op op, lna_value second) {
    call->op = op;
    call->operands[1] = second;
}

void lna_cheapen(lna_call *call) {
    lna_value number = call->operands[1];
    if (number.kind != LNA_VALUE_INTEGER && number.kind != LNA_VALUE_REAL)
        return;
    int power;
    double real = lna_as_real(number);
    if (call->op == LNA_POW && real == 2)
        replace(call, LNA_MUL, call->operands[0]);
    if (call->op == LNA_POW || call->op == LNA_MUL || !is_power_of_two(real, &power))
        return;
    if (call->op == LNA_DIV) {
        if ((call->type == LNA_F32 || call->type == LNA_F64) && abs(power) < FLT_MAX_EXP - 2)
            replace(call, LNA_MUL, lna_real(1 / real));
    } else if (!lna_is_floating(call->type) && real > 0 && power < DBL_MANT_DIG &&
               lna_fits(call->type, number.as.integer)) {
        replace(call, call->op == LNA_MOD ? LNA_BAND : LNA_HALVE,
                lna_int(call->op == LNA_MOD ? number.as.integer - 1 : power));
    }
}
