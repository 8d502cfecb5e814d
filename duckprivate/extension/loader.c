/* Start Python inside the DuckDB shell, and hand it the pointers that DuckDB gives an extension.
 *
 * No header of Python's or DuckDB's is needed. The build defines LIBPYTHON and EXECUTABLE as lists of character codes.
 */
#include <dlfcn.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>

static const unsigned char library[] = {LIBPYTHON, 0};
static const wchar_t executable[] = {EXECUTABLE, 0};
static void *python;

#define PYTHON(result, name, ...) ((result(*)(__VA_ARGS__))dlsym(python, #name))

struct access {
    void (*set_error)(void *info, const char *message);
};

static bool fail(void *info, struct access *access, const char *reason) {
    char message[4096];
    snprintf(message, sizeof message, "duckprivate cannot start: %s\nRun `duckprivate extension` again.", reason);
    access->set_error(info, message);
    return false;
}

static const char *exception_text(void) {
    void *type, *value, *trace;
    PYTHON(void, PyErr_Fetch, void **, void **, void **)(&type, &value, &trace);
    void *text = PYTHON(void *, PyObject_Str, void *)(value);
    const char *bytes = text ? PYTHON(const char *, PyUnicode_AsUTF8, void *)(text) : NULL;
    PYTHON(void, PyErr_Clear, void)();
    return bytes ? bytes : "Python failed";
}

static void start(void) {
    int *utf8_mode = dlsym(python, "Py_UTF8Mode");
    if (utf8_mode) *utf8_mode = 1;
    /* Python finds its virtual environment from this. */
    PYTHON(void, Py_SetProgramName, const wchar_t *)(executable);
    PYTHON(void, Py_InitializeEx, int)(0); /* Signals stay the shell's. */
    PYTHON(void *, PyEval_SaveThread, void)();
}

/* The shell's Ctrl-C stops only its own connection. While one of ours is watched, it stops that one too. */
static struct sigaction usual;
static void (*interrupt)(void *);
static void *volatile watched;
static volatile sig_atomic_t pressed;

static void on_ctrl_c(int number) {
    pressed = 1;
    interrupt(watched); /* It only sets a flag, and takes NULL. */
    usual.sa_handler(number);
}

/* False if another connection is watched, or the program has no plain handler for ours to pass the signal on to. */
static bool watch(void (*how)(void *), void *connection) {
    struct sigaction ours;
    sigaction(SIGINT, NULL, &ours);
    if (ours.sa_flags & SA_SIGINFO || ours.sa_handler == SIG_DFL || ours.sa_handler == SIG_IGN) return false;
    if (!__sync_bool_compare_and_swap(&watched, NULL, connection)) return false;
    usual = ours;
    interrupt = how;
    ours.sa_handler = on_ctrl_c;
    return !sigaction(SIGINT, &ours, NULL);
}

static void unwatch(void) {
    sigaction(SIGINT, &usual, NULL);
    pressed = 0;
    watched = NULL;
}

static const void *const ctrl_c[] = {(void *)watch, (void *)unwatch, (void *)&pressed};

bool duckprivate_init_c_api(void *info, struct access *access) {
    /* Global, since compiled modules expect to find Python's symbols in the process. */
    python = dlopen((const char *)library, RTLD_NOW | RTLD_GLOBAL);
    if (!python) return fail(info, access, dlerror());
    if (!PYTHON(int, Py_IsInitialized, void)()) start();

    int state = PYTHON(int, PyGILState_Ensure, void)();
    void *module = PYTHON(void *, PyImport_ImportModule, const char *)("duckprivate.extension.entry");
    bool loaded = module && PYTHON(void *, PyObject_CallMethod, void *, const char *, const char *, ...)(
                                module, "load", "KKK", (unsigned long long)info, (unsigned long long)access,
                                (unsigned long long)ctrl_c);
    if (!loaded) fail(info, access, exception_text());
    PYTHON(void, PyGILState_Release, int)(state);
    return loaded;
}
