//! Finds the divergence from control flow alone, where no recorded values lead to it.
//!
//! The checks that a test has passed found nothing wrong. So this starts at the last of the test's
//! own statements that ran the change, and takes the first point from there at which the runs take
//! different paths.

use std::collections::HashSet;

use super::comparison::{CausalChain, Link, LinkEffect, TraceComparison, TracePoint};
use super::sources::Sources;
use super::trace::{RUNNER, VisitId};

/// A change that the test meets in more functions is a rewrite, whose runs differ everywhere.
const MAX_CHANGED_FUNCTIONS: usize = 4;

/// `failure` is the visit at which the test fails, if that is known.
pub(super) fn before_failure(
    comparison: &TraceComparison,
    failure: Option<VisitId>,
    sources: &Sources,
) -> Option<CausalChain> {
    let run = &comparison.runs.after;
    // With complete values, the slice would have found any difference that matters.
    if comparison.has_values() && run.is_whole || !sources.is_exact {
        return None;
    }
    let end =
        failure.filter(|_| run.is_whole).map_or(run.visits.len(), |it| end_of(comparison, it));
    let points = || (RUNNER + 1..end).map(TracePoint::after);
    let meets_change = |&point: &TracePoint| {
        let other = comparison.counterpart(point);
        let removed = other.and_then(|it| comparison.gap_after(it).next());
        comparison.is_changed(point) || removed.is_some_and(|it| comparison.is_changed(it))
    };
    let changes = Vec::from_iter(points().filter(meets_change));
    let functions: HashSet<_> = changes.iter().map(|it| &run.frame_of(it.visit).function).collect();
    if functions.len() > MAX_CHANGED_FUNCTIONS {
        return None;
    }
    let last_change = changes.last()?;
    let is_in_test = |&visit: &VisitId| run.frame_of(visit).function.is_test;
    let test_statement = run.callers(last_change.visit).find(is_in_test).unwrap_or(RUNNER);
    let first_change = changes.iter().find(|it| it.visit > test_statement)?;
    // A script may start the program for several examples, without saying which one failed.
    let outermost = |point: &TracePoint| {
        let visit = run.callers(point.visit).last().unwrap_or(point.visit);
        run.visits[visit].frame
    };
    let mut diverging = points().filter(|&it| other_branch(comparison, it).is_some());
    let first_run = diverging.next().map(|it| outermost(&it));
    if failure.is_none() && diverging.any(|it| Some(outermost(&it)) != first_run) {
        return None;
    }
    let start = comparison.last_shared(*first_change).unwrap_or(*first_change);
    let candidates = || points().skip(start.visit - 1).filter(|it| !is_in_test(&it.visit));
    let first = |find: fn(&TraceComparison, TracePoint) -> Option<Link>| {
        candidates().find_map(|point| Some((point.visit, find(comparison, point)?)))
    };
    let (origin, link) = first(other_branch).or_else(|| first(other_call))?;
    let onward = run.callers(origin).chain(failure);
    let onward =
        onward.map(|visit| Link { point: TracePoint::after(visit), effect: LinkEffect::Exits });
    Some(CausalChain { links: [link].into_iter().chain(onward).collect(), follows_values: false })
}

/// The first visit that begins after this one and its calls have ended.
fn end_of(comparison: &TraceComparison, visit: VisitId) -> VisitId {
    let run = &comparison.runs.after;
    let mut last = visit;
    while let Some(&frame) = run.visits[last].calls.last() {
        last = run.last_visit(frame);
    }
    last + 1
}

/// A link, if only one of the runs continues from here to a statement that both versions have.
fn other_branch(comparison: &TraceComparison, point: TracePoint) -> Option<Link> {
    let other = comparison.counterpart(point).filter(|_| comparison.diverges_after(point))?;
    let mut lone = comparison.gap_after(point).chain(comparison.gap_after(other));
    let is_old = |point: TracePoint| {
        !comparison.visit(point).statement.is_edited && !comparison.is_noise(point)
    };
    lone.any(is_old).then_some(Link { point, effect: LinkEffect::Branches })
}

/// A link, if the change makes only one of the runs call a function here or in the following lines.
fn other_call(comparison: &TraceComparison, point: TracePoint) -> Option<Link> {
    let other = comparison.counterpart(point)?;
    let own = [point].into_iter().chain(comparison.gap_after(point));
    let mut near = own.chain([other]).chain(comparison.gap_after(other));
    near.find_map(|point| {
        let is_lone = |&&frame: &&usize| {
            let entry = comparison.runs[point.side].frames[frame].visits[0];
            comparison.counterpart_frame(point.side, frame).is_none()
                && !comparison.is_noise(point.at(entry))
        };
        let frame = comparison.visit(point).calls.iter().find(is_lone)?;
        comparison.is_changed(point).then_some(Link { point, effect: LinkEffect::Calls(*frame) })
    })
}
