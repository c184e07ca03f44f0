/* In a host whose locale has a decimal comma, kernels, text and CSV are unchanged, and so is the
 * locale. */
#include <ftw.h>
#include <locale.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lunarray_io.h"

static int failures;

static void expect(const char *expected, const char *found) {
    if (!found || strcmp(expected, found)) {
        fprintf(stderr, "expected \"%s\", but found \"%s\"\n", expected, found ? found : "nothing");
        failures++;
    }
}

static void expect_and_free(const char *expected, char *found) {
    expect(expected, found);
    free(found);
}

static void expect_comma_locale(void) {
    char text[8];
    snprintf(text, sizeof text, "%.1f", 1.5);
    expect("1,5", text);
}

/* Few machines have such a locale installed, so it is compiled into the working folder. */
static bool enter_comma_locale(const char *folder) {
    char *command[] = {"localedef", "-i", "de_DE", "-f", "ISO-8859-1", "./comma", NULL};
    pid_t child = 0;
    bool entered = !posix_spawnp(&child, command[0], NULL, NULL, command, environ) &&
                   waitpid(child, NULL, 0) == child && !setenv("LOCPATH", folder, 1) &&
                   setlocale(LC_ALL, "comma");
    unsetenv("LOCPATH");
    return entered;
}

static char *read_file(const char *path) {
    FILE *file = fopen(path, "r");
    char text[100] = "";
    if (!file)
        return NULL;
    size_t length = fread(text, 1, sizeof text, file);
    fclose(file);
    return strndup(text, length);
}

static void check_text(lna_context *ctx) {
    const double values[] = {1.5, -0.25};
    lna_array *a = lna_from_memory(ctx, (lna_source){values, sizeof values, 0, NULL}, 2,
                                   (int64_t[]){1, 2}, (lna_options){LNA_F64, 0, LNA_CPU});
    expect_and_free("[1 2 1 1]\n    1.50    -0.25 \n\n", lna_display(ctx, a, 2));
    lna_save(ctx, "a.csv", &(lna_contents){.array = a});
    expect_and_free("1.5,-0.25\n", read_file("a.csv"));
    lna_contents loaded;
    lna_load(ctx, "a.csv", (lna_load_options){.device = LNA_CPU}, &loaded);
    expect_and_free("f64[1x2] on cpu\n  1.50  -0.25", lna_summary(ctx, loaded.array));
    lna_contents_free(&loaded);
}

static void check_kernel(lna_context *ctx) {
    setenv("LUNARRAY_COMPILE_AFTER", "0", 1);
    lna_set_config(ctx, (lna_config){.threads = 1, .fuse = true, .jit = true});
    lna_array *a = lna_linspace(ctx, 1, 5000, 5000, (lna_options){.dtype = LNA_F64});
    lna_array *halves = lna_binary(ctx, LNA_MUL, lna_of(a), lna_real(0.5));
    lna_array *shifted = lna_binary(ctx, LNA_ADD, lna_of(halves), lna_real(0.25));
    expect_and_free("[1 1 1 1]\n 2500.25 \n\n",
                    lna_display(ctx, lna_reduce(ctx, LNA_MAX, shifted, (lna_along){0}), 2));
    expect("compiled", lna_get_stats(ctx).compiles ? "compiled" : "only tiles");
}

static int remove_entry(const char *path, const struct stat *about, int kind, struct FTW *place) {
    (void)about, (void)kind, (void)place;
    return remove(path);
}

int main(void) {
    char folder[] = "/tmp/lunarray-locale-XXXXXX";
    if (!mkdtemp(folder) || chdir(folder))
        return EXIT_FAILURE;
    bool can_run = enter_comma_locale(folder);
    if (can_run) {
        expect_comma_locale();
        lna_context *ctx = lna_open();
        check_text(ctx);
        check_kernel(ctx);
        lna_close(ctx);
        expect_comma_locale();
    }
    nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    return can_run ? failures != 0 : 77;
}
