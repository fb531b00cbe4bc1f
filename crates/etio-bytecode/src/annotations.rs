//! The types of annotations.
//!
//! noak decodes their values by recursion, which a deep nest would take past the end of the stack.
//! We need no values, and step over them in a loop.

use noak::reader::cpool::Index;

use crate::cursor::Cursor;
use crate::descriptor;
use crate::pool::{Attributes, Pool, Result};

const CUT_OFF: &str = "an annotation is cut off";

pub(crate) fn types<'a>(pool: Pool<'_, 'a>, attributes: &Attributes<'a>) -> Result<Vec<String>> {
    let mut types = Vec::new();
    for name in ["RuntimeVisibleAnnotations", "RuntimeInvisibleAnnotations"] {
        for attribute in pool.named(attributes.clone(), name) {
            let mut cursor = Cursor { rest: attribute.content(), if_short: CUT_OFF };
            for _ in 0..cursor.number()? {
                let field = pool.text(Index::new(cursor.number()?)?)?;
                types.extend(descriptor::class_of(&field).map(str::to_owned));
                cursor.skip_pairs()?;
            }
        }
    }
    Ok(types)
}

/// A list of values that is being skipped.
struct Open {
    left: u16,
    has_names: bool,
}

impl Cursor<'_> {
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
        let mut cursor = Cursor { rest: &bytes, if_short: CUT_OFF };
        assert_eq!((cursor.skip_pairs(), cursor.rest), (Ok(()), &b"rest"[..]));
    }
}
