//! What is left to try when no revision passes under today's tests.

use std::collections::BTreeSet;

use etio_git::Id;

use super::bisect::{self, Bisection, Goal};
use super::breaks::{Found, boundary_at, find_break};
use super::evidence::{ChangedFailure, Finding, GoodFails, NoPass};
use super::search::Next;
use super::test_edits::{self, OwnTests};
use super::{Context, Located, Reproducer, Seen, Suspect, Trials, merges, outside};
use crate::error::Result;
use crate::executor::TestResult;
use crate::history::{Line, Overlay, State, Step};
use crate::{Doubt, Stage};

/// A test that fails by chance may fail a few times in a row. Before anything is made of the lack of a
/// pass, it has failed so often.
const MIN_FAILURES: usize = 12;
/// The same where a package may explain the failure.
const MIN_FAILURES_WITH_PACKAGES: usize = 4;

/// Whether the good revision fails even with its own tests. With `needs_todays_failure` that is only
/// tried if it fails there as it does today.
pub(super) fn check_good<'a>(
    needs_todays_failure: bool,
    reproducer: &Reproducer<'a>,
    context: Context,
    trials: &mut Trials<'_, 'a>,
) -> Result<Option<Finding>> {
    let Some(good) = context.good.filter(|_| reproducer.rate.is_none()) else { return Ok(None) };
    let with_todays = context.history.state(good, Overlay::TestsAndUntracked)?;
    if context.failed_when_good
        || trials.outcome(with_todays, reproducer, Stage::Bisect)? != Seen::Fails
            && needs_todays_failure
    {
        return Ok(None);
    }
    let state = context.history.state(good, Overlay::OwnTests)?;
    if !trials.outcome(state, reproducer, Stage::Bisect)?.is_failure() {
        return Ok(None);
    }
    let run = trials.first_run(state, reproducer, Stage::Bisect)?;
    let stale = run.report.old_builds.iter().find(|build| build.changed_source.is_some());
    let refused = Some(run.report.refusals.clone()).filter(|refusals| !refusals.is_empty());
    let doubt = stale.cloned().map(Doubt::OldBuild).or(refused.map(Doubt::Refused));
    Ok(Some(Finding::GoodFails(GoodFails { good, doubt })))
}

/// It also gives the failing states where a pass would change the answer.
pub(super) fn explain<'a>(
    line: &Line,
    bisection: &Bisection,
    reproducer: &Reproducer<'a>,
    context: Context,
    trials: &mut Trials<'_, 'a>,
) -> Result<(Located, Vec<State>)> {
    let mut no_pass = survey(line, bisection, reproducer, context, trials)?;
    let written = test_edits::written_by(line.oldest, reproducer, context, trials)?;
    for ancestor in starts_of_branches(&no_pass, written, context)? {
        match search_path(ancestor, Overlay::TestsAndUntracked, reproducer, context, trials)? {
            Searched::Found(located) => return Ok((*located, Vec::new())),
            Searched::NoPass { unknown } => no_pass.unknown += unknown,
        }
    }
    if no_pass.unknown > 0
        && reproducer.rate.is_none()
        && written != Some(context.history.today().commit)
        && let Some(start) = (context.weeks_ago)()?
    {
        let recent = outside::line_since(start, line.overlay, context)?;
        if let Some(located) = search_line(&recent, reproducer, context, trials)?.found() {
            return Ok((located, Vec::new()));
        }
        no_pass.red_since = outside::red_since(reproducer, context, trials)?;
    }
    match test_edits::look_for_a_pass(written, line.oldest, reproducer, context, trials)? {
        OwnTests::NoPass(own) => no_pass.own_commit = Some(own),
        OwnTests::PassAt(commit) => {
            match search_path(commit, Overlay::OwnTests, reproducer, context, trials)?.found() {
                Some(Located::Culprit(suspect)) => {
                    let edit = test_edits::as_exposing_edit(
                        suspect.boundary(),
                        reproducer,
                        context,
                        trials,
                    )?;
                    // Another of the command's checks may hide a pass of the one that fails today.
                    if reproducer.pattern.is_whole_command
                        && no_pass.fails_earlier.is_some()
                        && edit.is_some_and(|edit| !edit.kind.changes_the_test_itself)
                    {
                        no_pass.exposed_by = edit;
                        return Ok((
                            Located::Other(Finding::NoPass(Box::new(no_pass))),
                            Vec::new(),
                        ));
                    }
                    match edit.filter(|edit| edit.kind.changes_the_test_itself) {
                        Some(edit) => no_pass.exposed_by = Some(edit),
                        None => return Ok((Located::Culprit(suspect), Vec::new())),
                    }
                    let state = suspect.boundary().after;
                    no_pass.own_commit =
                        Some(test_edits::own_commit(state, reproducer, context, trials)?);
                }
                Some(located) => return Ok((located, Vec::new())),
                None => {}
            }
        }
    }
    if let Some(finding) = check_good(false, reproducer, context, trials)? {
        return Ok((Located::Other(finding), Vec::new()));
    }
    let today = context.history.today();
    let fails_where_written = no_pass.own_commit.is_some_and(|own| own.age.is_days_old);
    no_pass.points_to_package = fails_where_written && (context.points_to_package)()?;
    if reproducer.rate.is_none() && !reproducer.pattern.example.is_time_out() {
        let failures =
            bisection.states.keys().filter(|it| bisection.seen[it] == Seen::Fails).count();
        let wanted =
            if no_pass.points_to_package { MIN_FAILURES_WITH_PACKAGES } else { MIN_FAILURES };
        trials.sample(today, wanted.saturating_sub(failures), reproducer, Stage::Confirm)?;
    }
    if let Some(written) = written.filter(|_| no_pass.has_run_elsewhere) {
        let footprint = &trials.first_run(today, reproducer, Stage::Confirm)?.report.footprint;
        let file = context.history.settings_changed_by(written, footprint)?;
        no_pass.changed_settings = file.map(|file| (written, file));
    }
    no_pass.changed_failure = changed_failure(line, bisection, reproducer, context, trials)?;

    let failing = || bisection.states.iter().filter(|it| bisection.seen[it.0].is_failure());
    let otherwise = failing().find(|it| bisection.seen[it.0] == Seen::FailsOtherwise);
    let own = no_pass.own_commit.filter(|own| own.seen.is_failure()).map(|own| own.state);
    let mut doubtful =
        Vec::from_iter(own.into_iter().chain(otherwise.or(failing().next_back()).map(|it| *it.1)));
    doubtful.retain(|state| state.tree != today.tree);
    Ok((Located::Other(Finding::NoPass(Box::new(no_pass))), doubtful))
}

