/* Tracks which test each thread works for. Tests are numbered from 1 within their process. Number 0
 * stands for the process as a whole, and so for the test that started it, if any. */

static char parent_token[80];
/* True if a test started this process. Any tests in here then count as part of that test. */
static bool is_child_of_test;

enum { MAX_RUNNING = 1024 };
static uint32_t running[MAX_RUNNING], running_count, test_count;
static PER_THREAD uint32_t thread_test;
static PER_THREAD bool is_test_thread;

static const char *token_of(uint32_t test, char token[static 96]) {
    if (test == 0 || is_child_of_test) return parent_token;
    snprintf(token, 96, "%s.%u", process_name, test);
    return token;
}

/* A pooled thread outlives the test that started it, and then works for the newest test. */
static uint32_t current_test(void) {
    if (is_child_of_test) return thread_test;
    lock();
    uint32_t test = running_count ? running[running_count - 1] : 0;
    for (uint32_t index = 0; index < running_count; index++) {
        if (running[index] == thread_test) test = thread_test;
    }
    unlock();
    return test;
}

/* Reports what is needed to run one test alone: the working directory, the program and its
 * arguments. */
static void report_program(void) {
    static char text[4 * MAX_PATH_LENGTH];
    size_t length = 0;
    for (int part = 0; part < 2; part++) {
        ssize_t more =
            readlink(part ? "/proc/self/exe" : "/proc/self/cwd", text + length, MAX_PATH_LENGTH);
        if (more < 0) return;
        length += (size_t)more;
        text[length++] = 0;
    }
    length += read_proc_file(getpid(), "cmdline", text + length, sizeof text - length);
    const char *attempt = getenv("NEXTEST_ATTEMPT");
    report("program", text, length, "\"attempt\":%u,", attempt ? (unsigned)atoi(attempt) : 1);
}

static uint32_t begin_test(const char *name, size_t length) {
    char token[96];
    lock();
    uint32_t test = ++test_count;
    if (running_count < MAX_RUNNING) running[running_count++] = test;
    unlock();
    if (test == 1) report_program();
    report("began", name, length, "\"test\":\"%s\",\"within\":\"%s\",", token_of(test, token),
           parent_token);
    invalidate_recorders();
    return test;
}

static void end_test(uint32_t test) {
    char token[96];
    lock();
    uint32_t kept = 0;
    for (uint32_t index = 0; index < running_count; index++) {
        if (running[index] != test) running[kept++] = running[index];
    }
    running_count = kept;
    unlock();
    invalidate_recorders();
    report("ended", "", 0, "\"test\":\"%s\",", token_of(test, token));
}

static void on_thread_end(void *value) {
    (void)value;
    Recorder *recorder = current;
    current = &finished;
    if (recorder->top) release_recorder(recorder);
    if (is_test_thread && thread_test && !is_child_of_test) end_test(thread_test);
}

static void before_fork(void) {
    thread_test = current_test();
    lock();
}

static void after_fork(void) {
    char token[96];
    unlock();
    if (thread_test && !is_child_of_test) {
        snprintf(parent_token, sizeof parent_token, "%.79s", token_of(thread_test, token));
    }
    is_child_of_test = true;
    name_process();
    for (Recorder *recorder = recorders; recorder; recorder = recorder->next) {
        recorder->size = 0;
        recorder->is_in_use = recorder == current;
        close_buffer(recorder);
    }
}

/* Priority 101 is the earliest that a program may use. */
__attribute__((constructor(101))) static void initialize(void) {
    const char *probe = getenv("ETIO_PROBE"), *token = getenv("ETIO_TEST");
    if (!probe || strlen(probe) >= sizeof probe_dir ||
        pthread_key_create(&thread_end_key, on_thread_end))
        return;
    int saved = errno;
    strcpy(probe_dir, probe);
    name_process();
    is_child_of_test = token && *token;
    if (is_child_of_test) {
        snprintf(parent_token, sizeof parent_token, "%s", token);
    } else {
        report_launcher();
    }
    pthread_atfork(before_fork, unlock, after_fork);
    errno = saved;
}
