/* Writes the events that the probe sends to etio, as lines of JSON in a file that all processes
 * share. */

/* Empty unless the program runs under etio. */
static char probe_dir[MAX_PATH_LENGTH - 200];
/* A unique name for this process. A process id alone could be reused. */
static char process_name[48];

static void name_process(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    snprintf(process_name, sizeof process_name, "%d-%lx%09lx", getpid(), (long)now.tv_sec,
             now.tv_nsec);
}

static void *map_memory(size_t bytes) {
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, flags, -1, 0);
    return memory == MAP_FAILED ? NULL : memory;
}

/* The probe uses raw system calls, because they are not cancellation points and tests cannot mock
 * them. */
static int open_in_probe_dir(const char *name, int flags) {
    char path[MAX_PATH_LENGTH];
    snprintf(path, sizeof path, "%s/%.150s", probe_dir, name);
    return (int)syscall(SYS_openat, AT_FDCWD, path, flags | O_CLOEXEC, 0600);
}

static void close_file(int file) { syscall(SYS_close, file); }

static size_t read_proc_file(int pid, const char *what, char *text, size_t capacity) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/%s", pid, what);
    int file = (int)syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
    long length = file < 0 ? 0 : syscall(SYS_read, file, text, capacity - 1);
    if (file >= 0) close_file(file);
    text[length > 0 ? length : 0] = 0;
    return length > 0 ? (size_t)length : 0;
}

static bool append(const char *name, int flags, const char *line, size_t length) {
    int file = open_in_probe_dir(name, O_WRONLY | flags);
    if (file < 0) return false;
    bool is_complete = syscall(SYS_write, file, line, length) == (long)length;
    close_file(file);
    return is_complete;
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

/* Reports an event. `fields` is a format string for its JSON fields, each followed by a comma.
 * `text` may hold any bytes. */
__attribute__((format(printf, 4, 5))) static void report(const char *kind, const char *text,
                                                         size_t length, const char *fields, ...) {
    int saved = errno;
    char small[1024];
    size_t capacity = 512 + 6 * length;
    char *line = capacity <= sizeof small ? small : map_memory(capacity);
    if (line) {
        va_list values;
        va_start(values, fields);
        char *end =
            line + sprintf(line, "{\"native\":{\"process\":\"%s\",\"%s\":{", process_name, kind);
        end += vsnprintf(end, 300, fields, values);
        va_end(values);
        end = stpcpy(end, "\"text\":\"");
        end = stpcpy(end + quote(end, text, length), "\"}}}\n");
        append("events/native.jsonl", O_APPEND | O_CREAT, line, (size_t)(end - line));
        if (line != small) munmap(line, capacity);
    }
    errno = saved;
}

static atomic_flag global_lock = ATOMIC_FLAG_INIT;

static void lock(void) {
    while (atomic_flag_test_and_set(&global_lock)) sched_yield();
}

static void unlock(void) { atomic_flag_clear(&global_lock); }
