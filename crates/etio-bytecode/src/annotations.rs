//! The types of annotations.
//!
//! noak decodes their values by recursion, which a deep nest would take past the end of the stack.
//! We need no values, and step over them in a loop.

use noak::reader::cpool::Index;

use crate::pool::{Attributes, Pool, Result};
use crate::{Malformed, descriptor};

pub(crate) fn types<'a>(pool: Pool<'_, 'a>, attributes: &Attributes<'a>) -> Result<Vec<String>> {
    let mut types = Vec::new();
    for name in ["RuntimeVisibleAnnotations", "RuntimeInvisibleAnnotations"] {
        for attribute in pool.named(attributes.clone(), name) {
            let mut cursor = Cursor(attribute.content());
            for _ in 0..cursor.number()? {
                let field = pool.text(Index::new(cursor.number()?)?)?;
                types.extend(descriptor::class_of(&field).map(str::to_owned));
                cursor.skip_pairs()?;
            }
        }
    }
    Ok(types)
}

struct Cursor<'a>(&'a [u8]);

/// A list of values that is being skipped.
struct Open {
    left: u16,
    has_names: bool,
}

impl Cursor<'_> {
    fn take<const N: usize>(&mut self) -> Result<[u8; N]> {
        let (taken, rest) =
            self.0.split_first_chunk().ok_or_else(|| Malformed::new("an annotation is cut off"))?;
        self.0 = rest;
        Ok(*taken)
    }

    fn number(&mut self) -> Result<u16> {
        self.take().map(u16::from_be_bytes)
    }

    fn skip_pairs(&mut self) -> Result<()> {
        let mut open = vec![Open { left: self.number()?, has_names: true }];
        while let Some(list) = open.last_mut() {
            if list.left == 0 {
                open.pop();
                continue;
            }
            list.left -= 1;
            if list.has_names {
                self.number()?;
            }
            let ([tag], first) = (self.take()?, self.number()?);
            match tag {
                b'[' => open.push(Open { left: first, has_names: false }),
                b'@' => open.push(Open { left: self.number()?, has_names: true }),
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
        let mut cursor = Cursor(&bytes);
        assert_eq!((cursor.skip_pairs(), cursor.0), (Ok(()), &b"rest"[..]));
    }
}
