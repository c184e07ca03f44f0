/* Deciding what to compile and when, and keeping the results. */
#include "cpu/fusion.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "expr/graph.h"

enum {
    MAX_FUSIONS = 256,
    COMPILE_AFTER_MILLISECONDS = 100, /* about twice what compiling takes */
    BYTES_A_NANOSECOND = 128,         /* through one op in tiles, on one core */
    STEP_NANOSECONDS = 8,             /* to start one instruction on a tile */
    COSTLY = 8                        /* such an op gains nothing, and may call a library */
};

/* GCC would contract the ops that feed COMPLEX; see lna_negated in the prelude. */
static bool is_fusable(const lna_fusion_key *key) {
    const lna_instruction *instruction = &key->instruction;
    const lna_op_info *info = &lna_ops[instruction->op];
    bool scalar_complex =
        lna_kind_of(instruction->type) == LNA_KIND_COMPLEX &&
        (instruction->op == LNA_SQRT || instruction->op == LNA_ABS || instruction->op == LNA_SIGN);
    return instruction->code == LNA_CODE_APPLY && !key->uniform && info->cost < COSTLY &&
           !info->fault && !scalar_complex && instruction->op != LNA_COMPLEX;
}

/* A segment runs where its last op stood, so nothing in between may use its values. */
static bool interrupts(const lna_fusion *fusion, const lna_tiling *tiling, int i) {
    for (int k = 0; k < tiling->steps[i].arity; k++)
        if (fusion->segment_of[fusion->key[i].instruction.args[k]] == fusion->segment_count)
            return true;
    return false;
}

static bool is_needed_outside(const lna_fusion *fusion, const lna_tiling *tiling, int value) {
    for (int i = value + 1; i < fusion->count; i++)
        for (int k = 0; k < tiling->steps[i].arity; k++)
            if (fusion->key[i].instruction.args[k] == value &&
                fusion->segment_of[i] != fusion->segment_of[value])
                return true;
    return fusion->key[value].output;
}

static void connect(const lna_fusion *fusion, const lna_tiling *tiling, int index) {
    lna_segment *segment = &fusion->segments[index];
    bool listed[LNA_MAX_INSTRUCTIONS] = {false};
    for (int i = segment->first; i <= segment->last; i++) {
        for (int k = 0; fusion->segment_of[i] == index && k < tiling->steps[i].arity; k++) {
            uint16_t arg = fusion->key[i].instruction.args[k];
            if (fusion->segment_of[arg] != index && !listed[arg])
                segment->values[segment->input_count++] = arg;
            listed[arg] = true;
        }
    }
    for (int i = segment->first; i <= segment->last; i++)
        if (fusion->segment_of[i] == index && is_needed_outside(fusion, tiling, i))
            segment->values[segment->input_count + segment->output_count++] = (uint16_t)i;
}

/* A single op has its precompiled loop. */
static void divide(lna_fusion *fusion, const lna_tiling *tiling) {
    for (int i = 0, ops = 0, first = 0, last = 0; i <= fusion->count; i++) {
        bool fusable = i < fusion->count && is_fusable(&fusion->key[i]);
        if (i == fusion->count ||
            (fusable ? ops == LNA_MAX_FUSED : interrupts(fusion, tiling, i))) {
            if (ops > 1)
                fusion->segments[fusion->segment_count++] =
                    (lna_segment){.first = first, .last = last};
            else if (ops == 1)
                fusion->segment_of[first] = -1;
            ops = 0;
        }
        if (i < fusion->count)
            fusion->segment_of[i] = (int16_t)(fusable ? fusion->segment_count : -1);
        if (fusable) {
            first = ops++ ? first : i;
            last = i;
        }
    }
    for (int index = 0; index < fusion->segment_count; index++)
        connect(fusion, tiling, index);
}

