/* Adding statements to a program, and checking each against the model. */
#include "builder.h"

#include <stdlib.h>

enum {
    RESERVE = 4096, /* statements, for the longest step and what follows it */
    BUDGET = 40     /* elements written for each step, in arrays of the program's shape */
};

struct scene scene;

static random_program *built;
static c_machine reference;
static array arrays[MAX_STATEMENTS + 1];
static variable live[MAX_STATEMENTS];
static int live_count;
static int64_t work;

/* SplitMix64. */
uint64_t roll_dice(void) {
    uint64_t z = scene.dice += 0x9E3779B97F4A7C15U;
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9U;
    z = (z ^ z >> 27) * 0x94D049BB133111EBU;
    return z ^ z >> 31;
}

int64_t below(int64_t limit) {
    return (int64_t)(roll_dice() % (uint64_t)limit);
}

bool one_in(int64_t chances) {
    return below(chances) == 0;
}

const array *held(variable v) {
    return &arrays[v];
}

void start_building(random_program *program) {
    while (program->count)
        free(program->statements[program->count--].expected);
    built = program;
    work = live_count = 0;
    open_machine(&reference, program, (lna_config){.threads = 1}, LNA_CPU);
}

void end_building(void) {
    close_machine(&reference, built);
    while (live_count)
        free_array(&arrays[live[--live_count]]);
}

/* Gives the library's elements, for free(). */
static void *verify(variable v, int number) {
    array *a = &arrays[v];
    void *elements = read_elements(reference.ctx, reference.arrays[v], a->shape, a->dtype, number);
    reconcile(a, elements, number);
    work += a->count;
    return elements;
}

variable add(statement given) {
    if (built->count == MAX_STATEMENTS)
        fail(built->count, "the program is too long");
    int number = ++built->count;
    statement *s = &built->statements[number];
    variable a = given.operands[0].array;
    *s = given;
    model_statement(arrays, s, number);
    if (s->verb == CHECK) {
        s->shape = arrays[a].shape;
        s->dtype = arrays[a].dtype;
        s->expected = verify(a, number);
    } else if (s->verb == REDUCE || s->verb == ELEMENT) {
        s->dtype = arrays[number].dtype;
    }
    run_statement(&reference, built, number);
    if (makes_array(s->verb)) {
        live[live_count++] = number;
        if (arrays[number].storage != arrays[a].storage) /* a view is checked by its uses */
            free(verify(number, number));
    } else if (writes(s->verb) && s->verb != SET) {
        free(verify(a, number));
    }
    return number;
}

bool has_room(void) {
    return built->count < MAX_STATEMENTS - RESERVE &&
           work < BUDGET * scene.proportions.steps * (elements_of(scene.shape) + 300);
}

bool is_column_major(variable v) {
    const int64_t *strides = lna_strides(reference.arrays[v]);
    int64_t dense = 1;
    for (int d = 0; d < arrays[v].shape.rank; dense *= arrays[v].shape.dims[d++])
        if (arrays[v].shape.dims[d] > 1 && strides[d] != dense)
            return false;
    return true;
}

static bool is_root(variable v) {
    for (int i = 0; i < scene.root_count; i++)
        if (scene.roots[i] == v)
            return true;
    return false;
}

void sweep(void) {
    int64_t habit = below(3);
    int kept = 0;
    for (int i = 0; i < live_count; i++) {
        variable v = live[i];
        bool freed = habit == 0 || (habit == 1 && v % 3);
        if (is_root(v))
            live[kept++] = v;
        else
            add((statement){.verb = freed ? FREE : DROP, .operands = {{.array = v}}});
    }
    live_count = kept;
    scene.favourite = 0;
}

variable recent(void) {
    int64_t back = below(8);
    return back < live_count - scene.root_count ? live[live_count - 1 - back] : 0;
}
