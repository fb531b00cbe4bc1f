//! Sets of objects, as sparse bit sets.

use crate::ids::ObjectId;

/// A sparse bit set. It stores only the non-zero 64-bit words, each with its index, in index order.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Set(Vec<(u32, u64)>);

impl Set {
    pub(crate) fn of(object: ObjectId) -> Self {
        Self(vec![word_of(object)])
    }

    /// Builds a set from words that are sorted by index. Words with the same index are merged.
    pub(super) fn from_sorted_words(words: impl ExactSizeIterator<Item = (u32, u64)>) -> Self {
        let mut joined: Vec<(u32, u64)> = Vec::with_capacity(words.len());
        for (word_index, bits) in words {
            match joined.last_mut() {
                Some(last) if last.0 == word_index => last.1 |= bits,
                _ => joined.push((word_index, bits)),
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

    /// Returns the number of stored words, which estimates the cost of iterating over the set.
    pub(crate) fn words(&self) -> usize {
        self.0.len()
    }

    pub(crate) fn contains(&self, object: ObjectId) -> bool {
        let (word_index, bit) = word_of(object);
        self.find(word_index).is_ok_and(|index| self.0[index].1 & bit != 0)
    }

    pub(crate) fn insert(&mut self, object: ObjectId) {
        let (word_index, bit) = word_of(object);
        match self.find(word_index) {
            Ok(index) => self.0[index].1 |= bit,
            Err(index) => self.0.insert(index, (word_index, bit)),
        }
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = ObjectId> {
        self.0.iter().flat_map(|&(word_index, bits)| members(word_index, bits))
    }

    /// Returns the index and the bits of each word.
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
        small.zip_words(large).any(|(_, own, other)| own & other != 0)
    }

    /// The `assign_` methods overwrite the set, and reuse its memory.
    pub(crate) fn assign_difference(&mut self, first: &Self, second: &Self) {
        self.assign(
            first.zip_words(second).map(|(word_index, own, other)| (word_index, own & !other)),
        );
    }

    pub(crate) fn assign_intersection(&mut self, first: &Self, second: &Self) {
        let (small, large) = by_size(first, second);
        self.assign(
            small.zip_words(large).map(|(word_index, own, other)| (word_index, own & other)),
        );
    }

    pub(crate) fn assign_union(&mut self, first: &Self, second: &Self) {
        let (small, large) = by_size(first, second);
        self.0.clone_from(&large.0);
        self.add(small);
    }

    /// Masks each word with the bits that `keep` returns for it.
    pub(crate) fn retain_words(&mut self, mut keep: impl FnMut(u32, u64) -> u64) {
        self.0.retain_mut(|(word_index, bits)| {
            *bits &= keep(*word_index, *bits);
            *bits != 0
        });
    }

    pub(crate) fn add(&mut self, other: &Self) {
        let known = self.0.len();
        let mut next = 0;
        for &(word_index, bits) in &other.0 {
            next += skipped(&self.0[next..known], word_index);
            match self.0[..known].get_mut(next) {
                Some(word) if word.0 == word_index => word.1 |= bits,
                _ => self.0.push((word_index, bits)),
            }
        }
        if known > 0 && self.0.get(known).is_some_and(|first| first.0 < self.0[known - 1].0) {
            // The vector now consists of two sorted runs, which the stable sort merges in one pass.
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

    /// Returns the index and the bits of each word, along with the other set's bits at that index.
    #[inline]
    fn zip_words<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = (u32, u64, u64)> {
        let mut rest = &other.0[..];
        self.0.iter().map(move |&(word_index, own)| {
            rest = &rest[skipped(rest, word_index)..];
            (
                word_index,
                own,
                rest.first().filter(|word| word.0 == word_index).map_or(0, |word| word.1),
            )
        })
    }

    fn find(&self, word_index: u32) -> Result<usize, usize> {
        self.0.binary_search_by_key(&word_index, |word| word.0)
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

/// Returns the two sets, starting with the one that has fewer words.
fn by_size<'a>(first: &'a Set, second: &'a Set) -> (&'a Set, &'a Set) {
    if first.words() <= second.words() { (first, second) } else { (second, first) }
}

/// Returns the objects that the bits of one word represent.
pub(crate) fn members(word_index: u32, bits: u64) -> impl Iterator<Item = ObjectId> {
    let rests = std::iter::successors(Some(bits), |rest| Some(rest & rest.wrapping_sub(1)));
    rests
        .take_while(|&rest| rest != 0)
        .map(move |rest| ObjectId::from_raw(word_index * 64 + rest.trailing_zeros()))
}

pub(crate) fn word_of(object: ObjectId) -> (u32, u64) {
    (object.raw() / 64, 1 << (object.raw() % 64))
}

/// Counts the words whose index is below `word_index`. When two sets of similar size are merged,
/// the count is usually 0 or 1, so those cases are checked first.
#[inline]
fn skipped(words: &[(u32, u64)], word_index: u32) -> usize {
    match words {
        [first, ..] if first.0 >= word_index => 0,
        [_, second, ..] if second.0 >= word_index => 1,
        [] => 0,
        _ => skipped_far(words, word_index),
    }
}

/// Counts the same words as `skipped`, with a galloping search. A large set has few gaps, so the
/// search starts where the word would be if there were none, and goes backwards.
#[inline(never)]
fn skipped_far(words: &[(u32, u64)], word_index: u32) -> usize {
    let mut end = words.len().min((word_index - words[0].0) as usize);
    let mut start = end;
    let mut stride = 1;
    while start > 0 && words[start - 1].0 >= word_index {
        end = start - 1;
        start = start.saturating_sub(stride);
        stride *= 2;
    }
    start + words[start..end].partition_point(|word| word.0 < word_index)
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
            let (mut set, plain) = pair();
            let (other, other_plain) = pair();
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
