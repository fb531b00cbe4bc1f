//! Writes the running test's lines to a memory-mapped file, which survives a crash or a kill.
//!
//! The file consists of pairs of 32-bit words. The first pair holds the number of lines and an
//! unused word. The second holds the function and line that ran last. Each further pair holds a
//! function and line that ran.

use std::ffi::{c_int, c_void};
use std::fs::File;
use std::io::Write;
use std::os::fd::AsRawFd;
use std::path::Path;

const PAIRS: usize = 1 << 17;
const HEADER_PAIRS: usize = 2;
// These flags of `mmap` have the same values on Linux and macOS.
const PROT_READ_WRITE: c_int = 3;
const MAP_SHARED: c_int = 1;

unsafe extern "C" {
    fn mmap(
        address: *mut c_void,
        len: usize,
        prot: c_int,
        flags: c_int,
        fd: c_int,
        offset: isize,
    ) -> *mut c_void;
}

pub(crate) struct Journal(&'static mut [[u32; 2]]);

impl Journal {
    pub(crate) fn create(path: &Path) -> Option<Self> {
        let bytes = PAIRS * size_of::<[u32; 2]>();
        let mut file = File::create_new(path).ok()?;
        // Write real zeros. With a sparse file, a full disk would raise SIGBUS in the user's test.
        file.write_all(&vec![0; bytes]).ok()?;
        // SAFETY: the file has `bytes` bytes and no other writer, and is never unmapped.
        unsafe {
            let start =
                mmap(std::ptr::null_mut(), bytes, PROT_READ_WRITE, MAP_SHARED, file.as_raw_fd(), 0);
            (start as isize != -1)
                .then(|| Self(std::slice::from_raw_parts_mut(start.cast(), PAIRS)))
        }
    }

    pub(crate) fn clear(&mut self) {
        self.0[..HEADER_PAIRS].fill([0, 0]);
    }

    pub(crate) fn set_last(&mut self, function: u32, line: u32) {
        self.0[1] = [function, line];
    }

    pub(crate) fn push(&mut self, function: u32, line: u32) {
        if let Some(pair) = self.0.get_mut(HEADER_PAIRS + self.0[0][0] as usize) {
            *pair = [function, line];
            self.0[0][0] += 1;
        }
    }
}
