//! The bytes of an attribute that we read ourselves.

use crate::Malformed;
use crate::pool::Result;

pub(crate) struct Cursor<'a> {
    pub(crate) rest: &'a [u8],
    /// What to say if they end too soon.
    pub(crate) if_short: &'static str,
}

impl Cursor<'_> {
    pub(crate) fn take<const N: usize>(&mut self) -> Result<[u8; N]> {
        let (taken, rest) =
            self.rest.split_first_chunk().ok_or_else(|| Malformed::new(self.if_short))?;
        self.rest = rest;
        Ok(*taken)
    }

    pub(crate) fn number(&mut self) -> Result<u16> {
        self.take().map(u16::from_be_bytes)
    }
}
