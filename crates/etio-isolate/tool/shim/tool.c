// Registers the tool with Valgrind, forwards Valgrind's events to the Rust core, and wraps the
// Valgrind functions that the core needs.

#include "shim.h"
#include "pub_tool_aspacemgr.h"
#include "pub_tool_clreq.h"
#include "pub_tool_libcassert.h"
#include "pub_tool_libcbase.h"
#include "pub_tool_libcproc.h"
#include "pub_tool_machine.h"
#include "pub_tool_mallocfree.h"
#include "pub_tool_options.h"
#include "pub_tool_threadstate.h"

// Valgrind's core defines these functions, but its installed headers do not declare them.
extern Bool VG_(translate)(ThreadId, Addr, Bool debugs, Int verbosity, ULong blocks, Bool redirects);
extern void VG_(discard_translations)(Addr start, ULong size, const HChar *who);
extern void VG_(do_atfork_pre)(ThreadId), VG_(do_atfork_parent)(ThreadId), VG_(do_atfork_child)(ThreadId);
extern SysRes VG_(am_mmap_anon_float_valgrind)(SizeT size);

_Static_assert(REGISTER(RAX) == 16 && REGISTER(CC_OP) == 144 && REGISTER(YMM0) == 224 &&
                   REGISTER(FPREG) == 776,
               "src/watch/slots.rs has another layout of the registers");

enum { MAIN_THREAD = 1, AT_ENTRY = 9, AT_RANDOM = 25 };

static const HChar *directory;
static Addr entry;
// The dynamic linker runs only once and is not instrumented. All runs begin at the program's entry
// point.
static Bool has_entered;

static void read_auxiliary_vector(void) {
    HChar **end_of_environment = VG_(client_envp);
    while (*end_of_environment) end_of_environment++;
    for (UWord *pair = (UWord *)(end_of_environment + 1); pair[0]; pair += 2) {
        if (pair[0] == AT_ENTRY) entry = pair[1];
        if (pair[0] == AT_RANDOM) VG_(memcpy)((void *)pair[1], "the same each time", 16);
    }
}

static void start(void) {
    // Valgrind's optimiser must not move an instruction's effects, and must keep each block in one
    // piece.
    VG_(clo_vex_control).iropt_register_updates_default = VexRegUpdAllregsAtEachInsn;
    VG_(clo_px_file_backed) = VexRegUpdAllregsAtEachInsn;
    VG_(clo_vex_control).iropt_level = 1;
    VG_(clo_vex_control).iropt_unroll_thresh = 0;
    VG_(clo_vex_control).guest_chase = False;
    VG_(clo_vex_control).guest_max_insns = 40;
    read_auxiliary_vector();
    etio_start(directory);
}

static IRSB *yield_at_entry(const IRSB *in) {
    IRSB *out = deepCopyIRSBExceptStmts(in);
    out->next = mkIRExpr_HWord(entry);
    out->jumpkind = Ijk_Yield;
    return out;
}

static IRSB *instrument(VgCallbackClosure *closure, IRSB *in, const VexGuestLayout *layout,
                        const VexGuestExtents *extents, const VexArchInfo *host, IRType guest_word,
                        IRType host_word) {
    if (in->jumpkind == Ijk_NoDecode) etio_undecoded(in->next->Iex.Const.con->Ico.U64);
    if (!has_entered) return closure->nraddr == entry ? yield_at_entry(in) : in;
    Block block = {.count = in->stmts_used + 1, .temporaries = in->tyenv->types_used};
    block.statements = LibVEX_Alloc(block.count * sizeof(Statement));
    describe(in, block.statements);
    etio_plan(&block);
    return emit(in, &block);
}

static void resumed(ThreadId thread, ULong blocks) { etio_resumed(thread); }

static void paused(ThreadId thread, ULong blocks) {
    etio_paused(VG_(get_IP)(thread));
    if (has_entered || VG_(get_IP)(thread) != entry) return;
    has_entered = True;
    VG_(discard_translations)(0x1000, 1ULL << 47, "etio");
    etio_serve();
}

static void caught(ThreadId thread, Int signal, Bool on_other_stack) {
    etio_caught(signal, VG_(get_IP)(thread));
}

