//! Parses the declarations in a class file.

use noak::reader::AttributeContent;
use noak::reader::attributes::{BootstrapMethod, Code};
use noak::reader::cpool::{Index, Item, Utf8};

use crate::pool::{Attributes, Pool, Result, bad_descriptor};
use crate::{Access, Body, Constant, Malformed, Member, annotations, descriptor, embedded, lower};

/// The major version of a class file is its Java release plus this offset.
const VERSION_OFFSET: u16 = 44;

/// A parsed class file. Class names use slashes, as in `java/lang/Object`. The code of a method is
/// decoded on demand.
pub struct ClassFile {
    pub name: String,
    /// The Java release that the class was compiled for.
    pub release: u16,
    pub access: Access,
    pub superclass: Option<String>,
    pub interfaces: Vec<String>,
    /// The name of the source file, without a directory.
    pub source: Option<String>,
    pub annotations: Vec<String>,
    /// The subset of `annotations` that is visible to reflection.
    pub runtime_annotations: Vec<String>,
    pub fields: Vec<Declaration>,
    pub methods: Vec<Declaration>,
    file: File,
}

/// A field or a method. Its descriptor is well formed.
#[derive(Debug)]
pub struct Declaration {
    pub name: String,
    pub descriptor: String,
    pub access: Access,
    pub annotations: Vec<String>,
    /// The subset of `annotations` that is visible to reflection.
    pub runtime_annotations: Vec<String>,
    /// The value of a constant field of type `String`.
    pub text: Option<String>,
    /// The value of a constant field of type `int` or a narrower type. `false` is stored as 0.
    pub number: Option<i32>,
}

struct Decoded<'a> {
    class: noak::reader::Class<'a>,
    /// The attributes of each method.
    attributes: Vec<Attributes<'a>>,
    bootstraps: Vec<BootstrapMethod<'a>>,
}

self_cell::self_cell!(
    struct File {
        owner: Vec<u8>,
        #[not_covariant]
        dependent: Decoded,
    }
);

impl ClassFile {
    pub fn parse(bytes: Vec<u8>) -> Result<Self> {
        let file = File::try_new(bytes, |bytes| Decoded::new(bytes))?;
        let (fields, methods) = file.with_dependent(|_, decoded| decoded.members())?;
        let Header { name, release, access, superclass, interfaces, source, annotations } =
            file.with_dependent(|_, decoded| decoded.header())?;
        let runtime_annotations = file.with_dependent(|_, decoded| {
            annotations::runtime_types(decoded.pool(), &decoded.class.attributes())
        })?;
        Ok(Self {
            name,
            release,
            access,
            superclass,
            interfaces,
            source,
            annotations,
            runtime_annotations,
            fields,
            methods,
            file,
        })
    }

    /// Calls `read` with the body of the method at this index in `methods`. Returns `None` if the
    /// method has no code.
    pub fn with_body<T>(&self, method: usize, read: impl FnOnce(Body) -> T) -> Result<Option<T>> {
        self.file.with_dependent(|_, decoded| {
            let Some(code) = decoded.code(method)? else { return Ok(None) };
            let Declaration { descriptor, access, .. } = &self.methods[method];
            let body =
                lower::body(descriptor, *access, &code, decoded.pool(), &decoded.bootstraps)?;
            Ok(Some(read(body)))
        })
    }

    /// Returns the lowest and the highest source line on which the method has code.
    pub fn lines(&self, method: usize) -> Option<(u32, u32)> {
        self.file.with_dependent(|_, decoded| {
            let table = lower::line_table(&decoded.code(method).ok()??, decoded.pool());
            let lines = table.iter().map(|&(_, line)| line);
            lines.clone().min().zip(lines.max())
        })
    }

    /// Returns the method in which a local or anonymous class is declared. Returns `None` for other
    /// classes, and for a class that is declared in an initialiser.
    pub fn enclosing_method(&self) -> Option<Member<'static>> {
        self.file.with_dependent(|_, decoded| {
            let pool = decoded.pool();
            let attribute = pool.first(decoded.class.attributes(), "EnclosingMethod").ok()??;
            let AttributeContent::EnclosingMethod(place) = attribute else { return None };
            let Member { class, name, descriptor } =
                pool.member(place.class(), place.method()?).ok()?;
            Some(Member {
                class: class.into_owned().into(),
                name: name.into_owned().into(),
                descriptor: descriptor.into_owned().into(),
            })
        })
    }

    /// Returns every string in the constant pool, which includes the values of annotations.
    pub fn texts(&self) -> Vec<String> {
        self.file.with_dependent(|_, decoded| decoded.pool().texts().map(Into::into).collect())
    }

    /// Returns the class files that this class embeds as constants, either as the initialiser of a
    /// byte array or as a Base64 string.
    pub fn embedded_classes(&self) -> Vec<Self> {
        let files = self.file.with_dependent(|_, decoded| {
            let in_texts = decoded.pool().texts().filter_map(|text| embedded::in_text(&text));
            let codes = (0..self.methods.len()).filter_map(|method| decoded.code(method).ok()?);
            Vec::from_iter(in_texts.chain(codes.flat_map(|code| embedded::in_code(&code))))
        });
        files.into_iter().filter_map(|bytes| Self::parse(bytes).ok()).collect()
    }

    /// Returns the strings in all annotations that are visible to reflection, including those on
    /// members and parameters. A value that is a class or an enum appears as a descriptor.
    pub fn annotation_texts(&self) -> Result<Vec<String>> {
        self.file.with_dependent(|_, decoded| {
            let fields = decoded.class.fields().into_iter().flatten().map(|it| it.attributes());
            let members = fields.chain(decoded.attributes.iter().cloned());
            let mut texts = Vec::new();
            for attributes in members.chain([decoded.class.attributes()]) {
                texts.extend(annotations::texts(decoded.pool(), &attributes)?);
            }
            Ok(texts)
        })
    }

    /// Returns each service that a `module-info` provides, paired with the class that provides it.
    pub(crate) fn provided(&self) -> Result<Vec<(String, String)>> {
        self.file.with_dependent(|_, decoded| {
            let pool = decoded.pool();
            let attributes = pool.named(decoded.class.attributes(), "Module");
            attributes
                .first()
                .map_or(Ok(Vec::new()), |it| crate::module::provided(it.content(), pool))
        })
    }
}

