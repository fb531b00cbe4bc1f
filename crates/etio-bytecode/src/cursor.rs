//! A reader for the bytes of the attributes that are parsed without noak.

use crate::Malformed;
use crate::pool::Result;

pub(crate) struct Cursor<'a> {
    pub(crate) rest: &'a [u8],
    /// The error message for when the bytes end too soon.
    pub(crate) truncation_message: &'static str,
}

impl Cursor<'_> {
    pub(crate) fn take<const N: usize>(&mut self) -> Result<[u8; N]> {
        let (taken, rest) =
            self.rest.split_first_chunk().ok_or_else(|| Malformed::new(self.truncation_message))?;
        self.rest = rest;
        Ok(*taken)
    }

    pub(crate) fn number(&mut self) -> Result<u16> {
        self.take().map(u16::from_be_bytes)
    }
}
