/* GoogleTest flushes standard output as each test begins and ends, so what waits in the buffer
 * then says which test that is, and how it went. Only glibc lets one look. */

static void note_entry(const Module *module, uintptr_t address) { (void)module, (void)address; }

#ifdef __GLIBC__
/* This runs before GoogleTest reads its options. Brief output does not tell when a test begins, but
 * under a launcher it stays, since that may judge the output. */
__attribute__((constructor(102))) static void adjust_options(int count, char **words) {
    if (!*directory || is_helper) return;
    if (getenv("ETIO_UNSHARDED")) unsetenv("GTEST_SHARD_INDEX"), unsetenv("GTEST_TOTAL_SHARDS");
    if (*outer_token) return;
    unsetenv("GTEST_BRIEF");
    static char verbose[] = "--gtest_brief=0";
    for (int at = 1; at < count; at++) {
        if (strncmp(words[at], verbose, strlen("--gtest_brief")) == 0) words[at] = verbose;
    }
}

static void overhear(const char *text, size_t length) {
    static const char RUN[] = "[ RUN      ] ";
    static const char *const VERDICTS[] = {"[       OK ] ", "[  FAILED  ] ", "[  SKIPPED ] "};
    /* Children find their test here. */
    static char variable[128] = "ETIO_TEST=";
    static uint32_t test;
    char token[96];
    const char *begins = memmem(text, length, RUN, strlen(RUN));
    bool ends = begins;
    for (size_t at = 0; at < sizeof VERDICTS / sizeof *VERDICTS; at++) {
        ends |= memmem(text, length, VERDICTS[at], strlen(VERDICTS[at])) != NULL;
    }
    report("printed", text, length, "\"is_error\":false,");
    if (test && ends) end_test(test), test = 0;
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
    if (stream != stdout || runner != GOOGLETEST || is_helper) return real(stream);
    int saved = errno;
    flockfile(stream);
    size_t length = (size_t)(stream->_IO_write_ptr - stream->_IO_write_base);
    if (length) overhear(stream->_IO_write_base, length);
    errno = saved;
    int result = real(stream);
    /* A small buffer would fill up, and be written unseen. */
    if (test_count && stream->_IO_buf_base != buffer && !setvbuf(stream, buffer, _IOFBF, sizeof buffer)) {
        /* glibc leaves a stream that has been written to with no room until its next flush. */
        stream->_IO_write_end = stream->_IO_buf_end;
    }
    funlockfile(stream);
    return result;
}
#endif
