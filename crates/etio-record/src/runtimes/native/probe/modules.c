/* Keeps the loaded executable and libraries, each with the plan that etio made for it. */

static Module modules[MAX_MODULES];
static _Atomic uint32_t module_count;
static uint32_t runner;

static const Module *module_at(uintptr_t address) {
    for (uint32_t count = module_count; count-- > 0;) {
        if (address - modules[count].start < modules[count].size) return &modules[count];
    }
    return NULL;
}

static uint32_t cell_at(uintptr_t address) {
    const Module *module = module_at(address);
    return module ? module->plan->cells[(address - module->start) / 4] : FOREIGN;
}

typedef struct {
    uintptr_t address, bias;
    const char *path;
} Search;

static int holds_address(struct dl_phdr_info *object, size_t size, void *data) {
    (void)size;
    Search *search = data;
    for (const ElfW(Phdr) *part = object->dlpi_phdr; part < object->dlpi_phdr + object->dlpi_phnum;
         part++) {
        uintptr_t offset = search->address - object->dlpi_addr - part->p_vaddr;
        if (part->p_type == PT_LOAD && offset < part->p_memsz) {
            search->bias = object->dlpi_addr;
            search->path = *object->dlpi_name ? object->dlpi_name : "/proc/self/exe";
            return 1;
        }
    }
    return 0;
}

/* Opens the plan. If no process has requested it yet, sends a request to the FIFO of etio's
 * instrumentation server, and waits for as long as the server keeps the FIFO open. */
static int await_plan(const char *name, const Search *search) {
    int plan = open_in_probe_dir(name, O_RDONLY);
    char path[MAX_PATH_LENGTH], request[MAX_PATH_LENGTH];
    if (plan >= 0 || !realpath(search->path, path)) return plan;
    int length = snprintf(request, sizeof request, ETIO_VERSION " %s %lu %s\n", name,
                          (unsigned long)(search->address - search->bias), path);
    if (length >= MAX_PATH_LENGTH) return -1;
    bool is_listening = append("desk", O_NONBLOCK, request, (size_t)length);
    for (long wait = 200000; is_listening && plan < 0; wait += wait < 5000000 ? wait / 4 : 0) {
        nanosleep(&(struct timespec){.tv_nsec = wait}, NULL);
        plan = open_in_probe_dir(name, O_RDONLY);
        is_listening = append("desk", O_NONBLOCK, "", 0);
    }
    return plan;
}

static const Plan *find_plan(const Search *search) {
    struct stat file;
    char name[128];
    if (!search->path || stat(search->path, &file) != 0) return NULL;
    snprintf(name, sizeof name, "plan-%lx-%lx-%lx-%lx", (long)file.st_dev, (long)file.st_ino,
             (long)file.st_mtim.tv_sec, file.st_mtim.tv_nsec);
    int plan = await_plan(name, search);
    if (plan < 0) return NULL;
    void *mapped = fstat(plan, &file) == 0 && file.st_size >= (off_t)sizeof(Plan)
                       ? mmap(NULL, (size_t)file.st_size, PROT_READ, MAP_PRIVATE, plan, 0)
                       : MAP_FAILED;
    close_file(plan);
    return mapped == MAP_FAILED ? NULL : mapped;
}

/* `address` is the return address of a call of the block hook. etio finds all other calls of the
 * hook from that one. */
static const Module *load_module(uintptr_t address) {
    Search search = {.address = address};
    dl_iterate_phdr(holds_address, &search);
    const Plan *plan = find_plan(&search);
    if (!plan) return NULL;
    lock();
    if (!module_at(address) && module_count < MAX_MODULES) {
        modules[module_count] = (Module){search.bias + plan->start, plan->size, plan};
        module_count++;
        if (plan->runner != NO_RUNNER) runner = plan->runner;
    }
    unlock();
    return module_at(address);
}
