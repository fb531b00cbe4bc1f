/* Where a thread stood when it panicked or its process died. */

static const int FATAL[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTRAP};
static struct sigaction displaced[NSIG];

static _Unwind_Reason_Code keep_frame(struct _Unwind_Context *context, void *data) {
    Sheet *sheet = data;
    int is_exact = 0;
    uintptr_t address = _Unwind_GetIPInfo(context, &is_exact);
    /* A return address may be the next line's already. */
    address -= !is_exact;
    const Module *module = module_at(address);
    if (module && (cell_at(address) & KIND_MASK) >= CODE) {
        sheet->stack[sheet->depth][0] = module->plan->number;
        sheet->stack[sheet->depth++][1] = (uint32_t)(address - module->start);
    }
    return sheet->depth < KEPT_STACK ? _URC_NO_REASON : _URC_END_OF_STACK;
}

static void keep_stack(void) {
    if (!own->sheet) return;
    own->sheet->depth = 0;
    _Unwind_Backtrace(keep_frame, own->sheet);
}

/* Steps aside, so that the signal comes again and has its usual effect. */
static void on_fatal_signal(int number, siginfo_t *info, void *context) {
    (void)context;
    sigaction(number, &displaced[number], NULL);
    if (own->sheet) own->sheet->signal = (uint32_t)number;
    keep_stack();
    if (info->si_code <= 0 || number == SIGTRAP) raise(number);
}

static void watch_for_death(void) {
    static atomic_flag is_watching = ATOMIC_FLAG_INIT;
    if (atomic_flag_test_and_set(&is_watching)) return;
    struct sigaction action = {.sa_sigaction = on_fatal_signal, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    for (size_t at = 0; at < sizeof FATAL / sizeof *FATAL; at++) {
        sigaction(FATAL[at], NULL, &displaced[FATAL[at]]);
        if (displaced[FATAL[at]].sa_handler != SIG_IGN) sigaction(FATAL[at], &action, NULL);
    }
}

/* Rust reports a stack overflow on a stack that has no room for the probe's `write` as well. */
static void widen_signal_stack(void) {
#ifdef ETIO_RUST
    stack_t given, wider = {.ss_sp = own->signal_stack, .ss_size = sizeof own->signal_stack};
    if (sigaltstack(NULL, &given) == 0 && !given.ss_flags && given.ss_size < wider.ss_size) {
        sigaltstack(&wider, NULL);
    }
#endif
}

__attribute__((destructor)) static void note_exit(void) {
    if (own->sheet) own->sheet->has_exited = true;
}
