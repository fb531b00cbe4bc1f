//! Measures how similar two pieces of code are.

use std::cmp::Ordering;
use std::hash::{BuildHasher, Hash, Hasher};
use std::iter;

use rustc_hash::{FxBuildHasher, FxHasher};

use super::mapping::Pair;
use crate::{Kind, Node};

/// Only this many nodes of long code are compared, which bounds the cost of scoring a pair.
const MAX_WORDS: usize = 400;

/// The nodes of a statement without its nested statements, such as an `if` and its condition.
pub(super) fn head(statement: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    let below = statement.walk(|node| !node.is_statement());
    iter::once(statement).chain(below.filter(|it| !it.is_statement() && it.kind() != Kind::Block))
}

pub(super) fn head_hash(statement: Node<'_>) -> u64 {
    let mut hasher = FxHasher::default();
    head(statement).for_each(|node| (node.kind(), node.label()).hash(&mut hasher));
    hasher.finish()
}

/// The multiset of the labels in some code, as sorted hashes. A node without a label contributes
/// its kind instead.
pub(super) struct WordBag(Vec<u64>);

impl WordBag {
    pub(super) fn of<'t>(nodes: impl Iterator<Item = Node<'t>>) -> Self {
        let word = |node: Node| match node.label() {
            "" => node.kind().family() as u64,
            label => FxBuildHasher.hash_one(label),
        };
        let mut words: Vec<_> = nodes.take(MAX_WORDS).map(word).collect();
        words.sort_unstable();
        Self(words)
    }

    /// Dice's coefficient of the two multisets, from 0 to 1.
    pub(super) fn similarity(&self, other: &Self) -> f32 {
        let mut i = 0;
        let mut j = 0;
        let mut shared = 0;
        while let (Some(left), Some(right)) = (self.0.get(i), other.0.get(j)) {
            let order = left.cmp(right);
            shared += usize::from(order == Ordering::Equal);
            i += usize::from(order != Ordering::Greater);
            j += usize::from(order != Ordering::Less);
        }
        (2 * shared) as f32 / (self.0.len() + other.0.len()).max(1) as f32
    }
}

/// Every pair that `score` accepts, best first. Equal scores stay in source order.
pub(super) fn rank<'t, Profile>(
    old_nodes: &[(Node<'t>, Profile)],
    new_nodes: &[(Node<'t>, Profile)],
    score: impl Fn(Pair<'t>, &Profile, &Profile) -> Option<f32>,
) -> Vec<Pair<'t>> {
    let mut scored = Vec::new();
    for (old, old_profile) in old_nodes {
        for (new, new_profile) in new_nodes {
            if old.kind().family() == new.kind().family() {
                let pair = (*old, *new);
                scored.extend(score(pair, old_profile, new_profile).map(|score| (score, pair)));
            }
        }
    }
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    scored.into_iter().map(|(_, pair)| pair).collect()
}
