/* Disables hot calls of the block hook. A block only has to be recorded once for each test. So the
 * probe periodically takes the call that is running, which is probably a hot one, and turns it into
 * a harmless comparison until the next test.
 *
 * Only one byte changes, which is safe while other threads execute that code. The byte is written
 * through /proc, as a debugger would do it, so the page protection stays unchanged.
 *
 * This is only an optimization, and only for x86-64. It is not used for Rust, whose tests run
 * concurrently. */

#if defined __x86_64__ && !defined ETIO_RUST
#define DISABLES_HOT_CALLS

enum { CALL_BYTES = 6, MAX_DISABLED_CALLS = 1 << 16 };

typedef struct {
    uintptr_t start;
    uint8_t original[CALL_BYTES], patched[CALL_BYTES];
} DisabledCall;

static DisabledCall disabled_calls[MAX_DISABLED_CALLS];
static uint32_t disabled_count;
static bool cannot_patch;

static int open_memory(void) {
    return (int)syscall(SYS_openat, AT_FDCWD, "/proc/thread-self/mem", O_RDWR | O_CLOEXEC);
}

/* Writes the one byte in which the two instructions differ, which is the first or the second. */
static bool rewrite(int memory, uintptr_t start, const uint8_t *from, const uint8_t *to) {
    size_t index = from[0] == to[0];
    return syscall(SYS_pwrite64, memory, to + index, 1, start + index) == 1;
}

void __sanitizer_cov_trace_pc(void);

/* The target of the 32-bit relative offset that ends at `end`. */
static const uint8_t *target_before(const uint8_t *end) {
    int32_t distance;
    memcpy(&distance, end - 4, 4);
    return end + distance;
}

static bool holds_hook(const uint8_t *slot) {
    return *(void (**)(void))slot == __sanitizer_cov_trace_pc;
}

/* Whether this is the hook's PLT entry: an indirect jump, optionally after `endbr64` and `bnd`. */
static bool is_stub_of_hook(const uint8_t *code) {
    code += code[0] == 0xf3 ? 4 : 0;
    code += code[0] == 0xf2;
    return code[0] == 0xff && code[1] == 0x25 && holds_hook(target_before(code + 6));
}

/* Checks that the instruction really calls the hook. If a function ends with a tail call of the
 * hook, the return address belongs to a call of that function, which must not be disabled. */
static void disable_call_locked(uintptr_t returns_to) {
    DisabledCall call = {.start = returns_to - CALL_BYTES};
    memcpy(call.original, (void *)call.start, CALL_BYTES);
    memcpy(call.patched, call.original, CALL_BYTES);
    const uint8_t *target = target_before((uint8_t *)returns_to);
    if (call.original[1] == 0xe8 && is_stub_of_hook(target)) {
        call.patched[1] = 0x3d; /* call rel32 -> cmp $imm32, %eax */
    } else if (call.original[0] == 0xff && call.original[1] == 0x15 && holds_hook(target)) {
        call.patched[0] = 0x3b; /* call *rel32(%rip) -> cmp rel32(%rip), %edx */
    } else {
        return;
    }
    int memory = open_memory();
    cannot_patch = memory < 0 || !rewrite(memory, call.start, call.original, call.patched);
    if (!cannot_patch) disabled_calls[disabled_count++] = call;
    if (memory >= 0) close_file(memory);
}

static COLD void disable_hot_call(Recorder *recorder, uintptr_t returns_to) {
    recorder->blocks_left = BLOCKS_BETWEEN_SAMPLES;
    if (is_busy || cannot_patch || atomic_flag_test_and_set(&global_lock)) return;
    int saved = errno;
    is_busy = true;
    /* `size` is 0 if the test has just changed. Otherwise the block is already recorded. */
    if (recorder->size && disabled_count < MAX_DISABLED_CALLS) disable_call_locked(returns_to);
    unlock();
    is_busy = false;
    errno = saved;
}

/* Restores all disabled calls. The caller must hold the lock. Each call is checked first, because
 * its library may have been unloaded and another one mapped at the same address. */
static void enable_all_calls(void) {
    int saved = errno;
    int memory = disabled_count ? open_memory() : -1;
    for (; memory >= 0 && disabled_count; disabled_count--) {
        const DisabledCall *call = &disabled_calls[disabled_count - 1];
        uint8_t found[CALL_BYTES];
        if (syscall(SYS_pread64, memory, found, CALL_BYTES, call->start) == CALL_BYTES &&
            memcmp(found, call->patched, CALL_BYTES) == 0) {
            rewrite(memory, call->start, call->patched, call->original);
        }
    }
    if (memory >= 0) close_file(memory);
    errno = saved;
}
#else
static void enable_all_calls(void) {}
#endif
