//! Whether later commits took away the time that a culprit added.

use super::culprits::Found;
use super::line::{Commits, Trials};
use super::sampling::{Slower, compare};
use super::search::{Range, Step};
use super::statistics::Question;
use super::stopwatch::Side;
use crate::Stage;
use crate::error::Result;
use crate::history::{Boundary, History};

/// So many later revisions are timed to see whether a culprit's slowdown was gone in between.
const MAX_LATER_REVISIONS: usize = 8;
/// So many later edits of a culprit's lines are timed against their parents.
const MAX_LATER_EDITS: usize = 24;
/// All later commits are timed in so many stretches at most.
const MAX_STRETCHES: usize = 16;
/// A stretch gets a full comparison if one of so many pairs shows a gain.
const FIRST_PAIRS: usize = 2;

/// A revision after the step that is as quick as the one before it. Those that edit the culprit's
/// lines are tried first, and then some at even distances.
pub(super) fn quick_place(
    step: Step,
    found: &Found,
    commits: &Commits,
    trials: &mut Trials,
) -> Result<Option<usize>> {
    let later = step.range.new + 1..commits.whole().new;
    let edits =
        edits_of(&Vec::from_iter(0..found.culprit.all_hunks), step, found, commits, trials)?;
    let (editing, others): (Vec<_>, Vec<_>) = later.partition(|place| edits.contains(place));
    let spread = |places: Vec<usize>| {
        let distance = places.len().div_ceil(MAX_LATER_REVISIONS).max(1);
        places.into_iter().step_by(distance)
    };
    let stage = Stage::CheckLaterRevisions;
    for new in spread(editing).chain(spread(others)) {
        let Boundary { before, after, .. } =
            commits.boundary(Range { new, ..step.range }, trials)?;
        if !trials.passes(Side::After, after, stage)? {
            continue;
        }
        let mut is_quick = |slower: Slower| {
            slower.shows_in(|| trials.time([before, after], stage)).map(|it| it == Some(false))
        };
        if is_quick(step.slower)? && is_quick(step.slower.with_more_care())? {
            return Ok(Some(new));
        }
    }
    Ok(None)
}

/// A later edit of the culprit's lines that wins its time back. Other slowdowns in between may keep
/// every later revision from being quick, so each is timed against its own parent.
pub(super) fn fix(
    step: Step,
    found: &Found,
    commits: &Commits,
    question: Question,
    trials: &mut Trials,
) -> Result<Option<Range>> {
    let edits = edits_of(&found.needed, step, found, commits, trials)?;
    for new in edits.into_iter().take(MAX_LATER_EDITS) {
        let edit = Range { old: new - 1, new };
        if wins_back(found, commits.boundary(edit, trials)?, question, trials)? {
            return Ok(Some(edit));
        }
    }
    Ok(None)
}

/// A later commit that wins the culprit's time back, whatever lines it edits. In a long history it is
/// a stretch of commits.
pub(super) fn gain(
    step: Step,
    found: &Found,
    commits: &Commits,
    question: Question,
    trials: &mut Trials,
) -> Result<Option<Range>> {
    let (half, stage) = (question.for_half_of(found.slower.times), Stage::CheckLaterRevisions);
    let mut old = step.range.new;
    for new in ends_of_stretches(Range { old, ..commits.whole() }) {
        let stretch = Range { old, new };
        let sides @ Boundary { before, after, .. } = commits.boundary(stretch, trials)?;
        // The newer side then stays checked out as the older one of the next stretch.
        trials.stopwatch.swap();
        if !trials.passes(Side::Before, after, stage)? {
            continue;
        }
        old = new;
        let mut seems_quicker = false;
        for _ in 0..FIRST_PAIRS {
            seems_quicker =
                seems_quicker || half.seems_slower(trials.time([after, before], stage)?.as_slice());
        }
        if seems_quicker && wins_back(found, sides, question, trials)? {
            return Ok(Some(stretch));
        }
    }
    Ok(None)
}

/// Whether the newer side is quicker by about half of what the culprit added, or more.
fn wins_back(
    found: &Found,
    sides: Boundary,
    question: Question,
    trials: &mut Trials,
) -> Result<bool> {
    let time = || trials.time([sides.after, sides.before], Stage::CheckLaterRevisions);
    Ok(compare(question.for_half_of(found.slower.times), time)?.slowdown().is_some())
}

fn ends_of_stretches(Range { old, new }: Range) -> Vec<usize> {
    let count = (new - old).min(MAX_STRETCHES);
    (1..=count).map(|number| old + (new - old) * number / count).collect()
}

/// Whether today's tree still makes most of the calls that the culprit added, or else runs its lines.
pub(super) fn keeps_its_work(found: &Found, trials: &mut Trials) -> Result<bool> {
    let (call, lines) = (found.calls.iter().flatten().next(), found.lines.iter().flatten().next());
    if call.is_none() && lines.is_none() {
        return Ok(false);
    }
    let today = trials.record(Side::After, trials.history.today(), Stage::CheckLaterRevisions)?;
    Ok(today.and_then(|it| trials.counts(&it)).is_some_and(|counts| match call {
        Some(growth) => counts.has_most_of(growth),
        None => lines.is_some_and(|growth| counts.has_most_lines_of(growth)),
    }))
}

/// The places after the step that edit the lines of these hunks, from old to new.
fn edits_of(
    hunks: &[usize],
    step: Step,
    found: &Found,
    commits: &Commits,
    trials: &Trials,
) -> Result<Vec<usize>> {
    let later = step.range.new + 1..commits.0.len();
    let mut steps = trials.history.main_line()?.steps;
    steps.truncate(later.len());
    let edits = trials.history.later_edits(found.boundary, hunks, &steps)?;
    Ok(later.filter(|&place| edits.contains(&commits.0[place])).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_stretches_cover_all_later_commits() {
        assert!(ends_of_stretches(Range { old: 5, new: 5 }).is_empty());
        assert_eq!(ends_of_stretches(Range { old: 5, new: 8 }), [6, 7, 8]);
        let ends = ends_of_stretches(Range { old: 5, new: 165 });
        assert_eq!((ends.len(), ends[0], ends.last()), (MAX_STRETCHES, 15, Some(&165)));
    }
}
