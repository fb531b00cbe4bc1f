//! Hash-consed sets, with memoised operations.
//!
//! Most variables hold the same objects as some other variable: in Rhino, only about 300 of 38,000
//! large sets are distinct. Each distinct set has an id, so repeating an operation takes one
//! lookup.

use rustc_hash::FxHashMap;

use super::Set;
use crate::ids::{Interner, SetId};

pub(crate) const EMPTY: SetId = SetId::from_raw_unchecked(0);

/// The interned sets of a solution. The first one is [`EMPTY`].
pub(crate) struct SetTable(Interner<SetId, Set>);

/// Extends a shared [`SetTable`] with the sets that one search derives from it.
pub(crate) struct SetCache<'a> {
    shared: &'a Interner<SetId, Set>,
    /// The sets that this search has derived. Their ids follow those of the shared sets.
    derived: Interner<SetId, Set>,
    results: FxHashMap<(Operation, SetId, SetId), SetId>,
    /// A buffer in which each result is built, which saves an allocation if the set is already
    /// known.
    buffer: Set,
    /// The number of words processed, for the budget. It does not depend on other searches.
    pub(crate) steps: u64,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Operation {
    Union,
    Intersection,
    Difference,
}

impl Default for SetTable {
    fn default() -> Self {
        let mut sets = Interner::default();
        sets.intern(Set::default());
        Self(sets)
    }
}

impl SetTable {
    pub(super) fn intern(&mut self, set: Set) -> SetId {
        self.0.intern(set)
    }

    pub(super) fn get(&self, id: SetId) -> &Set {
        &self.0[id]
    }

    pub(crate) fn find(&self, set: &Set) -> Option<SetId> {
        self.0.find(set)
    }

    pub(crate) fn cache(&self) -> SetCache<'_> {
        let (derived, results, buffer) = Default::default();
        SetCache { shared: &self.0, derived, results, buffer, steps: 0 }
    }
}

impl SetCache<'_> {
    pub(crate) fn get(&self, id: SetId) -> &Set {
        match id.index().checked_sub(self.shared.len()) {
            Some(place) => &self.derived[SetId::new(place)],
            None => &self.shared[id],
        }
    }

    pub(crate) fn intern(&mut self, set: &Set) -> SetId {
        self.steps += set.words() as u64;
        self.shared.find(set).unwrap_or_else(|| {
            let place = self.derived.find(set).unwrap_or_else(|| self.derived.intern(set.clone()));
            place + self.shared.len()
        })
    }

    pub(crate) fn union(&mut self, first: SetId, second: SetId) -> SetId {
        let low = first.min(second);
        let high = first.max(second);
        if low == high || low == EMPTY { high } else { self.result(Operation::Union, low, high) }
    }

    pub(crate) fn intersection(&mut self, first: SetId, second: SetId) -> SetId {
        let low = first.min(second);
        let high = first.max(second);
        if low == high || low == EMPTY {
            low
        } else {
            self.result(Operation::Intersection, low, high)
        }
    }

    pub(crate) fn difference(&mut self, first: SetId, second: SetId) -> SetId {
        if first == second {
            EMPTY
        } else if first == EMPTY || second == EMPTY {
            first
        } else {
            self.result(Operation::Difference, first, second)
        }
    }

    fn result(&mut self, operation: Operation, first: SetId, second: SetId) -> SetId {
        if let Some(&known) = self.results.get(&(operation, first, second)) {
            return known;
        }
        let mut buffer = std::mem::take(&mut self.buffer);
        let own = self.get(first);
        let other = self.get(second);
        match operation {
            Operation::Union => buffer.assign_union(own, other),
            Operation::Intersection => buffer.assign_intersection(own, other),
            Operation::Difference => buffer.assign_difference(own, other),
        }
        self.steps += own.words().min(other.words()) as u64;
        let result = self.intern(&buffer);
        self.buffer = buffer;
        self.results.insert((operation, first, second), result);
        result
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ids::ObjectId;

    #[test]
    fn equal_sets_have_one_number_however_they_were_derived() {
        let set = |objects: &[usize]| Set::from_iter(objects.iter().copied().map(ObjectId::new));
        let mut table = SetTable::default();
        let [left, right, both] =
            [&[1, 70][..], &[70, 900], &[1, 70, 900]].map(|it| table.intern(set(it)));
        let mut cache = table.cache();
        assert_eq!(cache.union(left, right), both);
        let common = cache.intersection(right, left);
        assert_eq!(*cache.get(common), set(&[70]));
        let only_left = cache.difference(left, right);
        assert_eq!(cache.difference(left, only_left), common);
        assert_eq!(cache.intersection(only_left, right), EMPTY);

        let steps = cache.steps;
        assert_eq!(cache.union(right, left), both);
        assert_eq!(cache.steps, steps);
    }
}
