//! Shadow memory: a value for each address of the program.

use crate::valgrind::{Zeroed, zeroed};

/// All addresses of a program under Valgrind fit in this many bits.
const ADDRESS_BITS: u32 = 37;
const PAGE: usize = 1 << 16;
const PAGES: usize = (1 << ADDRESS_BITS) / PAGE;

/// Whether an address is in the main stack, which Valgrind puts near the top of the address space.
pub(super) fn is_on_stack(address: u64) -> bool {
    address >> (ADDRESS_BITS - 2) == 3
}

pub(super) struct Shadow<T: 'static> {
    pages: &'static mut [Option<&'static mut [T; PAGE]>; PAGES],
}

fn split(place: u64) -> (usize, usize) {
    (place as usize / PAGE % PAGES, place as usize % PAGE)
}

impl<T: Zeroed + Copy + Default + PartialEq> Shadow<T> {
    pub(super) fn new() -> Self {
        Self { pages: zeroed() }
    }

    #[inline(always)]
    pub(super) fn get(&self, place: u64) -> T {
        let (page, within) = split(place);
        self.pages[page].as_ref().map_or(T::default(), |page| page[within])
    }

    /// Combines the values of `count` consecutive addresses with `join`.
    #[inline(always)]
    pub(super) fn fold(&self, start: u64, count: u8, mut join: impl FnMut(T, T) -> T) -> T {
        let (page, within) = split(start);
        let Some(page) = &self.pages[page] else { return T::default() };
        let mut all = |values: &[T]| values.iter().fold(T::default(), |all, &it| join(all, it));
        // The common lengths are spelled out, so that the compiler unrolls their loops.
        match (count, page.get(within..within + 8)) {
            (1, _) => page[within],
            (4, Some(values)) => all(&values[..4]),
            (8, Some(values)) => all(values),
            _ => all(&page[within..PAGE.min(within + usize::from(count))]),
        }
    }

    #[inline(always)]
    pub(super) fn set(&mut self, start: u64, count: u8, value: T) {
        let (page, within) = split(start);
        match (count, self.pages[page].as_mut().and_then(|it| it.get_mut(within..within + 8))) {
            (1, Some(values)) => values[0] = value,
            (4, Some(values)) => values[..4].fill(value),
            (8, Some(values)) => values.fill(value),
            _ => self.fill(start, count.into(), value),
        }
    }

    #[inline(never)]
    pub(super) fn fill(&mut self, mut start: u64, mut count: u64, value: T) {
        while count > 0 {
            let (page, within) = split(start);
            let length = count.min((PAGE - within) as u64);
            if self.pages[page].is_some() || value != T::default() {
                self.pages[page].get_or_insert_with(zeroed)[within..][..length as usize]
                    .fill(value);
            }
            start = start.wrapping_add(length);
            count -= length;
        }
    }
}
