/* Running the system's C compiler: with no shell, in a private folder that is then removed. */
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "core/embedded.h"
#include "cpu/fusion.h"

extern const lna_embedded lna_prelude_files[];

static FILE *create(const char *folder, const char *name) {
    char path[PATH_MAX + NAME_MAX];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    return fopen(path, "wxe");
}

static bool finish(FILE *out, bool written) {
    written = written && !ferror(out);
    return fclose(out) == 0 && written;
}

static bool write_sources(const char *folder, const lna_fusion *fusion, const lna_loops *like) {
    for (const lna_embedded *file = lna_prelude_files; file->name; file++) {
        FILE *out = create(folder, file->name);
        if (!out || !finish(out, fputs(file->text, out) >= 0))
            return false;
    }
    FILE *out = create(folder, "loops.c");
    return out && finish(out, lna_write_fusion(out, fusion, like));
}

/* The compiler sees only PATH, and keeps its own temporary files in the folder too. */
static bool run_compiler(const char *folder, const lna_loops *like) {
    char *arguments[24] = {"cc",        "-std=c11",
                           "-O3",       "-fno-math-errno",
                           "-w",        "-ffp-contract=off",
                           "-pipe",     "-fno-trapping-math",
                           "-shared",   "-fPIC",
                           "-o",        "loops.so",
                           "-nostdlib", "-fno-unswitch-loops",
                           "loops.c"};
    int count = 0;
    while (arguments[count])
        count++;
    for (const char *const *flag = like->compiler_flags; *flag; flag++)
        arguments[count++] = (char *)*flag;
    char *path = NULL;
    if (!getenv("PATH") || asprintf(&path, "PATH=%s", getenv("PATH")) < 0)
        return false;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    int failed = posix_spawn_file_actions_addchdir_np(&actions, folder);
    for (int stream = 0; stream < 3; stream++)
        failed |= posix_spawn_file_actions_addopen(&actions, stream, "/dev/null", O_RDWR, 0);
    pid_t child;
    failed = failed || posix_spawnp(&child, arguments[0], &actions, NULL, arguments,
                                    (char *[]){path, "TMPDIR=.", NULL});
    posix_spawn_file_actions_destroy(&actions);
    free(path);
    int status = -1;
    while (!failed && waitpid(child, &status, 0) < 0 && errno == EINTR)
        continue;
    return status == 0;
}

static void remove_folder(const char *folder) {
    DIR *listing = opendir(folder);
    for (const struct dirent *entry; listing && (entry = readdir(listing));)
        unlinkat(dirfd(listing), entry->d_name, 0);
    if (listing)
        closedir(listing);
    rmdir(folder);
}

void *lna_compile_fusion(const lna_fusion *fusion, const lna_loops *like) {
    const char *parent = getenv("TMPDIR");
    char folder[PATH_MAX], path[PATH_MAX + NAME_MAX];
    snprintf(folder, sizeof folder, "%s/lunarray-XXXXXX", parent && *parent ? parent : P_tmpdir);
    if (!mkdtemp(folder))
        return NULL;
    snprintf(path, sizeof path, "%s/loops.so", folder);
    void *library = write_sources(folder, fusion, like) && run_compiler(folder, like)
                        ? dlopen(path, RTLD_NOW | RTLD_LOCAL)
                        : NULL;
    remove_folder(folder);
    return library;
}
