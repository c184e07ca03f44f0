/* A Lua module that runs a shell command on a pseudo-terminal. */
#include <lauxlib.h>
#include <poll.h>
#include <pty.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/wait.h>
#include <unistd.h>

/* (command, columns, rows): the terminal's descriptor, and the process. */
static int start(lua_State *L) {
    const char *command = luaL_checkstring(L, 1);
    struct winsize size = {.ws_col = (unsigned short)luaL_checkinteger(L, 2),
                           .ws_row = (unsigned short)luaL_checkinteger(L, 3)};
    int terminal;
    pid_t process = forkpty(&terminal, NULL, NULL, &size);
    if (process < 0)
        return luaL_fileresult(L, false, "forkpty");
    if (!process) {
        signal(SIGINT, SIG_DFL);
        execl("/bin/sh", "sh", "-c", command, (char *)NULL);
        _exit(127);
    }
    lua_pushinteger(L, terminal);
    lua_pushinteger(L, process);
    return 2;
}

/* (descriptor, seconds): the next output, "" if none comes in time, or nothing at the end. */
static int receive(lua_State *L) {
    struct pollfd output = {.fd = (int)luaL_checkinteger(L, 1), .events = POLLIN};
    char bytes[4096];
    bool is_ready = poll(&output, 1, (int)(1000 * luaL_checknumber(L, 2))) > 0;
    ssize_t length = is_ready ? read(output.fd, bytes, sizeof bytes) : 0;
    lua_pushlstring(L, bytes, length > 0 ? (size_t)length : 0);
    return !is_ready || length > 0;
}

/* (descriptor, keys) */
static int send_keys(lua_State *L) {
    size_t length;
    const char *keys = luaL_checklstring(L, 2, &length);
    bool sent = write((int)luaL_checkinteger(L, 1), keys, length) == (ssize_t)length;
    return luaL_fileresult(L, sent, NULL);
}

/* (descriptor, process, kill): the exit status, or minus the signal that ended it. */
static int finish(lua_State *L) {
    pid_t process = (pid_t)luaL_checkinteger(L, 2);
    int status = 0;
    if (lua_toboolean(L, 3))
        kill(process, SIGKILL);
    waitpid(process, &status, 0);
    close((int)luaL_checkinteger(L, 1));
    lua_pushinteger(L, WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status));
    return 1;
}

__attribute__((visibility("default"))) int luaopen_test_terminal(lua_State *L) {
    static const luaL_Reg functions[] = {
        {"start", start}, {"receive", receive}, {"send", send_keys}, {"finish", finish}, {0}};
    luaL_newlib(L, functions);
    return 1;
}
