//! Alignment of sequences.

use std::hash::Hash;

use gix_imara_diff::{Algorithm, Diff, InternedInput};

use super::mapping::Pair;
use crate::Node;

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
    let mut input = InternedInput::default();
    input.update_before(olds.iter().map(|&node| key(node)));
    input.update_after(news.iter().map(|&node| key(node)));
    let diff = Diff::compute(Algorithm::Myers, &input);
    let kept_olds = (0..).zip(olds).filter(|&(index, _)| !diff.is_removed(index));
    let kept_news = (0..).zip(news).filter(|&(index, _)| !diff.is_added(index));
    kept_olds.zip(kept_news).map(|((_, &old), (_, &new))| (old, new)).collect()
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
    fn only_the_value_that_jumped_is_out_of_order() {
        assert_eq!(in_longest_rise(&[9, 1, 2, 3]), [false, true, true, true]);
        assert_eq!(in_longest_rise(&[2, 3, 4, 1]), [true, true, true, false]);
    }
}
