//! Narrows a break to the fewest hunks whose revert fixes the test.

use std::rc::Rc;
use std::time::Instant;

use etio_core::Minimized;
use etio_runs::TestRun;

use super::{Context, Reproducer, Seen, Trials};
use crate::error::{Result, WhyError};
use crate::executor::TestResult;
use crate::history::{Boundary, State};
use crate::{Event, Stage};

/// So many are made however long they take.
const MIN_TRIALS: usize = 12;

/// For the reproducer's first test.
pub(super) fn minimize<'a>(
    boundary: Boundary,
    reproducer: &Reproducer<'a>,
    context: Context,
    trials: &mut Trials<'_, 'a>,
) -> Result<Rc<Minimized<usize>>> {
    if let Some(known) = trials.minimized(boundary) {
        return Ok(known);
    }
    let (hunks, is_out_of_time) = fewest_hunks(boundary, &[], reproducer, context, trials)?;
    if is_out_of_time {
        return Err(WhyError::OutOfTime);
    }
    let hunks = Rc::new(hunks);
    trials.keep_minimized(boundary, hunks.clone());
    Ok(hunks)
}

/// For a confirmed culprit and all the tests that it broke. It also tells whether the budget ran out,
/// which only leaves more hunks.
pub(crate) fn minimize_for_all<'a>(
    boundary: Boundary,
    others: &[&'a TestRun],
    has_budget: bool,
    reproducer: &Reproducer<'a>,
    context: Context,
    trials: &mut Trials<'_, 'a>,
) -> Result<(Minimized<usize>, bool)> {
    // Under a budget, remembered results lead the way. The hunks that are shown are tried afresh.
    trials.accept_remembered(has_budget);
    let found = match trials.minimized(boundary) {
        Some(known) => Ok((Minimized { items: known.items.clone(), ..*known }, false)),
        None => fewest_hunks(boundary, &[], reproducer, context, trials),
    };
    trials.accept_remembered(false);
    let (hunks, is_out_of_time) = found?;
    let fixes_all = match context.history.revert(boundary, &hunks.items, boundary.after)? {
        Some(state) => passes(state, others, reproducer, Stage::Minimize, trials),
        None => Ok(false),
    };
    match fixes_all {
        Ok(true) => Ok((hunks, is_out_of_time)),
        Ok(false) | Err(WhyError::OutOfTime) => {
            fewest_hunks(boundary, others, reproducer, context, trials)
        }
        Err(error) => Err(error),
    }
}

/// Whether the test passes at `target` without the hunks that break it at the boundary.
pub(super) fn revert_fixes<'a>(
    boundary: Boundary,
    target: State,
    reproducer: &Reproducer<'a>,
    context: Context,
    trials: &mut Trials<'_, 'a>,
) -> Result<bool> {
    let hunks = minimize(boundary, reproducer, context, trials)?;
    match context.history.revert(boundary, &hunks.items, target)? {
        Some(reverted) => passes(reverted, &[], reproducer, Stage::CheckRevert, trials),
        None => Ok(false),
    }
}

/// Whether the reproducer's first test passes, and so do the others.
fn passes<'a>(
    state: State,
    others: &[&'a TestRun],
    reproducer: &Reproducer<'a>,
    stage: Stage,
    trials: &mut Trials<'_, 'a>,
) -> Result<bool> {
    Ok(trials.outcome(state, reproducer, stage)? == Seen::Passes
        && trials.results(state, others, reproducer, stage)?.iter().all(TestResult::is_pass))
}

fn fewest_hunks<'a>(
    boundary: Boundary,
    others: &[&'a TestRun],
    reproducer: &Reproducer<'a>,
    context: Context,
    trials: &mut Trials<'_, 'a>,
) -> Result<(Minimized<usize>, bool)> {
    let clusters = context.history.hunks(boundary)?;
    let expected = clusters.iter().map(Vec::len).sum::<usize>().max(1).ilog2() as usize + 1;
    let began = Instant::now();
    let (mut done, mut is_out_of_time, mut took_too_long) = (0, false, false);
    let fixes = |hunks: &[usize]| {
        // The parts of a rewrite need each other, and ever smaller trials would only show that.
        took_too_long |= done >= MIN_TRIALS && began.elapsed() > context.limits.minimizing_time;
        if took_too_long || is_out_of_time {
            return Ok(false);
        }
        trials.emit(Event::Progress { done, total: expected.max(done + 1) });
        done += 1;
        let Some(state) = context.history.revert(boundary, hunks, boundary.after)? else {
            return Ok(false);
        };
        match passes(state, others, reproducer, Stage::Minimize, trials) {
            Err(WhyError::OutOfTime) => {
                is_out_of_time = true;
                Ok(false)
            }
            passes => passes,
        }
    };
    let mut hunks = by_clusters_then_hunks(clusters, context.limits.max_hunk_trials, fixes)?;
    hunks.items.sort_unstable();
    hunks.is_minimal &= !is_out_of_time && !took_too_long;
    Ok((hunks, is_out_of_time))
}

/// Neighbouring hunks seldom run without each other, so they first stand or fall together.
fn by_clusters_then_hunks(
    mut clusters: Vec<Vec<usize>>,
    budget: usize,
    mut fixes: impl FnMut(&[usize]) -> Result<bool>,
) -> Result<Minimized<usize>> {
    let mut spent = 0;
    let mut fix_together = |clusters: &[Vec<usize>]| {
        spent += 1;
        fixes(&clusters.concat())
    };
    if budget > 0 && clusters.len() > 2 && fix_together(&clusters[..1])? {
        clusters.truncate(1);
    }
    let coarse = etio_core::minimize(clusters, budget.saturating_sub(1), fix_together)?;
    if coarse.items.iter().all(|cluster| cluster.len() == 1) {
        return Ok(Minimized { items: coarse.items.concat(), is_minimal: coarse.is_minimal });
    }
    etio_core::minimize(coarse.items.concat(), budget - spent, fixes)
}
