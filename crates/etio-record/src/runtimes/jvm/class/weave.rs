//! Inserts straight-line code into a method, and updates everything that refers to instruction
//! offsets.

use rustc_hash::FxHashMap;

use super::code::{Code, LOOKUP_SWITCH, TABLE_SWITCH, padding};
use super::frames::{self, Frame, VerificationType};
use super::reader::{ByteReader, ClassError, Result, put};
use super::{Header, Method, Pool};
use crate::runtimes::jvm::asm::op::ATHROW;

/// No inserted code needs more operand stack than this.
const EXTRA_STACK: usize = 4;

#[derive(Default)]
pub(crate) struct Weave {
    /// Code that runs once on entry, and sets the new locals.
    pub(crate) prologue: Vec<u8>,
    /// The new locals. They follow the method's own, which so keep their numbers.
    pub(crate) locals: Vec<VerificationType>,
    /// Code to insert before an instruction, by its offset. A jump to the instruction runs this
    /// code first.
    pub(crate) before: FxHashMap<usize, Vec<u8>>,
    /// Code that runs when an exception leaves the method.
    pub(crate) on_throw: Option<Vec<u8>>,
}

/// For each old offset: the new offset of the code inserted before the instruction, and that of the
/// instruction itself.
struct OffsetMap(Vec<Option<(usize, usize)>>);

impl OffsetMap {
    fn of(&self, old: impl TryInto<usize>) -> Result<(usize, usize)> {
        old.try_into().ok().and_then(|old| *self.0.get(old)?).ok_or(ClassError::Malformed)
    }

    fn target(&self, old: impl TryInto<usize>) -> Result<usize> {
        Ok(self.of(old)?.0)
    }

    /// Like `target`, but a range that started at 0 also covers the prologue, as the first line and
    /// the parameters must.
    fn start(&self, old: u16) -> Result<usize> {
        if old == 0 { Ok(0) } else { self.target(old) }
    }
}

impl Weave {
    /// Inserts the code into the method. After an error the method stays as it was.
    pub(crate) fn apply(&self, method: &mut Method, header: Header, pool: &mut Pool) -> Result<()> {
        method.woven = Some(self.code_attribute(method, header, pool)?);
        Ok(())
    }

    /// The content of the new `Code` attribute.
    fn code_attribute(&self, method: &Method, header: Header, pool: &mut Pool) -> Result<Vec<u8>> {
        let code = &method.code;
        let moves = self.moves(code);
        let body = self.prologue.len();
        let end = moves.target(code.length)?;
        let instructions = self.instructions(code, &moves)?;
        let mut out = Vec::with_capacity(2 * instructions.len());
        put(&mut out, usize::from(code.max_stack) + EXTRA_STACK)?;
        put(&mut out, usize::from(code.max_locals) + self.locals.len())?;
        // The length field has four bytes, but its value must fit in two.
        put(&mut out, 0)?;
        put(&mut out, instructions.len())?;
        out.extend(instructions);

        put(&mut out, code.handlers.len() + usize::from(self.on_throw.is_some()))?;
        for &[start, end, handler, class] in &code.handlers {
            [start, end, handler]
                .into_iter()
                .try_for_each(|old| put(&mut out, moves.target(old)?))?;
            put(&mut out, class)?;
        }
        if self.on_throw.is_some() {
            [body, end, end, 0].into_iter().try_for_each(|number| put(&mut out, number))?;
        }

        let mut attributes = debug_tables(code, &moves)?;
        if header.has_frames {
            let table = self.frames(method, &moves, header, pool)?;
            attributes.push((pool.add_text(b"StackMapTable")?, table));
        }
        put(&mut out, attributes.len())?;
        for (name, content) in attributes {
            put(&mut out, name)?;
            out.extend((content.len() as u32).to_be_bytes().into_iter().chain(content));
        }
        Ok(out)
    }

    fn moves(&self, code: &Code) -> OffsetMap {
        let mut moves = vec![None; code.length + 1];
        let mut next = self.prologue.len();
        for &(old, bytes) in &code.instructions {
            let new = next + self.before.get(&old).map_or(0, Vec::len);
            moves[old] = Some((next, new));
            next = new + bytes.len();
            if matches!(bytes[0], TABLE_SWITCH | LOOKUP_SWITCH) {
                next = next + padding(new) - padding(old);
            }
        }
        moves[code.length] = Some((next, next));
        OffsetMap(moves)
    }

