/* etio's probe for C, C++ and Rust, on Linux. The compiler inserts a call of a hook in each basic
 * block, and the probe records in a coverage buffer which blocks ran and which functions called
 * each other. To stay invisible to the program, the recording does not use malloc, keeps no
 * descriptor open and preserves errno. */

#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>
#include <unwind.h>

/* etio defines this as a digest of the probe's sources, and ignores requests from other
 * versions. */
#ifndef ETIO_VERSION
#define ETIO_VERSION "native"
#endif

#define EXPORTED __attribute__((visibility("default")))
#define COLD __attribute__((noinline, cold))
#define PER_THREAD __thread __attribute__((tls_model("initial-exec")))

enum {
    MAX_MODULES = 256,
    MAX_FRAMES = 1 << 18,
    MAX_SITES = 1 << 22,
    MAX_SAVED_FRAMES = 60,
    CACHED_CALLS = 2048,
    BLOCKS_BETWEEN_SAMPLES = 2003,
    MAX_PATH_LENGTH = 4096,
};

/* etio writes a plan for each executable and library, in `plan.rs`. The plan has a cell for every
 * four bytes of code. A cell holds a kind in its low bits, and above them the number of a site,
 * which is a call of the block hook. */
enum { FOREIGN, FOREIGN_ENTRY, CODE, BLOCK, ENTRY, KIND_BITS = 3, KIND_MASK = 7 };
enum { NO_RUNNER, GOOGLETEST, LIBTEST };

typedef struct {
    uint64_t start, size;
    uint32_t number, first_site, sites, runner, max_contexts, single_calls, max_steps;
    uint32_t cells[];
} Plan;

typedef struct {
    uintptr_t start, size;
    const Plan *plan;
} Module;

/* Either a site that ran, or a node of the calling context tree. etio reads this layout. */
typedef struct {
    uint32_t site, is_call, parent, is_callback, first_child, next_sibling;
    uint64_t count;
} Record;

/* What one thread ran for one test. It is a memory-mapped file, so it survives a crash. */
typedef struct {
    uint32_t length, last_site, depth, signal, has_exited, unused[3];
    /* The stack at the last panic or fatal signal, innermost first, as plan numbers and offsets. */
    uint32_t stack[MAX_SAVED_FRAMES][2];
    Record records[];
} CoverageBuffer;

/* A block that ran, with the return offset and the `frame_position` of its function. */
typedef struct {
    uint32_t site, returns_to;
    uint64_t frame;
} Step;

typedef struct {
    uint32_t length, capacity;
    Step all[];
} Steps;

/* An entry of a thread's shadow stack. */
typedef struct {
    uintptr_t address, returns_to;
    const void *function;
    uint32_t context, site;
} Frame;

typedef struct {
    uintptr_t returns_to;
    uint32_t parent, site, node, context;
} CachedCall;

/* The recording state of one thread. */
typedef struct Recorder {
    /* The address range of the module that ran last. Another thread sets `size` to 0 to make this
     * thread look up its test again. */
    uintptr_t start;
    _Atomic uintptr_t size;
    const uint32_t *cells;
    uint8_t *seen;
    uint32_t first_site;
    int32_t blocks_left;

    CoverageBuffer *buffer;
    size_t buffer_bytes;
    Steps *steps;
    size_t steps_bytes;
    Frame *top;
    /* The number of further calls that each get their own node, and are not merged. */
    uint32_t single_calls_left;
    uint32_t test, contexts_left;
    bool is_in_use;
    struct Recorder *next;
    uint8_t *seen_in[MAX_MODULES];
    CachedCall cache[CACHED_CALLS];
    char signal_stack[1 << 16];
    Frame frames[];
} Recorder;

static void open_steps(Recorder *recorder, const char *buffer, const Plan *plan);
static void close_steps(Recorder *recorder);
static void install_crash_handlers(void);
static void enlarge_signal_stack(void);
static void enable_all_calls(void);
static void report_launcher(void);
static uint32_t current_test(void);
static void detect_test_entry(const Module *module, uintptr_t address);
static const char *token_of(uint32_t test, char token[static 96]);
