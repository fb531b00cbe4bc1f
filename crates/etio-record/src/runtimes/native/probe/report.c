/* What the probe tells etio: a line of JSON for each event, appended to a file that all share. */

/* Empty unless the program runs under etio. */
static char directory[MAX_PATH_LENGTH - 200];
/* Unlike a process id, it is never used again. */
static char process[48];

static void name_process(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    snprintf(process, sizeof process, "%d-%lx%09lx", getpid(), (long)now.tv_sec, now.tv_nsec);
}

static void *reserve(size_t bytes) {
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, flags, -1, 0);
    return memory == MAP_FAILED ? NULL : memory;
}

/* Raw system calls are no points of cancellation, and no test has a mock in their place. */
static int open_own(const char *name, int flags) {
    char path[MAX_PATH_LENGTH];
    snprintf(path, sizeof path, "%s/%.150s", directory, name);
    return (int)syscall(SYS_openat, AT_FDCWD, path, flags | O_CLOEXEC, 0600);
}

static void close_own(int file) { syscall(SYS_close, file); }

static size_t read_about(int pid, const char *what, char *text, size_t room) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/%s", pid, what);
    int file = (int)syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
    long length = file < 0 ? 0 : syscall(SYS_read, file, text, room - 1);
    if (file >= 0) close_own(file);
    text[length > 0 ? length : 0] = 0;
    return length > 0 ? (size_t)length : 0;
}

static bool append(const char *name, int flags, const char *line, size_t length) {
    int file = open_own(name, O_WRONLY | flags);
    if (file < 0) return false;
    bool is_whole = syscall(SYS_write, file, line, length) == (long)length;
    close_own(file);
    return is_whole;
}

static size_t quote(char *to, const char *text, size_t length) {
    char *end = to;
    for (const unsigned char *byte = (const unsigned char *)text; length--; byte++) {
        if (*byte >= ' ' && *byte < 127 && *byte != '"' && *byte != '\\') {
            *end++ = (char)*byte;
        } else {
            end += sprintf(end, "\\u%04x", *byte);
        }
    }
    return (size_t)(end - to);
}

/* `fields` is a format for the event's own keys, each with a comma after it. `text` is any bytes. */
__attribute__((format(printf, 4, 5))) static void report(const char *kind, const char *text,
                                                         size_t length, const char *fields, ...) {
    int saved = errno;
    char small[1024];
    size_t room = 512 + 6 * length;
    char *line = room <= sizeof small ? small : reserve(room);
    if (line) {
        va_list values;
        va_start(values, fields);
        char *end = line + sprintf(line, "{\"native\":{\"process\":\"%s\",\"%s\":{", process, kind);
        end += vsnprintf(end, 300, fields, values);
        va_end(values);
        end = stpcpy(end, "\"text\":\"");
        end = stpcpy(end + quote(end, text, length), "\"}}}\n");
        append("events/native.jsonl", O_APPEND | O_CREAT, line, (size_t)(end - line));
        if (line != small) munmap(line, room);
    }
    errno = saved;
}

static atomic_flag held = ATOMIC_FLAG_INIT;

static void lock(void) {
    while (atomic_flag_test_and_set(&held)) sched_yield();
}

static void unlock(void) { atomic_flag_clear(&held); }
