/* Running a program that is one fused loop. It needs no tiles: the loop takes rectangles of rows,
 * where they lie. */
#include "cpu/fusion.h"

/* Part of a row, or whole rows. */
typedef struct {
    int64_t at[LNA_MAX_RANK + 1]; /* the coordinates of its first point */
    int64_t width, rows;
} rectangle;

static void find_start(rectangle *part, const lna_line *line, int64_t point) {
    part->at[1] = 0;
    for (int d = 0; d < line->rank; d++) {
        int64_t beyond = point < line->dims[d].extent ? 0 : point / line->dims[d].extent;
        part->at[d] = point - beyond * line->dims[d].extent;
        point = beyond;
    }
}

static void find_size(rectangle *part, const lna_line *line, int64_t most) {
    int64_t row = line->dims[0].extent;
    part->width = lna_least(row - part->at[0], most);
    part->rows = part->width == row && line->rank > 1 ? line->dims[1].extent - part->at[1] : 1;
    if (part->rows * part->width > most)
        part->rows = most / row;
}

static void move_on(rectangle *part, const lna_line *line) {
    part->at[0] += part->width;
    part->at[1] += part->rows - 1;
    for (int d = 0; d + 1 < line->rank && part->at[d] == line->dims[d].extent; d++) {
        part->at[d] = 0;
        part->at[d + 1]++;
    }
}

/* The loop's values that move from one rectangle to the next. */
typedef struct {
    int value, size;
    const lna_operand *operand; /* or NULL for a batch, which is dense */
    char *start;
} mover;

static int bind(const lna_tiling *tiling, char *const *batches, void **values, int64_t *pitches,
                mover *movers) {
    const lna_program *program = tiling->program;
    const lna_segment *segment = tiling->fusion->segments;
    const lna_line *line = &tiling->line;
    lna_line_dim down = line->rank > 1 ? line->dims[1] : (lna_line_dim){0, 0, 1};
    int count = 0;
    for (int k = 0; k < segment->input_count + segment->output_count; k++) {
        const lna_instruction *instruction = &program->instructions[segment->values[k]];
        int size = lna_dtypes[instruction->dtype].size, output = k - segment->input_count;
        if (output < 0 && instruction->code == LNA_CODE_SCALAR) {
            values[k] = (void *)&program->scalars[instruction->slot];
            pitches[k] = 0;
        } else if (output >= 0 && lna_is_fold(&program->outputs[output])) {
            movers[count++] = (mover){k, size, NULL, batches[output]};
            pitches[k] = line->dims[0].extent;
        } else {
            const lna_operand *operand =
                &program->operands[output < 0 ? instruction->slot : program->outputs[output].slot];
            movers[count++] = (mover){k, size, operand, operand->data};
            pitches[k] = operand->strides[down.of] * down.by;
        }
    }
    return count;
}

static int64_t position(const lna_operand *operand, const lna_line *line, const int64_t *at) {
    int64_t sum = line->skip * operand->strides[0];
    for (int d = 0; d < line->rank; d++)
        sum += at[d] * line->dims[d].by * operand->strides[line->dims[d].of];
    return sum;
}

void lna_run_rows(const lna_tiling *tiling, int64_t start, int64_t n, char *const *batches) {
    const lna_line *line = &tiling->line;
    void *values[LNA_MAX_OPERANDS];
    int64_t pitches[LNA_MAX_OPERANDS];
    mover movers[LNA_MAX_OPERANDS];
    int count = bind(tiling, batches, values, pitches, movers);
    rectangle part;
    find_start(&part, line, start);
    for (int64_t done = 0; done < n; done += part.width * part.rows, move_on(&part, line)) {
        find_size(&part, line, n - done);
        for (const mover *one = movers; one < movers + count; one++)
            values[one->value] =
                one->start +
                one->size * (one->operand ? position(one->operand, line, part.at) : done);
        lna_run_segment(tiling->fusion->segments, tiling->loops, values, pitches, part.width,
                        part.rows);
    }
}
