//! Sets of objects, as sparse rows of bits.

use crate::ids::ObjectId;

/// Words of 64 bits that are not all zero, sorted by their place.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Set(Vec<(u32, u64)>);

impl Set {
    pub(crate) fn of(object: ObjectId) -> Self {
        Self(vec![word_of(object)])
    }

    /// A place may come more than once.
    pub(super) fn from_sorted_words(words: impl ExactSizeIterator<Item = (u32, u64)>) -> Self {
        let mut joined: Vec<(u32, u64)> = Vec::with_capacity(words.len());
        for (place, bits) in words {
            match joined.last_mut() {
                Some(last) if last.0 == place => last.1 |= bits,
                _ => joined.push((place, bits)),
            }
        }
        Self(joined)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn len(&self) -> usize {
        self.0.iter().map(|word| word.1.count_ones() as usize).sum()
    }

    /// A measure of the work that it takes to go through it.
    pub(crate) fn words(&self) -> usize {
        self.0.len()
    }

    pub(crate) fn contains(&self, object: ObjectId) -> bool {
        let (place, bit) = word_of(object);
        self.find(place).is_ok_and(|index| self.0[index].1 & bit != 0)
    }

    pub(crate) fn insert(&mut self, object: ObjectId) {
        let (place, bit) = word_of(object);
        match self.find(place) {
            Ok(index) => self.0[index].1 |= bit,
            Err(index) => self.0.insert(index, (place, bit)),
        }
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = ObjectId> {
        self.0.iter().flat_map(|&(place, bits)| members(place, bits))
    }

    /// The place and the bits of each word.
    pub(super) fn iter_words(&self) -> impl Iterator<Item = (u32, u64)> {
        self.0.iter().copied()
    }

    pub(crate) fn without(&self, other: &Self) -> Self {
        let mut difference = Self::default();
        difference.assign_difference(self, other);
        difference
    }

    pub(crate) fn within(&self, other: &Self) -> Self {
        let mut intersection = Self::default();
        intersection.assign_intersection(self, other);
        intersection
    }

    pub(crate) fn intersects(&self, other: &Self) -> bool {
        let (small, large) = by_size(self, other);
        small.beside(large).any(|(_, own, other)| own & other != 0)
    }

    /// This and the next two replace what it holds, and keep its memory.
    pub(crate) fn assign_difference(&mut self, first: &Self, second: &Self) {
        self.assign(first.beside(second).map(|(place, own, other)| (place, own & !other)));
    }

    pub(crate) fn assign_intersection(&mut self, first: &Self, second: &Self) {
        let (small, large) = by_size(first, second);
        self.assign(small.beside(large).map(|(place, own, other)| (place, own & other)));
    }

    pub(crate) fn assign_union(&mut self, first: &Self, second: &Self) {
        let (small, large) = by_size(first, second);
        self.0.clone_from(&large.0);
        self.add(small);
    }

    /// Keeps of each word the bits that `keep` gives back for it.
    pub(crate) fn retain_words(&mut self, mut keep: impl FnMut(u32, u64) -> u64) {
        self.0.retain_mut(|(place, bits)| {
            *bits &= keep(*place, *bits);
            *bits != 0
        });
    }

    pub(crate) fn add(&mut self, other: &Self) {
        let (known, mut next) = (self.0.len(), 0);
        for &(place, bits) in &other.0 {
            next += skipped(&self.0[next..known], place);
            match self.0[..known].get_mut(next) {
                Some(word) if word.0 == place => word.1 |= bits,
                _ => self.0.push((place, bits)),
            }
        }
        if known > 0 && self.0.get(known).is_some_and(|first| first.0 < self.0[known - 1].0) {
            // Two sorted runs, which this sort merges in one pass.
            self.0.sort_by_key(|word| word.0);
        }
    }

    fn assign(&mut self, words: impl Iterator<Item = (u32, u64)>) {
        self.0.clear();
        for word in words {
            if word.1 != 0 {
                self.0.push(word);
            }
        }
    }

    /// The place and the bits of each of its words, with the other's bits at that place.
    #[inline]
    fn beside<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = (u32, u64, u64)> {
        let mut rest = &other.0[..];
        self.0.iter().map(move |&(place, own)| {
            rest = &rest[skipped(rest, place)..];
            (place, own, rest.first().filter(|word| word.0 == place).map_or(0, |word| word.1))
        })
    }

    fn find(&self, place: u32) -> Result<usize, usize> {
        self.0.binary_search_by_key(&place, |word| word.0)
    }
}

#[cfg(test)]
impl FromIterator<ObjectId> for Set {
    fn from_iter<I: IntoIterator<Item = ObjectId>>(objects: I) -> Self {
        let mut set = Self::default();
        objects.into_iter().for_each(|object| set.insert(object));
        set
    }
}

/// The one with fewer words first.
fn by_size<'a>(first: &'a Set, second: &'a Set) -> (&'a Set, &'a Set) {
    if first.words() <= second.words() { (first, second) } else { (second, first) }
}

/// The objects that the bits of one word stand for.
pub(crate) fn members(place: u32, bits: u64) -> impl Iterator<Item = ObjectId> {
    let rests = std::iter::successors(Some(bits), |rest| Some(rest & rest.wrapping_sub(1)));
    rests
        .take_while(|&rest| rest != 0)
        .map(move |rest| ObjectId::from_raw(place * 64 + rest.trailing_zeros()))
}

pub(crate) fn word_of(object: ObjectId) -> (u32, u64) {
    (object.raw() / 64, 1 << (object.raw() % 64))
}

/// How many words lie before this place. Between sets of like size that is mostly none or one.
#[inline]
fn skipped(words: &[(u32, u64)], place: u32) -> usize {
    match words {
        [first, ..] if first.0 >= place => 0,
        [_, second, ..] if second.0 >= place => 1,
        [] => 0,
        _ => skipped_far(words, place),
    }
}

/// With no gaps the place is just so far on, and a large set has few. So it gallops back from there.
#[inline(never)]
fn skipped_far(words: &[(u32, u64)], place: u32) -> usize {
    let mut end = words.len().min((place - words[0].0) as usize);
    let (mut start, mut stride) = (end, 1);
    while start > 0 && words[start - 1].0 >= place {
        end = start - 1;
        start = start.saturating_sub(stride);
        stride *= 2;
    }
    start + words[start..end].partition_point(|word| word.0 < place)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn it_agrees_with_an_ordinary_set() {
        let mut random = fastrand::Rng::with_seed(8);
        let mut pair = || {
            let range = random.usize(1..3_000);
            let plain = BTreeSet::from_iter(
                (0..random.usize(..60)).map(|_| ObjectId::new(random.usize(..range))),
            );
            let mut set = Set::default();
            plain.iter().rev().for_each(|&object| set.insert(object));
            (set, plain)
        };
        for _ in 0..500 {
            let ((mut set, plain), (other, other_plain)) = (pair(), pair());
            assert!(set.without(&other).iter().eq(&plain - &other_plain));
            assert!(set.within(&other).iter().eq(&plain & &other_plain));
            assert!(other_plain.iter().all(|it| set.contains(*it) == plain.contains(it)));
            assert_eq!(set.intersects(&other), !plain.is_disjoint(&other_plain));
            assert_eq!(set.len(), plain.len());
            set.add(&other);
            assert!(set.iter().eq(&plain | &other_plain));
        }
    }
}
