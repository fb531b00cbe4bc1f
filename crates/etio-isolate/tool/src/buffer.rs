//! Reads the standard output that the C library has buffered and not yet written.

use alloc::vec::Vec;

use crate::valgrind::is_readable;

/// A larger size means that the program has overwritten the buffer's pointers.
const MAX_BYTES: u64 = 16 << 20;

/// The addresses of the C library's pointers to the start and the end of the buffered output.
pub(crate) struct Buffer {
    pub(crate) start: u64,
    pub(crate) end: u64,
}

impl Buffer {
    pub(crate) fn content(&self) -> Option<Vec<u8>> {
        let start = pointer_at(self.start)?;
        let size = pointer_at(self.end)?.checked_sub(start)?;
        if !(1..=MAX_BYTES).contains(&size) || !is_readable(start, size) {
            return None;
        }
        // SAFETY: the range was just checked to be readable, and the program is not running.
        Some(unsafe { core::slice::from_raw_parts(start as *const u8, size as usize) }.to_vec())
    }
}

fn pointer_at(address: u64) -> Option<u64> {
    // SAFETY: the read happens only if `is_readable` accepts these 8 bytes.
    is_readable(address, 8).then(|| unsafe { (address as *const u64).read_unaligned() })
}
