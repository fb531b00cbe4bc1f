//! Reads a class file as far as instrumentation needs, and writes it back with code inserted into
//! its methods. Everything else keeps its bytes.
//!
//! `etio-bytecode` reads class files with the `noak` crate, but this module cannot. To copy what it
//! does not change, it needs the byte range of each `Code` attribute, and the raw bytes of the
//! constant pool and of each instruction, whereas `noak` gives decoded values. The few names that
//! are only read come from that same pass, so a second parser would add code and remove none.

mod code;
mod frames;
mod method;
mod pool;
mod reader;
mod weave;

pub(crate) use self::code::{Code, Local};
pub(crate) use self::frames::VerificationType;
pub(crate) use self::method::{Header, Method};
pub(crate) use self::pool::Pool;
use self::reader::ByteReader;
pub(crate) use self::reader::{ClassError, Result};
pub(crate) use self::weave::Weave;

const MAGIC: u32 = 0xcafe_babe;
/// Java 6 introduced stack map frames.
const FIRST_WITH_FRAMES: u16 = 50;

pub(crate) struct Class<'a> {
    bytes: &'a [u8],
    pub(crate) pool: Pool<'a>,
    pub(crate) header: Header,
    pub(crate) name: String,
    /// The name of the source file, without a directory.
    pub(crate) source: Option<String>,
    /// The methods that have code.
    pub(crate) methods: Vec<Method<'a>>,
}

impl<'a> Class<'a> {
    pub(crate) fn parse(bytes: &'a [u8]) -> Result<Self> {
        let mut reader = ByteReader::new(bytes);
        if reader.u32()? != MAGIC {
            return Err(ClassError::Malformed);
        }
        let _minor = reader.u16()?;
        let major = reader.u16()?;
        let pool = Pool::read(&mut reader)?;
        let _access = reader.u16()?;
        let this = reader.u16()?;
        let _super = reader.u16()?;
        let interfaces = reader.u16()?;
        reader.take(2 * usize::from(interfaces))?;
        for _field in 0..reader.u16()? {
            reader.take(6)?;
            pool.read_attributes(&mut reader)?;
        }
        let mut methods = Vec::new();
        for _ in 0..reader.u16()? {
            let access = reader.u16()?;
            let name = reader.u16()?;
            let descriptor = reader.u16()?;
            for attribute in
                pool.read_attributes(&mut reader)?.into_iter().filter(|it| it.name == b"Code")
            {
                methods.push(Method {
                    access,
                    name: pool.text(name)?,
                    descriptor: pool.bytes(descriptor)?,
                    code: Code::parse(attribute.content, &pool)?,
                    range: attribute.start..attribute.start + attribute.content.len(),
                    woven: None,
                });
            }
        }
        let source =
            pool.read_attributes(&mut reader)?.into_iter().find(|it| it.name == b"SourceFile");
        let source = source.map(|it| pool.text(ByteReader::new(it.content).u16()?)).transpose()?;
        let header = Header { has_frames: major >= FIRST_WITH_FRAMES, this };
        Ok(Self { bytes, name: pool.class_name(this)?, pool, header, source, methods })
    }

    pub(crate) fn to_bytes(&self) -> Vec<u8> {
        let mut out = self.bytes[..8].to_vec();
        let mut copied = 8 + self.pool.write(&mut out);
        for method in &self.methods {
            if let Some(woven) = &method.woven {
                out.extend(&self.bytes[copied..method.range.start - 4]);
                out.extend((woven.len() as u32).to_be_bytes());
                out.extend(woven);
                copied = method.range.end;
            }
        }
        out.extend(&self.bytes[copied..]);
        out
    }
}
