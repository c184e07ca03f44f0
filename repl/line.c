/* Reads one line of input, through readline on a terminal. */
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <readline/history.h>
#include <readline/readline.h>

#include "program.h"

/* For readline's callback and the signal handler. */
static char *edited;
static bool finished;
static volatile sig_atomic_t cancelled;

static void finish(char *line) {
    edited = line;
    finished = true;
    rl_callback_handler_remove();
}

static void cancel(int number) {
    (void)number;
    cancelled = true;
}

/* Feeds keys to readline. SIGINT is let in only while waiting, so none is missed. */
static void edit(const char *prompt) {
    sigset_t interrupt, waiting;
    sigemptyset(&interrupt);
    sigaddset(&interrupt, SIGINT);
    sigprocmask(SIG_BLOCK, &interrupt, &waiting);
    struct sigaction handler = {.sa_handler = cancel}, before;
    sigaction(SIGINT, &handler, &before);

    finished = false;
    cancelled = false;
    rl_readline_name = PROGRAM_NAME;
    rl_callback_handler_install(prompt, finish);
    while (!finished) {
        struct pollfd input = {.fd = STDIN_FILENO, .events = POLLIN};
        if (ppoll(&input, 1, NULL, &waiting) > 0) {
            rl_callback_read_char();
        } else if (cancelled || errno != EINTR) {
            rl_free_line_state();
            rl_callback_sigcleanup();
            finish(NULL);
        }
    }
    sigprocmask(SIG_SETMASK, &waiting, NULL);
    sigaction(SIGINT, &before, NULL);
}

static line_status read_terminal(lua_State *L, const char *prompt) {
    edit(prompt);
    if (!edited && cancelled) {
        puts("^C");
        return LINE_CANCELLED;
    }
    if (!edited)
        return LINE_END;
    if (*edited)
        add_history(edited);
    lua_pushstring(L, edited);
    free(edited);
    return LINE_READ;
}

line_status line_read(lua_State *L, const char *prompt) {
    if (isatty(STDIN_FILENO))
        return read_terminal(L, prompt);
    if (*prompt) {
        fputs(prompt, stdout);
        fflush(stdout);
    }
    char *line = NULL;
    size_t room = 0;
    ssize_t length = getline(&line, &room, stdin);
    if (length > 0)
        lua_pushlstring(L, line, (size_t)length - (line[length - 1] == '\n'));
    free(line);
    return length > 0 ? LINE_READ : LINE_END;
}
