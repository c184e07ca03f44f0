/* Keeps what was typed in a file. Each entry is appended at once, so that REPLs can share the file
 * and a crash loses nothing. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "repl.h"

#include <readline/history.h>

enum { KEPT_ENTRIES = 5000 };

static void make_file(const char *path) {
    char *folder = strdup(path);
    for (char *slash = folder; slash && *slash && (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(folder, S_IRWXU);
        *slash = '/';
    }
    free(folder);
    int file = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (file >= 0)
        close(file);
}

/* With time stamps between them, entries can have several lines. */
void lnl_history_open(const char *path) {
    using_history();
    if (!path)
        return;
    history_comment_char = '#';
    history_write_timestamps = true;
    history_multiline_entries = true;
    make_file(path);
    clear_history();
    if (!read_history(path) && history_length > 2 * KEPT_ENTRIES) {
        stifle_history(KEPT_ENTRIES);
        write_history(path);
        unstifle_history();
    }
}

void lnl_history_add(const char *path, const char *entry) {
    const HIST_ENTRY *last = history_get(history_base + history_length - 1);
    if (!entry[strspn(entry, " \t\n")] || (last && !strcmp(last->line, entry)))
        return;
    add_history(entry);
    if (path)
        append_history(1, path);
}
