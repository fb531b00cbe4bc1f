/* Each thread's recorder, and the sheet that it writes on. */

/* A thread points at one of these while it has no recorder, so that the hooks need not ask. */
static Recorder unborn, retired;
static PER_THREAD Recorder *own = &unborn;
/* The probe is at work on this thread, and a signal's handler must not disturb it. */
static PER_THREAD bool is_busy;

/* Recorders are never freed: other threads may write to their `size`. */
static Recorder *recorders;
static pthread_key_t thread_end;
static uint32_t sheet_count;

static uint32_t add_record(Sheet *sheet, Record record) {
    sheet->records[sheet->length] = record;
    atomic_signal_fence(memory_order_release);
    return sheet->length++;
}

static uint32_t add_node(Sheet *sheet, uint32_t parent, uint32_t site, bool is_callback) {
    Record node = {site, true, parent, is_callback, 0, sheet->records[parent].first_child, 0};
    return sheet->records[parent].first_child = add_record(sheet, node);
}

/* Where a node's own calls count: under itself or, if it is recursive, under its first call. */
static uint32_t context_of(const Record *records, uint32_t node) {
    for (uint32_t above = records[node].parent; above; above = records[above].parent) {
        if (records[above].site == records[node].site) return above;
    }
    return node;
}

static uint32_t find_node(Recorder *recorder, uint32_t parent, uint32_t site, bool is_callback) {
    const Record *records = recorder->sheet->records;
    for (uint32_t node = records[parent].first_child; node; node = records[node].next_sibling) {
        if (records[node].site == site && records[node].is_callback == is_callback) return node;
    }
    /* A full tree still counts calls, without their context. */
    if (!recorder->contexts_left && parent) return find_node(recorder, 0, site, false);
    recorder->contexts_left -= recorder->contexts_left > 0;
    return add_node(recorder->sheet, parent, site, is_callback);
}

/* Only the pages that are written take up room. */
static void *map_new_file(const char *name, size_t bytes) {
    int file = open_own(name, O_RDWR | O_CREAT | O_EXCL);
    if (file < 0) return NULL;
    void *memory = ftruncate(file, (off_t)bytes) == 0
                       ? mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0)
                       : MAP_FAILED;
    close_own(file);
    return memory == MAP_FAILED ? NULL : memory;
}

static void drop_sheet(Recorder *recorder) {
    if (!recorder->sheet) return;
    munmap(recorder->sheet, recorder->sheet_bytes);
    recorder->sheet = NULL;
    drop_steps(recorder);
    memset(recorder->cache, 0, sizeof recorder->cache);
    for (uint32_t module = 0; module < module_count; module++) {
        if (recorder->seen_in[module]) memset(recorder->seen_in[module], 0, modules[module].plan->sites);
    }
}

static bool begin_sheet(Recorder *recorder, uint32_t test, const Plan *plan) {
    char name[96], token[96];
    drop_sheet(recorder);
    lock();
    snprintf(name, sizeof name, "sheet-%s-%u", process, sheet_count++);
    unlock();
    size_t bytes = sizeof(Sheet) + sizeof(Record) * ((size_t)plan->most_contexts + MAX_SITES);
    void *sheet = map_new_file(name, bytes);
    if (!sheet) return false;
    begin_steps(recorder, name, plan);
    madvise(sheet, bytes, MADV_RANDOM);
    recorder->sheet = sheet;
    recorder->sheet_bytes = bytes;
    recorder->contexts_left = plan->most_contexts;
    recorder->single_calls_left = plan->single_calls;
    recorder->blocks_left = BLOCKS_BETWEEN_SILENCINGS;
    add_record(sheet, (Record){.is_call = true});
    if (recorder->test != test) recorder->top = recorder->frames;
    recorder->test = test;
    /* A fork goes on within the calls of its parent, who has counted them. */
    for (Frame *frame = recorder->frames + 1; frame <= recorder->top; frame++) {
        uint32_t node = find_node(recorder, frame[-1].context, frame->site, false);
        frame->context = context_of(recorder->sheet->records, node);
    }
    report("sheet", name, strlen(name), "\"test\":\"%s\",", token_of(test, token));
    return true;
}

/* One whose thread has ended serves again, and keeps its sheet if the test is the same. */
static Recorder *take_recorder(void) {
    lock();
    Recorder *recorder = recorders;
    while (recorder && recorder->is_taken) recorder = recorder->next;
    if (!recorder && (recorder = reserve(sizeof(Recorder) + sizeof(Frame) * MAX_FRAMES))) {
        recorder->frames[0].address = UINTPTR_MAX;
        recorder->next = recorders;
        recorders = recorder;
    }
    if (recorder) {
        recorder->is_taken = true;
        recorder->top = recorder->frames;
    }
    unlock();
    return recorder;
}

static void give_back(Recorder *recorder) {
    lock();
    recorder->size = 0;
    recorder->is_taken = false;
    unlock();
}

/* Has every thread ask again which test it serves. */
static void turn_page(void) {
    lock();
    for (Recorder *recorder = recorders; recorder; recorder = recorder->next) recorder->size = 0;
    end_silence();
    unlock();
}

static bool turn_to_module(uintptr_t address, bool may_load) {
    const Module *module = module_at(address);
    if (!module && !may_load) return false;
    if (!module && !(module = load_module(address))) return own = &retired, false;
    note_entry(module, address);
    if (own == &unborn) {
        /* Until the project's own code runs, a thread is not worth a sheet. */
        if ((cell_at(address) & KIND_MASK) < CODE) return false;
        watch_for_death();
        Recorder *taken = take_recorder();
        if (!taken) return own = &retired, false;
        own = taken;
        pthread_setspecific(thread_end, own);
        widen_signal_stack();
    }
    uint8_t **seen = &own->seen_in[module - modules];
    uint32_t test = current_test();
    if (!*seen) *seen = reserve(module->plan->sites + 1);
    if (!*seen || ((!own->sheet || own->test != test) && !begin_sheet(own, test, module->plan))) {
        report("lost", "", 0, "\"error\":%d,", errno);
        return own = &retired, false;
    }
    own->start = module->start;
    own->cells = module->plan->cells;
    own->first_site = module->plan->first_site;
    own->seen = *seen;
    /* With steps, each block takes the slow way, and no hook is silenced. */
    own->size = own->steps ? 0 : module->size;
    return true;
}

/* Makes the thread's recorder ready for the code at an address, if that is recorded at all. */
static COLD bool turn_to(uintptr_t address, bool may_load) {
    if (own == &retired || is_busy || !*directory) return false;
    int saved = errno;
    is_busy = true;
    bool is_ready = turn_to_module(address, may_load);
    is_busy = false;
    errno = saved;
    return is_ready;
}
