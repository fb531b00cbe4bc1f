//! The small changes that can be made to one line of a method. None moves a jump or alters the
//! types at one, so the method's stack maps stay true.

use super::asm::{Asm, op};
use super::class::{Method, Pool, Result};

pub(super) struct Change {
    pub(super) description: String,
    /// Of the instruction.
    pub(super) offset: usize,
    /// It runs before the instruction, or else in its place.
    pub(super) code: Vec<u8>,
    pub(super) keeps_instruction: bool,
}

pub(super) fn at_line(method: &Method, line: u32, pool: &mut Pool) -> Result<Vec<Change>> {
    let mut changes = Vec::new();
    let instructions = method.code.instructions_of(line);
    let tests = instructions.iter().filter(|it| is_condition(it.1[0]));
    let (tests, mut tested) = (tests.count(), 0);
    for (offset, bytes) in instructions {
        let mut add = |description: String, code: Asm, keeps_instruction| {
            changes.push(Change { description, offset, code: code.0, keeps_instruction });
        };
        let index = || u16::from_be_bytes([bytes[1], bytes[2]]);
        match bytes[0] {
            code if is_condition(code) => {
                tested += 1;
                let which =
                    if tests > 1 { format!("condition {tested}") } else { "the condition".into() };
                for (jumps, way) in
                    [(true, "skips what follows"), (false, "goes on to what follows")]
                {
                    let forced = operands(code, jumps, pool)?;
                    add(format!("flipping {which} so that it always {way}"), forced, true);
                }
            }
            op::INCREMENT => {
                add("skipping the increment".into(), Asm::default().op(op::NOTHING), false)
            }
            // The stores to a local, of an int, a long, a float, a double or a reference: five that
            // name their slot, then four of each kind for the first slots.
            code @ (0x36..=0x4e) => {
                let kind = if code < 0x3b { code - 0x36 } else { (code - 0x3b) / 4 };
                let value = pop(Asm::default(), if matches!(kind, 1 | 3) { "J" } else { "I" });
                add("skipping the assignment".into(), value, false);
            }
            code @ (op::PUT_STATIC | op::PUT_FIELD) => {
                let (name, kind) = (pool.member_name(index())?, pool.member_type(index())?);
                let popped = pop(Asm::default(), &kind);
                let popped = if code == op::PUT_FIELD { popped.op(op::POP) } else { popped };
                add(format!("skipping the assignment to `{name}`"), popped, false);
            }
            code @ op::INVOKE..=op::INVOKE_INTERFACE => {
                let name = pool.member_name(index())?;
                let receiver =
                    (code != op::INVOKE_STATIC).then(|| pool.member_class(index())).transpose()?;
                if let Some(code) = without_call(receiver, &pool.member_type(index())?)
                    && name != "<init>"
                {
                    add(format!("skipping the call of `{name}`"), code, false);
                }
            }
            _ => {}
        }
    }
    Ok(changes)
}

fn is_condition(code: u8) -> bool {
    matches!(code, op::IF_ZERO..=op::IF_NOT_SAME | op::IF_NULL | op::IF_NOT_NULL)
}

/// Replaces the operands of a conditional jump with some that settle it.
fn operands(code: u8, jumps: bool, pool: &mut Pool) -> Result<Asm> {
    let asm = Asm::default();
    let reference = |asm: Asm, is_null: bool, pool: &mut Pool| {
        Ok(if is_null { asm.op(op::NULL) } else { asm.pooled(op::CONSTANT, pool.add_string("")?) })
    };
    match code {
        op::IF_NULL | op::IF_NOT_NULL => {
            reference(asm.op(op::POP), jumps == (code == op::IF_NULL), pool)
        }
        op::IF_SAME | op::IF_NOT_SAME => {
            reference(asm.op(op::POP_TWO).op(op::NULL), jumps == (code == op::IF_SAME), pool)
        }
        _ => {
            // For ==, !=, <, >=, > and <=, what stands left of a 0 to make it true, and false.
            const LEFT: [[i8; 2]; 6] = [[0, 1], [1, 0], [-1, 0], [0, -1], [1, 0], [0, 1]];
            let left = LEFT[usize::from(code - op::IF_ZERO) % 6][usize::from(!jumps)];
            let left = op::ZERO.wrapping_add_signed(left);
            Ok(if code < op::IF_EQUAL {
                asm.op(op::POP).op(left)
            } else {
                asm.op(op::POP_TWO).op(left).op(op::ZERO)
            })
        }
    }
}

/// Drops the arguments of a call. If it has a result, the first of them must be able to stand for it.
fn without_call(receiver: Option<String>, descriptor: &str) -> Option<Asm> {
    let (mut rest, result) = descriptor.strip_prefix('(')?.split_once(')')?;
    let mut arguments = Vec::from_iter(receiver.map(|class| format!("L{class};")));
    while !rest.is_empty() {
        let element = rest.trim_start_matches('[');
        let length = if element.starts_with('L') { element.find(';')? + 1 } else { 1 };
        let (own, later) = rest.split_at_checked(rest.len() - element.len() + length)?;
        arguments.push(own.to_owned());
        rest = later;
    }
    let dropped = match result {
        "V" => &arguments[..],
        _ => arguments.split_first().filter(|(first, _)| *first == result)?.1,
    };
    Some(dropped.iter().rev().fold(Asm::default().op(op::NOTHING), |asm, kind| pop(asm, kind)))
}

fn pop(asm: Asm, kind: &str) -> Asm {
    asm.op(if matches!(kind, "J" | "D") { op::POP_TWO } else { op::POP })
}
