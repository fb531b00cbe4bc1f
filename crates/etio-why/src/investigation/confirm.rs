//! The runs that a culprit must bear before it is named.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::attribution::{self, Tie};
use super::evidence::{Culprit, Finding, Sides};
use super::flaky::{Tally, take_turns};
use super::minimize::minimize;
use super::{Context, Reproducer, Seen, Suspect, Trials, merges, test_edits};
use crate::Stage;
use crate::error::Result;
use crate::executor::{Request, TimeLimit};
use crate::history::{Boundary, is_version_file};

/// How many more times each side of a culprit runs.
pub(super) const REPEATS: usize = 2;
/// The same where the commit changes nothing that the test ran or read, so that luck is likelier.
const REPEATS_IF_UNEXPLAINED: usize = 7;

pub(super) fn confirm<'a>(
    suspect: Suspect,
    attempt: usize,
    reproducer: &Reproducer<'a>,
    context: Context,
    trials: &mut Trials<'_, 'a>,
) -> Result<Finding> {
    let landed = *suspect.landed;
    if was_only_slow(landed.boundary, reproducer, trials)? {
        return Ok(Finding::OnlySlow);
    }
    let mut culprit = Culprit {
        boundary: suspect.boundary(),
        sides: Vec::new(),
        tie: Tie::Holds,
        unchecked: landed.unchecked,
        has_checked_its_edits: true,
        became_todays: landed.became_todays,
        exposed_by: None,
        collides_with: Vec::new(),
        is_merge: false,
        ignored_only_after: Vec::new(),
    };
    for boundary in [landed.boundary].into_iter().chain(suspect.inner.last().copied()) {
        culprit.sides.push(repeat(boundary, attempt, reproducer, context, trials)?);
        if !culprit.sides_hold(context.limits) {
            return Ok(Finding::Culprit(Box::new(culprit)));
        }
    }
    let today = context.history.today();
    for later in landed.became_todays.map(|it| it.after).into_iter().chain([today]) {
        culprit.tie = attribution::tie(culprit.boundary, later, reproducer, context, trials)?;
        if let Tie::OtherCause(other) = culprit.tie {
            culprit.sides = vec![repeat(other, attempt, reproducer, context, trials)?];
            (culprit.boundary, culprit.tie) = (other, Tie::Holds);
            (culprit.became_todays, culprit.has_checked_its_edits) = (None, false);
        }
        if !matches!(culprit.tie, Tie::Holds) || !culprit.sides_hold(context.limits) {
            return Ok(Finding::Culprit(Box::new(culprit)));
        }
    }
    let boundary = culprit.boundary;
    culprit.is_merge = context.history.parents(boundary.commit())?.len() > 1;
    if culprit.is_merge
        && !merges::has_failing_side(boundary, reproducer, context, trials)?
        && minimize(boundary, reproducer, context, trials)?.is_minimal
    {
        culprit.collides_with = attribution::authors(boundary, reproducer, context, trials)?;
        culprit.collides_with.retain(|&commit| commit != boundary.commit());
    }
    culprit.exposed_by =
        test_edits::exposing_edit(landed.boundary, boundary, reproducer, context, trials)?;
    culprit.ignored_only_after = ignored_only_after(boundary, reproducer, trials);
    Ok(Finding::Culprit(Box::new(culprit)))
}

/// The search ends a test early, so it may have taken a slow one for one that hangs.
fn was_only_slow<'a>(
    boundary: Boundary,
    reproducer: &Reproducer<'a>,
    trials: &mut Trials<'_, 'a>,
) -> Result<bool> {
    let runs = trials.runs_at(boundary.after, reproducer);
    if !runs.iter().all(|run| run.result().is_time_out() && !run.report.had_full_time) {
        return Ok(false);
    }
    let request = reproducer.request(boundary.after, Stage::Confirm);
    let run = trials.run(Request { time_limit: TimeLimit::Full, ..request }, Stage::Confirm)?;
    if run.result().is_pass() {
        trials.discard_time_outs();
    }
    Ok(run.result().is_pass())
}

pub(super) fn repeat<'a>(
    boundary: Boundary,
    attempt: usize,
    reproducer: &Reproducer<'a>,
    context: Context,
    trials: &mut Trials<'_, 'a>,
) -> Result<Sides> {
    let Boundary { before, after, .. } = boundary;
    let mut turns = None;
    if let Some(today) = reproducer.rate {
        turns = Some(take_turns(boundary, attempt, today, reproducer, context, trials)?);
    } else {
        let run = trials.sample(after, 1, reproducer, Stage::Confirm)?.swap_remove(0);
        let is_explained = boundary.is_partial
            || before.overlay != after.overlay
            || context.history.may_affect(&run.report.footprint, after, before.commit)?;
        for _ in 0..if is_explained { REPEATS } else { REPEATS_IF_UNEXPLAINED } {
            let mut result_at = |state| {
                let run = trials.run(reproducer.request(state, Stage::Confirm), Stage::Confirm);
                run.map(|run| reproducer.classify(run.result()))
            };
            if result_at(before)? != Seen::Passes || !result_at(after)?.is_failure() {
                break;
            }
        }
    }
    if !boundary.is_partial {
        trials.outcome(before, reproducer, Stage::Confirm)?;
        trials.outcome(after, reproducer, Stage::Confirm)?;
    }
    let [before, after] = [before, after].map(|state| {
        let mut runs = trials.runs_at(state, reproducer);
        runs.retain(|run| run.report.is_fresh);
        runs
    });
    let [refused_before, refused_after] = [&before, &after]
        .map(|runs| BTreeSet::from_iter(runs.iter().flat_map(|run| run.report.refusals.clone())));
    let mut old_builds = before.iter().chain(&after).flat_map(|run| &run.report.old_builds);
    Ok(Sides {
        boundary,
        before: Tally::of(&before, reproducer),
        after: Tally::of(&after, reproducer),
        turns,
        refused_only_after: &refused_after - &refused_before,
        stale_build: old_builds.find(|build| build.changed_source.is_some()).cloned(),
    })
}

/// The ignored files that the test begins to read with this commit.
fn ignored_only_after<'a>(
    boundary: Boundary,
    reproducer: &Reproducer<'a>,
    trials: &Trials<'_, 'a>,
) -> Vec<PathBuf> {
    let [before, after] = [boundary.before, boundary.after].map(|state| {
        let runs = trials.runs_at(state, reproducer);
        BTreeSet::from_iter(runs.iter().flat_map(|run| run.report.ignored_files.clone()))
    });
    after.difference(&before).filter(|path| !is_version_file(path)).cloned().collect()
}
