//! The extra instrumentation that makes a method report its lines and values as steps.

use super::asm::{Asm, op};
use super::class::{Local, Method, Pool, Result, Weave};

const STEPS: &str = "etio/probe/Steps";
const OBJECT: u8 = b'L';
/// The types of the five forms of a load, a store or a return, in the order of their opcodes.
const TYPES: [u8; 5] = *b"IJFDL";
const FIRST_SHORT_LOAD: u8 = 0x1a;
const FIRST_SHORT_STORE: u8 = 0x3b;

enum Access {
    Load { slot: u16, kind: u8 },
    Store { slot: u16, kind: u8 },
    Increment { slot: u16, by: u8 },
    Field { opcode: u8, member: u16 },
}

impl Access {
    fn of(instruction: &[u8]) -> Option<Self> {
        let (opcode, slot) = match *instruction {
            [op::IINC, slot, by] => return Some(Self::Increment { slot: slot.into(), by }),
            [opcode @ op::GETSTATIC..=op::PUTFIELD, high, low] => {
                return Some(Self::Field { opcode, member: u16::from_be_bytes([high, low]) });
            }
            [op::WIDE, opcode, high, low] => (opcode, u16::from_be_bytes([high, low])),
            [opcode, slot] => (opcode, slot.into()),
            [short @ FIRST_SHORT_LOAD..=0x2d] => {
                let index = short - FIRST_SHORT_LOAD;
                (op::ILOAD + index / 4, (index % 4).into())
            }
            [short @ FIRST_SHORT_STORE..=0x4e] => {
                let index = short - FIRST_SHORT_STORE;
                (op::ISTORE + index / 4, (index % 4).into())
            }
            _ => return None,
        };
        match opcode {
            op::ILOAD..=op::ALOAD => {
                Some(Self::Load { slot, kind: TYPES[usize::from(opcode - op::ILOAD)] })
            }
            op::ISTORE..=op::ASTORE => {
                Some(Self::Store { slot, kind: TYPES[usize::from(opcode - op::ISTORE)] })
            }
            _ => None,
        }
    }
}

/// `step_info` is the JSON of the method as a [`SteppedFunction`](crate::SteppedFunction).
pub(super) fn add(
    weave: &mut Weave,
    method: &Method,
    number: u32,
    step_info: &str,
    pool: &mut Pool,
) -> Result<()> {
    let code = &method.code;
    let number = pool.add_integer(number)?;
    let locals = code.locals(pool)?;
    let mut writer = StepWriter { pool, number, locals: &locals, method };

    let step_info = writer.pool.add_string(step_info)?;
    let call = Asm::default().pooled(op::LDC_W, step_info);
    weave.prologue.extend(writer.call_hook(call, "call", "(Ljava/lang/String;I)V")?);
    let mut slot = u16::from(!method.is_static());
    for kind in parameter_kinds(method.descriptor) {
        weave.prologue.extend(writer.variable(load(slot, kind), "write", slot, kind, 0)?);
        slot += if is_wide(kind) { 2 } else { 1 };
    }
    let mut insert = |at: usize, bytes: Vec<u8>| weave.before.entry(at).or_default().extend(bytes);
    for handler in code.handlers() {
        insert(handler, writer.call_hook(copy(OBJECT), "caught", "(Ljava/lang/Object;I)V")?);
    }
    for &[start, line] in &code.lines {
        let line = Asm::default().pooled(op::LDC_W, writer.pool.add_integer(line.into())?);
        insert(start.into(), writer.call_hook(line, "line", "(II)V")?);
    }
    for &(at, instruction) in &code.instructions {
        if let Some(access) = Access::of(instruction) {
            insert(at, writer.access(access, at, at + instruction.len())?);
        }
    }
    let result = method.descriptor.rsplit(|&byte| byte == b')').next().unwrap_or_default();
    let leave = match result.first().copied().unwrap_or(b'V') {
        b'V' => writer.call_hook(Asm::default(), "leave", "(I)V")?,
        kind => {
            let value = writer.boxed(copy(kind), kind)?;
            writer.call_hook(value, "back", "(Ljava/lang/Object;I)V")?
        }
    };
    code.returns().for_each(|at| insert(at, leave.clone()));
    if let Some(on_throw) = &mut weave.on_throw {
        on_throw.extend(writer.call_hook(copy(OBJECT), "thrown", "(Ljava/lang/Object;I)V")?);
    }
    Ok(())
}

struct StepWriter<'w, 'a> {
    pool: &'w mut Pool<'a>,
    /// The pool index of the constant that holds the method's number.
    number: u16,
    locals: &'w [Local],
    method: &'w Method<'w>,
}