    fn instructions(&self, code: &Code, moves: &OffsetMap) -> Result<Vec<u8>> {
        let mut out = self.prologue.clone();
        for &(old, bytes) in &code.instructions {
            out.extend(self.before.get(&old).into_iter().flatten());
            let new = out.len();
            let moved = |distance: i32| {
                let target = moves.target(old as i64 + i64::from(distance))?;
                Ok(target as i32 - new as i32)
            };
            out.push(bytes[0]);
            match *bytes {
                [0x99..=0xa8 | 0xc6 | 0xc7, high, low] => {
                    let distance = i16::try_from(moved(i16::from_be_bytes([high, low]).into())?);
                    out.extend(distance.map_err(|_| ClassError::TooLarge)?.to_be_bytes());
                }
                [0xc8 | 0xc9, a, b, c, d] => {
                    out.extend(moved(i32::from_be_bytes([a, b, c, d]))?.to_be_bytes());
                }
                [kind @ (TABLE_SWITCH | LOOKUP_SWITCH), ..] => {
                    out.resize(new + 1 + padding(new), 0);
                    for (at, &word) in bytes[1 + padding(old)..].as_chunks().0.iter().enumerate() {
                        // After the default, a table switch has two bounds and the jumps, and a
                        // lookup switch has a count and pairs.
                        let is_jump = at == 0 || at >= 3 && (kind == TABLE_SWITCH || at % 2 == 1);
                        let word = i32::from_be_bytes(word);
                        out.extend(if is_jump { moved(word)? } else { word }.to_be_bytes());
                    }
                }
                _ => out.extend(&bytes[1..]),
            }
        }
        out.extend(self.on_throw.iter().flat_map(|code| code.iter().chain(&[ATHROW])));
        Ok(out)
    }

    fn frames(
        &self,
        method: &Method,
        moves: &OffsetMap,
        header: Header,
        pool: &mut Pool,
    ) -> Result<Vec<u8>> {
        let code = &method.code;
        let mut frames = match code.attributes.iter().find(|it| it.name == b"StackMapTable") {
            Some(it) => frames::read(it.content, frames::parameters(method, header.this, pool)?)?,
            None => Vec::new(),
        };
        if frames.last().is_some_and(|last| last.offset >= code.length) {
            return Err(ClassError::Malformed);
        }
        if self.on_throw.is_some() {
            let stack = vec![VerificationType::Object(pool.add_class("java/lang/Throwable")?)];
            frames.push(Frame { offset: code.length, locals: Vec::new(), stack });
        }
        for Frame { offset, locals, stack } in &mut frames {
            *offset = moves.target(*offset)?;
            for slot in locals.iter_mut().chain(stack) {
                if let VerificationType::Uninitialized(made_at) = slot {
                    *made_at = moves.of(*made_at)?.1 as u16;
                }
            }
            let used: usize = locals.iter().map(|slot| slot.width()).sum();
            locals.extend((used..code.max_locals.into()).map(|_| VerificationType::Top));
            locals.extend(&self.locals);
        }
        frames::write(&frames)
    }
}

/// Updates the tables that stack traces and debuggers read. Other attributes may hold offsets too,
/// so they are dropped.
fn debug_tables(code: &Code, moves: &OffsetMap) -> Result<Vec<(u16, Vec<u8>)>> {
    let mut tables = Vec::new();
    for attribute in &code.attributes {
        let mut reader = ByteReader::new(attribute.content);
        let rows: Vec<Vec<usize>> = match attribute.name {
            b"LineNumberTable" => (reader.table()?.into_iter())
                .filter_map(|[start, line]| Some(vec![moves.start(start).ok()?, line.into()]))
                .collect(),
            b"LocalVariableTable" | b"LocalVariableTypeTable" => (reader.table()?.into_iter())
                .filter_map(|[start, length, name, kind, slot]| {
                    let end = moves.target(usize::from(start) + usize::from(length)).ok()?;
                    let start = moves.start(start).ok()?;
                    Some(vec![start, end - start, name.into(), kind.into(), slot.into()])
                })
                .collect(),
            _ => continue,
        };
        let mut table = Vec::new();
        put(&mut table, rows.len())?;
        rows.into_iter().flatten().try_for_each(|number| put(&mut table, number))?;
        tables.push((attribute.name_index, table));
    }
    Ok(tables)
}
