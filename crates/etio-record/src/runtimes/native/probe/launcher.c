/* CTest and Meson tell a test nothing of itself. So the probe reports the command that the launcher
 * started, and etio finds that command in the launcher's log. */

static void note_launch(void) {
    static char text[4 * MAX_PATH_LENGTH];
    bool is_in_ninja = false;
    for (int child = getpid(), parent = getppid(); parent > 1;) {
        read_about(parent, "stat", text, sizeof text);
        const char *name = strchr(text, '('), *rest = strrchr(text, ')');
        if (!name || !rest || strncmp(name, "(etio) ", 7) == 0) return;
        bool is_meson = strncmp(name, "(meson) ", 8) == 0;
        /* Meson builds before it tests, and a build may run programs of the project. */
        if (is_meson && is_in_ninja) return;
        is_in_ninja = strncmp(name, "(ninja) ", 8) == 0;
        if (is_meson || strncmp(name, "(ctest) ", 8) == 0) {
            char link[64];
            snprintf(link, sizeof link, "/proc/%d/cwd", parent);
            snprintf(outer_token, sizeof outer_token, "launch-%d", child);
            /* The directory that the launcher works in, and then the words of the command. */
            ssize_t length = readlink(link, text, MAX_PATH_LENGTH);
            if (length < 0) return;
            text[length++] = 0;
            length += (ssize_t)read_about(child, "cmdline", text + length, sizeof text - (size_t)length);
            report("launched", text, (size_t)length, "\"test\":\"%s\",\"pid\":%d,", outer_token, child);
            return;
        }
        child = parent;
        parent = atoi(rest + 4);
    }
}
