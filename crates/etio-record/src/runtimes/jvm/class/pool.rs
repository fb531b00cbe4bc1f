//! The constant pool. Entries are only appended, so that existing indices stay valid.

use rustc_hash::FxHashMap;

use super::reader::{Attribute, ByteReader, ClassError, Result, put};

const TEXT: u8 = 1;
const INTEGER: u8 = 3;
const LONG: u8 = 5;
const DOUBLE: u8 = 6;
const CLASS: u8 = 7;
const STRING: u8 = 8;
const FIELD: u8 = 9;
const METHOD: u8 = 10;
const NAME_AND_TYPE: u8 = 12;

pub(crate) struct Pool<'a> {
    /// The bytes of each entry, including its tag. The slice is empty at index 0, and after a
    /// constant that takes two slots.
    entries: Vec<&'a [u8]>,
    original: &'a [u8],
    added: Vec<u8>,
    indices: FxHashMap<Vec<u8>, u16>,
}

impl<'a> Pool<'a> {
    pub(super) fn read(reader: &mut ByteReader<'a>) -> Result<Self> {
        let count = usize::from(reader.u16()?);
        let start = reader.at;
        let mut entries = vec![&[][..]];
        while entries.len() < count {
            let begins = reader.at;
            let tag = reader.u8()?;
            let length = match tag {
                TEXT => usize::from(reader.u16()?),
                CLASS | STRING | 16 | 19 | 20 => 2,
                15 => 3,
                INTEGER | 4 | FIELD..=NAME_AND_TYPE | 17 | 18 => 4,
                LONG | DOUBLE => 8,
                _ => return Err(ClassError::Malformed),
            };
            reader.take(length)?;
            entries.push(&reader.bytes[begins..reader.at]);
            entries.extend(matches!(tag, LONG | DOUBLE).then_some(&[][..]));
        }
        let original = &reader.bytes[start..reader.at];
        Ok(Self { entries, original, added: Vec::new(), indices: FxHashMap::default() })
    }

    /// Writes the pool, and returns the length that it had in the original file.
    pub(super) fn write(&self, out: &mut Vec<u8>) -> usize {
        out.extend(((self.entries.len() + self.indices.len()) as u16).to_be_bytes());
        out.extend(self.original.iter().chain(&self.added));
        2 + self.original.len()
    }

    /// Reads a list of attributes, whose names are in this pool.
    pub(super) fn read_attributes(
        &self,
        reader: &mut ByteReader<'a>,
    ) -> Result<Vec<Attribute<'a>>> {
        let count = reader.u16()?;
        let read = |_| {
            let name_index = reader.u16()?;
            let length = reader.u32()?;
            let start = reader.at;
            let content = reader.take(length as usize)?;
            Ok(Attribute { name: self.bytes(name_index)?, name_index, start, content })
        };
        (0..count).map(read).collect()
    }

    pub(super) fn bytes(&self, index: u16) -> Result<&'a [u8]> {
        match self.entries.get(usize::from(index)) {
            Some([TEXT, _, _, text @ ..]) => Ok(text),
            _ => Err(ClassError::Malformed),
        }
    }

    pub(super) fn text(&self, index: u16) -> Result<String> {
        Ok(String::from_utf8_lossy(self.bytes(index)?).into_owned())
    }

    pub(super) fn class_name(&self, index: u16) -> Result<String> {
        self.text(self.field_of(index, 0)?)
    }

    /// The name in a reference to a method or a field.
    pub(crate) fn member_name(&self, index: u16) -> Result<String> {
        self.text(self.field_of(self.field_of(index, 1)?, 0)?)
    }

    pub(crate) fn member_type(&self, index: u16) -> Result<String> {
        self.text(self.field_of(self.field_of(index, 1)?, 1)?)
    }

    pub(crate) fn member_class(&self, index: u16) -> Result<String> {
        self.class_name(self.field_of(index, 0)?)
    }

    fn field_of(&self, index: u16, field: usize) -> Result<u16> {
        let bytes = self.entries.get(usize::from(index)).ok_or(ClassError::Malformed)?;
        ByteReader { bytes, at: 1 + 2 * field }.u16()
    }

    fn add(&mut self, tag: u8, content: &[u8]) -> Result<u16> {
        let entry = [&[tag], content].concat();
        if let Some(&index) = self.indices.get(&entry) {
            return Ok(index);
        }
        let count = u16::try_from(self.entries.len() + self.indices.len() + 1);
        let index = count.map_err(|_| ClassError::TooLarge)? - 1;
        self.added.extend(&entry);
        self.indices.insert(entry, index);
        Ok(index)
    }

    pub(super) fn add_text(&mut self, text: &[u8]) -> Result<u16> {
        let mut content = Vec::new();
        put(&mut content, text.len())?;
        content.extend(text);
        self.add(TEXT, &content)
    }

    pub(crate) fn add_class(&mut self, name: impl AsRef<[u8]>) -> Result<u16> {
        let name = self.add_text(name.as_ref())?;
        self.add(CLASS, &name.to_be_bytes())
    }

    pub(crate) fn add_string(&mut self, text: &str) -> Result<u16> {
        let text = self.add_text(text.as_bytes())?;
        self.add(STRING, &text.to_be_bytes())
    }

    pub(crate) fn add_integer(&mut self, value: u32) -> Result<u16> {
        self.add(INTEGER, &value.to_be_bytes())
    }

    /// Adds a reference to a method if the descriptor begins with `(`, and to a field otherwise.
    pub(crate) fn add_member(&mut self, class: &str, name: &str, descriptor: &str) -> Result<u16> {
        let pair = [self.add_text(name.as_bytes())?, self.add_text(descriptor.as_bytes())?];
        let typed = self.add(NAME_AND_TYPE, pair.map(u16::to_be_bytes).as_flattened())?;
        let pair = [self.add_class(class)?, typed];
        let tag = if descriptor.starts_with('(') { METHOD } else { FIELD };
        self.add(tag, pair.map(u16::to_be_bytes).as_flattened())
    }
}
