/* The hooks that instrumented code calls. They account for nearly all of the probe's overhead. */

static inline bool covers(Recorder *recorder, uintptr_t address) {
    return address - recorder->start < atomic_load_explicit(&recorder->size, memory_order_relaxed);
}

static COLD void record_site(Recorder *recorder, uint32_t site) {
    if (is_busy) return;
    is_busy = true;
    recorder->seen[site] = true;
    if (recorder->buffer->length < MAX_SITES / 2) {
        add_record(recorder->buffer, (Record){.site = recorder->first_site + site});
    }
    is_busy = false;
}

static COLD bool look_up_call(Recorder *recorder, CachedCall *call, uint32_t site,
                              uintptr_t returns_to) {
    if (is_busy) return false;
    is_busy = true;
    uint32_t parent = recorder->top->context;
    bool is_callback = parent && (cell_at(returns_to) & KIND_MASK) < CODE;
    if (recorder->single_calls_left) {
        recorder->single_calls_left--;
        uint32_t node = add_node(recorder->buffer, parent, site, is_callback);
        *call = (CachedCall){.node = node, .context = node};
    } else {
        uint32_t node = find_node(recorder, parent, site, is_callback);
        *call = (CachedCall){returns_to, parent, site, node,
                             context_of(recorder->buffer->records, node)};
    }
    is_busy = false;
    return true;
}

/* The innermost frame above this address. Those at or below it have returned or were left by a
 * jump, even if no hook saw that. */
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
    if (!is_cached && !look_up_call(recorder, call, site, returns_to)) return;
    recorder->buffer->records[call->node].count++;
    if (top < recorder->frames + MAX_FRAMES - 1) {
        top[1] = (Frame){frame, returns_to, function, call->context, site};
        recorder->top = top + 1;
    }
}

#ifdef ETIO_RUST
/* Stable Rust has no hook for returns, so stale frames are popped here. A frame is also stale if
 * its return address was overwritten. That is only checked for nearby frames, because a distant one
 * may be on another stack that has been freed. */
static __attribute__((noinline)) void enter_function(Recorder *recorder, uint32_t site,
                                                     uintptr_t frame) {
    Frame *top = frame_above(recorder->top, frame_position(frame));
    while (top->address - frame < 1 << 15 && return_address_in(top->address) != top->returns_to) {
        top--;
    }
    recorder->top = top;
    enter(recorder, recorder->first_site + site, frame, NULL);
    if (!recorder->seen[site]) record_site(recorder, site);
}
#endif

static inline void run_block(Recorder *recorder, uintptr_t address, uintptr_t frame) {
    uint32_t cell = recorder->cells[(address - recorder->start) / 4];
    uint32_t site = cell >> KIND_BITS;
#ifdef ETIO_RUST
    if (cell == FOREIGN_ENTRY) recorder->top = frame_above(recorder->top, frame_position(frame));
#endif
    if ((cell & KIND_MASK) >= BLOCK) {
        recorder->buffer->last_site = recorder->first_site + site;
#ifdef ETIO_RUST
        if ((cell & KIND_MASK) == ENTRY) {
            enter_function(recorder, site, frame);
            return;
        }
#endif
        if (!recorder->seen[site]) {
            record_site(recorder, site);
            return;
        }
    }
    (void)frame;
#ifdef DISABLES_HOT_CALLS
    if (--recorder->blocks_left < 0) disable_hot_call(recorder, address);
#endif
}

/* The slow path, taken when the module or the test has changed, or when steps are recorded. */
static COLD void run_block_slowly(uintptr_t address, uintptr_t frame) {
    if (!prepare_recorder(address, true)) return;
    if (current->steps) record_step(current, address, frame);
    run_block(current, address, frame);
}

EXPORTED void __sanitizer_cov_trace_pc(void) {
    Recorder *recorder = current;
#ifdef ETIO_RUST
    uintptr_t frame = CALLER_FRAME;
#else
    uintptr_t frame = 0;
#endif
    if (__builtin_expect(covers(recorder, RETURN_ADDRESS), true)) {
        run_block(recorder, RETURN_ADDRESS, frame);
    } else if (*probe_dir) {
        run_block_slowly(RETURN_ADDRESS, CALLER_FRAME);
    }
}

#ifndef ETIO_RUST
EXPORTED void __cyg_profile_func_enter(void *function, void *call_site) {
    (void)call_site;
    uintptr_t address = RETURN_ADDRESS;
    uintptr_t frame = CALLER_FRAME;
    if (!covers(current, address) && !(*probe_dir && prepare_recorder(address, false))) return;
    Recorder *recorder = current;
    uint32_t cell = recorder->cells[(address - recorder->start) / 4];
    if ((cell & KIND_MASK) != CODE) return;
    uint32_t site = recorder->first_site + (cell >> KIND_BITS);
    Frame *top = recorder->top;
    uintptr_t position = frame_position(frame);
    if (top->address <= position) {
        bool is_inlined = top->address == frame && top->site == site && top->function != function;
        if (is_inlined) return;
        recorder->top = frame_above(top, position);
    }
    enter(recorder, site, frame, function);
}

EXPORTED void __cyg_profile_func_exit(void *function, void *call_site) {
    (void)call_site;
    Recorder *recorder = current;
    uintptr_t frame = CALLER_FRAME;
    if (!recorder->top) return;
    Frame *top = frame_above(recorder->top, frame - 1);
    recorder->top = top - (top->address == frame && top->function == function);
}
#endif
