//! Caches virtual dispatch for 64 receivers at a time, which is one word of a bit set.
//!
//! Thousands of sites call `hashCode` on the same thousands of objects. Usually the receiver alone
//! decides which instance runs, so the result for one site can be reused for the others.

use rustc_hash::FxHashMap;

use super::set::{Set, members, word_of};
use crate::ids::{InstanceId, ObjectId};
use crate::ir::Callee;

/// If a word has fewer receivers than this, dispatching each is faster than a cache lookup.
const MIN_RECEIVERS: u32 = 8;

/// The instance that some receivers dispatch to, if any, and the bits of those receivers in a word.
type Group = (Option<InstanceId>, u64);

/// Maps a callee and a word index to the receivers in that word, grouped by their target instance.
#[derive(Default)]
pub(super) struct DispatchCache(FxHashMap<(Callee, u32), Vec<Group>>);

/// Receivers grouped by target. Each entry has an instance, a word index, and the bits of the
/// receivers in that word that dispatch to the instance.
#[derive(Default)]
pub(super) struct Partition(Vec<(InstanceId, u32, u64)>);

/// A receiver that is not in the cache.
pub(super) struct Miss {
    pub(super) receiver: ObjectId,
    pub(super) is_worth_caching: bool,
}

impl DispatchCache {
    /// Puts the cached receivers into the partition, and returns the others.
    pub(super) fn look_up(
        &self,
        callee: Callee,
        receivers: &Set,
        partition: &mut Partition,
    ) -> Vec<Miss> {
        let mut misses = Vec::new();
        for (place, bits) in receivers.iter_words() {
            let is_worth_caching = bits.count_ones() >= MIN_RECEIVERS;
            let known = if is_worth_caching { self.0.get(&(callee, place)) } else { None };
            let mut unknown = bits;
            for &(instance, mask) in known.into_iter().flatten().filter(|it| it.1 & bits != 0) {
                partition.0.extend(instance.map(|instance| (instance, place, mask & bits)));
                unknown &= !mask;
            }
            misses.extend(
                members(place, unknown).map(|receiver| Miss { receiver, is_worth_caching }),
            );
        }
        misses
    }

    /// Caches the target of a receiver. This is only valid if every site with this callee
    /// dispatches the receiver to `to`, where `None` means that nothing is called.
    pub(super) fn insert(&mut self, callee: Callee, receiver: ObjectId, to: Option<InstanceId>) {
        let (place, bit) = word_of(receiver);
        let known = self.0.entry((callee, place)).or_default();
        match known.iter_mut().find(|it| it.0 == to) {
            Some((_, mask)) => *mask |= bit,
            None => known.push((to, bit)),
        }
    }
}

impl Partition {
    pub(super) fn insert(&mut self, receiver: ObjectId, to: InstanceId) {
        let (place, bit) = word_of(receiver);
        match self.0.last_mut() {
            Some(last) if (last.0, last.1) == (to, place) => last.2 |= bit,
            _ => self.0.push((to, place, bit)),
        }
    }

    /// Returns each instance with its receivers, sorted by instance.
    pub(super) fn groups(&mut self) -> impl Iterator<Item = (InstanceId, Set)> {
        self.0.sort_unstable_by_key(|it| u64::from(it.0.raw()) << 32 | u64::from(it.1));
        self.0
            .chunk_by(|first, second| first.0 == second.0)
            .map(|words| (words[0].0, Set::from_sorted_words(words.iter().map(|it| (it.1, it.2)))))
    }
}
