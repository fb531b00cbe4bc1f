//! The mutations of one line of a method. None moves a jump or changes the types at a jump target,
//! so the method's stack map frames stay valid.

use super::asm::{Asm, op};
use super::class::{Method, Pool, Result};

pub(super) struct Mutation {
    pub(super) description: String,
    /// The offset of the mutated instruction.
    pub(super) offset: usize,
    /// Code that runs before the instruction, or in its place unless `keeps_instruction` is set.
    pub(super) code: Vec<u8>,
    pub(super) keeps_instruction: bool,
}

pub(super) fn at_line(method: &Method, line: u32, pool: &mut Pool) -> Result<Vec<Mutation>> {
    let mut mutations = Vec::new();
    let instructions = method.code.instructions_of(line);
    let tests = instructions.iter().filter(|it| is_condition(it.1[0]));
    let tests = tests.count();
    let mut tested = 0;
    for (offset, bytes) in instructions {
        let mut add = |description: String, code: Asm, keeps_instruction| {
            mutations.push(Mutation { description, offset, code: code.0, keeps_instruction });
        };
        let index = || u16::from_be_bytes([bytes[1], bytes[2]]);
        match bytes[0] {
            code if is_condition(code) => {
                tested += 1;
                let which =
                    if tests > 1 { format!("condition {tested}") } else { "the condition".into() };
                for (jumps, way) in [(true, "skips what follows"), (false, "runs what follows")] {
                    let forced = operands(code, jumps, pool)?;
                    add(format!("flipping {which} so that it always {way}"), forced, true);
                }
            }
            op::IINC => add("skipping the increment".into(), Asm::default().op(op::NOP), false),
            // These opcodes store an int, a long, a float, a double or a reference to a local. Five
            // take a slot operand, and then each type has four for the first slots.
            code @ (0x36..=0x4e) => {
                let kind = if code < 0x3b { code - 0x36 } else { (code - 0x3b) / 4 };
                let value = pop(Asm::default(), if matches!(kind, 1 | 3) { "J" } else { "I" });
                add("skipping the assignment".into(), value, false);
            }
            code @ (op::PUTSTATIC | op::PUTFIELD) => {
                let name = pool.member_name(index())?;
                let kind = pool.member_type(index())?;
                let popped = pop(Asm::default(), &kind);
                let popped = if code == op::PUTFIELD { popped.op(op::POP) } else { popped };
                add(format!("skipping the assignment to `{name}`"), popped, false);
            }
            code @ op::INVOKEVIRTUAL..=op::INVOKEINTERFACE => {
                let name = pool.member_name(index())?;
                let receiver =
                    (code != op::INVOKESTATIC).then(|| pool.member_class(index())).transpose()?;
                if let Some(code) = without_call(receiver, &pool.member_type(index())?)
                    && name != "<init>"
                {
                    add(format!("skipping the call of `{name}`"), code, false);
                }
            }
            _ => {}
        }
    }
    Ok(mutations)
}

fn is_condition(code: u8) -> bool {
    matches!(code, op::IFEQ..=op::IF_ACMPNE | op::IFNULL | op::IFNONNULL)
}

/// Replaces the operands of a conditional jump with constants that force its outcome.
fn operands(code: u8, jumps: bool, pool: &mut Pool) -> Result<Asm> {
    let asm = Asm::default();
    let reference = |asm: Asm, is_null: bool, pool: &mut Pool| {
        Ok(if is_null {
            asm.op(op::ACONST_NULL)
        } else {
            asm.pooled(op::LDC_W, pool.add_string("")?)
        })
    };
    match code {
        op::IFNULL | op::IFNONNULL => {
            reference(asm.op(op::POP), jumps == (code == op::IFNULL), pool)
        }
        op::IF_ACMPEQ | op::IF_ACMPNE => {
            reference(asm.op(op::POP2).op(op::ACONST_NULL), jumps == (code == op::IF_ACMPEQ), pool)
        }
        _ => {
            // For ==, !=, <, >=, > and <=: the left operand that makes a comparison with 0 true,
            // and the one that makes it false.
            const LEFT: [[i8; 2]; 6] = [[0, 1], [1, 0], [-1, 0], [0, -1], [1, 0], [0, 1]];
            let left = LEFT[usize::from(code - op::IFEQ) % 6][usize::from(!jumps)];
            let left = op::ICONST_0.wrapping_add_signed(left);
            Ok(if code < op::IF_ICMPEQ {
                asm.op(op::POP).op(left)
            } else {
                asm.op(op::POP2).op(left).op(op::ICONST_0)
            })
        }
    }
}

/// Code that drops the arguments of a call. If the call has a result, the first argument must have
/// its type, and stays in its place.
fn without_call(receiver: Option<String>, descriptor: &str) -> Option<Asm> {
    let (mut rest, result) = descriptor.strip_prefix('(')?.split_once(')')?;
    let mut arguments = Vec::from_iter(receiver.map(|class| format!("L{class};")));
    while !rest.is_empty() {
        let element = rest.trim_start_matches('[');
        let length = if element.starts_with('L') { element.find(';')? + 1 } else { 1 };
        let (argument, later) = rest.split_at_checked(rest.len() - element.len() + length)?;
        arguments.push(argument.to_owned());
        rest = later;
    }
    let dropped = match result {
        "V" => &arguments[..],
        _ => arguments.split_first().filter(|(first, _)| *first == result)?.1,
    };
    Some(dropped.iter().rev().fold(Asm::default().op(op::NOP), |asm, kind| pop(asm, kind)))
}

fn pop(asm: Asm, kind: &str) -> Asm {
    asm.op(if matches!(kind, "J" | "D") { op::POP2 } else { op::POP })
}
