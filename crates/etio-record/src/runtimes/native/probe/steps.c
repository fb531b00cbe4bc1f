/* Each block that a thread runs for a test, in order, if etio asks for that. `steps.rs` reads it. */

static void drop_steps(Recorder *recorder) {
    if (recorder->steps) munmap(recorder->steps, recorder->steps_bytes);
    recorder->steps = NULL;
}

/* The file lies beside the sheet of this name. Without it, etio only has no steps. */
static void begin_steps(Recorder *recorder, const char *sheet, const Plan *plan) {
    char name[128];
    snprintf(name, sizeof name, "%s.steps", sheet);
    size_t bytes = sizeof(Steps) + sizeof(Step) * (size_t)plan->most_steps;
    Steps *steps = plan->most_steps ? map_new_file(name, bytes) : NULL;
    if (!steps) return;
    steps->room = plan->most_steps;
    recorder->steps = steps;
    recorder->steps_bytes = bytes;
}

static void note_step(Recorder *recorder, uintptr_t address, uintptr_t frame) {
    Steps *steps = recorder->steps;
    uint32_t cell = recorder->cells[(address - recorder->start) / 4];
    if ((cell & KIND_MASK) < BLOCK || steps->length == steps->room) return;
    uintptr_t returns_to = ((uintptr_t *)frame)[1];
    const Module *caller = module_at(returns_to);
    steps->all[steps->length] = (Step){
        .site = recorder->first_site + (cell >> KIND_BITS),
        .returns_to = caller ? (uint32_t)(returns_to - caller->start) : 0,
        .frame = frame,
    };
    atomic_signal_fence(memory_order_release);
    steps->length++;
}
