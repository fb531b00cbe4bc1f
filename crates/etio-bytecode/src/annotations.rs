//! Reads the types of annotations and the strings among their values.
//!
//! noak decodes values recursively, so deeply nested ones would overflow the stack. This module
//! skips over them in a loop instead.

use noak::reader::cpool::Index;

use crate::cursor::Cursor;
use crate::descriptor;
use crate::pool::{Attributes, Pool, Result};

const TRUNCATED: &str = "an annotation is cut off";
const VISIBLE: &str = "RuntimeVisibleAnnotations";
const INVISIBLE: &str = "RuntimeInvisibleAnnotations";

pub(crate) fn types<'a>(pool: Pool<'_, 'a>, attributes: &Attributes<'a>) -> Result<Vec<String>> {
    Ok([types_in(pool, attributes, VISIBLE)?, types_in(pool, attributes, INVISIBLE)?].concat())
}

/// Returns the types of the annotations that are visible to reflection.
pub(crate) fn runtime_types<'a>(
    pool: Pool<'_, 'a>,
    attributes: &Attributes<'a>,
) -> Result<Vec<String>> {
    types_in(pool, attributes, VISIBLE)
}

fn types_in<'a>(
    pool: Pool<'_, 'a>,
    attributes: &Attributes<'a>,
    attribute_name: &str,
) -> Result<Vec<String>> {
    let mut types = Vec::new();
    for attribute in pool.named(attributes.clone(), attribute_name) {
        let mut cursor = Cursor { rest: attribute.content(), truncation_message: TRUNCATED };
        for _ in 0..cursor.number()? {
            let field = pool.text(Index::new(cursor.number()?)?)?;
            types.extend(descriptor::class_of(&field).map(str::to_owned));
            cursor.skip_pairs(&mut |_| {})?;
        }
    }
    Ok(types)
}

/// Returns the strings in the annotations that are visible to reflection, including the descriptors
/// of the classes, enums and annotations that they mention.
pub(crate) fn texts<'a>(pool: Pool<'_, 'a>, attributes: &Attributes<'a>) -> Result<Vec<String>> {
    let cursors = |name| {
        let found = pool.named(attributes.clone(), name).into_iter();
        found.map(|it| Cursor { rest: it.content(), truncation_message: TRUNCATED })
    };
    let mut indices = Vec::new();
    let mut note = |index| indices.push(index);
    for mut cursor in cursors(VISIBLE) {
        cursor.skip_annotations(&mut note)?;
    }
    for mut cursor in cursors("RuntimeVisibleParameterAnnotations") {
        let [parameters] = cursor.take()?;
        for _ in 0..parameters {
            cursor.skip_annotations(&mut note)?;
        }
    }
    for mut cursor in cursors("AnnotationDefault") {
        cursor.skip_values(ValueList { left: 1, has_names: false }, &mut note)?;
    }
    indices.into_iter().map(|index| Ok(pool.text(Index::new(index)?)?.into_owned())).collect()
}

/// A list of values that is being skipped.
struct ValueList {
    left: u16,
    has_names: bool,
}

/// Each of these methods calls `note` with the constant pool index of each string that it skips.
impl Cursor<'_> {
    fn skip_annotations(&mut self, note: &mut impl FnMut(u16)) -> Result<()> {
        for _ in 0..self.number()? {
            note(self.number()?);
            self.skip_pairs(note)?;
        }
        Ok(())
    }

    fn skip_pairs(&mut self, note: &mut impl FnMut(u16)) -> Result<()> {
        let pairs = ValueList { left: self.number()?, has_names: true };
        self.skip_values(pairs, note)
    }

    fn skip_values(&mut self, values: ValueList, note: &mut impl FnMut(u16)) -> Result<()> {
        let mut pending = vec![values];
        while let Some(list) = pending.last_mut() {
            if list.left == 0 {
                pending.pop();
                continue;
            }
            list.left -= 1;
            if list.has_names {
                self.number()?;
            }
            let [tag] = self.take()?;
            let first = self.number()?;
            if b"sce@".contains(&tag) {
                note(first);
            }
            match tag {
                b'[' => pending.push(ValueList { left: first, has_names: false }),
                b'@' => pending.push(ValueList { left: self.number()?, has_names: true }),
                b'e' => _ = self.number()?,
                _ => {}
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_nest_of_a_million_arrays_is_stepped_over() {
        let bytes = [&b"\0\x01\0\x07"[..], &b"[\0\x01".repeat(1_000_000), b"I\0\x07rest"].concat();
        let mut cursor = Cursor { rest: &bytes, truncation_message: TRUNCATED };
        assert_eq!((cursor.skip_pairs(&mut |_| {}), cursor.rest), (Ok(()), &b"rest"[..]));
    }
}
