/* Manages each thread's recorder and its coverage buffer. */

/* Placeholders for a thread that has no recorder yet, or none any more. They save the hooks a check
 * for NULL. */
static Recorder not_started, finished;
static PER_THREAD Recorder *current = &not_started;
/* True while the probe runs on this thread, so that a signal handler does not reenter it. */
static PER_THREAD bool is_busy;

/* Recorders are never freed: other threads may write to their `size`. */
static Recorder *recorders;
static pthread_key_t thread_end_key;
static uint32_t buffer_count;

static uint32_t add_record(CoverageBuffer *buffer, Record record) {
    buffer->records[buffer->length] = record;
    atomic_signal_fence(memory_order_release);
    return buffer->length++;
}

static uint32_t add_node(CoverageBuffer *buffer, uint32_t parent, uint32_t site, bool is_callback) {
    Record node = {site, true, parent, is_callback, 0, buffer->records[parent].first_child, 0};
    return buffer->records[parent].first_child = add_record(buffer, node);
}

/* The node under which a node's callees are counted: the node itself or, for a recursive call, the
 * ancestor with the same function. */
static uint32_t context_of(const Record *records, uint32_t node) {
    for (uint32_t ancestor = records[node].parent; ancestor; ancestor = records[ancestor].parent) {
        if (records[ancestor].site == records[node].site) return ancestor;
    }
    return node;
}

static uint32_t find_node(Recorder *recorder, uint32_t parent, uint32_t site, bool is_callback) {
    const Record *records = recorder->buffer->records;
    for (uint32_t node = records[parent].first_child; node; node = records[node].next_sibling) {
        if (records[node].site == site && records[node].is_callback == is_callback) return node;
    }
    /* Once the tree is full, new calls are counted under the root. */
    if (!recorder->contexts_left && parent) return find_node(recorder, 0, site, false);
    recorder->contexts_left -= recorder->contexts_left > 0;
    return add_node(recorder->buffer, parent, site, is_callback);
}

/* The file is sparse, so only the pages that are written use space. */
static void *map_new_file(const char *name, size_t bytes) {
    int file = open_in_probe_dir(name, O_RDWR | O_CREAT | O_EXCL);
    if (file < 0) return NULL;
    void *memory = ftruncate(file, (off_t)bytes) == 0
                       ? mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0)
                       : MAP_FAILED;
    close_file(file);
    return memory == MAP_FAILED ? NULL : memory;
}

static void close_buffer(Recorder *recorder) {
    if (!recorder->buffer) return;
    munmap(recorder->buffer, recorder->buffer_bytes);
    recorder->buffer = NULL;
    close_steps(recorder);
    memset(recorder->cache, 0, sizeof recorder->cache);
    for (uint32_t module = 0; module < module_count; module++) {
        if (recorder->seen_in[module]) {
            memset(recorder->seen_in[module], 0, modules[module].plan->sites);
        }
    }
}

static bool open_buffer(Recorder *recorder, uint32_t test, const Plan *plan) {
    char name[96], token[96];
    close_buffer(recorder);
    lock();
    snprintf(name, sizeof name, "sheet-%s-%u", process_name, buffer_count++);
    unlock();
    size_t bytes =
        sizeof(CoverageBuffer) + sizeof(Record) * ((size_t)plan->max_contexts + MAX_SITES);
    void *buffer = map_new_file(name, bytes);
    if (!buffer) return false;
    open_steps(recorder, name, plan);
    madvise(buffer, bytes, MADV_RANDOM);
    recorder->buffer = buffer;
    recorder->buffer_bytes = bytes;
    recorder->contexts_left = plan->max_contexts;
    recorder->single_calls_left = plan->single_calls;
    recorder->blocks_left = BLOCKS_BETWEEN_SAMPLES;
    add_record(buffer, (Record){.is_call = true});
    if (recorder->test != test) recorder->top = recorder->frames;
    recorder->test = test;
    /* A forked child continues inside its parent's calls. Recreate their nodes without counting
     * them, since the parent has done that. */
    for (Frame *frame = recorder->frames + 1; frame <= recorder->top; frame++) {
        uint32_t node = find_node(recorder, frame[-1].context, frame->site, false);
        frame->context = context_of(recorder->buffer->records, node);
    }
    report("sheet", name, strlen(name), "\"test\":\"%s\",", token_of(test, token));
    return true;
}

/* Reuses the recorder of a thread that has ended, if there is one. It keeps its buffer if the test
 * is the same. */
static Recorder *acquire_recorder(void) {
    lock();
    Recorder *recorder = recorders;
    while (recorder && recorder->is_in_use) recorder = recorder->next;
    if (!recorder && (recorder = map_memory(sizeof(Recorder) + sizeof(Frame) * MAX_FRAMES))) {
        recorder->frames[0].address = UINTPTR_MAX;
        recorder->next = recorders;
        recorders = recorder;
    }
    if (recorder) {
        recorder->is_in_use = true;
        recorder->top = recorder->frames;
    }
    unlock();
    return recorder;
}

static void release_recorder(Recorder *recorder) {
    lock();
    recorder->size = 0;
    recorder->is_in_use = false;
    unlock();
}

/* Makes every thread look up its test again. */
static void invalidate_recorders(void) {
    lock();
    for (Recorder *recorder = recorders; recorder; recorder = recorder->next) recorder->size = 0;
    enable_all_calls();
    unlock();
}

/* Gives up on this thread. Returns false, for the caller to return. */
static bool stop_recording(void) {
    current = &finished;
    return false;
}

static bool prepare_for_module(uintptr_t address, bool may_load) {
    const Module *module = module_at(address);
    if (!module && !may_load) return false;
    if (!module && !(module = load_module(address))) return stop_recording();
    detect_test_entry(module, address);
    if (current == &not_started) {
        /* Do not create a buffer for a thread until it runs project code. */
        if ((cell_at(address) & KIND_MASK) < CODE) return false;
        install_crash_handlers();
        Recorder *taken = acquire_recorder();
        if (!taken) return stop_recording();
        current = taken;
        pthread_setspecific(thread_end_key, current);
        enlarge_signal_stack();
    }
    uint8_t **seen = &current->seen_in[module - modules];
    uint32_t test = current_test();
    if (!*seen) *seen = map_memory(module->plan->sites + 1);
    if (!*seen || ((!current->buffer || current->test != test) &&
                   !open_buffer(current, test, module->plan))) {
        report("lost", "", 0, "\"error\":%d,", errno);
        return stop_recording();
    }
    current->start = module->start;
    current->cells = module->plan->cells;
    current->first_site = module->plan->first_site;
    current->seen = *seen;
    /* When steps are recorded, every block takes the slow path and no call is disabled. */
    current->size = current->steps ? 0 : module->size;
    return true;
}

/* Prepares the thread's recorder for the code at an address. Returns whether that code is
 * recorded. */
static COLD bool prepare_recorder(uintptr_t address, bool may_load) {
    if (current == &finished || is_busy || !*probe_dir) return false;
    int saved = errno;
    is_busy = true;
    bool is_ready = prepare_for_module(address, may_load);
    is_busy = false;
    errno = saved;
    return is_ready;
}