impl StepWriter<'_, '_> {
    /// Calls a step hook of the probe with the values that `start` pushes, and the method's number.
    fn call_hook(&mut self, start: Asm, name: &str, descriptor: &str) -> Result<Vec<u8>> {
        let hook = self.pool.add_member(STEPS, name, descriptor)?;
        Ok(start.pooled(op::LDC_W, self.number).pooled(op::INVOKESTATIC, hook).0)
    }

    /// Each value is reported before the instruction, since code after it would also run on a jump
    /// to the next one.
    fn access(&mut self, access: Access, at: usize, next: usize) -> Result<Vec<u8>> {
        match access {
            Access::Load { slot, kind } => self.variable(load(slot, kind), "read", slot, kind, at),
            Access::Store { slot, kind } => self.variable(copy(kind), "write", slot, kind, next),
            Access::Increment { slot, by } => {
                let sum = load(slot, b'I').op(op::BIPUSH).op(by).op(op::IADD);
                let read = self.variable(load(slot, b'I'), "read", slot, b'I', at)?;
                Ok([read, self.variable(sum, "write", slot, b'I', at)?].concat())
            }
            Access::Field { opcode, member } => {
                let class = self.pool.member_class(member)?;
                let name = self.pool.member_name(member)?;
                let kind = self.pool.member_type(member)?.bytes().next().unwrap_or(OBJECT);
                let (value, hook) = match opcode {
                    // Fields that the compiler generates, such as `this$0`, mean nothing to a
                    // reader.
                    _ if name.contains('$') => return Ok(Vec::new()),
                    op::GETSTATIC => (Asm::default().pooled(opcode, member), "read"),
                    op::GETFIELD => (copy(OBJECT).pooled(opcode, member), "read"),
                    _ => (copy(kind), "write"),
                };
                let class = class.rsplit(['/', '$']).next().unwrap_or_default();
                self.named(value, hook, &format!("{class}.{name}"), kind)
            }
        }
    }

    /// `this` is left out, since it may be uninitialized, and its fields are reported one by one.
    fn variable(
        &mut self,
        value: Asm,
        hook: &str,
        slot: u16,
        kind: u8,
        at: usize,
    ) -> Result<Vec<u8>> {
        if slot == 0 && !self.method.is_static() {
            return Ok(Vec::new());
        }
        let mut known = self.locals.iter().filter(|it| it.slot == slot);
        match known.find(|it| (it.start..=it.end).contains(&at)) {
            Some(local) if kind == b'I' && b"ZC".contains(&local.kind) => {
                self.named(value, hook, &local.name, local.kind)
            }
            Some(local) => self.named(value, hook, &local.name, kind),
            None => self.named(value, hook, &format!("local{slot}"), kind),
        }
    }

    fn named(&mut self, value: Asm, hook: &str, name: &str, kind: u8) -> Result<Vec<u8>> {
        let value = self.boxed(value, kind)?.pooled(op::LDC_W, self.pool.add_string(name)?);
        self.call_hook(value, hook, "(Ljava/lang/Object;Ljava/lang/String;I)V")
    }

    fn boxed(&mut self, value: Asm, kind: u8) -> Result<Asm> {
        let (class, takes) = match kind {
            b'Z' => ("Boolean", 'Z'),
            b'C' => ("Character", 'C'),
            b'B' | b'S' | b'I' => ("Integer", 'I'),
            b'J' => ("Long", 'J'),
            b'F' => ("Float", 'F'),
            b'D' => ("Double", 'D'),
            _ => return Ok(value),
        };
        let descriptor = format!("({takes})Ljava/lang/{class};");
        let class = format!("java/lang/{class}");
        Ok(value.pooled(op::INVOKESTATIC, self.pool.add_member(&class, "valueOf", &descriptor)?))
    }
}

fn is_wide(kind: u8) -> bool {
    matches!(kind, b'J' | b'D')
}

/// Duplicates the value on top of the stack.
fn copy(kind: u8) -> Asm {
    Asm::default().op(if is_wide(kind) { op::DUP2 } else { op::DUP })
}

fn load(slot: u16, kind: u8) -> Asm {
    let form = TYPES.iter().position(|&it| it == kind).unwrap_or(0);
    Asm::default().local(op::ILOAD + form as u8, slot)
}

/// The first letter of each parameter's type. An array counts as an object.
fn parameter_kinds(descriptor: &[u8]) -> Vec<u8> {
    let mut letters = descriptor.iter().copied().skip(1).take_while(|&byte| byte != b')');
    let mut kinds = Vec::new();
    while let Some(first) = letters.next() {
        let element = if first == b'[' { letters.find(|&byte| byte != b'[') } else { Some(first) };
        if element == Some(OBJECT) {
            letters.find(|&byte| byte == b';');
        }
        kinds.push(if first == b'[' { OBJECT } else { first });
    }
    kinds
}
