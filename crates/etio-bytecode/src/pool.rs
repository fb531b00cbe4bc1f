//! Converts the entries of the constant pool to this crate's types.

use std::borrow::Cow;

use noak::MStr;
use noak::reader::attributes::BootstrapMethod;
use noak::reader::cpool::{self, ConstantPool, Index, Item, MethodKind};
use noak::reader::{Attribute, AttributeContent, DecodeMany};

use crate::{Constant, Dynamic, Handle, Invocation, Malformed, Member, descriptor};

pub(crate) type Result<T> = std::result::Result<T, Malformed>;
pub(crate) type Attributes<'a> = DecodeMany<'a, Attribute<'a>, u16>;

#[derive(Clone, Copy)]
pub(crate) struct Pool<'p, 'a>(pub(crate) &'p ConstantPool<'a>);

impl<'a> Pool<'_, 'a> {
    pub(crate) fn text(self, index: Index<cpool::Utf8<'a>>) -> Result<Cow<'a, str>> {
        Ok(decoded(self.0.get(index)?.content))
    }

    pub(crate) fn texts(self) -> impl Iterator<Item = Cow<'a, str>> {
        self.0.iter().filter_map(|item| match item {
            Item::Utf8(text) => Some(decoded(text.content)),
            _ => None,
        })
    }

    pub(crate) fn class(self, index: Index<cpool::Class<'a>>) -> Result<Cow<'a, str>> {
        let name = self.text(self.0.get(index)?.name)?;
        let is_valid = !name.starts_with('[') || descriptor::is_field(&name);
        if is_valid { Ok(name) } else { Err(Malformed::new("it names an impossible array")) }
    }

    pub(crate) fn field(self, index: u16) -> Result<Member<'a>> {
        let Item::FieldRef(field) = self.item(index)? else { return Err(wrong_kind()) };
        let member = self.member(field.class, field.name_and_type)?;
        if descriptor::is_field(&member.descriptor) { Ok(member) } else { Err(bad_descriptor()) }
    }

    pub(crate) fn method(self, index: u16) -> Result<Member<'a>> {
        let member = match self.item(index)? {
            Item::MethodRef(method) => self.member(method.class, method.name_and_type),
            Item::InterfaceMethodRef(method) => self.member(method.class, method.name_and_type),
            _ => Err(wrong_kind()),
        }?;
        descriptor::split(&member.descriptor).ok_or_else(bad_descriptor)?;
        Ok(member)
    }

    pub(crate) fn constant(self, index: u16) -> Result<Constant<'a>> {
        Ok(match self.item(index)? {
            Item::String(text) => Constant::Text(self.text(text.string)?),
            Item::Class(_) => Constant::Class(self.class(Index::new(index)?)?),
            Item::MethodType(it) => Constant::MethodType(self.text(it.descriptor)?),
            Item::MethodHandle(handle) => Constant::Handle(self.handle(&handle)?),
            Item::Integer(integer) => Constant::Integer(integer.value),
            Item::Float(_) => Constant::Other("F".into()),
            Item::Long(_) => Constant::Other("J".into()),
            Item::Double(_) => Constant::Other("D".into()),
            Item::Dynamic(it) => {
                let field = self.text(self.0.get(it.name_and_type)?.descriptor)?;
                descriptor::is_field(&field)
                    .then_some(Constant::Other(field))
                    .ok_or_else(bad_descriptor)?
            }
            _ => return Err(wrong_kind()),
        })
    }

    pub(crate) fn dynamic(self, index: u16, table: &[BootstrapMethod<'a>]) -> Result<Dynamic<'a>> {
        let Item::InvokeDynamic(site) = self.item(index)? else { return Err(wrong_kind()) };
        let entry = table.get(usize::from(site.bootstrap_method_attr)).ok_or_else(wrong_kind)?;
        let Handle::Method(_, bootstrap) = self.handle(self.0.get(entry.method_ref())?)? else {
            return Err(wrong_kind());
        };
        let constants = entry.arguments().into_iter().map(|index| self.constant(index?.as_u16()));
        let signature = self.0.get(site.name_and_type)?;
        Ok(Dynamic {
            name: self.text(signature.name)?,
            descriptor: self.text(signature.descriptor)?,
            bootstrap,
            constants: constants.collect::<Result<_>>()?,
        })
    }

    /// Returns the attributes with this name, without decoding them.
    pub(crate) fn named(self, all: Attributes<'a>, name: &str) -> Vec<Attribute<'a>> {
        let is_wanted = |attribute: &Attribute<'a>| {
            self.0.get(attribute.name()).is_ok_and(|it| it.content.as_bytes() == name.as_bytes())
        };
        all.into_iter().flatten().filter(is_wanted).collect()
    }

    pub(crate) fn first(
        self,
        all: Attributes<'a>,
        name: &str,
    ) -> Result<Option<AttributeContent<'a>>> {
        Ok(self.named(all, name).first().map(|it| it.read_content(self.0)).transpose()?)
    }

    fn item(self, index: u16) -> Result<Item<'a>> {
        Ok(self.0.get(Index::<Item>::new(index)?)?.clone())
    }

    pub(crate) fn member(
        self,
        class: Index<cpool::Class<'a>>,
        signature: Index<cpool::NameAndType<'a>>,
    ) -> Result<Member<'a>> {
        let signature = self.0.get(signature)?;
        Ok(Member {
            class: self.class(class)?,
            name: self.text(signature.name)?,
            descriptor: self.text(signature.descriptor)?,
        })
    }

    fn handle(self, handle: &cpool::MethodHandle<'a>) -> Result<Handle<'a>> {
        let index = handle.reference.as_u16();
        let how = match handle.kind {
            MethodKind::InvokeStatic => Invocation::Static,
            MethodKind::InvokeSpecial | MethodKind::NewInvokeSpecial => Invocation::Special,
            MethodKind::InvokeVirtual | MethodKind::InvokeInterface => Invocation::Virtual,
            _ => return Ok(Handle::Field(self.field(index)?)),
        };
        Ok(Handle::Method(how, self.method(index)?))
    }
}

fn decoded(text: &MStr) -> Cow<'_, str> {
    text.to_str().map_or_else(|| Cow::Owned(text.chars_lossy().collect()), Cow::Borrowed)
}

fn wrong_kind() -> Malformed {
    Malformed::new("it refers to a constant of the wrong kind")
}

pub(crate) fn bad_descriptor() -> Malformed {
    Malformed::new("it has a malformed descriptor")
}
