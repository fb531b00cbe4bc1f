/* Saves the stack of a thread that panics or crashes. */

static const int FATAL_SIGNALS[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTRAP};
static struct sigaction previous_actions[NSIG];

static _Unwind_Reason_Code save_frame(struct _Unwind_Context *context, void *data) {
    CoverageBuffer *buffer = data;
    int is_exact = 0;
    uintptr_t address = _Unwind_GetIPInfo(context, &is_exact);
    /* A return address may already belong to the next line, so step back into the call. */
    address -= !is_exact;
    const Module *module = module_at(address);
    if (module && (cell_at(address) & KIND_MASK) >= CODE) {
        buffer->stack[buffer->depth][0] = module->plan->number;
        buffer->stack[buffer->depth++][1] = (uint32_t)(address - module->start);
    }
    return buffer->depth < MAX_SAVED_FRAMES ? _URC_NO_REASON : _URC_END_OF_STACK;
}

static void save_stack(void) {
    if (!current->buffer) return;
    current->buffer->depth = 0;
    _Unwind_Backtrace(save_frame, current->buffer);
}

/* Restores the previous handler, so that the signal has its usual effect when it is raised again. A
 * fault repeats by itself when the handler returns. */
static void on_fatal_signal(int number, siginfo_t *info, void *context) {
    (void)context;
    sigaction(number, &previous_actions[number], NULL);
    if (current->buffer) current->buffer->signal = (uint32_t)number;
    save_stack();
    if (info->si_code <= 0 || number == SIGTRAP) raise(number);
}

static void install_crash_handlers(void) {
    static atomic_flag is_watching = ATOMIC_FLAG_INIT;
    if (atomic_flag_test_and_set(&is_watching)) return;
    struct sigaction action = {.sa_sigaction = on_fatal_signal,
                               .sa_flags = SA_SIGINFO | SA_ONSTACK};
    for (size_t index = 0; index < sizeof FATAL_SIGNALS / sizeof *FATAL_SIGNALS; index++) {
        sigaction(FATAL_SIGNALS[index], NULL, &previous_actions[FATAL_SIGNALS[index]]);
        if (previous_actions[FATAL_SIGNALS[index]].sa_handler != SIG_IGN) {
            sigaction(FATAL_SIGNALS[index], &action, NULL);
        }
    }
}

/* Rust reports a stack overflow on a signal stack that is too small for the probe's `write`. */
static void enlarge_signal_stack(void) {
#ifdef ETIO_RUST
    stack_t existing,
        larger = {.ss_sp = current->signal_stack, .ss_size = sizeof current->signal_stack};
    if (sigaltstack(NULL, &existing) == 0 && !existing.ss_flags &&
        existing.ss_size < larger.ss_size) {
        sigaltstack(&larger, NULL);
    }
#endif
}

__attribute__((destructor)) static void record_exit(void) {
    if (current->buffer) current->buffer->has_exited = true;
}
