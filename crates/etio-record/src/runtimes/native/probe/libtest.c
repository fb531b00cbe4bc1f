/* Rust's test harness gives each test a thread, and prints how each went. The probe is linked into
 * the test program, so these functions stand in for the C library's. */

#define REAL(name)                                                                                 \
    static __typeof__(name) *real;                                                                 \
    if (!real) *(void **)&real = dlsym(RTLD_NEXT, #name)

/* The harness knows a test by the path of its function. The thread calls that through a shim and a
 * closure, whose addresses etio turns back into the name. */
static void note_entry(const Module *module, uintptr_t address) {
    static PER_THREAD unsigned entries;
    char token[96];
    uint32_t kind = cell_at(address) & KIND_MASK;
    if (!is_test_thread || entries >= 2 || (kind != ENTRY && kind != FOREIGN_ENTRY)) return;
    if (entries++ == 0) {
        thread_test = begin_test("", 0);
        pthread_setspecific(thread_end, &unborn);
    }
    report("entered", "", 0, "\"test\":\"%s\",\"plan\":%u,\"offset\":%lu,", token_of(thread_test, token),
           module->plan->number, (unsigned long)(address - module->start));
}

typedef struct {
    void *(*routine)(void *);
    void *argument;
    uint32_t test;
    bool is_test;
} Birth;

static void *begin_thread(void *data) {
    Birth birth = *(Birth *)data;
    free(data);
    thread_test = birth.test;
    is_test_thread = birth.is_test;
    return birth.routine(birth.argument);
}

static bool is_harness(void) { return runner == LIBTEST && !is_helper; }

int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*routine)(void *),
                   void *argument) {
    REAL(pthread_create);
    Birth *birth = *directory ? malloc(sizeof(Birth)) : NULL;
    if (!birth) return real(thread, attributes, routine, argument);
    *birth = (Birth){routine, argument, thread_test, is_harness() && syscall(SYS_gettid) == getpid()};
    int error = real(thread, attributes, begin_thread, birth);
    if (error) free(birth);
    return error;
}

ssize_t write(int file, const void *bytes, size_t length) {
    REAL(write);
    ssize_t written = real(file, bytes, length);
    if (written > 0 && (file == 1 || file == 2) && is_harness()) {
        report("printed", bytes, (size_t)written, "\"is_error\":%s,", file == 2 ? "true" : "false");
    }
    return written;
}

_Unwind_Reason_Code _Unwind_RaiseException(struct _Unwind_Exception *exception) {
    REAL(_Unwind_RaiseException);
    keep_stack();
    return real(exception);
}

/* A child's environment with the test's token, if that child is under this probe at all. */
static void hand_down(char *const *from, char **to, char variable[static 128]) {
    char token[96];
    bool is_probed = false;
    for (; *from; from++) {
        is_probed |= strncmp(*from, "ETIO_PROBE=", 11) == 0 && strcmp(*from + 11, directory) == 0;
        *to++ = *from;
    }
    snprintf(variable, 128, "ETIO_TEST=%s", token_of(current_test(), token));
    to[0] = is_probed && !getenv("ETIO_TEST") ? variable : NULL;
    to[1] = NULL;
}

static size_t count_of(char *const *variables) {
    size_t count = 0;
    while (variables[count]) count++;
    return count;
}

int posix_spawnp(pid_t *pid, const char *file, const posix_spawn_file_actions_t *actions,
                 const posix_spawnattr_t *attributes, char *const words[], char *const variables[]) {
    REAL(posix_spawnp);
    if (!*directory || !variables) return real(pid, file, actions, attributes, words, variables);
    char *handed[count_of(variables) + 2], variable[128];
    hand_down(variables, handed, variable);
    return real(pid, file, actions, attributes, words, handed);
}

int execvp(const char *file, char *const words[]) {
    if (!*directory || !environ) return execvpe(file, words, environ);
    char *handed[count_of(environ) + 2], variable[128];
    hand_down(environ, handed, variable);
    return execvpe(file, words, handed);
}
