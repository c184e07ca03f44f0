/* The C source of a program's fused loops. */
#include <stdlib.h>

#include "cpu/fusion.h"
#include "expr/ops.h"
#include "expr/statements.h"

/* Writes one segment as a program of its own, whose slots are places in its list of values. */
static void write_loop(FILE *out, const lna_fusion *fusion, int index, lna_program *part) {
    const lna_segment *segment = &fusion->segments[index];
    uint16_t renamed[LNA_MAX_INSTRUCTIONS];
    int total = segment->input_count + segment->output_count;
    part->instruction_count = 0;
    fprintf(out,
            "void loop_%d(void *const *values, const lna_s64 *pitches, lna_s64 n, lna_s64 rows) {\n"
            "for (lna_s64 row = 0; row < rows; row++) {\n",
            index);
    for (int slot = 0; slot < total; slot++) {
        const lna_fusion_key *key = &fusion->key[segment->values[slot]];
        const char *type = lna_dtypes[key->instruction.dtype].name;
        fprintf(out, "    lna_%s *const p%d = (lna_%s *)values[%d] + row * pitches[%d];\n", type,
                slot, type, slot, slot);
        if (key->uniform)
            fprintf(out, "    const lna_%s s%d = *p%d;\n", type, slot, slot);
        if (slot >= segment->input_count)
            continue;
        renamed[segment->values[slot]] = (uint16_t)slot;
        part->instructions[part->instruction_count++] =
            (lna_instruction){.code = key->uniform ? LNA_CODE_SCALAR : LNA_CODE_LOAD,
                              .dtype = key->instruction.dtype,
                              .slot = (uint16_t)slot};
    }
    for (int i = segment->first; i <= segment->last; i++) {
        if (fusion->segment_of[i] != index)
            continue;
        lna_instruction instruction = fusion->key[i].instruction;
        for (int k = 0; k < lna_ops[instruction.op].arity; k++)
            instruction.args[k] = renamed[instruction.args[k]];
        renamed[i] = (uint16_t)part->instruction_count;
        part->instructions[part->instruction_count++] = instruction;
    }
    fputs("    LNA_INDEPENDENT for (lna_s64 i = 0; i < n; i++) {\n", out);
    lna_write_statements(out, part);
    for (int slot = segment->input_count; slot < total; slot++)
        fprintf(out, "        p%d[i] = v%d;\n", slot, renamed[segment->values[slot]]);
    fputs("    }\n}\n}\n", out);
}

bool lna_write_fusion(FILE *out, const lna_fusion *fusion) {
    lna_program *part = malloc(sizeof *part);
    if (!part)
        return false;
    part->instruction_count = part->output_count = 0;
    for (int i = 0; i < fusion->count; i++)
        if (fusion->segment_of[i] >= 0)
            part->instructions[part->instruction_count++] = fusion->key[i].instruction;
    fputs("#include \"prelude.h\"\n"
          "#define LOAD(type, instruction, slot) p##slot[i]\n"
          "#define SCALAR(type, slot) s##slot\n",
          out);
    lna_write_op_functions(out, part);
    for (int index = 0; index < fusion->segment_count; index++)
        write_loop(out, fusion, index, part);
    free(part);
    return true;
}
