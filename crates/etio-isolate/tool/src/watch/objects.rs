//! Maps each word of memory to the object that it belongs to. An object's *class* is a hash of its
//! origin, and so is the same in every run.

use alloc::vec::Vec;

use super::shadow::Shadow;
use crate::messages::{FREED, GAP, RETURN_ADDRESS, Site};

const WORD: u64 = 8;
const UNNAMED: u32 = 0;
const FIRST_OBJECT: u32 = FREED as u32 + 1;
const CLASSES: u32 = 256;
/// The number of `free` calls that are remembered. Each word's entry in `Objects::names` has the
/// class in its low byte. For a freed block, the higher bits identify the `free` call.
const REMEMBERED_FREES: usize = 1 << 16;
/// Only this many bytes of a larger block are assigned a class.
const MAX_OBJECT_SIZE: u64 = 64 << 20;

/// An execution of a call of `free`.
#[derive(Clone, Copy)]
pub(super) struct Free {
    pub(super) watch_id: u32,
    pub(super) execution: u64,
}

pub(super) struct Objects {
    names: Shadow<u32>,
    frees: Vec<Free>,
    freed: usize,
}

pub(super) fn is_object(class: u64) -> bool {
    class >= FIRST_OBJECT.into()
}

impl Objects {
    pub(super) fn new() -> Self {
        Self { names: Shadow::new(), frees: Vec::new(), freed: 0 }
    }

    #[inline(always)]
    pub(super) fn class_at(&self, address: u64) -> u64 {
        (self.names.get(address / WORD) % CLASSES).into()
    }

    /// Assigns a class to an object. The `origin` of a global variable is its address in the file,
    /// and that of a heap block is the calls that allocated it.
    pub(super) fn name(&mut self, origin: Site, start: u64, size: u64) {
        let hash = (origin.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as u32;
        self.set_name(
            start,
            size.min(MAX_OBJECT_SIZE),
            FIRST_OBJECT + hash % (CLASSES - FIRST_OBJECT),
        );
    }

    pub(super) fn allocated(&mut self, origin: Site, start: u64, size: u64) {
        self.name(origin, start, size);
        for border in [start.wrapping_sub(WORD), start.wrapping_add(size).next_multiple_of(WORD)] {
            if !is_object(self.class_at(border)) {
                self.set_name(border, WORD, GAP as u32);
            }
        }
    }

    /// Marks a block as freed, and returns its size.
    pub(super) fn free(&mut self, start: u64, free: Free) -> u64 {
        let class = self.class_at(start);
        let words = (start..).step_by(WORD as usize);
        let size = words.take_while(|&it| is_object(class) && self.class_at(it) == class).count()
            as u64
            * WORD;
        let number = self.freed % REMEMBERED_FREES;
        match self.frees.get_mut(number) {
            Some(oldest) => *oldest = free,
            None => self.frees.push(free),
        }
        self.freed += 1;
        self.set_name(start, size, number as u32 * CLASSES + FREED as u32);
        size
    }

    pub(super) fn freed_by(&self, address: u64) -> Option<Free> {
        let name = self.names.get(address / WORD);
        self.frees
            .get((name / CLASSES) as usize)
            .copied()
            .filter(|_| u64::from(name % CLASSES) == FREED)
    }

    #[inline(always)]
    pub(super) fn set_return_address(&mut self, address: u64, is_there: bool) {
        self.names.set(address / WORD, 1, if is_there { RETURN_ADDRESS as u32 } else { UNNAMED });
    }

    pub(super) fn forget(&mut self, start: u64, size: u64) {
        self.set_name(start, size, UNNAMED);
    }

    fn set_name(&mut self, start: u64, size: u64, name: u32) {
        self.names.fill(start / WORD, (start % WORD + size).div_ceil(WORD), name);
    }
}
