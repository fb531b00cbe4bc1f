/* What the compiler's instrumentation calls. Nearly all of the probe's cost is here. */

#define RETURN_ADDRESS ((uintptr_t)__builtin_return_address(0))
/* The instrumented function keeps a frame pointer, with its return address above it. */
#define CALLER_FRAME (*(uintptr_t *)__builtin_frame_address(0))

static inline uintptr_t return_address_in(uintptr_t frame) { return ((uintptr_t *)frame)[1]; }

static inline bool covers(Recorder *recorder, uintptr_t address) {
    return address - recorder->start < atomic_load_explicit(&recorder->size, memory_order_relaxed);
}

static COLD void note_site(Recorder *recorder, uint32_t site) {
    if (is_busy) return;
    is_busy = true;
    recorder->seen[site] = true;
    if (recorder->sheet->length < MAX_SITES / 2) {
        add_record(recorder->sheet, (Record){.site = recorder->first_site + site});
    }
    is_busy = false;
}

static COLD bool look_up(Recorder *recorder, CachedCall *call, uint32_t site, uintptr_t returns_to) {
    if (is_busy) return false;
    is_busy = true;
    uint32_t parent = recorder->top->context;
    bool is_callback = parent && (cell_at(returns_to) & KIND_MASK) < CODE;
    if (recorder->single_calls_left) {
        recorder->single_calls_left--;
        uint32_t node = add_node(recorder->sheet, parent, site, is_callback);
        *call = (CachedCall){.node = node, .context = node};
    } else {
        uint32_t node = find_node(recorder, parent, site, is_callback);
        *call = (CachedCall){returns_to, parent, site, node, context_of(recorder->sheet->records, node)};
    }
    is_busy = false;
    return true;
}

/* Frames at or below this one have returned or were jumped out of, whether a hook saw it or not. */
static inline Frame *frame_above(Frame *top, uintptr_t frame) {
    while (top->address <= frame) top--;
    return top;
}

static inline void enter(Recorder *recorder, uint32_t site, uintptr_t frame, const void *function) {
    Frame *top = recorder->top;
    uintptr_t returns_to = return_address_in(frame);
    CachedCall *call = &recorder->cache[(returns_to + site + top->context * 61) % CACHED_CALLS];
    bool is_cached =
        call->returns_to == returns_to && call->parent == top->context && call->site == site;
    if (!is_cached && !look_up(recorder, call, site, returns_to)) return;
    recorder->sheet->records[call->node].count++;
    if (top < recorder->frames + MAX_FRAMES - 1) {
        top[1] = (Frame){frame, returns_to, function, call->context, site};
        recorder->top = top + 1;
    }
}

#ifdef ETIO_RUST
/* Stable Rust has no hook at a return. A frame whose return address is overwritten is gone too.
 * One that is far away may lie on another stack, which may have been freed. */
static __attribute__((noinline)) void enter_function(Recorder *recorder, uint32_t site,
                                                     uintptr_t frame) {
    Frame *top = frame_above(recorder->top, frame);
    while (top->address - frame < 1 << 15 && return_address_in(top->address) != top->returns_to) top--;
    recorder->top = top;
    enter(recorder, recorder->first_site + site, frame, NULL);
    if (!recorder->seen[site]) note_site(recorder, site);
}
#endif

static inline void run_block(Recorder *recorder, uintptr_t address, uintptr_t frame) {
    uint32_t cell = recorder->cells[(address - recorder->start) / 4], site = cell >> KIND_BITS;
#ifdef ETIO_RUST
    if (cell == FOREIGN_ENTRY) recorder->top = frame_above(recorder->top, frame);
#endif
    if ((cell & KIND_MASK) >= BLOCK) {
        recorder->sheet->last_site = recorder->first_site + site;
#ifdef ETIO_RUST
        if ((cell & KIND_MASK) == ENTRY) {
            enter_function(recorder, site, frame);
            return;
        }
#endif
        if (!recorder->seen[site]) {
            note_site(recorder, site);
            return;
        }
    }
    (void)frame;
#ifdef SILENCES
    if (--recorder->blocks_left < 0) silence(recorder, address);
#endif
}

static COLD void run_block_elsewhere(uintptr_t address, uintptr_t frame) {
    if (!turn_to(address, true)) return;
    if (own->steps) note_step(own, address, frame);
    run_block(own, address, frame);
}

EXPORTED void __sanitizer_cov_trace_pc(void) {
    Recorder *recorder = own;
#ifdef ETIO_RUST
    uintptr_t frame = CALLER_FRAME;
#else
    uintptr_t frame = 0;
#endif
    if (__builtin_expect(covers(recorder, RETURN_ADDRESS), true)) {
        run_block(recorder, RETURN_ADDRESS, frame);
    } else if (*directory) {
        run_block_elsewhere(RETURN_ADDRESS, CALLER_FRAME);
    }
}

#ifndef ETIO_RUST
EXPORTED void __cyg_profile_func_enter(void *function, void *call_site) {
    (void)call_site;
    uintptr_t address = RETURN_ADDRESS, frame = CALLER_FRAME;
    if (!covers(own, address) && !(*directory && turn_to(address, false))) return;
    Recorder *recorder = own;
    uint32_t cell = recorder->cells[(address - recorder->start) / 4];
    if ((cell & KIND_MASK) != CODE) return;
    uint32_t site = recorder->first_site + (cell >> KIND_BITS);
    Frame *top = recorder->top;
    if (top->address <= frame) {
        bool is_inlined = top->address == frame && top->site == site && top->function != function;
        if (is_inlined) return;
        recorder->top = frame_above(top, frame);
    }
    enter(recorder, site, frame, function);
}

EXPORTED void __cyg_profile_func_exit(void *function, void *call_site) {
    (void)call_site;
    Recorder *recorder = own;
    uintptr_t frame = CALLER_FRAME;
    if (!recorder->top) return;
    Frame *top = frame_above(recorder->top, frame - 1);
    recorder->top = top - (top->address == frame && top->function == function);
}
#endif
