/* Detects the tests of GoogleTest. It flushes standard output when a test begins and when it ends,
 * so the probe intercepts `fflush` and reads the test's name and result from the stream's buffer.
 * That buffer is only accessible with glibc. */

static void detect_test_entry(const Module *module, uintptr_t address) {
    (void)module;
    (void)address;
}

#ifdef __GLIBC__
/* Runs before GoogleTest parses its options. Turns off brief output, which does not show when a
 * test begins, except under a launcher such as CTest, which may check the output. */
__attribute__((constructor(102))) static void adjust_options(int argc, char **argv) {
    if (!*probe_dir || is_child_of_test) return;
    if (getenv("ETIO_UNSHARDED")) {
        unsetenv("GTEST_SHARD_INDEX");
        unsetenv("GTEST_TOTAL_SHARDS");
    }
    if (*parent_token) return;
    unsetenv("GTEST_BRIEF");
    static char verbose[] = "--gtest_brief=0";
    for (int index = 1; index < argc; index++) {
        if (strncmp(argv[index], verbose, strlen("--gtest_brief")) == 0) argv[index] = verbose;
    }
}

static void parse_output(const char *text, size_t length) {
    static const char RUN[] = "[ RUN      ] ";
    static const char *const RESULTS[] = {"[       OK ] ", "[  FAILED  ] ", "[  SKIPPED ] "};
    /* Child processes learn their test from this variable. */
    static char variable[128] = "ETIO_TEST=";
    static uint32_t test;
    char token[96];
    const char *begins = memmem(text, length, RUN, strlen(RUN));
    bool ends = begins;
    for (size_t index = 0; index < sizeof RESULTS / sizeof *RESULTS; index++) {
        ends |= memmem(text, length, RESULTS[index], strlen(RESULTS[index])) != NULL;
    }
    report("printed", text, length, "\"is_error\":false,");
    if (test && ends) {
        end_test(test);
        test = 0;
    }
    if (begins) {
        begins += strlen(RUN);
        test = begin_test(begins, (size_t)(text + length - begins));
        if (test == 1) putenv(variable);
    }
    strcpy(strchr(variable, '=') + 1, test ? token_of(test, token) : "");
}

EXPORTED int fflush(FILE *stream) {
    static int (*real)(FILE *);
    static char buffer[1 << 20];
    if (!real) *(void **)&real = dlsym(RTLD_NEXT, "fflush");
    if (stream != stdout || runner != GOOGLETEST || is_child_of_test) return real(stream);
    int saved = errno;
    flockfile(stream);
    size_t length = (size_t)(stream->_IO_write_ptr - stream->_IO_write_base);
    if (length) parse_output(stream->_IO_write_base, length);
    errno = saved;
    int result = real(stream);
    /* Use a large buffer. A small one would fill up and be written without a call of `fflush`. */
    if (test_count && stream->_IO_buf_base != buffer &&
        !setvbuf(stream, buffer, _IOFBF, sizeof buffer)) {
        /* glibc treats a stream that was already written to as full until its next flush. */
        stream->_IO_write_end = stream->_IO_buf_end;
    }
    funlockfile(stream);
    return result;
}
#endif
