//! Finds the divergence by the order of the steps alone, where no values lead to it.
//!
//! The checks that a test has got past have found nothing wrong. So it looks at the last of the
//! test's own statements that ran the change, and takes the first place from there on at which the
//! runs go different ways.

use std::collections::HashSet;

use super::comparison::{Chain, Comparison, Effect, Link, Spot};
use super::run::{RUNNER, VisitId};
use super::sources::Sources;

/// A change that the test meets in more functions is a rewrite, whose runs differ all over.
const MAX_CHANGED_FUNCTIONS: usize = 4;

/// `failure` is the visit at which the test fails, if that is known.
pub(super) fn before_failure(
    comparison: &Comparison,
    failure: Option<VisitId>,
    sources: &Sources,
) -> Option<Chain> {
    let run = &comparison.runs.after;
    // Values would have led from the failure to a difference that matters.
    if comparison.has_values() && run.is_whole || !sources.is_exact {
        return None;
    }
    let end =
        failure.filter(|_| run.is_whole).map_or(run.visits.len(), |it| end_of(comparison, it));
    let spots = || (RUNNER + 1..end).map(Spot::after);
    let meets_change = |&spot: &Spot| {
        let other = comparison.counterpart(spot);
        let removed = other.and_then(|it| comparison.gap_after(it).next());
        comparison.is_changed(spot) || removed.is_some_and(|it| comparison.is_changed(it))
    };
    let changes = Vec::from_iter(spots().filter(meets_change));
    let functions: HashSet<_> = changes.iter().map(|it| &run.frame_of(it.visit).function).collect();
    if functions.len() > MAX_CHANGED_FUNCTIONS {
        return None;
    }
    let last_change = changes.last()?;
    let is_in_test = |&visit: &VisitId| run.frame_of(visit).function.is_test;
    let test_statement = run.callers(last_change.visit).find(is_in_test).unwrap_or(RUNNER);
    let first_change = changes.iter().find(|it| it.visit > test_statement)?;
    // A script may start the program for one example after another, and not tell which one failed.
    let outermost = |spot: &Spot| {
        let visit = run.callers(spot.visit).last().unwrap_or(spot.visit);
        run.visits[visit].frame
    };
    let mut parted = spots().filter(|&it| other_branch(comparison, it).is_some());
    let first_run = parted.next().map(|it| outermost(&it));
    if failure.is_none() && parted.any(|it| Some(outermost(&it)) != first_run) {
        return None;
    }
    let start = comparison.last_shared(*first_change).unwrap_or(*first_change);
    let partings = || spots().skip(start.visit - 1).filter(|it| !is_in_test(&it.visit));
    let first = |find: fn(&Comparison, Spot) -> Option<Link>| {
        partings().find_map(|spot| Some((spot.visit, find(comparison, spot)?)))
    };
    let (origin, link) = first(other_branch).or_else(|| first(other_call))?;
    let onward = run.callers(origin).chain(failure);
    let onward = onward.map(|visit| Link { spot: Spot::after(visit), effect: Effect::Exits });
    Some(Chain { links: [link].into_iter().chain(onward).collect(), follows_values: false })
}

/// The first visit that begins after this one and its calls have ended.
fn end_of(comparison: &Comparison, visit: VisitId) -> VisitId {
    let run = &comparison.runs.after;
    let mut last = visit;
    while let Some(&frame) = run.visits[last].calls.last() {
        last = run.last_visit(frame);
    }
    last + 1
}

/// If only one of the runs goes on from here to a statement that both versions have.
fn other_branch(comparison: &Comparison, spot: Spot) -> Option<Link> {
    let other = comparison.counterpart(spot).filter(|_| comparison.parts_after(spot))?;
    let mut lone = comparison.gap_after(spot).chain(comparison.gap_after(other));
    let is_old = |it: Spot| !comparison.visit(it).statement.is_edited && !comparison.is_noise(it);
    lone.any(is_old).then_some(Link { spot, effect: Effect::Branches })
}

/// If the change has only one of the runs make a call here, or in the lines that follow.
fn other_call(comparison: &Comparison, spot: Spot) -> Option<Link> {
    let other = comparison.counterpart(spot)?;
    let own = [spot].into_iter().chain(comparison.gap_after(spot));
    let mut near = own.chain([other]).chain(comparison.gap_after(other));
    near.find_map(|spot| {
        let is_lone = |&&frame: &&usize| {
            let entry = comparison.runs[spot.side].frames[frame].visits[0];
            comparison.counterpart_frame(spot.side, frame).is_none()
                && !comparison.is_noise(spot.at(entry))
        };
        let frame = comparison.visit(spot).calls.iter().find(is_lone)?;
        comparison.is_changed(spot).then_some(Link { spot, effect: Effect::Calls(*frame) })
    })
}
