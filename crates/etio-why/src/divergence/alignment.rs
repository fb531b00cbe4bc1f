//! Matches the calls and the statements of two runs, from the outermost frames inwards.

use std::collections::HashMap;
use std::hash::Hash;

use super::trace::{FrameId, RUNNER, Trace, VisitId};
use crate::side::{Both, Side};

/// After two runs diverge, they must meet again within this many statements or calls to be matched.
const MAX_GAP: usize = 2000;

/// For each frame and each visit of a run, its counterpart in the other.
pub(super) struct Alignment {
    pub(super) frames: Both<Vec<Option<FrameId>>>,
    pub(super) visits: Both<Vec<Option<VisitId>>>,
}

impl Alignment {
    pub(super) fn new(runs: Both<&Trace>) -> Self {
        let mut alignment = Self {
            frames: Both::from_fn(|side| vec![None; runs[side].frames.len()]),
            visits: Both::from_fn(|side| vec![None; runs[side].visits.len()]),
        };
        let mut pending = vec![Both { before: RUNNER, after: RUNNER }];
        while let Some(frames) = pending.pop() {
            alignment.frames.before[frames.before] = Some(frames.after);
            alignment.frames.after[frames.after] = Some(frames.before);
            let visits = Both::from_fn(|side| &*runs[side].frames[frames[side]].visits);
            let mut pair_calls = |visits: Both<&[VisitId]>| pending.extend(calls(runs, visits));
            let mut next = Both::<usize>::default();
            for indexes in statements(runs, visits) {
                let pair = Both::from_fn(|side| visits[side][indexes[side]]);
                alignment.visits.before[pair.before] = Some(pair.after);
                alignment.visits.after[pair.after] = Some(pair.before);
                // The change may have moved a call anywhere between two unedited statements, so the
                // calls in that whole range are matched together.
                if Side::BOTH.iter().all(|&it| !runs[it].visits[pair[it]].statement.is_edited) {
                    pair_calls(Both::from_fn(|side| &visits[side][next[side]..indexes[side]]));
                    pair_calls(Both::from_fn(|side| &visits[side][indexes[side]..=indexes[side]]));
                    next = Both::from_fn(|side| indexes[side] + 1);
                }
            }
            pair_calls(Both::from_fn(|side| &visits[side][next[side]..]));
        }
        alignment
    }
}

/// The indexes of the matched visits of two frames. The entries of the frames always match.
fn statements(runs: Both<&Trace>, visits: Both<&[VisitId]>) -> Vec<Both<usize>> {
    let statement = |side: Side, index: usize| runs[side].visits[visits[side][index]].statement;
    let key = |side, index| (index > 0).then(|| statement(side, index).key);
    let keys =
        Both::from_fn(|side| Vec::from_iter((0..visits[side].len()).map(|it| key(side, it))));
    // If the runs diverge within one iteration of a loop, prefer a match in that iteration to a
    // later one.
    let rest_of_turn = |side: Side, index: usize| {
        let diverged_at = statement(side, index - 1).line;
        let mut ahead = (index..visits[side].len()).take(MAX_GAP);
        ahead.position(|it| statement(side, it).line <= diverged_at).map_or(MAX_GAP, |it| it + 1)
    };
    pairs(Both::from_fn(|side| &*keys[side]), rest_of_turn)
}

fn calls(runs: Both<&Trace>, visits: Both<&[VisitId]>) -> Vec<Both<FrameId>> {
    let frames = Both::from_fn(|side| {
        Vec::from_iter(visits[side].iter().flat_map(|&it| &runs[side].visits[it].calls).copied())
    });
    let functions = Both::from_fn(|side| {
        Vec::from_iter(frames[side].iter().map(|&frame| &runs[side].frames[frame].function))
    });
    let indexes = pairs(Both::from_fn(|side| &*functions[side]), |_, _| MAX_GAP);
    indexes.into_iter().map(|indexes| Both::from_fn(|side| frames[side][indexes[side]])).collect()
}

/// Matches equal keys from the start, and skips as little as possible after each mismatch.
/// `likely_gap` says how far a side should preferably skip at most from an index.
fn pairs<K: Eq + Hash>(
    keys: Both<&[K]>,
    likely_gap: impl Fn(Side, usize) -> usize,
) -> Vec<Both<usize>> {
    let mut found = Vec::new();
    let mut next = Both::<usize>::default();
    while next.before < keys.before.len() && next.after < keys.after.len() {
        if keys.before[next.before] != keys.after[next.after] {
            let within = |limit: &dyn Fn(Side) -> usize| {
                let rest = Both::from_fn(|side| &keys[side][next[side]..]);
                nearest_pair(Both::from_fn(|side| &rest[side][..limit(side).min(rest[side].len())]))
            };
            let likely = within(&|side| likely_gap(side, next[side]));
            let Some(skipped) = likely.or_else(|| within(&|_| MAX_GAP)) else { break };
            next = Both::from_fn(|side| next[side] + skipped[side]);
        }
        found.push(next);
        next = Both::from_fn(|side| next[side] + 1);
    }
    found
}

/// The pair of equal keys with the smallest sum of indexes.
fn nearest_pair<K: Eq + Hash>(keys: Both<&[K]>) -> Option<Both<usize>> {
    let mut first_indexes: Both<HashMap<&K, usize>> = Both::from_fn(|_| HashMap::new());
    let mut best: Option<Both<usize>> = None;
    let cost = |indexes: Both<usize>| indexes.before + indexes.after;
    for index in 0..keys.before.len().max(keys.after.len()) {
        if best.is_some_and(|best| cost(best) <= index) {
            break;
        }
        for side in Side::BOTH {
            let Some(key) = keys[side].get(index) else { continue };
            first_indexes[side].entry(key).or_insert(index);
            let other = first_indexes[side.other()].get(key);
            let pair = other.map(|&other| Both::from_side(side, index, other));
            best = best.into_iter().chain(pair).min_by_key(|&it| cost(it));
        }
    }
    best
}
