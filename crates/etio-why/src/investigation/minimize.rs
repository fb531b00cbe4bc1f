//! Narrows a break to the fewest hunks whose revert fixes the test.

use std::collections::HashMap;
use std::rc::Rc;
use std::time::{Duration, Instant};

use etio_core::Minimized;
use etio_runs::TestRun;

use super::{Context, Reproducer, Seen, Trials};
use crate::error::{Result, WhyError};
use crate::executor::{Request, TestResult};
use crate::history::{Boundary, Footprint, History, State};
use crate::{Event, Stage};

/// The narrowing gives up once it has had both these trials and this time.
const MIN_TRIALS: usize = 12;
const MIN_TIME: Duration = Duration::from_secs(45);
/// It also does after so many trials in a row in which the test cannot run.
const MAX_UNRUNNABLE_TRIALS: usize = 8;
const MAX_LIKELY_TRIALS: usize = 3;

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
    let hunks = Rc::new(fewest_hunks(boundary, &[], reproducer, context, trials)?);
    context.watcher.check()?;
    trials.keep_minimized(boundary, hunks.clone());
    Ok(hunks)
}

/// For a confirmed culprit and all the tests that it broke. An interruption only leaves more hunks.
pub(crate) fn minimize_for_all<'a>(
    boundary: Boundary,
    others: &[&'a TestRun],
    has_budget: bool,
    reproducer: &Reproducer<'a>,
    context: Context,
    trials: &mut Trials<'_, 'a>,
) -> Result<Minimized<usize>> {
    // Under a budget, remembered results lead the way. The hunks that are shown are tried afresh.
    trials.accept_remembered(has_budget);
    let found = match trials.minimized(boundary) {
        Some(known) => Ok(Minimized { items: known.items.clone(), ..*known }),
        None => fewest_hunks(boundary, &[], reproducer, context, trials),
    };
    trials.accept_remembered(false);
    let hunks = found?;
    let fixes_all = match context.history.revert(boundary, &hunks.items, boundary.after)? {
        Some(state) => passes(state, others, reproducer, Stage::Minimize, trials),
        None => Ok(false),
    };
    match fixes_all {
        Ok(true) => Ok(hunks),
        Ok(false) | Err(WhyError::Interrupted(_)) => {
            fewest_hunks(boundary, others, reproducer, context, trials)
        }
        Err(error) => Err(error),
    }
}

/// The run that the narrowing will begin with.
pub(super) fn first_guess<'a>(
    boundary: Boundary,
    reproducer: &Reproducer<'a>,
    context: Context,
    trials: &Trials<'_, 'a>,
) -> Result<Option<Request<'a>>> {
    let clusters = context.history.hunks(boundary)?;
    let reverts = Reverts::of(boundary, reproducer, context, trials)?;
    let budget = context.limits.max_hunk_trials.min(2);
    let states = likely_trials(&clusters, budget, &HashMap::new(), &reverts)?;
    let request = states.first().map(|&state| reproducer.request(state, Stage::Minimize));
    Ok(request.filter(|request| !trials.has_run(request)))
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
    let Some(reverted) = context.history.revert(boundary, &hunks.items, target)? else {
        return Ok(false);
    };
    let seen = if target.tree == context.history.today().tree {
        trials.outcome_of_patch(reverted, reproducer)?
    } else {
        trials.outcome(reverted, reproducer, Stage::CheckRevert)?
    };
    Ok(seen == Seen::Passes)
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

/// The failing side of a break without some of its hunks.
struct Reverts<'r> {
    boundary: Boundary,
    history: &'r dyn History,
    /// Of the failing side, unless it does not show what the break changed.
    footprint: Option<Footprint>,
}

