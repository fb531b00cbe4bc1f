//! The `Module` attribute. noak's reader refuses a `requires` with no version, which is valid.

use noak::reader::cpool::Index;

use crate::Malformed;
use crate::pool::{Pool, Result};

/// Each service, with a class that provides it.
pub(crate) fn provided(attribute: &[u8], pool: Pool) -> Result<Vec<(String, String)>> {
    let mut words = Words(attribute);
    // Its name, flags and version; then `requires`, `exports`, `opens` and `uses`.
    words.skip(3)?;
    words.skip_list(3)?;
    for _ in 0..2 {
        for _ in 0..words.next()? {
            words.skip(2)?;
            words.skip_list(1)?;
        }
    }
    words.skip_list(1)?;
    let class = |index| -> Result<String> { Ok(pool.class(Index::new(index)?)?.into_owned()) };
    let mut pairs = Vec::new();
    for _ in 0..words.next()? {
        let service = class(words.next()?)?;
        for _ in 0..words.next()? {
            pairs.push((service.clone(), class(words.next()?)?));
        }
    }
    Ok(pairs)
}

struct Words<'a>(&'a [u8]);

impl Words<'_> {
    fn next(&mut self) -> Result<u16> {
        let (word, rest) =
            self.0.split_first_chunk().ok_or_else(|| Malformed::new("its module is cut off"))?;
        self.0 = rest;
        Ok(u16::from_be_bytes(*word))
    }

    fn skip(&mut self, count: usize) -> Result<()> {
        (0..count).try_for_each(|_| self.next().map(drop))
    }

    fn skip_list(&mut self, width: usize) -> Result<()> {
        let count = self.next()?;
        self.skip(usize::from(count) * width)
    }
}