/// What the fruitless search saw.
pub(super) fn survey<'a>(
    line: &Line,
    bisection: &Bisection,
    reproducer: &Reproducer<'a>,
    context: Context,
    trials: &mut Trials<'_, 'a>,
) -> Result<NoPass> {
    let oldest_runnable = bisection.seen.iter().rfind(|it| it.1.is_failure()).map_or(0, |it| *it.0);
    let unrunnable_from = bisection.seen.range(oldest_runnable + 1..).next().map(|it| *it.0);
    let mut no_pass = NoPass {
        revisions: line.steps.len(),
        unknown: bisection.unknown_before(unrunnable_from.unwrap_or(line.steps.len() + 1)),
        runs_since: unrunnable_from.map(|_| line.revision(oldest_runnable)),
        has_run_elsewhere: oldest_runnable > 0,
        has_older_suspects: unrunnable_from
            .map_or(Ok(false), |it| context.history.has_suspect_code(line.revision(it)))?,
        is_shallow: line.is_shallow,
        good: context.good,
        ..NoPass::default()
    };
    for (&revision, &state) in &bisection.states {
        let run = trials.first_run(state, reproducer, Stage::Bisect)?;
        let commit = state.commit;
        no_pass.old_build = no_pass.old_build.or(run.report.old_builds.first().cloned());
        no_pass.had_full_time |= revision == 0 && run.report.had_full_time;
        match (run.result(), bisection.seen[&revision]) {
            (result @ (TestResult::Invalid(_) | TestResult::RanOtherCode(_)), _) => {
                no_pass.invalid.get_or_insert((commit, result.clone()));
            }
            (result, Seen::CannotRun) => no_pass.unrunnable.push((commit, result.clone())),
            (TestResult::Failed(failure), Seen::FailsOtherwise)
                if !failure.gets_as_far_as(&reproducer.pattern.example) =>
            {
                no_pass.fails_earlier.get_or_insert((commit, failure.summary.headline()));
            }
            _ => {}
        }
    }
    if let Some(good) = context.good {
        let state = context.history.state(good, line.overlay)?;
        let passes = trials.outcome(state, reproducer, Stage::Bisect)? == Seen::Passes;
        no_pass.passes_beside = passes.then_some(line.oldest);
    }
    Ok(no_pass)
}

/// The test may have passed only within a merged branch: the one that brought it, or the one that
/// brought the code which it needs.
fn starts_of_branches(no_pass: &NoPass, written: Option<Id>, context: Context) -> Result<Vec<Id>> {
    let history = context.history;
    let mut starts = Vec::new();
    let merge = no_pass.runs_since.map(|commit| history.parents(commit)).transpose()?;
    if let Some(&[main, tip]) = merge.as_deref() {
        let branch = history.branch(tip, &[main], Overlay::TestsAndUntracked)?;
        starts.extend(branch.steps.last().map(|step| step.commit));
    }
    if let Some(written) = written.filter(|_| context.good.is_none()) {
        let mut is_on_a_branch = false;
        for pair in history.path_to(written)?.unwrap_or_default().windows(2) {
            is_on_a_branch |= history.parents(pair[0])?[0] != pair[1];
        }
        starts.extend(is_on_a_branch.then_some(written));
    }
    Ok(starts)
}

