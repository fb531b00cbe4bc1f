//! Parses the `Module` attribute. noak's reader cannot be used, because it rejects a `requires`
//! without a version, which is valid.

use noak::reader::cpool::Index;

use crate::cursor::Cursor;
use crate::pool::{Pool, Result};

/// Returns each service that the module provides, paired with a class that provides it.
pub(crate) fn provided(attribute: &[u8], pool: Pool) -> Result<Vec<(String, String)>> {
    let mut words = Cursor { rest: attribute, truncation_message: "its module is cut off" };
    // Skip the module's name, flags and version, and then its `requires`, `exports`, `opens` and
    // `uses` tables.
    words.skip(3)?;
    words.skip_list(3)?;
    for _ in 0..2 {
        for _ in 0..words.number()? {
            words.skip(2)?;
            words.skip_list(1)?;
        }
    }
    words.skip_list(1)?;
    let class = |index| -> Result<String> { Ok(pool.class(Index::new(index)?)?.into_owned()) };
    let mut pairs = Vec::new();
    for _ in 0..words.number()? {
        let service = class(words.number()?)?;
        for _ in 0..words.number()? {
            pairs.push((service.clone(), class(words.number()?)?));
        }
    }
    Ok(pairs)
}

impl Cursor<'_> {
    fn skip(&mut self, count: usize) -> Result<()> {
        (0..count).try_for_each(|_| self.number().map(drop))
    }

    fn skip_list(&mut self, width: usize) -> Result<()> {
        let count = self.number()?;
        self.skip(usize::from(count) * width)
    }
}
