//! Stack map frames. The compiler's frames are kept and moved, since computing new ones would
//! require loading every class that the method names.

use super::reader::{ByteReader, ClassError, Result, put};
use super::{Method, Pool};

const FULL_FRAME: u8 = 255;

/// The type of a local variable or of an operand.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum VerificationType {
    Top,
    Integer,
    Float,
    Double,
    Long,
    Null,
    UninitializedThis,
    Object(u16),
    /// The result of the `new` instruction at this offset, before its constructor has run.
    Uninitialized(u16),
}

pub(super) struct Frame {
    pub(super) offset: usize,
    pub(super) locals: Vec<VerificationType>,
    pub(super) stack: Vec<VerificationType>,
}

impl VerificationType {
    const PLAIN: [Self; 7] = [
        Self::Top,
        Self::Integer,
        Self::Float,
        Self::Double,
        Self::Long,
        Self::Null,
        Self::UninitializedThis,
    ];

    pub(super) fn width(self) -> usize {
        if matches!(self, Self::Double | Self::Long) { 2 } else { 1 }
    }

    fn read_many(reader: &mut ByteReader, count: impl Into<usize>) -> Result<Vec<Self>> {
        let read = |_| match reader.u8()? {
            7 => reader.u16().map(Self::Object),
            8 => reader.u16().map(Self::Uninitialized),
            tag => Self::PLAIN.get(usize::from(tag)).copied().ok_or(ClassError::Malformed),
        };
        (0..count.into()).map(read).collect()
    }

    fn write(self, out: &mut Vec<u8>) {
        match self {
            Self::Object(class) => out.extend([7].into_iter().chain(class.to_be_bytes())),
            Self::Uninitialized(offset) => out.extend([8].into_iter().chain(offset.to_be_bytes())),
            plain => out.extend(Self::PLAIN.iter().position(|&it| it == plain).map(|it| it as u8)),
        }
    }
}

/// The locals at the start of a method, to which the first frame is relative.
pub(super) fn parameters(
    method: &Method,
    this: u16,
    pool: &mut Pool,
) -> Result<Vec<VerificationType>> {
    let receiver = if method.name == "<init>" {
        VerificationType::UninitializedThis
    } else {
        VerificationType::Object(this)
    };
    let mut locals = Vec::from_iter((!method.is_static()).then_some(receiver));
    let mut rest = method.descriptor.get(1..).unwrap_or_default();
    while rest.first() != Some(&b')') {
        let element = rest.iter().position(|&byte| byte != b'[').ok_or(ClassError::Malformed)?;
        let end = match rest[element] {
            b'L' => rest.iter().position(|&byte| byte == b';').ok_or(ClassError::Malformed)?,
            _ => element,
        };
        locals.push(match &rest[..=end] {
            b"J" => VerificationType::Long,
            b"D" => VerificationType::Double,
            b"F" => VerificationType::Float,
            [_] => VerificationType::Integer,
            [b'L', class @ .., _] => VerificationType::Object(pool.add_class(class)?),
            array => VerificationType::Object(pool.add_class(array)?),
        });
        rest = &rest[end + 1..];
    }
    Ok(locals)
}

pub(super) fn read(table: &[u8], mut locals: Vec<VerificationType>) -> Result<Vec<Frame>> {
    let mut reader = ByteReader::new(table);
    let mut frames = Vec::<Frame>::new();
    for _ in 0..reader.u16()? {
        let kind = reader.u8()?;
        let step = if kind < 128 { u16::from(kind % 64) } else { reader.u16()? };
        let mut stack = Vec::new();
        match kind {
            0..64 | 251 => {}
            64..128 | 247 => stack = VerificationType::read_many(&mut reader, 1u8)?,
            248..251 => locals.truncate(locals.len().saturating_sub(usize::from(251 - kind))),
            252..FULL_FRAME => locals.extend(VerificationType::read_many(&mut reader, kind - 251)?),
            FULL_FRAME => {
                locals = reader
                    .u16()
                    .and_then(|count| VerificationType::read_many(&mut reader, count))?;
                stack = reader
                    .u16()
                    .and_then(|count| VerificationType::read_many(&mut reader, count))?;
            }
            _ => return Err(ClassError::Malformed),
        }
        let offset = frames.last().map_or(0, |last| last.offset + 1) + usize::from(step);
        frames.push(Frame { offset, locals: locals.clone(), stack });
    }
    Ok(frames)
}

pub(super) fn write(frames: &[Frame]) -> Result<Vec<u8>> {
    let mut out = Vec::new();
    let mut next = 0;
    put(&mut out, frames.len())?;
    for frame in frames {
        out.push(FULL_FRAME);
        put(&mut out, frame.offset - next)?;
        next = frame.offset + 1;
        for slots in [&frame.locals, &frame.stack] {
            put(&mut out, slots.len())?;
            slots.iter().for_each(|slot| slot.write(&mut out));
        }
    }
    Ok(out)
}
