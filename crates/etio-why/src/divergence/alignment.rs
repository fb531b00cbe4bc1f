//! Pairs the calls and the statements of two runs, from the outermost frames inwards.

use std::collections::HashMap;
use std::hash::Hash;

use super::run::{FrameId, RUNNER, Run, VisitId};
use super::{Both, Side};

/// Two runs that have parted are only found to meet again within so many statements or calls.
const MAX_GAP: usize = 2000;

/// For each frame and each visit of a run, its counterpart in the other.
pub(super) struct Alignment {
    pub(super) frames: Both<Vec<Option<FrameId>>>,
    pub(super) visits: Both<Vec<Option<VisitId>>>,
}

impl Alignment {
    pub(super) fn new(runs: Both<&Run>) -> Self {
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
            for places in statements(runs, visits) {
                let pair = Both::from_fn(|side| visits[side][places[side]]);
                alignment.visits.before[pair.before] = Some(pair.after);
                alignment.visits.after[pair.after] = Some(pair.before);
                // Between two statements that it left alone, the change may have moved a call.
                if Side::BOTH.iter().all(|&it| !runs[it].visits[pair[it]].statement.is_edited) {
                    pair_calls(Both::from_fn(|side| &visits[side][next[side]..places[side]]));
                    pair_calls(Both::from_fn(|side| &visits[side][places[side]..=places[side]]));
                    next = Both::from_fn(|side| places[side] + 1);
                }
            }
            pair_calls(Both::from_fn(|side| &visits[side][next[side]..]));
        }
        alignment
    }
}

/// The places of the paired visits of two frames. Their entries are always a pair.
fn statements(runs: Both<&Run>, visits: Both<&[VisitId]>) -> Vec<Both<usize>> {
    let statement = |side: Side, place: usize| runs[side].visits[visits[side][place]].statement;
    let key = |side, place| (place > 0).then(|| statement(side, place).key);
    let keys =
        Both::from_fn(|side| Vec::from_iter((0..visits[side].len()).map(|it| key(side, it))));
    // Runs that part within a turn of a loop must not skip to a later turn, if they need not.
    let rest_of_turn = |side: Side, place: usize| {
        let parted_at = statement(side, place - 1).line;
        let mut ahead = (place..visits[side].len()).take(MAX_GAP);
        ahead.position(|it| statement(side, it).line <= parted_at).map_or(MAX_GAP, |it| it + 1)
    };
    pairs(Both::from_fn(|side| &*keys[side]), rest_of_turn)
}

fn calls(runs: Both<&Run>, visits: Both<&[VisitId]>) -> Vec<Both<FrameId>> {
    let frames = Both::from_fn(|side| {
        Vec::from_iter(visits[side].iter().flat_map(|&it| &runs[side].visits[it].calls).copied())
    });
    let functions = Both::from_fn(|side| {
        Vec::from_iter(frames[side].iter().map(|&frame| &runs[side].frames[frame].function))
    });
    let places = pairs(Both::from_fn(|side| &*functions[side]), |_, _| MAX_GAP);
    places.into_iter().map(|places| Both::from_fn(|side| frames[side][places[side]])).collect()
}

/// Goes forwards, and after each mismatch skips as little as it can. `likely_gap` tells how far a
/// side should skip at most from a place.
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

/// The equal keys with the least sum of places.
fn nearest_pair<K: Eq + Hash>(keys: Both<&[K]>) -> Option<Both<usize>> {
    let mut first_places: Both<HashMap<&K, usize>> = Both::from_fn(|_| HashMap::new());
    let mut best: Option<Both<usize>> = None;
    let cost = |places: Both<usize>| places.before + places.after;
    for place in 0..keys.before.len().max(keys.after.len()) {
        if best.is_some_and(|best| cost(best) <= place) {
            break;
        }
        for side in Side::BOTH {
            let Some(key) = keys[side].get(place) else { continue };
            first_places[side].entry(key).or_insert(place);
            let other = first_places[side.other()].get(key);
            let pair = other.map(|&other| Both::seen_from(side, place, other));
            best = best.into_iter().chain(pair).min_by_key(|&it| cost(it));
        }
    }
    best
}
