//! A method's instructions, and the tables that point at them.

use super::Pool;
use super::reader::{Attribute, ByteReader, ClassError, Result};
use crate::runtimes::jvm::asm::op::{IINC, INVOKEINTERFACE, INVOKEVIRTUAL, NOP, WIDE};

pub(super) const TABLE_SWITCH: u8 = 0xaa;
pub(super) const LOOKUP_SWITCH: u8 = 0xab;

pub(crate) struct Code<'a> {
    pub(super) max_stack: u16,
    pub(crate) max_locals: u16,
    /// The offset and the bytes of each instruction.
    pub(crate) instructions: Vec<(usize, &'a [u8])>,
    pub(super) length: usize,
    /// The start and end of a guarded range, the handler's offset, and the class that it catches.
    pub(super) handlers: Vec<[u16; 4]>,
    /// The offset at which each line's code starts, and the line number.
    pub(crate) lines: Vec<[u16; 2]>,
    pub(super) attributes: Vec<Attribute<'a>>,
}

/// An entry of the local variable table.
pub(crate) struct Local {
    pub(crate) slot: u16,
    /// The variable is in scope between this offset and `end`.
    pub(crate) start: usize,
    pub(crate) end: usize,
    pub(crate) name: String,
    /// The first letter of the variable's type descriptor.
    pub(crate) kind: u8,
}

impl<'a> Code<'a> {
    pub(super) fn parse(content: &'a [u8], pool: &Pool<'a>) -> Result<Self> {
        let mut reader = ByteReader::new(content);
        let max_stack = reader.u16()?;
        let max_locals = reader.u16()?;
        let length = reader.u32()? as usize;
        let mut code = ByteReader::new(reader.take(length)?);
        let mut instructions = Vec::new();
        while code.at < length {
            instructions.push((code.at, code.take(length_at(code.bytes, code.at)?)?));
        }
        let handlers = reader.table()?;
        let attributes = pool.read_attributes(&mut reader)?;
        let mut lines = Vec::new();
        for table in attributes.iter().filter(|it| it.name == b"LineNumberTable") {
            lines.extend(ByteReader::new(table.content).table::<2>()?);
        }
        Ok(Self { max_stack, max_locals, instructions, length, handlers, lines, attributes })
    }

    pub(crate) fn locals(&self, pool: &Pool) -> Result<Vec<Local>> {
        let mut locals = Vec::new();
        for table in self.attributes.iter().filter(|it| it.name == b"LocalVariableTable") {
            for [start, length, name, kind, slot] in ByteReader::new(table.content).table()? {
                let start = usize::from(start);
                let name = pool.text(name)?;
                let kind = *pool.bytes(kind)?.first().ok_or(ClassError::Malformed)?;
                locals.push(Local { slot, start, end: start + usize::from(length), name, kind });
            }
        }
        Ok(locals)
    }

    pub(crate) fn returns(&self) -> impl Iterator<Item = usize> {
        self.instructions.iter().filter(|it| matches!(it.1[0], 0xac..=0xb1)).map(|it| it.0)
    }

    pub(crate) fn instructions_of(&self, line: u32) -> Vec<(usize, &'a [u8])> {
        let line_at = |offset: usize| {
            let earlier = self.lines.iter().filter(|[start, _]| usize::from(*start) <= offset);
            earlier.max().map(|&[_, line]| u32::from(line))
        };
        let has_line = self.lines.iter().any(|&[_, number]| u32::from(number) == line);
        let instructions = self.instructions.iter().copied().take_while(|_| has_line);
        instructions.filter(|&(offset, _)| line_at(offset) == Some(line)).collect()
    }

    /// Replaces the instruction with a `nop`, so that jumps to it stay valid.
    pub(crate) fn drop_instruction(&mut self, offset: usize) {
        self.instructions.iter_mut().filter(|it| it.0 == offset).for_each(|it| it.1 = &[NOP]);
    }

    pub(crate) fn handlers(&self) -> impl Iterator<Item = usize> {
        self.handlers.iter().map(|handler| usize::from(handler[2]))
    }

    /// The constant pool index of each method that the code calls by name.
    pub(crate) fn invoked(&self) -> impl Iterator<Item = u16> {
        self.instructions.iter().filter_map(|(_, bytes)| match bytes {
            [INVOKEVIRTUAL..=INVOKEINTERFACE, high, low, ..] => {
                Some(u16::from_be_bytes([*high, *low]))
            }
            _ => None,
        })
    }
}

/// The operands of a switch start at a multiple of four.
pub(super) fn padding(offset: usize) -> usize {
    3 - offset % 4
}

fn length_at(code: &[u8], at: usize) -> Result<usize> {
    let operands = 1 + padding(at);
    let word = |number: usize| {
        ByteReader { bytes: code, at: at + operands + 4 * number }
            .u32()
            .map(|it| i64::from(it as i32))
    };
    let words = |count: i64| usize::try_from(count).map_err(|_| ClassError::Malformed);
    Ok(match code[at] {
        0x10 | 0x12 | 0x15..=0x19 | 0x36..=0x3a | 0xa9 | 0xbc => 2,
        0x11 | 0x13 | 0x14 | IINC | 0x99..=0xa8 | 0xb2..=0xb8 => 3,
        0xbb | 0xbd | 0xc0 | 0xc1 | 0xc6 | 0xc7 => 3,
        0xc5 => 4,
        0xb9 | 0xba | 0xc8 | 0xc9 => 5,
        WIDE if code.get(at + 1) == Some(&IINC) => 6,
        WIDE => 4,
        TABLE_SWITCH => operands + 16 + 4 * words(word(2)? - word(1)?)?,
        LOOKUP_SWITCH => operands + 8 + 8 * words(word(1)?)?,
        0xca.. => return Err(ClassError::Malformed),
        _ => 1,
    })
}
