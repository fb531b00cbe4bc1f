// The library that Valgrind preloads into the program. It replaces Valgrind's own, which the tool
// does not need.

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "valgrind.h"

// A crash loses the output that stdout has buffered, so this tells the tool where the buffer is.
#ifdef __GLIBC__
__attribute__((constructor)) static void announce_buffer(void) {
    VALGRIND_DO_CLIENT_REQUEST_STMT(VG_USERREQ_TOOL_BASE('E', 'T'), &stdout->_IO_write_base,
                                    &stdout->_IO_write_ptr, 0, 0, 0);
}
#endif

// This replaces the C library's tmpfile, which ignores TMPDIR. A sandboxed run cannot write
// to /tmp.
FILE *tmpfile(void) {
    const char *directory = getenv("TMPDIR");
    char path[4096];
    snprintf(path, sizeof path, "%s/XXXXXX", directory ? directory : P_tmpdir);
    int file = mkstemp(path);
    if (file < 0) return NULL;
    unlink(path);
    return fdopen(file, "w+");
}

FILE *tmpfile64(void) { return tmpfile(); }