enum Searched {
    Found(Box<Located>),
    /// With the number of revisions that have no result.
    NoPass {
        unknown: usize,
    },
}

impl Searched {
    fn found(self) -> Option<Located> {
        match self {
            Self::Found(located) => Some(*located),
            Self::NoPass { .. } => None,
        }
    }
}

/// Searches from a commit, on whatever branch, forward to today.
fn search_path<'a>(
    oldest: Id,
    overlay: Overlay,
    reproducer: &Reproducer<'a>,
    context: Context,
    trials: &mut Trials<'_, 'a>,
) -> Result<Searched> {
    let Some(path) = context.history.path_to(oldest)? else {
        return Ok(Searched::NoPass { unknown: 0 });
    };
    // What is new on this path lies at its old end: an edit of the tests, or a branch.
    let steps = path.windows(2).enumerate().map(|(place, pair)| Step {
        commit: pair[0],
        parent: pair[1],
        weight: 1.0 / (path.len() - 1 - place) as f64,
    });
    let line = Line { overlay, steps: steps.collect(), oldest, is_shallow: false };
    search_line(&line, reproducer, context, trials)
}

fn search_line<'a>(
    line: &Line,
    reproducer: &Reproducer<'a>,
    context: Context,
    trials: &mut Trials<'_, 'a>,
) -> Result<Searched> {
    let goal = match line.overlay {
        Overlay::OwnTests => Goal::any_failure(Stage::Bisect, true),
        _ => Goal::on_main_line(line, context),
    };
    let located = match find_break(line, goal, reproducer, context, trials)? {
        Found::Break(landed) => {
            let inner = merges::descend(landed.boundary, reproducer, context, trials)?;
            Located::Culprit(Suspect { landed, inner })
        }
        Found::Among(among) => Located::Other(Finding::Among(among)),
        Found::NoPass(bisection) => {
            return Ok(Searched::NoPass {
                unknown: bisection.unknown_before(line.steps.len() + 1),
            });
        }
    };
    Ok(Searched::Found(Box::new(located)))
}

/// The commit before which the test failed in a milder way than today.
fn changed_failure<'a>(
    line: &Line,
    bisection: &Bisection,
    reproducer: &Reproducer<'a>,
    context: Context,
    trials: &mut Trials<'_, 'a>,
) -> Result<Option<ChangedFailure>> {
    let is_milder = |result: &TestResult| {
        result.failure().is_some_and(|failure| failure.is_milder_than(&reproducer.pattern.example))
    };
    let is_milder_at = |state, trials: &Trials<'_, 'a>| {
        trials.runs_at(state, reproducer).iter().all(|run| is_milder(run.result()))
    };
    if reproducer.rate.is_some() || !bisection.states.values().any(|&it| is_milder_at(it, trials)) {
        return Ok(None);
    }
    let judge = |seen, result: &TestResult| match seen {
        Seen::FailsOtherwise if is_milder(result) => Seen::Passes,
        // With other values in its message, it is still today's failure.
        Seen::FailsOtherwise
            if result.failure().is_some_and(|it| it.resembles(&reproducer.pattern.example)) =>
        {
            Seen::Fails
        }
        Seen::FailsOtherwise => Seen::CannotRun,
        seen => seen,
    };
    let goal = Goal { judge: &judge, ..Goal::on_main_line(line, context) };
    let Next::Settled(step) =
        bisect::bisect(line, goal, &BTreeSet::new(), reproducer, context, trials)?.end
    else {
        return Ok(None);
    };
    let mut boundary = boundary_at(line, step, context)?;
    // Within a merge it is the commit of its branch, if that branch fails as the merge does.
    let mut bounds = Vec::new();
    while let [_, tip] = context.history.parents(boundary.commit())?[..] {
        bounds.push(boundary.before.commit);
        let state = context.history.state(tip, line.overlay)?;
        if trials.outcome(state, reproducer, Stage::BisectBranch)? != Seen::Fails {
            break;
        }
        let branch = context.history.branch(tip, &bounds, line.overlay)?;
        let goal = Goal { stage: Stage::BisectBranch, starts_at_oldest: false, ..goal };
        match bisect::bisect(&branch, goal, &BTreeSet::new(), reproducer, context, trials)?.end {
            Next::Settled(step) => boundary = boundary_at(&branch, step, context)?,
            _ => break,
        }
    }
    let before = trials.sample(boundary.before, 2, reproducer, Stage::Confirm)?;
    let after = trials.sample(boundary.after, 2, reproducer, Stage::Confirm)?;
    let is_todays = |result: &TestResult| judge(reproducer.classify(result), result) == Seen::Fails;
    let holds = before.iter().all(|run| is_milder(run.result()))
        && after.iter().all(|run| is_todays(run.result()));
    let earlier = before[0].result().failure().filter(|_| holds);
    Ok(earlier.map(|it| ChangedFailure { commit: boundary.commit(), earlier: it.summary.clone() }))
}
