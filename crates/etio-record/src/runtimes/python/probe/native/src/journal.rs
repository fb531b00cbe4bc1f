//! The lines of the running test, in a mapped file, which outlives a crash or a kill.
//!
//! The file is pairs of 32-bit words: the number of lines and a spare word, then the function and
//! line that ran last, then each line that ran.

use std::ffi::{c_int, c_void};
use std::fs::File;
use std::io::Write;
use std::os::fd::AsRawFd;
use std::path::Path;

const PAIRS: usize = 1 << 17;
const HEADER: usize = 2;
const READ_AND_WRITE: c_int = 3;
const SHARED: c_int = 1;

unsafe extern "C" {
    fn mmap(
        at: *mut c_void,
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
        // A sparse file would turn a full disk into a bus error in the user's test.
        file.write_all(&vec![0; bytes]).ok()?;
        // SAFETY: the file has `bytes` bytes and no other writer, and is never unmapped.
        unsafe {
            let start =
                mmap(std::ptr::null_mut(), bytes, READ_AND_WRITE, SHARED, file.as_raw_fd(), 0);
            (start as isize != -1)
                .then(|| Self(std::slice::from_raw_parts_mut(start.cast(), PAIRS)))
        }
    }

    pub(crate) fn clear(&mut self) {
        self.0[..HEADER].fill([0, 0]);
    }

    pub(crate) fn set_last(&mut self, function: u32, line: u32) {
        self.0[1] = [function, line];
    }

    pub(crate) fn push(&mut self, function: u32, line: u32) {
        if let Some(pair) = self.0.get_mut(HEADER + self.0[0][0] as usize) {
            *pair = [function, line];
            self.0[0][0] += 1;
        }
    }
}
