//! Reads and writes the big-endian numbers of a class file.

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum ClassError {
    #[error("its class file is damaged, or is for a newer Java than etio supports")]
    Malformed,
    #[error("with instrumentation it would be too large for the JVM")]
    TooLarge,
}

pub(crate) type Result<T> = std::result::Result<T, ClassError>;

pub(super) struct ByteReader<'a> {
    pub(super) bytes: &'a [u8],
    pub(super) at: usize,
}

pub(super) struct Attribute<'a> {
    pub(super) name: &'a [u8],
    pub(super) name_index: u16,
    /// The offset of the content within the reader's bytes.
    pub(super) start: usize,
    pub(super) content: &'a [u8],
}

impl<'a> ByteReader<'a> {
    pub(super) fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, at: 0 }
    }

    pub(super) fn take(&mut self, count: usize) -> Result<&'a [u8]> {
        let taken = self.bytes.get(self.at..).and_then(|rest| rest.get(..count));
        self.at += taken.map_or(0, <[u8]>::len);
        taken.ok_or(ClassError::Malformed)
    }

    pub(super) fn u8(&mut self) -> Result<u8> {
        Ok(self.take(1)?[0])
    }

    pub(super) fn u16(&mut self) -> Result<u16> {
        Ok(u16::from_be_bytes([self.u8()?, self.u8()?]))
    }

    pub(super) fn u32(&mut self) -> Result<u32> {
        Ok(u32::from(self.u16()?) << 16 | u32::from(self.u16()?))
    }

    /// Reads a count, and then that many rows of `N` numbers.
    pub(super) fn table<const N: usize>(&mut self) -> Result<Vec<[u16; N]>> {
        let count = usize::from(self.u16()?);
        let numbers = self.take(2 * N * count)?.as_chunks::<2>().0;
        Ok(numbers.as_chunks::<N>().0.iter().map(|row| row.map(u16::from_be_bytes)).collect())
    }
}

/// Appends a number that the format stores in two bytes.
pub(super) fn put(out: &mut Vec<u8>, number: impl TryInto<u16>) -> Result<()> {
    out.extend(number.try_into().map_err(|_| ClassError::TooLarge)?.to_be_bytes());
    Ok(())
}
