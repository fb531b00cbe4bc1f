//! Sets of objects, as sparse rows of bits.

use crate::ids::ObjectId;

/// Words of 64 bits that are not all zero, sorted by their place.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Set(Vec<(u32, u64)>);

impl Set {
    pub(crate) fn of(object: ObjectId) -> Self {
        Self(vec![word_of(object)])
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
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

    pub(crate) fn without(&self, other: &Self) -> Self {
        self.combined(other, |own, other| own & !other)
    }

    pub(crate) fn within(&self, other: &Self) -> Self {
        let (small, large) =
            if self.words() <= other.words() { (self, other) } else { (other, self) };
        small.combined(large, |own, other| own & other)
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

    fn combined(&self, other: &Self, combine: impl Fn(u64, u64) -> u64) -> Self {
        let (mut words, mut rest) = (Vec::new(), &other.0[..]);
        for &(place, own) in &self.0 {
            rest = &rest[skipped(rest, place)..];
            let bits =
                combine(own, rest.first().filter(|word| word.0 == place).map_or(0, |word| word.1));
            if bits != 0 {
                words.push((place, bits));
            }
        }
        Self(words)
    }

    fn find(&self, place: u32) -> Result<usize, usize> {
        self.0.binary_search_by_key(&place, |word| word.0)
    }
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
        [first, ..] => {
            // With no gaps, it is just so far on.
            let most = words.len().min((place - first.0) as usize);
            if words[most - 1].0 < place {
                most
            } else {
                words[..most].partition_point(|word| word.0 < place)
            }
        }
        [] => 0,
    }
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
            set.add(&other);
            assert!(set.iter().eq(&plain | &other_plain));
        }
    }
}