struct Header {
    name: String,
    release: u16,
    access: Access,
    superclass: Option<String>,
    interfaces: Vec<String>,
    source: Option<String>,
    annotations: Vec<String>,
}

impl<'a> Decoded<'a> {
    fn new(bytes: &'a [u8]) -> Result<Self> {
        let class = noak::reader::Class::new(bytes)?;
        let attributes = class.methods().into_iter().flatten().map(|it| it.attributes()).collect();
        let bootstraps = match Pool(class.pool()).first(class.attributes(), "BootstrapMethods")? {
            Some(AttributeContent::BootstrapMethods(table)) => {
                table.methods().into_iter().flatten().collect()
            }
            _ => Vec::new(),
        };
        Ok(Self { class, attributes, bootstraps })
    }

    fn pool(&self) -> Pool<'_, 'a> {
        Pool(self.class.pool())
    }

    fn code(&self, method: usize) -> Result<Option<Code<'a>>> {
        Ok(match self.pool().first(self.attributes[method].clone(), "Code")? {
            Some(AttributeContent::Code(code)) => Some(code),
            _ => None,
        })
    }

    fn header(&self) -> Result<Header> {
        let class = &self.class;
        let pool = self.pool();
        let name = |index| match pool.class(index)? {
            name if name.is_empty() || name.starts_with('[') => {
                Err(Malformed::new("it gives a class an impossible name"))
            }
            name => Ok(name.into_owned()),
        };
        let source = match pool.first(class.attributes(), "SourceFile")? {
            Some(AttributeContent::SourceFile(it)) => Some(pool.text(it.source_file())?.into()),
            _ => None,
        };
        Ok(Header {
            name: name(class.this_class())?,
            release: class.version().major.saturating_sub(VERSION_OFFSET),
            access: class.access_flags(),
            superclass: class.super_class().map(name).transpose()?,
            interfaces: class
                .interfaces()
                .into_iter()
                .map(|it| name(it?))
                .collect::<Result<_>>()?,
            source,
            annotations: annotations::types(pool, &class.attributes())?,
        })
    }

    fn members(&self) -> Result<(Vec<Declaration>, Vec<Declaration>)> {
        let fields = (self.class.fields().into_iter().flatten())
            .map(|it| {
                self.declaration(it.access_flags(), it.name(), it.descriptor(), it.attributes())
            })
            .collect::<Result<Vec<_>>>()?;
        let methods = (self.class.methods().into_iter().flatten())
            .map(|it| {
                self.declaration(it.access_flags(), it.name(), it.descriptor(), it.attributes())
            })
            .collect::<Result<Vec<_>>>()?;
        let is_valid = fields.iter().all(|field| descriptor::is_field(&field.descriptor))
            && methods.iter().all(|method| descriptor::split(&method.descriptor).is_some());
        if is_valid { Ok((fields, methods)) } else { Err(bad_descriptor()) }
    }

    fn declaration(
        &self,
        access: Access,
        name: Index<Utf8<'a>>,
        descriptor: Index<Utf8<'a>>,
        attributes: Attributes<'a>,
    ) -> Result<Declaration> {
        let pool = self.pool();
        let value: Option<Index<Item>> = match pool.first(attributes.clone(), "ConstantValue")? {
            Some(AttributeContent::ConstantValue(it)) => Some(it.value()),
            _ => None,
        };
        let (text, number) = match value.map(|index| pool.constant(index.as_u16())).transpose()? {
            Some(Constant::Text(text)) => (Some(text.into_owned()), None),
            Some(Constant::Integer(number)) => (None, Some(number)),
            _ => (None, None),
        };
        Ok(Declaration {
            name: pool.text(name)?.into_owned(),
            descriptor: pool.text(descriptor)?.into_owned(),
            access,
            annotations: annotations::types(pool, &attributes)?,
            runtime_annotations: annotations::runtime_types(pool, &attributes)?,
            text,
            number,
        })
    }
}
