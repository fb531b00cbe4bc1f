// Adds to a superblock the instrumentation that the Rust core asked for.

#include "shim.h"
#include "pub_tool_libcbase.h"

#define WORD(value) mkIRExpr_HWord((HWord)(value))
#define HELPER(function, arguments) unsafeIRDirty_0_N(0, #function, function, arguments)
#define HASH_FACTOR 0x9e3779b97f4a7c15ULL

static IRSB *out;

static void add(IRStmt *statement) { addStmtToIRSB(out, statement); }

static IRExpr *let(IRExpr *value) {
    IRTemp name = newIRTemp(out->tyenv, typeOfIRExpr(out->tyenv, value));
    add(IRStmt_WrTmp(name, value));
    return IRExpr_RdTmp(name);
}

static IRExpr *get(Int offset) { return let(IRExpr_Get(offset, Ity_I64)); }

static void set(const void *variable, IRExpr *value) {
    add(IRStmt_Store(Iend_LE, WORD(variable), value));
}

static IRExpr *widened(IRExpr *value) {
    switch (typeOfIRExpr(out->tyenv, value)) {
    case Ity_I1: return let(IRExpr_Unop(Iop_1Uto64, value));
    case Ity_I8: return let(IRExpr_Unop(Iop_8Uto64, value));
    case Ity_I16: return let(IRExpr_Unop(Iop_16Uto64, value));
    case Ity_I32: return let(IRExpr_Unop(Iop_32Uto64, value));
    default: return value;
    }
}

// Whether the last comparison was of equal values.
static IRExpr *is_equal(void) {
    IRExpr *left = get(REGISTER(CC_DEP1)), *right = get(REGISTER(CC_DEP2));
    return widened(let(IRExpr_Binop(Iop_CmpEQ64, left, right)));
}

static void count_steps(const Block *block) {
    ULong steps = 0;
    for (UInt i = 0; i < block->count; i++) steps += block->statements[i].kind == Instruction;
    IRExpr *before = let(IRExpr_Load(Iend_LE, Ity_I64, WORD(&etio_steps_left)));
    IRExpr *left = let(IRExpr_Binop(Iop_Sub64, before, WORD(steps)));
    set(&etio_steps_left, left);
    IRDirty *stop = HELPER(etio_out_of_steps, mkIRExprVec_0());
    stop->guard = let(IRExpr_Binop(Iop_CmpLT64S, left, WORD(0)));
    add(IRStmt_Dirty(stop));
}

static IRExpr *load(const void *variable) { return let(IRExpr_Load(Iend_LE, Ity_I64, WORD(variable))); }

static void count_execution(const Block *block) {
    BlockCounter *counter = block->counter;
    set(&counter->executions, let(IRExpr_Binop(Iop_Add64, load(&counter->executions), WORD(1))));
    set(&counter->steps_left, load(&etio_steps_left));
    set(&etio_last_site, WORD(block->site));
    IRExpr *spread = let(IRExpr_Binop(Iop_Mul64, load(&etio_path_hash), WORD(HASH_FACTOR)));
    set(&etio_path_hash, let(IRExpr_Binop(Iop_Add64, spread, WORD(block->site))));
}

static void begin(const Block *block) {
    if (block->counter) count_execution(block);
    if (block->counts_steps) count_steps(block);
    if (block->hook) {
        IRExpr *first = get(REGISTER(RDI)), *second = get(REGISTER(RSI)), *third = get(REGISTER(RDX));
        add(IRStmt_Dirty(HELPER(etio_hook, mkIRExprVec_4(WORD(block->hook), first, second, third))));
    }
}

static void close_segment(const Block *block, const Statement *end, IRExpr *guard) {
    IRExpr *first = guard ? widened(guard) : get(REGISTER(RSP));
    IRExpr *second = WORD(0);
    if (end->kind == Return) second = get(REGISTER(RAX));
    else if (block->is_own) second = guard ? is_equal() : get(REGISTER(RDI));
    add(IRStmt_Dirty(HELPER(etio_run, mkIRExprVec_3(WORD(end->closes), first, second))));
}

