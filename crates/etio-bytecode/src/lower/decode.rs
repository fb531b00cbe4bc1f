//! Decodes each instruction into its effect on the stack and its jump targets.

use std::borrow::Cow;
use std::ops::Range;

use noak::reader::attributes::{ArrayType, BootstrapMethod, Code, RawInstruction};

use super::budget::check_budget;
use crate::descriptor::{self, class_of, slots};
use crate::pool::{Pool, Result, bad_descriptor};
use crate::{Constant, Dynamic, Invocation, Malformed, Member};

/// The JVM's limit on the size of a method's code.
const MAX_BYTES: u32 = 65_535;

pub(super) struct Method<'a> {
    pub(super) instructions: Vec<Instruction<'a>>,
    pub(super) handlers: Vec<Handler<'a>>,
}

/// An exception handler. Positions in the code are indices of instructions.
pub(super) struct Handler<'a> {
    pub(super) covers: Range<usize>,
    pub(super) start: usize,
    pub(super) class: Option<Cow<'a, str>>,
}

pub(super) struct Instruction<'a> {
    pub(super) pc: u32,
    pub(super) op: Op<'a>,
    pub(super) jumps: Vec<usize>,
    pub(super) falls_through: bool,
}

pub(super) enum Op<'a> {
    /// Pops the first number of slots and pushes the second. The slots hold primitive values, or
    /// references that the instruction only inspects.
    Plain(usize, usize),
    Zero,
    Load(u16),
    Store(u16),
    /// Pops this many slots, and pushes them back in this order.
    Shuffle(usize, &'static [usize]),
    /// The `ret` instruction, which may return to the instruction after any `jsr`.
    Resume,
    /// An instruction that becomes a statement. If `defines` is true, the first slot that it pushes
    /// gets a variable.
    Act {
        pops: usize,
        pushes: usize,
        defines: bool,
        action: Action<'a>,
    },
}

