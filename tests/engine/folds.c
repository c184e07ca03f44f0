/* The model's reductions. */
#include <math.h>

#include "model.h"

/* The elements that give one result. */
typedef struct {
    cell *const *cells;
    int64_t count;
    lna_dtype dtype;
} cell_run;

static lna_dtype type_of(lna_reduction reduction, lna_dtype dtype) {
    switch (reduction) {
    case LNA_SUM:
    case LNA_PROD:
        if (is_float(dtype))
            return dtype == LNA_F16 ? LNA_F32 : dtype;
        return lna_dtypes[dtype].kind == LNA_KIND_UNSIGNED ? LNA_U64 : LNA_S64;
    case LNA_MEAN:
    case LNA_VAR: return is_float(dtype) ? dtype : LNA_F64;
    case LNA_MIN:
    case LNA_MAX: return dtype;
    case LNA_ANY:
    case LNA_ALL: return LNA_B8;
    default: return LNA_S64;
    }
}

static int64_t first_extreme(cell_run run, int direction) {
    int64_t best = 0;
    for (int64_t i = 0; i < run.count; i++) {
        if (is_float(run.dtype) && isnan(run.cells[i]->real))
            return i;
        if (compared(*run.cells[i], *run.cells[best], run.dtype) == direction)
            best = i;
    }
    return best;
}

static int64_t count_true(cell_run run) {
    int64_t count = 0;
    for (int64_t i = 0; i < run.count; i++)
        count += converted(*run.cells[i], run.dtype, LNA_B8).integer;
    return count;
}

static int64_t wrapped_total(cell_run run, bool product) {
    uint64_t result = product;
    for (int64_t i = 0; i < run.count; i++) {
        uint64_t x = (uint64_t)run.cells[i]->integer;
        result = product ? result * x : result + x;
    }
    return (int64_t)result;
}

static cell as_float(cell_run run, int64_t i) {
    return is_float(run.dtype) ? *run.cells[i] : converted(*run.cells[i], run.dtype, LNA_F64);
}

static double finite_size(double x) {
    return isfinite(x) ? fabs(x) : 0;
}

/* In two levels, since a million terms in a row would spoil even a long double. */
typedef struct {
    long double blocks, latest;
} total;

static void add_term(total *sum, int64_t i, long double term) {
    sum->latest += term;
    if (i % 1024 == 0)
        *sum = (total){sum->blocks + sum->latest, 0};
}

static long double value_of(total sum) {
    return sum.blocks + sum.latest;
}

static cell float_sum(cell_run run, double divisor, lna_dtype dtype, double *slack) {
    total reals = {0}, imags = {0};
    double size = 0;
    for (int64_t i = 0; i < run.count; i++) {
        cell x = as_float(run, i);
        add_term(&reals, i, x.real);
        add_term(&imags, i, x.imag);
        size += finite_size(x.real) + finite_size(x.imag);
    }
    long double real = value_of(reals), imag = value_of(imags);
    bool tame = size < danger_for(dtype) && (!is_complex(dtype) || isfinite(real + imag));
    *slack = tame ? slack_for(size / divisor, 16, dtype) : INFINITY;
    return (cell){.real = (double)(real / divisor), .imag = (double)(imag / divisor)};
}

/* The slack allows for integers that f64 rounds, and for squares that underflow. */
static cell variance(cell_run run, lna_dtype dtype, double *slack) {
    double mean = float_sum(run, (double)run.count, dtype, slack).real;
    total all_squares = {0};
    long double drift = 0;
    for (int64_t i = 0; i < run.count; i++) {
        long double apart = (long double)as_float(run, i).real - mean;
        add_term(&all_squares, i, apart * apart);
        drift += apart;
    }
    long double squares = value_of(all_squares);
    double result = (double)((squares - drift * drift / run.count) / (run.count - 1));
    bool tame = !isinf(*slack) && !(squares > danger_for(dtype));
    *slack = tame ? slack_for(result, 32, dtype) + *slack * (*slack + sqrt(finite_size(result)))
                  : INFINITY;
    return (cell){.real = result};
}

static cell fold(cell_run run, lna_reduction reduction, lna_dtype dtype, double *slack) {
    *slack = 0;
    switch (reduction) {
    case LNA_MIN: return *run.cells[first_extreme(run, -1)];
    case LNA_MAX: return *run.cells[first_extreme(run, 1)];
    case LNA_ARGMIN: return (cell){.integer = 1 + first_extreme(run, -1)};
    case LNA_ARGMAX: return (cell){.integer = 1 + first_extreme(run, 1)};
    case LNA_ANY: return (cell){.integer = count_true(run) > 0};
    case LNA_ALL: return (cell){.integer = count_true(run) == run.count};
    case LNA_COUNT: return (cell){.integer = count_true(run)};
    case LNA_MEAN: return float_sum(run, (double)run.count, dtype, slack);
    case LNA_VAR: return variance(run, dtype, slack);
    default:
        return is_float(dtype) ? float_sum(run, 1, dtype, slack)
                               : (cell){.integer = wrapped_total(run, reduction == LNA_PROD)};
    }
}

array reduced(const array *a, lna_reduction reduction, array_shape along, bool drop) {
    bool folded[MAX_RANK] = {false};
    for (int i = 0; i < along.rank; i++)
        folded[along.dims[i] - 1] = true;
    /* With the reduced dimensions first, each run is one stretch. */
    array_shape order = {0}, left = {0, {1, 1, 1, 1}};
    int64_t length = 1;
    for (int d = 0; d < a->shape.rank; d++) {
        folded[d] |= along.rank == 0;
        if (folded[d]) {
            order.dims[order.rank++] = d + 1;
            length *= a->shape.dims[d];
        }
        if (!folded[d] || (!drop && along.rank))
            left.dims[left.rank++] = folded[d] ? 1 : a->shape.dims[d];
    }
    for (int d = 0; d < a->shape.rank; d++)
        if (!folded[d])
            order.dims[order.rank++] = d + 1;
    array runs = permuted(a, order), result = new_array(left, type_of(reduction, a->dtype));
    result.slack = allocate(result.count, sizeof *result.slack);
    for (int64_t i = 0; i < result.count; i++)
        *result.cells[i] = fold((cell_run){runs.cells + i * length, length, a->dtype}, reduction,
                                result.dtype, &result.slack[i]);
    free_array(&runs);
    return result;
}
