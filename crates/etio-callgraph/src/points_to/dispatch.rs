//! Dispatch for 64 receivers at a time.
//!
//! Thousands of sites call `hashCode` on the same thousands of objects. Mostly the receiver alone
//! decides which instance runs, so what one site has found out serves the others.

use rustc_hash::FxHashMap;

use super::set::{Set, members, word_of};
use crate::ids::{InstanceId, ObjectId};
use crate::ir::Callee;

/// For a word with fewer receivers, dispatching each is faster than a lookup.
const MIN_RECEIVERS: u32 = 8;

/// The bits of some receivers in one word, and the instance that they go to, if any.
type Group = (Option<InstanceId>, u64);

/// For a callee and the index of a word, the receivers in that word, grouped by their instance.
#[derive(Default)]
pub(super) struct DispatchCache(FxHashMap<(Callee, u32), Vec<Group>>);

/// Receivers, each word of them with the instance that it goes to.
#[derive(Default)]
pub(super) struct Partition(Vec<(InstanceId, u32, u64)>);

/// A receiver that the cache does not know.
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

    /// Every site with this callee must send the receiver to this instance, or to none.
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

    /// Each instance with its receivers, in the order of the instances.
    pub(super) fn groups(&mut self) -> impl Iterator<Item = (InstanceId, Set)> {
        self.0.sort_unstable_by_key(|it| u64::from(it.0.raw()) << 32 | u64::from(it.1));
        self.0
            .chunk_by(|first, second| first.0 == second.0)
            .map(|words| (words[0].0, Set::from_sorted_words(words.iter().map(|it| (it.1, it.2)))))
    }
}
