//! Checks whether later commits removed the time that a culprit added.

use super::experiments::{Commits, TimingExperiments};
use super::sampling::{Slower, compare};
use super::search::{RevisionRange, SlowStep};
use super::slow_commit::SlowCommit;
use super::statistics::SignTest;
use crate::error::Result;
use crate::events::Stage;
use crate::history::History;
use crate::side::Side;
use crate::state::Boundary;

/// This many later revisions are timed to see whether a culprit's slowdown disappeared in between.
const MAX_LATER_REVISIONS: usize = 8;
/// This many later edits of a culprit's lines are timed against their parents.
const MAX_LATER_EDITS: usize = 24;
/// The later commits are divided into at most this many ranges for timing.
const MAX_STRETCHES: usize = 16;
/// A range gets a full comparison if one of this many pairs shows a speed-up.
const FIRST_PAIRS: usize = 2;

/// The index of a revision after the step that is as fast as the one before the step. Revisions
/// that edit the culprit's lines are tried first, and then some evenly spaced ones.
pub(super) fn find_fast_revision(
    step: SlowStep,
    slow_commit: &SlowCommit,
    commits: &Commits,
    experiments: &mut TimingExperiments,
) -> Result<Option<usize>> {
    let later = step.range.new + 1..commits.whole().new;
    let edits = edits_of(
        &Vec::from_iter(0..slow_commit.culprit.all_hunks),
        step,
        slow_commit,
        commits,
        experiments,
    )?;
    let (editing, others): (Vec<_>, Vec<_>) = later.partition(|index| edits.contains(index));
    let spread = |indexes: Vec<usize>| {
        let distance = indexes.len().div_ceil(MAX_LATER_REVISIONS).max(1);
        indexes.into_iter().step_by(distance)
    };
    let stage = Stage::CheckLaterRevisions;
    for new in spread(editing).chain(spread(others)) {
        let Boundary { before, after, .. } =
            commits.boundary(RevisionRange { new, ..step.range }, experiments)?;
        if !experiments.passes(Side::After, after, stage)? {
            continue;
        }
        let mut is_quick = |slower: Slower| {
            slower.shows_in(|| experiments.time([before, after], stage)).map(|it| it == Some(false))
        };
        if is_quick(step.slower)? && is_quick(step.slower.with_more_care())? {
            return Ok(Some(new));
        }
    }
    Ok(None)
}

/// A later edit of the culprit's lines that wins its time back. Other slowdowns in between may keep
/// every later revision slow, so each edit is timed against its own parent.
pub(super) fn find_later_fix(
    step: SlowStep,
    slow_commit: &SlowCommit,
    commits: &Commits,
    sign_test: SignTest,
    experiments: &mut TimingExperiments,
) -> Result<Option<RevisionRange>> {
    let edits = edits_of(&slow_commit.needed, step, slow_commit, commits, experiments)?;
    for new in edits.into_iter().take(MAX_LATER_EDITS) {
        let edit = RevisionRange { old: new - 1, new };
        if wins_back(slow_commit, commits.boundary(edit, experiments)?, sign_test, experiments)? {
            return Ok(Some(edit));
        }
    }
    Ok(None)
}

/// A later commit that wins the culprit's time back, whichever lines it edits. In a long history
/// the result is a range of commits.
pub(super) fn find_later_speedup(
    step: SlowStep,
    slow_commit: &SlowCommit,
    commits: &Commits,
    sign_test: SignTest,
    experiments: &mut TimingExperiments,
) -> Result<Option<RevisionRange>> {
    let half = sign_test.for_half_of(slow_commit.slower.times);
    let stage = Stage::CheckLaterRevisions;
    let mut old = step.range.new;
    for new in ends_of_stretches(RevisionRange { old, ..commits.whole() }) {
        let stretch = RevisionRange { old, new };
        let sides @ Boundary { before, after, .. } = commits.boundary(stretch, experiments)?;
        // Swap, so that the newer side stays checked out as the older side of the next range.
        experiments.stopwatch.swap();
        if !experiments.passes(Side::Before, after, stage)? {
            continue;
        }
        old = new;
        let mut seems_quicker = false;
        for _ in 0..FIRST_PAIRS {
            seems_quicker = seems_quicker
                || half.seems_slower(experiments.time([after, before], stage)?.as_slice());
        }
        if seems_quicker && wins_back(slow_commit, sides, sign_test, experiments)? {
            return Ok(Some(stretch));
        }
    }
    Ok(None)
}

/// Whether the newer side is faster by about half of what the culprit added, or more.
fn wins_back(
    slow_commit: &SlowCommit,
    sides: Boundary,
    sign_test: SignTest,
    experiments: &mut TimingExperiments,
) -> Result<bool> {
    let time = || experiments.time([sides.after, sides.before], Stage::CheckLaterRevisions);
    Ok(compare(sign_test.for_half_of(slow_commit.slower.times), time)?.slowdown().is_some())
}

fn ends_of_stretches(RevisionRange { old, new }: RevisionRange) -> Vec<usize> {
    let count = (new - old).min(MAX_STRETCHES);
    (1..=count).map(|number| old + (new - old) * number / count).collect()
}

/// Whether the working tree still makes most of the calls that the culprit added, or else runs most
/// of its added lines.
pub(super) fn added_work_remains(
    slow_commit: &SlowCommit,
    experiments: &mut TimingExperiments,
) -> Result<bool> {
    let call = slow_commit.calls.iter().flatten().next();
    let lines = slow_commit.lines.iter().flatten().next();
    if call.is_none() && lines.is_none() {
        return Ok(false);
    }
    let working_tree = experiments.record(
        Side::After,
        experiments.history.working_tree(),
        Stage::CheckLaterRevisions,
    )?;
    Ok(working_tree.and_then(|it| experiments.counts(&it)).is_some_and(|counts| match call {
        Some(growth) => counts.has_most_of(growth),
        None => lines.is_some_and(|growth| counts.has_most_lines_of(growth)),
    }))
}

/// The indexes of the commits after the step that edit the lines of these hunks, the oldest first.
fn edits_of(
    hunks: &[usize],
    step: SlowStep,
    slow_commit: &SlowCommit,
    commits: &Commits,
    experiments: &TimingExperiments,
) -> Result<Vec<usize>> {
    let later = step.range.new + 1..commits.0.len();
    let mut steps = experiments.history.mainline()?.steps;
    steps.truncate(later.len());
    let edits = experiments.history.later_edits(slow_commit.boundary, hunks, &steps)?;
    Ok(later.filter(|&index| edits.contains(&commits.0[index])).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_stretches_cover_all_later_commits() {
        assert!(ends_of_stretches(RevisionRange { old: 5, new: 5 }).is_empty());
        assert_eq!(ends_of_stretches(RevisionRange { old: 5, new: 8 }), [6, 7, 8]);
        let ends = ends_of_stretches(RevisionRange { old: 5, new: 165 });
        assert_eq!((ends.len(), ends[0], ends.last()), (MAX_STRETCHES, 15, Some(&165)));
    }
}
