/* CTest and Meson do not tell a test program its name. So the probe searches its ancestors for such
 * a launcher and reports the command that it started, which etio then finds in the launcher's
 * log. */

static void report_launcher(void) {
    static char text[4 * MAX_PATH_LENGTH];
    bool is_in_ninja = false;
    for (int child = getpid(), parent = getppid(); parent > 1;) {
        read_proc_file(parent, "stat", text, sizeof text);
        const char *name = strchr(text, '('), *rest = strrchr(text, ')');
        if (!name || !rest || strncmp(name, "(etio) ", 7) == 0) return;
        bool is_meson = strncmp(name, "(meson) ", 8) == 0;
        /* Meson builds before it tests. A program that the build runs is not a test. */
        if (is_meson && is_in_ninja) return;
        is_in_ninja = strncmp(name, "(ninja) ", 8) == 0;
        if (is_meson || strncmp(name, "(ctest) ", 8) == 0) {
            char link[64];
            snprintf(link, sizeof link, "/proc/%d/cwd", parent);
            snprintf(parent_token, sizeof parent_token, "launch-%d", child);
            /* Report the launcher's working directory, followed by the command's arguments. */
            ssize_t length = readlink(link, text, MAX_PATH_LENGTH);
            if (length < 0) return;
            text[length++] = 0;
            length += (ssize_t)read_proc_file(child, "cmdline", text + length,
                                              sizeof text - (size_t)length);
            report("launched", text, (size_t)length, "\"test\":\"%s\",\"pid\":%d,", parent_token,
                   child);
            return;
        }
        child = parent;
        parent = atoi(rest + 4);
    }
}