static void before_syscall(ThreadId thread, UInt number, UWord *arguments, UInt count) {
    if (has_entered) etio_before_syscall(number, arguments);
}

static void after_syscall(ThreadId thread, UInt number, UWord *arguments, UInt count, SysRes result) {
    etio_after_syscall(number, arguments, sr_isError(result) ? -1 : (Long)sr_Res(result));
}

static void written(CorePart part, ThreadId thread, Addr address, SizeT size) {
    if (part == Vg_CoreSysCall) etio_written(address, size);
}

static Bool requested(ThreadId thread, UWord *words, UWord *result) {
    if (!VG_IS_TOOL_USERREQ('E', 'T', words[0])) return False;
    etio_buffer_announced(words[1], words[2]);
    *result = 0;
    return True;
}

static void finish(Int status) { etio_finish(); }

static Bool read_option(const HChar *option) { return VG_STR_CLO(option, "--directory", directory); }

static void print_nothing(void) {}

static void introduce(void) {
    VG_(details_name)("etio");
    VG_(details_description)("anomaly isolation");
    VG_(details_copyright_author)("");
    VG_(details_bug_reports_to)("the etio project");
    VG_(details_avg_translation_sizeB)(300);
    VG_(basic_tool_funcs)(start, instrument, finish);
    VG_(needs_command_line_options)(read_option, print_nothing, print_nothing);
    VG_(needs_client_requests)(requested);
    VG_(needs_syscall_wrapper)(before_syscall, after_syscall);
    VG_(track_start_client_code)(resumed);
    VG_(track_stop_client_code)(paused);
    VG_(track_pre_deliver_signal)(caught);
    VG_(track_post_mem_write)(written);
    VG_(track_die_mem_munmap)(etio_unmapped);
}

VG_DETERMINE_INTERFACE_VERSION(introduce)

// Keeps Valgrind from reading debug information, which is slow, and crashes version 3.19 on LLVM's
// DWARF 5.
ULong __wrap_vgPlain_di_notify_mmap(Addr address, Bool allows_own, Int file) { return 0; }

void *shim_allocate(SizeT size) { return VG_(malloc)("etio", size); }

void shim_free(void *block) { VG_(free)(block); }

void *shim_map(SizeT size) {
    SysRes mapped = VG_(am_mmap_anon_float_valgrind)(size);
    if (sr_isError(mapped)) VG_(tool_panic)("out of memory");
    return (void *)sr_Res(mapped);
}

void shim_panic(const HChar *message) { VG_(tool_panic)(message); }

// Returns the path of the file whose code is mapped at this address, and sets the offset in that
// file.
const HChar *shim_file_at(Addr address, ULong *offset) {
    const NSegment *segment = VG_(am_find_nsegment)(address);
    if (!segment || segment->kind != SkFileC || !segment->hasX) return NULL;
    *offset = address - segment->start + segment->offset;
    return VG_(am_get_filename)(segment);
}

Bool shim_is_readable(Addr address, SizeT size) {
    return VG_(am_is_valid_for_client)(address, size, VKI_PROT_READ);
}

void shim_translate(Addr address) { VG_(translate)(MAIN_THREAD, address, False, 0, 0, True); }

void shim_discard(Addr address) { VG_(discard_translations)(address, 1, "etio"); }

void shim_set_result(ULong result) {
    VG_(set_shadow_regs_area)(VG_(get_running_tid)(), 0, REGISTER(RAX), 8, (const UChar *)&result);
}

Int shim_fork(void) {
    VG_(do_atfork_pre)(MAIN_THREAD);
    Int child = VG_(fork)();
    (child == 0 ? VG_(do_atfork_child) : VG_(do_atfork_parent))(MAIN_THREAD);
    return child;
}

// Rust's `core` expects a C library to provide these functions.
int memcmp(const void *a, const void *b, SizeT size) { return VG_(memcmp)(a, b, size); }
int bcmp(const void *a, const void *b, SizeT size) { return VG_(memcmp)(a, b, size); }
SizeT strlen(const HChar *text) { return VG_(strlen)(text); }
void rust_eh_personality(void) {}
void _Unwind_Resume(void) { VG_(tool_panic)("nothing unwinds here"); }
