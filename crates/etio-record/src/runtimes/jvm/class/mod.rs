//! Reads a class file as far as probes need, and writes it back with code put into its methods.
//! All else keeps its bytes.

mod code;
mod frames;
mod pool;
mod reader;
mod weave;

pub(crate) use self::code::{Code, Local};
pub(crate) use self::frames::Slot;
pub(crate) use self::pool::Pool;
use self::reader::Reader;
pub(crate) use self::reader::{ClassError, Result};
pub(crate) use self::weave::Weave;

const MAGIC: u32 = 0xcafe_babe;
/// Java 6 brought stack map frames.
const FIRST_WITH_FRAMES: u16 = 50;
const STATIC: u16 = 0x0008;
const SYNTHETIC: u16 = 0x1000;

pub(crate) struct Class<'a> {
    bytes: &'a [u8],
    pub(crate) pool: Pool<'a>,
    pub(crate) header: Header,
    pub(crate) name: String,
    /// The name of its source file, without a directory.
    pub(crate) source: Option<String>,
    /// Those with code.
    pub(crate) methods: Vec<Method<'a>>,
}

/// What the frames of each method depend on.
#[derive(Clone, Copy)]
pub(crate) struct Header {
    has_frames: bool,
    this: u16,
}

pub(crate) struct Method<'a> {
    access: u16,
    pub(crate) name: String,
    /// In the JVM's own variant of UTF-8.
    pub(crate) descriptor: &'a [u8],
    pub(crate) code: Code<'a>,
    /// Where the content of its `Code` attribute lies in the file.
    place: std::ops::Range<usize>,
    /// That content, once it is woven.
    woven: Option<Vec<u8>>,
}

impl<'a> Class<'a> {
    pub(crate) fn parse(bytes: &'a [u8]) -> Result<Self> {
        let mut reader = Reader::new(bytes);
        if reader.u32()? != MAGIC {
            return Err(ClassError::Malformed);
        }
        let (_minor, major) = (reader.u16()?, reader.u16()?);
        let pool = Pool::read(&mut reader)?;
        let (_access, this, _super) = (reader.u16()?, reader.u16()?, reader.u16()?);
        let interfaces = reader.u16()?;
        reader.take(2 * usize::from(interfaces))?;
        for _field in 0..reader.u16()? {
            reader.take(6)?;
            reader.attributes(&pool)?;
        }
        let mut methods = Vec::new();
        for _ in 0..reader.u16()? {
            let (access, name, descriptor) = (reader.u16()?, reader.u16()?, reader.u16()?);
            for attribute in reader.attributes(&pool)?.into_iter().filter(|it| it.name == b"Code") {
                methods.push(Method {
                    access,
                    name: pool.text(name)?,
                    descriptor: pool.bytes(descriptor)?,
                    code: Code::parse(attribute.content, &pool)?,
                    place: attribute.start..attribute.start + attribute.content.len(),
                    woven: None,
                });
            }
        }
        let source = reader.attributes(&pool)?.into_iter().find(|it| it.name == b"SourceFile");
        let source = source.map(|it| pool.text(Reader::new(it.content).u16()?)).transpose()?;
        let header = Header { has_frames: major >= FIRST_WITH_FRAMES, this };
        Ok(Self { bytes, name: pool.class_name(this)?, pool, header, source, methods })
    }

    pub(crate) fn to_bytes(&self) -> Vec<u8> {
        let mut out = self.bytes[..8].to_vec();
        let mut copied = 8 + self.pool.write(&mut out);
        for method in &self.methods {
            if let Some(woven) = &method.woven {
                out.extend(&self.bytes[copied..method.place.start - 4]);
                out.extend((woven.len() as u32).to_be_bytes());
                out.extend(woven);
                copied = method.place.end;
            }
        }
        out.extend(&self.bytes[copied..]);
        out
    }
}

impl Method<'_> {
    pub(crate) fn is_static(&self) -> bool {
        self.access & STATIC != 0
    }

    /// The compiler made it up.
    pub(crate) fn is_synthetic(&self) -> bool {
        self.access & SYNTHETIC != 0
    }

    /// After an error the method stays as it was.
    pub(crate) fn weave(&mut self, weave: &Weave, header: Header, pool: &mut Pool) -> Result<()> {
        self.woven = Some(weave.apply(self, header, pool)?);
        Ok(())
    }
}
