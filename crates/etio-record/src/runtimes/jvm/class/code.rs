//! A method's instructions, and the tables that point at them.

use super::Pool;
use super::reader::{Attribute, ClassError, Reader, Result};
use crate::runtimes::jvm::asm::op::{INCREMENT, INVOKE, INVOKE_INTERFACE, NOTHING, WIDE};

pub(super) const TABLE_SWITCH: u8 = 0xaa;
pub(super) const LOOKUP_SWITCH: u8 = 0xab;

pub(crate) struct Code<'a> {
    pub(super) max_stack: u16,
    pub(crate) max_locals: u16,
    /// Each with its offset.
    pub(crate) instructions: Vec<(usize, &'a [u8])>,
    pub(super) length: usize,
    /// The start and end of a guarded range, the handler's offset, and the class that it catches.
    pub(super) handlers: Vec<[u16; 4]>,
    /// Where the code of a line starts, and that line.
    pub(crate) lines: Vec<[u16; 2]>,
    pub(super) attributes: Vec<Attribute<'a>>,
}

/// A variable of the source, where the class has a table of them.
pub(crate) struct Local {
    pub(crate) slot: u16,
    /// The offsets between which it is in scope.
    pub(crate) start: usize,
    pub(crate) end: usize,
    pub(crate) name: String,
    /// The first letter of its type.
    pub(crate) kind: u8,
}

impl<'a> Code<'a> {
    pub(super) fn parse(content: &'a [u8], pool: &Pool<'a>) -> Result<Self> {
        let mut reader = Reader::new(content);
        let (max_stack, max_locals, length) =
            (reader.u16()?, reader.u16()?, reader.u32()? as usize);
        let mut code = Reader::new(reader.take(length)?);
        let mut instructions = Vec::new();
        while code.at < length {
            instructions.push((code.at, code.take(length_at(code.bytes, code.at)?)?));
        }
        let (handlers, attributes) = (reader.table()?, reader.attributes(pool)?);
        let mut lines = Vec::new();
        for table in attributes.iter().filter(|it| it.name == b"LineNumberTable") {
            lines.extend(Reader::new(table.content).table::<2>()?);
        }
        Ok(Self { max_stack, max_locals, instructions, length, handlers, lines, attributes })
    }

    pub(crate) fn locals(&self, pool: &Pool) -> Result<Vec<Local>> {
        let mut locals = Vec::new();
        for table in self.attributes.iter().filter(|it| it.name == b"LocalVariableTable") {
            for [start, length, name, kind, slot] in Reader::new(table.content).table()? {
                let (start, name) = (usize::from(start), pool.text(name)?);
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
        let has_line = self.lines.iter().any(|&[_, own]| u32::from(own) == line);
        let instructions = self.instructions.iter().copied().take_while(|_| has_line);
        instructions.filter(|&(offset, _)| line_at(offset) == Some(line)).collect()
    }

    /// A `nop` stays, for whatever points there.
    pub(crate) fn drop_instruction(&mut self, offset: usize) {
        self.instructions.iter_mut().filter(|it| it.0 == offset).for_each(|it| it.1 = &[NOTHING]);
    }

    pub(crate) fn handlers(&self) -> impl Iterator<Item = usize> {
        self.handlers.iter().map(|handler| usize::from(handler[2]))
    }

    /// The pool's index of each method that it calls by name.
    pub(crate) fn invoked(&self) -> impl Iterator<Item = u16> {
        self.instructions.iter().filter_map(|(_, bytes)| match bytes {
            [INVOKE..=INVOKE_INTERFACE, high, low, ..] => Some(u16::from_be_bytes([*high, *low])),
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
        Reader { bytes: code, at: at + operands + 4 * number }.u32().map(|it| i64::from(it as i32))
    };
    let words = |count: i64| usize::try_from(count).map_err(|_| ClassError::Malformed);
    Ok(match code[at] {
        0x10 | 0x12 | 0x15..=0x19 | 0x36..=0x3a | 0xa9 | 0xbc => 2,
        0x11 | 0x13 | 0x14 | INCREMENT | 0x99..=0xa8 | 0xb2..=0xb8 => 3,
        0xbb | 0xbd | 0xc0 | 0xc1 | 0xc6 | 0xc7 => 3,
        0xc5 => 4,
        0xb9 | 0xba | 0xc8 | 0xc9 => 5,
        WIDE if code.get(at + 1) == Some(&INCREMENT) => 6,
        WIDE => 4,
        TABLE_SWITCH => operands + 16 + 4 * words(word(2)? - word(1)?)?,
        LOOKUP_SWITCH => operands + 8 + 8 * words(word(1)?)?,
        0xca.. => return Err(ClassError::Malformed),
        _ => 1,
    })
}
