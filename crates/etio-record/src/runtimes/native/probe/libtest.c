/* Detects the tests of Rust's test harness, which runs each test on its own thread and prints the
 * results. The probe is linked into the test program, so the functions here override those of the C
 * library. */

#define REAL(name)                                                                                 \
    static __typeof__(name) *real;                                                                 \
    if (!real) *(void **)&real = dlsym(RTLD_NEXT, #name)

/* A test's name is the path of its function. The test's thread calls that function through a shim
 * and a closure, so this reports the first two function entries, and etio derives the name from
 * their addresses. */
static void detect_test_entry(const Module *module, uintptr_t address) {
    static PER_THREAD unsigned entries;
    char token[96];
    uint32_t kind = cell_at(address) & KIND_MASK;
    if (!is_test_thread || entries >= 2 || (kind != ENTRY && kind != FOREIGN_ENTRY)) return;
    if (entries++ == 0) {
        thread_test = begin_test("", 0);
        pthread_setspecific(thread_end_key, &not_started);
    }
    report("entered", "", 0, "\"test\":\"%s\",\"plan\":%u,\"offset\":%lu,",
           token_of(thread_test, token), module->plan->number,
           (unsigned long)(address - module->start));
}

typedef struct {
    void *(*routine)(void *);
    void *argument;
    uint32_t test;
    bool is_test;
} ThreadStart;

static void *begin_thread(void *data) {
    ThreadStart start = *(ThreadStart *)data;
    free(data);
    thread_test = start.test;
    is_test_thread = start.is_test;
    return start.routine(start.argument);
}

static bool is_harness(void) { return runner == LIBTEST && !is_child_of_test; }

int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*routine)(void *),
                   void *argument) {
    REAL(pthread_create);
    ThreadStart *start = *probe_dir ? malloc(sizeof(ThreadStart)) : NULL;
    if (!start) return real(thread, attributes, routine, argument);
    *start = (ThreadStart){routine, argument, thread_test,
                           is_harness() && syscall(SYS_gettid) == getpid()};
    int error = real(thread, attributes, begin_thread, start);
    if (error) free(start);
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
    save_stack();
    return real(exception);
}

/* Copies a child's environment, and adds the test's token if the child runs under this probe. */
static void add_test_variable(char *const *from, char **to, char variable[static 128]) {
    char token[96];
    bool is_probed = false;
    for (; *from; from++) {
        is_probed |= strncmp(*from, "ETIO_PROBE=", 11) == 0 && strcmp(*from + 11, probe_dir) == 0;
        *to++ = *from;
    }
    snprintf(variable, 128, "ETIO_TEST=%s", token_of(current_test(), token));
    to[0] = is_probed && !getenv("ETIO_TEST") ? variable : NULL;
    to[1] = NULL;
}

static size_t count_of(char *const *envp) {
    size_t count = 0;
    while (envp[count]) count++;
    return count;
}

int posix_spawnp(pid_t *pid, const char *file, const posix_spawn_file_actions_t *actions,
                 const posix_spawnattr_t *attributes, char *const argv[], char *const envp[]) {
    REAL(posix_spawnp);
    if (!*probe_dir || !envp) return real(pid, file, actions, attributes, argv, envp);
    char *extended[count_of(envp) + 2], variable[128];
    add_test_variable(envp, extended, variable);
    return real(pid, file, actions, attributes, argv, extended);
}

int execvp(const char *file, char *const argv[]) {
    if (!*probe_dir || !environ) return execvpe(file, argv, environ);
    char *extended[count_of(environ) + 2], variable[128];
    add_test_variable(environ, extended, variable);
    return execvpe(file, argv, extended);
}