static void compile(lna_cpu *cpu, lna_fusion *fusion) {
    fusion->tried = true;
    fusion->segments = calloc((size_t)fusion->count / 2 + 1, sizeof *fusion->segments);
    if (!fusion->segments)
        return;
    divide(fusion, &cpu->tiling);
    void *library = fusion->segment_count ? lna_compile_fusion(fusion, cpu->tiling.loops) : NULL;
    for (int i = 0; library && i < fusion->segment_count; i++) {
        char name[24];
        snprintf(name, sizeof name, "loop_%d", i);
        if (!(*(void **)&fusion->segments[i].loop = dlsym(library, name))) {
            dlclose(library);
            library = NULL;
        }
    }
    fusion->library = library;
    cpu->backend.shared->stats.compiles += library != NULL;
}

static void forget(lna_cpu *cpu, lna_fusion *fusion) {
    lna_link_remove(&fusion->link);
    cpu->fusion_count--;
    if (fusion->library)
        dlclose(fusion->library);
    free(fusion->segments);
    free(fusion);
}

void lna_close_fusions(lna_cpu *cpu) {
    for (lna_link *link = cpu->fusions.next; link != &cpu->fusions;) {
        link = link->next;
        forget(cpu, LNA_OWNER(link->previous, lna_fusion, link));
    }
}

static lna_fusion *look_up(lna_cpu *cpu, const lna_fusion_key *key, int count) {
    size_t bytes = (size_t)count * sizeof *key;
    for (lna_link *link = cpu->fusions.previous; link != &cpu->fusions; link = link->previous) {
        lna_fusion *known = LNA_OWNER(link, lna_fusion, link);
        if (known->count == count && !memcmp(known->key, key, bytes)) {
            lna_link_remove(link);
            lna_link_append(&cpu->fusions, link);
            return known;
        }
    }
    lna_fusion *fusion = calloc(1, sizeof *fusion + bytes);
    if (!fusion)
        return NULL;
    fusion->count = count;
    memcpy(fusion->key, key, bytes);
    lna_link_append(&cpu->fusions, &fusion->link);
    if (++cpu->fusion_count > MAX_FUSIONS)
        forget(cpu, LNA_OWNER(cpu->fusions.next, lna_fusion, link));
    return fusion;
}

static double compile_after(void) {
    const char *milliseconds = getenv("LUNARRAY_COMPILE_AFTER");
    return 1e6 *
           (double)(milliseconds ? strtol(milliseconds, NULL, 10) : COMPILE_AFTER_MILLISECONDS);
}

const lna_fusion *lna_find_fusion(lna_cpu *cpu) {
    const lna_tiling *tiling = &cpu->tiling;
    const lna_program *program = tiling->program;
    if (!cpu->backend.shared->config.jit || tiling->elements <= LNA_TINY)
        return NULL;
    lna_fusion_key key[LNA_MAX_INSTRUCTIONS];
    int ops = 0, bytes = 0;
    for (int i = 0; i < program->instruction_count; i++) {
        key[i] = (lna_fusion_key){program->instructions[i], tiling->steps[i].uniform, false};
        if (is_fusable(&key[i])) {
            ops++;
            bytes += (int)lna_most(tiling->steps[i].size, lna_dtypes[key[i].instruction.type].size);
        }
    }
    for (int i = 0; i < program->output_count; i++) {
        key[program->outputs[i].value].output = true;
        if (program->outputs[i].action >= LNA_OUTPUT_SCATTER)
            key[program->outputs[i].offset].output = true;
    }
    lna_fusion *fusion = ops > 1 ? look_up(cpu, key, program->instruction_count) : NULL;
    if (!fusion)
        return NULL;
    double tiles = (double)tiling->elements / (double)lna_least(tiling->unbroken, tiling->tile);
    fusion->spent += ((double)tiling->elements * bytes / BYTES_A_NANOSECOND +
                      tiles * program->instruction_count * STEP_NANOSECONDS) /
                     lna_cpu_threads(cpu);
    if (!fusion->tried && fusion->spent >= compile_after())
        compile(cpu, fusion);
    return fusion->library ? fusion : NULL;
}
