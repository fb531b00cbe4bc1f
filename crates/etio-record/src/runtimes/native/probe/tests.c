/* Which test a thread serves. Tests have numbers within their process. Number 0 is the process's
 * own: the test or case that started it, or else nothing. */

static char outer_token[80];
/* A test started this process, so what looks like a test in it is a part of that one. */
static bool is_helper;

enum { MAX_RUNNING = 1024 };
static uint32_t running[MAX_RUNNING], running_count, test_count;
static PER_THREAD uint32_t thread_test;
static PER_THREAD bool is_test_thread;

static const char *token_of(uint32_t test, char token[static 96]) {
    if (test == 0 || is_helper) return outer_token;
    snprintf(token, 96, "%s.%u", process, test);
    return token;
}

/* A thread of a pool outlives the test that started it, and then serves the newest one. */
static uint32_t current_test(void) {
    if (is_helper) return thread_test;
    lock();
    uint32_t test = running_count ? running[running_count - 1] : 0;
    for (uint32_t at = 0; at < running_count; at++) {
        if (running[at] == thread_test) test = thread_test;
    }
    unlock();
    return test;
}

/* What it takes to run one test alone: the working directory, the program, and its words. */
static void note_program(void) {
    static char text[4 * MAX_PATH_LENGTH];
    size_t length = 0;
    for (int part = 0; part < 2; part++) {
        ssize_t more = readlink(part ? "/proc/self/exe" : "/proc/self/cwd", text + length, MAX_PATH_LENGTH);
        if (more < 0) return;
        length += (size_t)more;
        text[length++] = 0;
    }
    length += read_about(getpid(), "cmdline", text + length, sizeof text - length);
    const char *attempt = getenv("NEXTEST_ATTEMPT");
    report("program", text, length, "\"attempt\":%u,", attempt ? (unsigned)atoi(attempt) : 1);
}

static uint32_t begin_test(const char *name, size_t length) {
    char token[96];
    lock();
    uint32_t test = ++test_count;
    if (running_count < MAX_RUNNING) running[running_count++] = test;
    unlock();
    if (test == 1) note_program();
    report("began", name, length, "\"test\":\"%s\",\"within\":\"%s\",", token_of(test, token), outer_token);
    turn_page();
    return test;
}

static void end_test(uint32_t test) {
    char token[96];
    lock();
    uint32_t kept = 0;
    for (uint32_t at = 0; at < running_count; at++) {
        if (running[at] != test) running[kept++] = running[at];
    }
    running_count = kept;
    unlock();
    turn_page();
    report("ended", "", 0, "\"test\":\"%s\",", token_of(test, token));
}

static void on_thread_end(void *value) {
    (void)value;
    Recorder *recorder = own;
    own = &retired;
    if (recorder->top) give_back(recorder);
    if (is_test_thread && thread_test && !is_helper) end_test(thread_test);
}

static void before_fork(void) {
    thread_test = current_test();
    lock();
}

static void after_fork(void) {
    char token[96];
    unlock();
    if (thread_test && !is_helper) snprintf(outer_token, sizeof outer_token, "%.79s", token_of(thread_test, token));
    is_helper = true;
    name_process();
    for (Recorder *recorder = recorders; recorder; recorder = recorder->next) {
        recorder->size = 0;
        recorder->is_taken = recorder == own;
        drop_sheet(recorder);
    }
}

/* Priority 101 is the earliest that a program may ask for. */
__attribute__((constructor(101))) static void wake(void) {
    const char *probe = getenv("ETIO_PROBE"), *token = getenv("ETIO_TEST");
    if (!probe || strlen(probe) >= sizeof directory || pthread_key_create(&thread_end, on_thread_end)) return;
    int saved = errno;
    strcpy(directory, probe);
    name_process();
    is_helper = token && *token;
    if (is_helper) {
        snprintf(outer_token, sizeof outer_token, "%s", token);
    } else {
        note_launch();
    }
    pthread_atfork(before_fork, unlock, after_fork);
    errno = saved;
}
