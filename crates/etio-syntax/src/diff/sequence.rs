//! Alignment of sequences.

use std::hash::{BuildHasher, Hash};

use gix_imara_diff::{Algorithm, Diff, InternedInput};
use rustc_hash::FxBuildHasher;

use super::mapping::Pair;
use crate::Node;

/// In longer lists, single items recur too often to guide the search, as in a table of bytes.
const LONG_LIST: usize = 20_000;
/// Such lists are aligned by runs of this many items.
const RUN: usize = 32;

/// A long common subsequence of two lists of nodes, compared by a key.
pub(super) fn align<'t, K: Hash + Eq + Default>(
    olds: &[Node<'t>],
    news: &[Node<'t>],
    key: impl Fn(Node<'t>) -> K,
) -> Vec<Pair<'t>> {
    match (olds, news) {
        ([], _) | (_, []) => return Vec::new(),
        (&[old], &[new]) => return Vec::from_iter((key(old) == key(new)).then_some((old, new))),
        _ => {}
    }
    let [old_keys, new_keys] = [olds, news].map(|nodes| nodes.iter().map(|&node| key(node)));
    let places = match olds.len().min(news.len()) {
        ..LONG_LIST => common(old_keys, new_keys),
        _ => common_by_runs(&Vec::from_iter(old_keys), &Vec::from_iter(new_keys)),
    };
    places.into_iter().map(|(old, new)| (olds[old], news[new])).collect()
}

/// The places of a common subsequence in each list.
fn common<K: Hash + Eq + Default>(
    olds: impl ExactSizeIterator<Item = K>,
    news: impl ExactSizeIterator<Item = K>,
) -> Vec<(usize, usize)> {
    let (old_places, new_places) = (0..olds.len(), 0..news.len());
    let mut input = InternedInput::default();
    input.update_before(olds);
    input.update_after(news);
    let diff = Diff::compute(Algorithm::Myers, &input);
    let kept_olds = old_places.filter(|&at| !diff.is_removed(at as u32));
    kept_olds.zip(new_places.filter(|&at| !diff.is_added(at as u32))).collect()
}

fn common_by_runs<K: Hash + Eq>(olds: &[K], news: &[K]) -> Vec<(usize, usize)> {
    let runs = |keys: &[K]| -> Vec<_> {
        (0..keys.len())
            .map(|at| FxBuildHasher.hash_one(&keys[at..keys.len().min(at + RUN)]))
            .collect()
    };
    let anchors = common(runs(olds).into_iter(), runs(news).into_iter());
    // The run at each of the last items before a change holds that change, so those are added here.
    let starts = [(0, 0)].into_iter().chain(anchors.iter().copied());
    let ends = anchors.iter().copied().chain([(olds.len(), news.len())]);
    let stretches = starts.zip(ends).map(|(start, end)| (start.0..end.0).zip(start.1..end.1));
    stretches.flat_map(|places| places.take_while(|&(old, new)| olds[old] == news[new])).collect()
}

/// For each value, whether it is in one longest increasing subsequence.
pub(super) fn in_longest_rise(values: &[usize]) -> Vec<bool> {
    // `ends[n]` is where the rise of length n + 1 with the least last value ends.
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
        let olds: Vec<_> = (0..500_u32).map(|n| n * n % 251).collect();
        let mut news = olds.clone();
        news.remove(400);
        news.insert(10, 999);
        let places = common_by_runs(&olds, &news);
        assert_eq!(places.len(), 499);
        assert!(places.iter().all(|&(old, new)| olds[old] == news[new]));
    }

    #[test]
    fn only_the_value_that_jumped_is_out_of_order() {
        assert_eq!(in_longest_rise(&[9, 1, 2, 3]), [false, true, true, true]);
        assert_eq!(in_longest_rise(&[2, 3, 4, 1]), [true, true, true, false]);
    }
}