static IRExpr *ask_whether_to_alter(IRExpr *is_taken, IRExpr *equality) {
    IRDirty *ask = HELPER(etio_alter, mkIRExprVec_2(is_taken, equality));
    ask->tmp = newIRTemp(out->tyenv, Ity_I64);
    add(IRStmt_Dirty(ask));
    return let(IRExpr_Unop(Iop_64to1, IRExpr_RdTmp(ask->tmp)));
}

static void put_if(IRExpr *condition, Int offset, IRExpr *value) {
    add(IRStmt_Put(offset, let(IRExpr_ITE(condition, value, get(offset)))));
}

// Emits the decision whether to skip this execution. A skipped call must still return a value.
static IRExpr *skips(const Statement *it) {
    IRExpr *is_skipped = ask_whether_to_alter(WORD(0), WORD(0));
    if (it->mutation == SkipReturningZero) put_if(is_skipped, REGISTER(RAX), WORD(0));
    if (it->mutation == SkipReturningArgument) put_if(is_skipped, REGISTER(RAX), get(REGISTER(RDI)));
    return is_skipped;
}

// A tail call has no next instruction to continue with, so skipping it means returning.
static void skip_tail_call(const Statement *end) {
    IRExpr *is_skipped = skips(end), *top = get(REGISTER(RSP));
    IRExpr *caller = let(IRExpr_Load(Iend_LE, Ity_I64, top));
    put_if(is_skipped, REGISTER(RSP), let(IRExpr_Binop(Iop_Add64, top, WORD(8))));
    out->next = let(IRExpr_ITE(is_skipped, caller, out->next));
}

static IRExpr *address_of(const IRStmt *s) {
    switch (s->tag) {
    case Ist_WrTmp: return s->Ist.WrTmp.data->Iex.Load.addr;
    case Ist_Store: return s->Ist.Store.addr;
    case Ist_CAS: return s->Ist.CAS.details->addr;
    default: return s->Ist.Dirty.details->mAddr;
    }
}

static IRExpr *value_of(const IRStmt *s) {
    switch (s->tag) {
    case Ist_WrTmp: return IRExpr_RdTmp(s->Ist.WrTmp.tmp);
    case Ist_Store: return s->Ist.Store.data;
    case Ist_CAS: return s->Ist.CAS.details->dataLo;
    default: return s->Ist.Put.data;
    }
}

static Bool reads_cycle_counter(const IRStmt *s) {
    return s->tag == Ist_Dirty && s->Ist.Dirty.details->tmp != IRTemp_INVALID &&
           VG_(strcmp)(s->Ist.Dirty.details->cee->name, "amd64g_dirtyhelper_RDTSC") == 0;
}

static ULong repeatable_cycle_counter(void) {
    static ULong cycles;
    return cycles += 1000;
}

static void emit_statement(const Block *block, const Statement *it, IRStmt *s) {
    if (it->keep_address) set(&etio_kept[it->keep_address], address_of(s));
    if (it->closes) close_segment(block, it, s->Ist.Exit.guard);
    if (it->mutation == Steer) {
        IRExpr *guard = ask_whether_to_alter(widened(s->Ist.Exit.guard), is_equal());
        s = IRStmt_Exit(guard, Ijk_Boring, s->Ist.Exit.dst, s->Ist.Exit.offsIP);
    }
    if (reads_cycle_counter(s)) {
        s->Ist.Dirty.details->cee = mkIRCallee(0, "cycles", repeatable_cycle_counter);
    }
    add(s);
    if (it->mutation && it->mutation != Steer) {
        add(IRStmt_Exit(skips(it), Ijk_Boring, IRConst_U64(it->address + it->size), REGISTER(RIP)));
    }
    if (it->keep_value) set(&etio_kept[it->keep_value], widened(value_of(s)));
    if (it->opens) set(&etio_open_segment, WORD(it->opens));
}

IRSB *emit(const IRSB *in, const Block *block) {
    out = deepCopyIRSBExceptStmts(in);
    Bool has_begun = False;
    for (int i = 0; i < in->stmts_used; i++) {
        if (!has_begun && in->stmts[i]->tag == Ist_IMark) {
            begin(block);
            has_begun = True;
        }
        emit_statement(block, &block->statements[i], in->stmts[i]);
    }
    const Statement *end = &block->statements[in->stmts_used];
    if (end->closes) close_segment(block, end, NULL);
    if (end->mutation) skip_tail_call(end);
    return out;
}
