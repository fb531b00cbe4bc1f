/* Logs each block that a thread runs for a test, in order, if etio asks for steps. `steps.rs` reads
 * the log. */

static void close_steps(Recorder *recorder) {
    if (recorder->steps) munmap(recorder->steps, recorder->steps_bytes);
    recorder->steps = NULL;
}

/* Creates the log next to the coverage buffer with this name. If that fails, only the steps are
 * missing. */
static void open_steps(Recorder *recorder, const char *buffer, const Plan *plan) {
    char name[128];
    snprintf(name, sizeof name, "%s.steps", buffer);
    size_t bytes = sizeof(Steps) + sizeof(Step) * (size_t)plan->max_steps;
    Steps *steps = plan->max_steps ? map_new_file(name, bytes) : NULL;
    if (!steps) return;
    steps->capacity = plan->max_steps;
    recorder->steps = steps;
    recorder->steps_bytes = bytes;
}

static void record_step(Recorder *recorder, uintptr_t address, uintptr_t frame) {
    Steps *steps = recorder->steps;
    uint32_t cell = recorder->cells[(address - recorder->start) / 4];
    if ((cell & KIND_MASK) < BLOCK || steps->length == steps->capacity) return;
    uintptr_t returns_to = return_address_in(frame);
    const Module *caller = module_at(returns_to);
    steps->all[steps->length] = (Step){
        .site = recorder->first_site + (cell >> KIND_BITS),
        .returns_to = caller ? (uint32_t)(returns_to - caller->start) : 0,
        .frame = frame_position(frame),
    };
    atomic_signal_fence(memory_order_release);
    steps->length++;
}
