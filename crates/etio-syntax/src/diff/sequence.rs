//! Alignment of sequences.

use std::hash::{BuildHasher, Hash};

use gix_imara_diff::{Algorithm, Diff, InternedInput};
use rustc_hash::FxBuildHasher;

use super::mapping::Pair;
use crate::Node;

/// Lists of at least this length, such as tables of bytes, are not aligned item by item, because
/// single items recur too often to guide the search.
const LONG_LIST: usize = 20_000;
/// Long lists are aligned by runs of this many items instead.
const RUN: usize = 32;

/// Returns a long common subsequence of two lists of nodes, comparing the nodes by `key`.
pub(super) fn align<'t, K: Hash + Eq + Default>(
    old_items: &[Node<'t>],
    new_items: &[Node<'t>],
    key: impl Fn(Node<'t>) -> K,
) -> Vec<Pair<'t>> {
    match (old_items, new_items) {
        ([], _) | (_, []) => return Vec::new(),
        (&[old], &[new]) => return Vec::from_iter((key(old) == key(new)).then_some((old, new))),
        _ => {}
    }
    let [old_keys, new_keys] =
        [old_items, new_items].map(|nodes| nodes.iter().map(|&node| key(node)));
    let places = match old_items.len().min(new_items.len()) {
        ..LONG_LIST => common(old_keys, new_keys),
        _ => common_by_runs(&Vec::from_iter(old_keys), &Vec::from_iter(new_keys)),
    };
    places.into_iter().map(|(old, new)| (old_items[old], new_items[new])).collect()
}

/// Returns the indices of a common subsequence in both lists.
fn common<K: Hash + Eq + Default>(
    old_items: impl ExactSizeIterator<Item = K>,
    new_items: impl ExactSizeIterator<Item = K>,
) -> Vec<(usize, usize)> {
    let (old_places, new_places) = (0..old_items.len(), 0..new_items.len());
    let mut input = InternedInput::default();
    input.update_before(old_items);
    input.update_after(new_items);
    let diff = Diff::compute(Algorithm::Myers, &input);
    let kept_olds = old_places.filter(|&at| !diff.is_removed(at as u32));
    kept_olds.zip(new_places.filter(|&at| !diff.is_added(at as u32))).collect()
}

/// Like `common`, but compares runs of `RUN` items.
fn common_by_runs<K: Hash + Eq>(old_items: &[K], new_items: &[K]) -> Vec<(usize, usize)> {
    let runs = |keys: &[K]| -> Vec<_> {
        (0..keys.len())
            .map(|at| FxBuildHasher.hash_one(&keys[at..keys.len().min(at + RUN)]))
            .collect()
    };
    let anchors = common(runs(old_items).into_iter(), runs(new_items).into_iter());
    // The last items before a change are not anchors, because their runs include the change. So
    // each anchor is extended forwards for as long as the items are equal.
    let starts = [(0, 0)].into_iter().chain(anchors.iter().copied());
    let ends = anchors.iter().copied().chain([(old_items.len(), new_items.len())]);
    let stretches = starts.zip(ends).map(|(start, end)| (start.0..end.0).zip(start.1..end.1));
    stretches
        .flat_map(|places| places.take_while(|&(old, new)| old_items[old] == new_items[new]))
        .collect()
}

/// For each value, whether it is in one longest increasing subsequence.
pub(super) fn in_longest_increasing_subsequence(values: &[usize]) -> Vec<bool> {
    // `ends[n]` is the index of the smallest value that ends a subsequence of length n + 1.
    let mut ends: Vec<usize> = Vec::new();
    let mut before = Vec::with_capacity(values.len());
    for (at, value) in values.iter().enumerate() {
        let length = ends.partition_point(|&end| values[end] < *value);
        before.push(ends[..length].last().copied());
        match ends.get_mut(length) {
            Some(end) => *end = at,
            None => ends.push(at),
        }
    }
    let mut chosen = vec![false; values.len()];
    for at in std::iter::successors(ends.last().copied(), |&at| before[at]) {
        chosen[at] = true;
    }
    chosen
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn runs_find_all_that_a_few_changes_leave() {
        let old_items: Vec<_> = (0..500_u32).map(|n| n * n % 251).collect();
        let mut new_items = old_items.clone();
        new_items.remove(400);
        new_items.insert(10, 999);
        let places = common_by_runs(&old_items, &new_items);
        assert_eq!(places.len(), 499);
        assert!(places.iter().all(|&(old, new)| old_items[old] == new_items[new]));
    }

    #[test]
    fn only_the_value_that_jumped_is_out_of_order() {
        assert_eq!(in_longest_increasing_subsequence(&[9, 1, 2, 3]), [false, true, true, true]);
        assert_eq!(in_longest_increasing_subsequence(&[2, 3, 4, 1]), [true, true, true, false]);
    }
}