impl<'r> Reverts<'r> {
    fn of<'a>(
        boundary: Boundary,
        reproducer: &Reproducer<'a>,
        Context { history, .. }: Context<'r>,
        trials: &Trials<'_, 'a>,
    ) -> Result<Self> {
        let mut footprint = None;
        if let Some(run) = trials.runs_at(boundary.after, reproducer).first()
            && reproducer.rate.is_none()
            && history.may_differ(&run.report.footprint, boundary.after, boundary.before)?
        {
            footprint = Some(run.report.footprint.clone());
        }
        Ok(Self { boundary, history, footprint })
    }

    /// `None` if the revert cannot be made, or changes only code that did not run.
    fn worth_trying(&self, hunks: &[usize]) -> Result<Option<State>> {
        let Self { boundary, history, footprint } = self;
        let Some(state) = history.revert(*boundary, hunks, boundary.after)? else {
            return Ok(None);
        };
        let may_differ = footprint.as_ref().map(|it| history.may_differ(it, boundary.after, state));
        Ok((may_differ.transpose()? != Some(false)).then_some(state))
    }
}

fn fewest_hunks<'a>(
    boundary: Boundary,
    others: &[&'a TestRun],
    reproducer: &Reproducer<'a>,
    context: Context,
    trials: &mut Trials<'_, 'a>,
) -> Result<Minimized<usize>> {
    let Context { history, limits, .. } = context;
    let clusters = history.hunks(boundary)?;
    let expected = clusters.iter().map(Vec::len).sum::<usize>().max(1).ilog2() as usize + 1;
    let reverts = Reverts::of(boundary, reproducer, context, trials)?;

    let began = Instant::now();
    let mut answers = HashMap::new();
    let (mut done, mut unrunnable, mut has_given_up) = (0, 0, false);
    let fixes = |hunks: &[usize]| {
        // The parts of a rewrite need each other, and ever smaller trials would only show that.
        let is_slow = done >= MIN_TRIALS && began.elapsed() > MIN_TIME;
        has_given_up |=
            limits.may_give_up_minimizing && (is_slow || unrunnable >= MAX_UNRUNNABLE_TRIALS);
        if has_given_up {
            return Ok(false);
        }
        let Some(state) = reverts.worth_trying(hunks)? else {
            answers.insert(hunks.to_vec(), false);
            return Ok(false);
        };
        trials.emit(Event::Progress { done, total: expected.max(done + 1) });
        trials.anticipate(&[state], reproducer, Stage::Minimize);
        // The first guess is mostly right, and then nothing else is needed.
        if done > 0 {
            let likely = likely_trials(&clusters, limits.max_hunk_trials, &answers, &reverts)?;
            trials.anticipate(&likely, reproducer, Stage::Minimize);
        }
        done += 1;
        let answer = passes(state, others, reproducer, Stage::Minimize, trials);
        has_given_up = matches!(answer, Err(WhyError::Interrupted(_)));
        let answer = !has_given_up && answer?;
        answers.insert(hunks.to_vec(), answer);
        let cannot_run =
            !has_given_up && trials.outcome(state, reproducer, Stage::Minimize)? == Seen::CannotRun;
        unrunnable = if cannot_run { unrunnable + 1 } else { 0 };
        Ok(answer)
    };
    let mut hunks = by_clusters_then_hunks(clusters.clone(), limits.max_hunk_trials, fixes)?;
    trials.anticipate_runs(Vec::new());
    hunks.items.sort_unstable();
    hunks.is_minimal &= !has_given_up;
    Ok(hunks)
}

/// The states that come next after these answers, if none of them fixes the test.
fn likely_trials(
    clusters: &[Vec<usize>],
    budget: usize,
    answers: &HashMap<Vec<usize>, bool>,
    reverts: &Reverts,
) -> Result<Vec<State>> {
    let mut states = Vec::new();
    by_clusters_then_hunks(clusters.to_vec(), budget, |hunks| {
        if !answers.contains_key(hunks) && states.len() < MAX_LIKELY_TRIALS {
            states.extend(reverts.worth_trying(hunks)?.filter(|state| !states.contains(state)));
        }
        Ok(answers.get(hunks) == Some(&true))
    })?;
    Ok(states)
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
