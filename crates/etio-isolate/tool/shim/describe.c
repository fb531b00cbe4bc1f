// Converts VEX, Valgrind's intermediate code, to plain statements. VEX differs between versions of
// Valgrind, so the Rust core never sees it.

#include "shim.h"

static IRTemp temporary(const IRExpr *atom) {
    return atom && atom->tag == Iex_RdTmp ? atom->Iex.RdTmp.tmp : IRTemp_INVALID;
}

static void set_type(Statement *out, IRType type) {
    out->size = type == Ity_I1 ? 1 : sizeofIRType(type);
    out->is_integer = type >= Ity_I8 && type <= Ity_I64;
}

static void compute(Statement *out, IRExpr *const *inputs) {
    out->kind = Compute;
    for (int i = 0; i < MAX_INPUTS && inputs[i]; i++) out->inputs[i] = temporary(inputs[i]);
}

static void store(const IRSB *in, Statement *out, const IRExpr *address, const IRExpr *data) {
    out->kind = Store;
    out->inputs[0] = temporary(address);
    out->inputs[1] = temporary(data);
    set_type(out, typeOfIRExpr(in->tyenv, data));
}

static void describe_expression(const IRExpr *e, Statement *out) {
    switch (e->tag) {
    case Iex_Get:
    case Iex_GetI:
        out->kind = Get;
        out->offset = e->tag == Iex_Get ? e->Iex.Get.offset : e->Iex.GetI.descr->base;
        break;
    case Iex_Load:
        out->kind = Load;
        out->inputs[0] = temporary(e->Iex.Load.addr);
        break;
    case Iex_RdTmp:
    case Iex_Unop:
        out->kind = Convert;
        out->inputs[0] = temporary(e->tag == Iex_Unop ? e->Iex.Unop.arg : e);
        break;
    case Iex_Binop:
        compute(out, (IRExpr *[]){e->Iex.Binop.arg1, e->Iex.Binop.arg2, NULL});
        break;
    case Iex_Triop: {
        const IRTriop *it = e->Iex.Triop.details;
        compute(out, (IRExpr *[]){it->arg1, it->arg2, it->arg3, NULL});
        break;
    }
    case Iex_Qop: {
        const IRQop *it = e->Iex.Qop.details;
        compute(out, (IRExpr *[]){it->arg1, it->arg2, it->arg3, it->arg4, NULL});
        break;
    }
    case Iex_ITE:
        compute(out, (IRExpr *[]){e->Iex.ITE.cond, e->Iex.ITE.iftrue, e->Iex.ITE.iffalse, NULL});
        break;
    case Iex_CCall:
        compute(out, e->Iex.CCall.args);
        break;
    default:
        out->kind = Compute;
    }
}

// Describes a call of one of Valgrind's helpers, which load and store long doubles, for example.
// A helper's effects on registers are not tracked.
static void describe_helper(const IRDirty *helper, Statement *out) {
    out->result = helper->tmp;
    compute(out, helper->args);
    if (helper->mFx == Ifx_None || helper->mSize > 32) return;
    if (helper->mFx == Ifx_Read && helper->tmp == IRTemp_INVALID) return;
    out->kind = helper->mFx == Ifx_Read ? Load : Store;
    out->inputs[0] = temporary(helper->mAddr);
    out->size = helper->mSize;
}

static void describe_statement(const IRSB *in, const IRStmt *s, Statement *out) {
    switch (s->tag) {
    case Ist_IMark:
        out->kind = Instruction;
        out->address = s->Ist.IMark.addr;
        out->size = s->Ist.IMark.len;
        break;
    case Ist_WrTmp:
        out->result = s->Ist.WrTmp.tmp;
        set_type(out, typeOfIRTemp(in->tyenv, out->result));
        describe_expression(s->Ist.WrTmp.data, out);
        break;
    case Ist_Put:
        out->kind = Put;
        out->offset = s->Ist.Put.offset;
        out->inputs[0] = temporary(s->Ist.Put.data);
        set_type(out, typeOfIRExpr(in->tyenv, s->Ist.Put.data));
        break;
    case Ist_PutI:
        out->kind = Put;
        out->offset = s->Ist.PutI.details->descr->base;
        out->inputs[0] = temporary(s->Ist.PutI.details->data);
        break;
    case Ist_Store:
        store(in, out, s->Ist.Store.addr, s->Ist.Store.data);
        break;
    case Ist_CAS:
        store(in, out, s->Ist.CAS.details->addr, s->Ist.CAS.details->dataLo);
        break;
    case Ist_Dirty:
        describe_helper(s->Ist.Dirty.details, out);
        break;
    case Ist_Exit:
        if (s->Ist.Exit.jk != Ijk_Boring) break;
        out->kind = Branch;
        out->inputs[0] = temporary(s->Ist.Exit.guard);
        break;
    default:
        break;
    }
}

void describe(const IRSB *in, Statement *statements) {
    for (int i = 0; i <= in->stmts_used; i++) {
        statements[i] = (Statement){.result = IRTemp_INVALID};
        for (int k = 0; k < MAX_INPUTS; k++) statements[i].inputs[k] = IRTemp_INVALID;
        if (i < in->stmts_used) describe_statement(in, in->stmts[i], &statements[i]);
    }
    Statement *end = &statements[in->stmts_used];
    end->kind = in->jumpkind == Ijk_Call ? Call : in->jumpkind == Ijk_Ret ? Return : Jump;
    end->inputs[0] = temporary(in->next);
    if (in->next->tag == Iex_Const) end->address = in->next->Iex.Const.con->Ico.U64;
}
