/* The probe for C, C++ and Rust. The compiler calls a hook at each block of code, and the probe
 * notes on a sheet which blocks ran and who called whom. It takes no memory from malloc, holds no
 * descriptor open and leaves errno alone, so that the program cannot tell. */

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

/* etio sets this to a digest of these files, and serves no probe of another. */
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
    KEPT_STACK = 60,
    CACHED_CALLS = 2048,
    BLOCKS_BETWEEN_SILENCINGS = 2003,
    MAX_PATH_LENGTH = 4096,
};

/* etio writes a plan for each executable and library: `plan.rs` gives the layout. It has a cell for
 * every four bytes of code, with a kind in the low bits and the number of a site above them. */
enum { FOREIGN, FOREIGN_ENTRY, CODE, BLOCK, ENTRY, KIND_BITS = 3, KIND_MASK = 7 };
enum { NO_RUNNER, GOOGLETEST, LIBTEST };

typedef struct {
    uint64_t start, size;
    uint32_t number, first_site, sites, runner, most_contexts, single_calls, most_steps;
    uint32_t cells[];
} Plan;

typedef struct {
    uintptr_t start, size;
    const Plan *plan;
} Module;

/* A site that ran, or a node of the tree of calling contexts. `sheet.rs` reads it. */
typedef struct {
    uint32_t site, is_call, parent, is_callback, first_child, next_sibling;
    uint64_t count;
} Record;

/* What one thread ran for one test. It is a shared file, so it outlasts a crash. */
typedef struct {
    uint32_t length, last_site, depth, signal, has_exited, unused[3];
    /* At the last panic or fatal signal, innermost first: a plan's number, and an offset. */
    uint32_t stack[KEPT_STACK][2];
    Record records[];
} Sheet;

/* A block that ran, in a frame whose function returns to this offset in the caller's code. */
typedef struct {
    uint32_t site, returns_to;
    uint64_t frame;
} Step;

typedef struct {
    uint32_t length, room;
    Step all[];
} Steps;

typedef struct {
    uintptr_t address, returns_to;
    const void *function;
    uint32_t context, site;
} Frame;

typedef struct {
    uintptr_t returns_to;
    uint32_t parent, site, node, context;
} CachedCall;

typedef struct Recorder {
    /* The module that ran last. Another thread sets `size` to 0 to have the test looked up anew. */
    uintptr_t start;
    _Atomic uintptr_t size;
    const uint32_t *cells;
    uint8_t *seen;
    uint32_t first_site;
    int32_t blocks_left;

    Sheet *sheet;
    size_t sheet_bytes;
    Steps *steps;
    size_t steps_bytes;
    Frame *top;
    /* So many more calls each get a node of their own. */
    uint32_t single_calls_left;
    uint32_t test, contexts_left;
    bool is_taken;
    struct Recorder *next;
    uint8_t *seen_in[MAX_MODULES];
    CachedCall cache[CACHED_CALLS];
    char signal_stack[1 << 16];
    Frame frames[];
} Recorder;

static void begin_steps(Recorder *recorder, const char *sheet, const Plan *plan);
static void drop_steps(Recorder *recorder);
static void watch_for_death(void);
static void widen_signal_stack(void);
static void end_silence(void);
static void note_launch(void);
static uint32_t current_test(void);
static void note_entry(const Module *module, uintptr_t address);
static const char *token_of(uint32_t test, char token[static 96]);