pub(super) enum Action<'a> {
    New(Cow<'a, str>),
    NewArray(Cow<'a, str>, u8),
    Constant(Constant<'a>),
    Cast(Cow<'a, str>),
    GetField(u16, Member<'a>),
    PutField(Member<'a>),
    GetStatic(u16, Member<'a>),
    PutStatic(Member<'a>),
    GetElement,
    PutElement,
    Invoke(Invocation, Member<'a>),
    InvokeDynamic(Box<Dynamic<'a>>),
    Return,
    Throw,
}

pub(super) fn method<'a>(
    code: &Code<'a>,
    pool: Pool<'_, 'a>,
    bootstraps: &[BootstrapMethod<'a>],
) -> Result<Method<'a>> {
    let mut raw = Vec::new();
    for item in code.raw_instructions() {
        let (pc, instruction) = item?;
        if pc.as_u32() >= MAX_BYTES {
            return Err(Malformed::new("its code is longer than the JVM allows"));
        }
        raw.push((pc.as_u32(), instruction));
    }
    let index_of = |pc: i64| {
        raw.binary_search_by_key(&pc, |(pc, _)| i64::from(*pc))
            .map_err(|_| Malformed::new("it jumps to where no instruction starts"))
    };
    let mut instructions = Vec::with_capacity(raw.len());
    let mut resumptions = Vec::new();
    for (index, (pc, instruction)) in raw.iter().enumerate() {
        let (offsets, falls_through) = control(instruction);
        let jumps = offsets.into_iter().map(|offset| index_of(i64::from(*pc) + i64::from(offset)));
        let op = op(instruction, pool, bootstraps)?;
        let jumps = jumps.collect::<Result<_>>()?;
        instructions.push(Instruction { pc: *pc, op, jumps, falls_through });
        if matches!(instruction, RawInstruction::JSr { .. } | RawInstruction::JSrW { .. }) {
            resumptions.extend(Some(index + 1).filter(|&next| next < raw.len()));
        }
    }
    let mut resumes =
        Vec::from_iter(instructions.iter_mut().filter(|it| matches!(it.op, Op::Resume)));
    check_budget(resumes.len() * resumptions.len())?;
    resumes.iter_mut().for_each(|resume| resume.jumps.clone_from(&resumptions));

    let handlers = code.exception_handlers().map(|handler| {
        let end = raw.partition_point(|(pc, _)| *pc < handler.end().as_u32());
        Ok(Handler {
            covers: index_of(handler.start().as_u32().into())?..end,
            start: index_of(handler.handler().as_u32().into())?,
            class: handler.catch_type().map(|class| pool.class(class)).transpose()?,
        })
    });
    Ok(Method { handlers: handlers.collect::<Result<_>>()?, instructions })
}

/// Returns the offsets that an instruction may jump by, and whether it may fall through to the next
/// instruction.
#[rustfmt::skip]
fn control(instruction: &RawInstruction) -> (Vec<i32>, bool) {
    use RawInstruction::*;
    match instruction {
        IfACmpEq { offset } | IfACmpNe { offset } | IfICmpEq { offset } | IfICmpNe { offset }
        | IfICmpLt { offset } | IfICmpGe { offset } | IfICmpGt { offset } | IfICmpLe { offset }
        | IfEq { offset } | IfNe { offset } | IfLt { offset } | IfGe { offset } | IfGt { offset }
        | IfLe { offset } | IfNonNull { offset } | IfNull { offset } => (vec![(*offset).into()], true),
        Goto { offset } | JSr { offset } => (vec![(*offset).into()], false),
        GotoW { offset } | JSrW { offset } => (vec![*offset], false),
        LookupSwitch(it) => {
            (it.pairs().map(|pair| pair.offset()).chain([it.default_offset()]).collect(), false)
        }
        TableSwitch(it) => {
            // noak's iterator runs past the end of the table if the last key is `i32::MAX`.
            let cases = (i64::from(it.high()) - i64::from(it.low()) + 1) as usize;
            let offsets = it.pairs().take(cases).map(|pair| pair.offset());
            (offsets.chain([it.default_offset()]).collect(), false)
        }
        AReturn | DReturn | FReturn | IReturn | LReturn | Return | AThrow | Ret { .. }
        | RetW { .. } => (Vec::new(), false),
        _ => (Vec::new(), true),
    }
}

#[rustfmt::skip]
fn op<'a>(
    instruction: &RawInstruction<'a>,
    pool: Pool<'_, 'a>,
    bootstraps: &[BootstrapMethod<'a>],
) -> Result<Op<'a>> {
    use RawInstruction::*;
    let invoke = |how, index| {
        let method = pool.method(index)?;
        let receiver = usize::from(how != Invocation::Static);
        call(receiver, &method.descriptor.clone(), Action::Invoke(how, method))
    };
    Ok(match instruction {
        Nop | Goto { .. } | GotoW { .. } | IInc { .. } | IIncW { .. } | Return => Op::Plain(0, 0),
        AConstNull | BIPush { .. } | SIPush { .. } | FConst0 | FConst1 | FConst2 | IConstM1
        | IConst1 | IConst2 | IConst3 | IConst4 | IConst5 | FLoad { .. } | FLoadW { .. } | FLoad0
        | FLoad1 | FLoad2 | FLoad3 | ILoad { .. } | ILoadW { .. } | ILoad0 | ILoad1 | ILoad2
        | ILoad3 | JSr { .. } | JSrW { .. } => Op::Plain(0, 1),
        DConst0 | DConst1 | LConst0 | LConst1 | DLoad { .. } | DLoadW { .. } | DLoad0 | DLoad1
        | DLoad2 | DLoad3 | LLoad { .. } | LLoadW { .. } | LLoad0 | LLoad1 | LLoad2 | LLoad3
        | LdC2W { .. } => Op::Plain(0, 2),
        FStore { .. } | FStoreW { .. } | FStore0 | FStore1 | FStore2 | FStore3 | IStore { .. }
        | IStoreW { .. } | IStore0 | IStore1 | IStore2 | IStore3 | IfEq { .. } | IfNe { .. }
        | IfLt { .. } | IfGe { .. } | IfGt { .. } | IfLe { .. } | IfNonNull { .. } | IfNull { .. }
        | LookupSwitch(_) | TableSwitch(_) | FReturn | IReturn | MonitorEnter | MonitorExit
        | Pop => Op::Plain(1, 0),
        ArrayLength | F2I | FNeg | I2B | I2C | I2F | I2S | INeg | InstanceOf { .. } => Op::Plain(1, 1),
        F2D | F2L | I2D | I2L => Op::Plain(1, 2),
        DStore { .. } | DStoreW { .. } | DStore0 | DStore1 | DStore2 | DStore3 | LStore { .. }
        | LStoreW { .. } | LStore0 | LStore1 | LStore2 | LStore3 | IfACmpEq { .. }
        | IfACmpNe { .. } | IfICmpEq { .. } | IfICmpNe { .. } | IfICmpLt { .. } | IfICmpGe { .. }
        | IfICmpGt { .. } | IfICmpLe { .. } | DReturn | LReturn | Pop2 => Op::Plain(2, 0),
        BALoad | CALoad | FALoad | IALoad | SALoad | D2F | D2I | L2F | L2I | FAdd | FCmpG | FCmpL
        | FDiv | FMul | FRem | FSub | IAdd | IAnd | IDiv | IMul | IOr | IRem | IShL | IShR | ISub
        | IUShR | IXor => Op::Plain(2, 1),
        DALoad | LALoad | D2L | L2D | DNeg | LNeg => Op::Plain(2, 2),
        BAStore | CAStore | FAStore | IAStore | SAStore => Op::Plain(3, 0),
        LShL | LShR | LUShR => Op::Plain(3, 2),
        DAStore | LAStore => Op::Plain(4, 0),
        DCmpG | DCmpL | LCmp => Op::Plain(4, 1),
        DAdd | DDiv | DMul | DRem | DSub | LAdd | LAnd | LDiv | LMul | LOr | LRem | LSub
        | LXor => Op::Plain(4, 2),

        IConst0 => Op::Zero,
        Ret { .. } | RetW { .. } => Op::Resume,
        ALoad0 => Op::Load(0), ALoad1 => Op::Load(1), ALoad2 => Op::Load(2), ALoad3 => Op::Load(3),
        ALoad { index } => Op::Load((*index).into()),
        ALoadW { index } => Op::Load(*index),
        AStore0 => Op::Store(0), AStore1 => Op::Store(1), AStore2 => Op::Store(2), AStore3 => Op::Store(3),
        AStore { index } => Op::Store((*index).into()),
        AStoreW { index } => Op::Store(*index),
        Dup => Op::Shuffle(1, &[0, 0]),
        DupX1 => Op::Shuffle(2, &[1, 0, 1]),
        DupX2 => Op::Shuffle(3, &[2, 0, 1, 2]),
        Dup2 => Op::Shuffle(2, &[0, 1, 0, 1]),
        Dup2X1 => Op::Shuffle(3, &[1, 2, 0, 1, 2]),
        Dup2X2 => Op::Shuffle(4, &[2, 3, 0, 1, 2, 3]),
        Swap => Op::Shuffle(2, &[1, 0]),

        AALoad => producing(2, Action::GetElement),
        AAStore => consuming(3, Action::PutElement),
        AReturn => consuming(1, Action::Return),
        AThrow => consuming(1, Action::Throw),
        CheckCast { index } => producing(1, Action::Cast(pool.class(*index)?)),
        New { index } => producing(0, Action::New(pool.class(*index)?)),
        NewArray { atype } => producing(1, Action::NewArray(array_of_numbers(*atype).into(), 1)),
        ANewArray { index } => {
            producing(1, Action::NewArray(descriptor::array_of(&pool.class(*index)?).into(), 1))
        }
        MultiANewArray { index, dimensions } => {
            producing((*dimensions).into(), Action::NewArray(pool.class(*index)?, *dimensions))
        }
        LdC { index } | LdCW { index } => match pool.constant(index.as_u16())? {
            Constant::Integer(_) => Op::Plain(0, 1),
            Constant::Other(field) if class_of(&field).is_none() => Op::Plain(0, 1),
            constant => producing(0, Action::Constant(constant)),
        },
        GetField { index } => match pool.field(index.as_u16())? {
            field if class_of(&field.descriptor).is_none() => Op::Plain(1, slots(&field.descriptor)),
            field => producing(1, Action::GetField(index.as_u16(), field)),
        },
        PutField { index } => match pool.field(index.as_u16())? {
            field if class_of(&field.descriptor).is_none() => Op::Plain(1 + slots(&field.descriptor), 0),
            field => consuming(2, Action::PutField(field)),
        },
        GetStatic { index } => {
            let field = pool.field(index.as_u16())?;
            let defines = field.descriptor == "J" || class_of(&field.descriptor).is_some();
            let pushes = slots(&field.descriptor);
            Op::Act { pops: 0, pushes, defines, action: Action::GetStatic(index.as_u16(), field) }
        }
        PutStatic { index } => {
            let field = pool.field(index.as_u16())?;
            consuming(slots(&field.descriptor), Action::PutStatic(field))
        }
        InvokeStatic { index } => invoke(Invocation::Static, index.as_u16())?,
        InvokeSpecial { index } => invoke(Invocation::Special, index.as_u16())?,
        InvokeVirtual { index } => invoke(Invocation::Virtual, index.as_u16())?,
        InvokeInterface { index, .. } => invoke(Invocation::Virtual, index.as_u16())?,
        InvokeDynamic { index } => {
            let site = pool.dynamic(index.as_u16(), bootstraps)?;
            call(0, &site.descriptor.clone(), Action::InvokeDynamic(Box::new(site)))?
        }
    })
}

fn producing(pops: usize, action: Action) -> Op {
    Op::Act { pops, pushes: 1, defines: true, action }
}

fn consuming(pops: usize, action: Action) -> Op {
    Op::Act { pops, pushes: 0, defines: false, action }
}

fn call<'a>(receiver: usize, method: &str, action: Action<'a>) -> Result<Op<'a>> {
    let (parameters, result) = descriptor::split(method).ok_or_else(bad_descriptor)?;
    let pops = receiver + parameters.into_iter().map(slots).sum::<usize>();
    Ok(Op::Act { pops, pushes: slots(result), defines: class_of(result).is_some(), action })
}

fn array_of_numbers(element: ArrayType) -> &'static str {
    match element {
        ArrayType::Boolean => "[Z",
        ArrayType::Byte => "[B",
        ArrayType::Char => "[C",
        ArrayType::Double => "[D",
        ArrayType::Float => "[F",
        ArrayType::Int => "[I",
        ArrayType::Long => "[J",
        ArrayType::Short => "[S",
    }
}
