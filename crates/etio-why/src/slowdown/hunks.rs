//! For a commit that is slower than its parent: its calls, its hunks, and their revert today.

use etio_core::{Minimized, Watcher, minimize};
use etio_runs::Runs;

use super::culprits::{Context, Found};
use super::line::Trials;
use super::sampling::{Comparison, Slower, compare};
use super::stopwatch::Side;
use crate::error::Result;
use crate::history::{Boundary, History, State};
use crate::{Events, KnownCulprit, Note, RevertPatch, Stage, Update, explain};

/// Each trial takes some seven launches, so there are fewer than for a failure.
const USUAL_TRIALS: usize = 24;
/// The commit is confirmed by then, so its revert is held to less.
const RISK_FOR_THE_REVERT: f64 = 0.05;
/// More hunks are a rewrite, which is of no one kind.
const MAX_NAMED_HUNKS: usize = 8;

/// What the revert of the hunks does to today's time.
pub(super) enum Today {
    Quicker,
    NoQuicker,
    Unknown,
}

/// Each part goes into `found` as it becomes known.
pub(super) fn explain<'a>(
    found: &mut Found,
    context: Context<'_, 'a>,
    trials: &mut Trials<'_, 'a>,
) -> Result<Today> {
    let (boundary, history) = (found.boundary, trials.history);
    let before = trials.record(Side::Before, boundary.before, Stage::Minimize)?;
    let after = trials.record(Side::After, boundary.after, Stage::Minimize)?;
    let counts = [&before, &after].map(|it| trials.counts(it.as_ref()?));
    if let [Some(before), Some(after)] = counts {
        found.calls = Some(after.growth_since(&before));
    }

    let needed = narrow(boundary, found.slower.with_more_care(), context, trials)?;
    let diff = history.diff(boundary)?;
    let culprit = &mut found.culprit;
    culprit.hunks = diff.describe(history.repository(), &needed.items, history.today().tree)?;
    culprit.is_minimal = needed.is_minimal;
    for hunk in &mut culprit.hunks {
        let function_in = |runs: &Runs| Some(runs.function_at(&hunk.file, hunk.line)?.name.clone());
        hunk.function = after.as_ref().and_then(|after| function_in(&after.runs));
    }
    if let Some(reverted) = history.revert(boundary, &needed.items, boundary.after)?
        && needed.items.len() <= MAX_NAMED_HUNKS
    {
        culprit.changes = explain::kinds(history.repository(), reverted.tree, boundary.after.tree)?;
    }
    let known = KnownCulprit { test: trials.name.to_owned(), culprit: culprit.clone() };
    trials.monitor.emit(Update::Hunks(known).into());

    let today = history.today();
    let Some(reverted) = history.revert(boundary, &needed.items, today)? else {
        found.notes.push(Note::RevertConflicts);
        return Ok(Today::Unknown);
    };
    let question = context.question.with_risk(RISK_FOR_THE_REVERT);
    let comparison = match trials.passes(Side::Before, reverted, Stage::CheckRevert)? {
        true => compare(question, || trials.time([reverted, today], Stage::CheckRevert))?,
        false => Comparison::DoesNotPass,
    };
    Ok(match comparison {
        Comparison::Slower(_) => {
            found.culprit.mends_today = Some(true);
            add_patch(reverted, found, context, trials)?;
            Today::Quicker
        }
        Comparison::Same => Today::NoQuicker,
        Comparison::DoesNotPass => {
            found.culprit.mends_today = Some(false);
            Today::Unknown
        }
        Comparison::Unsure => Today::Unknown,
    })
}

/// The fewest hunks whose revert takes most of the slowdown away: first by clusters, then one by one.
fn narrow(
    boundary: Boundary,
    slower: Slower,
    Context { options, .. }: Context,
    trials: &mut Trials,
) -> Result<Minimized<usize>> {
    let (history, stage) = (trials.history, Stage::Minimize);
    let budget =
        if options.may_give_up_minimizing { USUAL_TRIALS } else { options.max_hunk_trials };
    let mut suffices = |hunks: &[usize]| -> Result<bool> {
        trials.monitor.check()?;
        let Some(state) = history.revert(boundary, hunks, boundary.after)? else {
            return Ok(false);
        };
        if !trials.passes(Side::After, state, stage)? {
            return Ok(false);
        }
        let time = || trials.time([boundary.before, state], stage);
        Ok(slower.shows_in(time)? == Some(false))
    };
    let mut spent = 0;
    let clusters = minimize(history.hunks(boundary)?, budget, |clusters| {
        spent += 1;
        suffices(&clusters.concat())
    })?;
    let hunks = clusters.items.concat();
    if hunks.len() == clusters.items.len() {
        return Ok(Minimized { items: hunks, is_minimal: clusters.is_minimal });
    }
    minimize(hunks, budget - spent, suffices)
}

/// It is offered only if the tests that pass today still do.
fn add_patch<'a>(
    reverted: State,
    found: &mut Found,
    Context { suite, options, .. }: Context<'_, 'a>,
    trials: &mut Trials<'_, 'a>,
) -> Result<()> {
    let (history, stage) = (trials.history, Stage::CheckPatch);
    let Some(mut patch) = RevertPatch::between(history.repository(), history.today(), reverted)?
    else {
        return Ok(());
    };
    let passing = Vec::from_iter(suite.recording.runs.passing());
    if passing.len() > trials.workload.tests.len() {
        if !options.wants_patch && !RevertPatch::is_quick_to_check(&passing) {
            found.notes.push(Note::PatchOnRequest);
            return Ok(());
        }
        trials.enter(stage);
        let run = trials.stopwatch.count(Side::Before, reverted, &passing, stage)?;
        let broken = Vec::from_iter(passing.iter().filter(|test| !run.passes(test)));
        if let Some(first) = broken.first() {
            found.notes.push(Note::PatchBreaks { test: first.id.clone(), count: broken.len() });
            return Ok(());
        }
    }
    patch.still_pass = passing.len() - 1;
    found.culprit.patch = Some(patch);
    let known = KnownCulprit { test: trials.name.to_owned(), culprit: found.culprit.clone() };
    trials.monitor.emit(Update::Patch(known).into());
    Ok(())
}
