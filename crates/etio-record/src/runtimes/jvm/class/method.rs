//! A method of a class file.

use super::code::Code;

const STATIC: u16 = 0x0008;

const SYNTHETIC: u16 = 0x1000;

/// The properties of a class that the frames of its methods depend on.
#[derive(Clone, Copy)]
pub(crate) struct Header {
    pub(super) has_frames: bool,
    pub(super) this: u16,
}

pub(crate) struct Method<'a> {
    pub(super) access: u16,
    pub(crate) name: String,
    /// The descriptor, in the JVM's modified UTF-8.
    pub(crate) descriptor: &'a [u8],
    pub(crate) code: Code<'a>,
    /// Where the content of the method's `Code` attribute lies in the file.
    pub(super) range: std::ops::Range<usize>,
    /// The new content of that attribute, once code has been inserted.
    pub(super) woven: Option<Vec<u8>>,
}

impl Method<'_> {
    pub(crate) fn is_static(&self) -> bool {
        self.access & STATIC != 0
    }

    /// Whether the compiler generated the method.
    pub(crate) fn is_synthetic(&self) -> bool {
        self.access & SYNTHETIC != 0
    }
}
