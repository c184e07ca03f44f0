/* Finds the share of a Lua function's time that is spent inside calls of the C API, by sampling.
 * A clock around each call would cost more than a small call does. */
#include <dlfcn.h>
#include <lauxlib.h>
#include <link.h>
#include <signal.h>
#include <string.h>
#include <sys/time.h>
#include <unwind.h>

enum { MICROSECONDS = 50 };

static volatile sig_atomic_t samples, in_core;

/* The innermost frame outside the system's libraries decides. What is not the program, Lua or the
 * binding is the core, or a library or kernel that it loaded. */
static _Unwind_Reason_Code visit(struct _Unwind_Context *frame, void *unused) {
    (void)unused;
    struct dl_find_object found;
    if (_dl_find_object((void *)_Unwind_GetIP(frame), &found)) /* NOLINT(*-no-int-to-ptr) */
        return _URC_END_OF_STACK;
    const char *name = found.dlfo_link_map->l_name;
    if (strstr(name, "sampler.so") || strstr(name, "/libc.so") || strstr(name, "/libm.so"))
        return _URC_NO_REASON;
    samples++;
    in_core += *name && !strstr(name, "/liblua") && !strstr(name, "/liblunarray_lua");
    return _URC_END_OF_STACK;
}

static void sample(int signal) {
    (void)signal;
    _Unwind_Backtrace(visit, NULL);
}

/* Takes a function and its arguments. */
int share_in_core(lua_State *L) {
    sample(0); /* the unwinder sets itself up on first use, which a handler may not do */
    samples = in_core = 0;
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = sample, .sa_flags = SA_RESTART}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, MICROSECONDS}, {0, MICROSECONDS}}, NULL);
    lua_call(L, lua_gettop(L) - 1, 0);
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
    lua_pushnumber(L, samples ? (double)in_core / samples : 0);
    return 1;
}
