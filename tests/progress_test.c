/* A listener hears a load or save start, advance and end, and can interrupt it with nothing lost.
 */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "lunarray_io.h"

typedef struct {
    lna_context *to_interrupt;
    int starts, steps, ends;
    double last;
    bool is_disordered;
} hearing;

static void listen(void *data, const char *path, double done) {
    (void)path;
    hearing *heard = data;
    heard->starts += done == 0;
    heard->steps += done > 0 && done < 1;
    heard->ends += done == 1;
    heard->is_disordered |= done < heard->last;
    heard->last = done;
    if (heard->to_interrupt && done > 0)
        lna_interrupt(heard->to_interrupt, true);
}

static int failures;

static void expect(hearing *heard, bool holds, const char *what) {
    if (!holds || heard->starts != 1 || !heard->steps || heard->ends != 1 || heard->is_disordered) {
        fprintf(stderr, "%s went wrong, with %d steps heard\n", what, heard->steps);
        failures++;
    }
    *heard = (hearing){0};
}

int main(void) {
    char path[] = "/tmp/lunarray-progress-XXXXXX.csv";
    int file = mkstemps(path, 4);
    if (file < 0 || close(file))
        return EXIT_FAILURE;
    lna_context *ctx = lna_open();
    hearing heard = {0};
    lna_set_progress(ctx, listen, &heard);
    const int64_t rows = 200000;
    lna_options on_cpu = {.device = LNA_CPU};
    lna_contents ones = {.array = lna_ones(ctx, 1, &rows, on_cpu)}, loaded;
    expect(&heard, !lna_save(ctx, path, &ones), "a save");

    heard.to_interrupt = ctx;
    expect(&heard, lna_save(ctx, path, &ones) == LNA_INTERRUPTED, "an interrupted save");
    lna_interrupt(ctx, false);

    lna_status status = lna_load(ctx, path, (lna_load_options){.device = LNA_CPU}, &loaded);
    expect(&heard, !status && lna_elements(loaded.array) == rows, "a load");
    lna_contents_free(&loaded);
    lna_close(ctx);
    unlink(path);
    return failures != 0;
}
