/* A block need only tell once in each test that it ran. So now and then the call of the hook that
 * is running, likely a hot one, is turned into a comparison, until the next test.
 *
 * One byte changes, which is safe while other threads run there. It is written as a debugger would,
 * so the code's protection stays as it is. Rust's tests run side by side, and go without. */

#if defined __x86_64__ && !defined ETIO_RUST
#define SILENCES
#endif

enum { CALL_BYTES = 6, MAX_SILENCED = 1 << 16 };

typedef struct {
    uintptr_t start;
    uint8_t loud[CALL_BYTES], silent[CALL_BYTES];
} Silenced;

static Silenced silenced[MAX_SILENCED];
static uint32_t silenced_count;
static bool cannot_silence;

static int open_memory(void) {
    return (int)syscall(SYS_openat, AT_FDCWD, "/proc/thread-self/mem", O_RDWR | O_CLOEXEC);
}

static bool rewrite(int memory, uintptr_t start, const uint8_t *from, const uint8_t *to) {
    size_t at = from[0] == to[0];
    return syscall(SYS_pwrite64, memory, to + at, 1, start + at) == 1;
}

#ifdef SILENCES
void __sanitizer_cov_trace_pc(void);

/* What the four bytes before `end` point at. */
static const uint8_t *target_before(const uint8_t *end) {
    int32_t distance;
    memcpy(&distance, end - 4, 4);
    return end + distance;
}

static bool holds_hook(const uint8_t *slot) { return *(void (**)(void))slot == __sanitizer_cov_trace_pc; }

/* The linker's jump through a slot, perhaps after `endbr64` and `bnd`. */
static bool is_stub_of_hook(const uint8_t *code) {
    code += code[0] == 0xf3 ? 4 : 0;
    code += code[0] == 0xf2;
    return code[0] == 0xff && code[1] == 0x25 && holds_hook(target_before(code + 6));
}

/* A function that ends by jumping to the hook hands it the return address of a real call. */
static void silence_locked(uintptr_t returns_to) {
    Silenced call = {.start = returns_to - CALL_BYTES};
    memcpy(call.loud, (void *)call.start, CALL_BYTES);
    memcpy(call.silent, call.loud, CALL_BYTES);
    const uint8_t *target = target_before((uint8_t *)returns_to);
    if (call.loud[1] == 0xe8 && is_stub_of_hook(target)) {
        call.silent[1] = 0x3d; /* call rel32 -> cmp $imm32, %eax */
    } else if (call.loud[0] == 0xff && call.loud[1] == 0x15 && holds_hook(target)) {
        call.silent[0] = 0x3b; /* call *rel32(%rip) -> cmp rel32(%rip), %edx */
    } else {
        return;
    }
    int memory = open_memory();
    cannot_silence = memory < 0 || !rewrite(memory, call.start, call.loud, call.silent);
    if (!cannot_silence) silenced[silenced_count++] = call;
    if (memory >= 0) close_own(memory);
}

static COLD void silence(Recorder *recorder, uintptr_t returns_to) {
    recorder->blocks_left = BLOCKS_BETWEEN_SILENCINGS;
    if (is_busy || cannot_silence || atomic_flag_test_and_set(&held)) return;
    int saved = errno;
    is_busy = true;
    /* Unless the test has just changed, the block is on the sheet already. */
    if (recorder->size && silenced_count < MAX_SILENCED) silence_locked(returns_to);
    unlock();
    is_busy = false;
    errno = saved;
}
#endif

/* Under the lock. A library may have been closed since, and another may lie in its place. */
static void end_silence(void) {
    int saved = errno, memory = silenced_count ? open_memory() : -1;
    for (; memory >= 0 && silenced_count; silenced_count--) {
        const Silenced *call = &silenced[silenced_count - 1];
        uint8_t found[CALL_BYTES];
        if (syscall(SYS_pread64, memory, found, CALL_BYTES, call->start) == CALL_BYTES &&
            memcmp(found, call->silent, CALL_BYTES) == 0) {
            rewrite(memory, call->start, call->silent, call->loud);
        }
    }
    if (memory >= 0) close_own(memory);
    errno = saved;
}
