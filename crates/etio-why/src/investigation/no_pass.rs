//! The searches that remain when no revision passes with the current tests.

use std::collections::BTreeSet;

use etio_git::Id;

use super::bisect::{self, BisectGoal, Bisection};
use super::context::Context;
use super::evidence::{ChangedFailure, Finding, GoodFails, NoPass};
use super::experiments::Experiments;
use super::external_cause::{chain_since, failing_since};
use super::merges::bisect_merged_branches;
use super::no_pass_summary::summarize_no_pass;
use super::regression::{RegressionSearch, boundary_at, find_regression};
use super::reproducer::Reproducer;
use super::search_result::{SearchResult, SuspectCommit};
use super::test_edits::{self, OwnTests};
use super::weighted_bisection::{BisectOutcome, NextStep};
use crate::answer::Doubt;
use crate::error::Result;
use crate::events::Stage;
use crate::executor::TestResult;
use crate::history::{ChainStep, CommitChain};
use crate::state::{Overlay, TreeState};

/// A flaky test may fail several times in a row. The test must fail this often before anything is
/// concluded from the lack of a pass.
const MIN_FAILURES: usize = 12;
/// Fewer failures are enough if a package may explain them.
const MIN_FAILURES_WITH_PACKAGES: usize = 4;

/// Checks whether the good revision fails even with its own tests. With `needs_current_failure`,
/// that is only tried if the revision shows the current failure with the current tests.
pub(super) fn check_good<'a>(
    needs_current_failure: bool,
    reproducer: &Reproducer<'a>,
    context: Context,
    experiments: &mut Experiments<'_, 'a>,
) -> Result<Option<Finding>> {
    let Some(good) = context.good.filter(|_| reproducer.rate.is_none()) else { return Ok(None) };
    let with_current_tests = context.history.state(good, Overlay::TestsAndUntracked)?;
    if context.failed_when_good
        || experiments.outcome(with_current_tests, reproducer, Stage::Bisect)?
            != BisectOutcome::Fails
            && needs_current_failure
    {
        return Ok(None);
    }
    let state = context.history.state(good, Overlay::OwnTests)?;
    if !experiments.outcome(state, reproducer, Stage::Bisect)?.is_failure() {
        return Ok(None);
    }
    let run = experiments.first_run(state, reproducer, Stage::Bisect)?;
    let stale = run.report.stale_artifacts.iter().find(|build| build.changed_source.is_some());
    let refused = Some(run.report.refusals.clone()).filter(|refusals| !refusals.is_empty());
    let doubt = stale.cloned().map(Doubt::OldBuild).or(refused.map(Doubt::Refused));
    Ok(Some(Finding::GoodFails(GoodFails { good, doubt })))
}

/// Looks for a pass in merged branches and with older versions of the tests, and otherwise gathers
/// the evidence on why there is none. It also returns the failing states at which a pass would
/// change the result.
pub(super) fn explain_no_pass<'a>(
    chain: &CommitChain,
    bisection: &Bisection,
    reproducer: &Reproducer<'a>,
    context: Context,
    experiments: &mut Experiments<'_, 'a>,
) -> Result<(SearchResult, Vec<TreeState>)> {
    let mut no_pass = summarize_no_pass(chain, bisection, reproducer, context, experiments)?;
    let written = test_edits::written_by(chain.oldest, reproducer, context, experiments)?;
    for ancestor in starts_of_branches(&no_pass, written, context)? {
        match search_path(ancestor, Overlay::TestsAndUntracked, reproducer, context, experiments)? {
            ChainSearch::Found(located) => return Ok((*located, Vec::new())),
            ChainSearch::NoPass { unknown } => no_pass.unknown += unknown,
        }
    }
    if no_pass.unknown > 0
        && reproducer.rate.is_none()
        && written != Some(context.history.working_tree().commit)
        && let Some(start) = (context.weeks_ago)()?
    {
        let recent = chain_since(start, chain.overlay, context)?;
        if let Some(located) = search_chain(&recent, reproducer, context, experiments)?.found() {
            return Ok((located, Vec::new()));
        }
        no_pass.failing_since = failing_since(reproducer, context, experiments)?;
    }
    match test_edits::look_for_a_pass(written, chain.oldest, reproducer, context, experiments)? {
        OwnTests::NoPass(own) => no_pass.own_commit = Some(own),
        OwnTests::PassAt(commit) => {
            match search_path(commit, Overlay::OwnTests, reproducer, context, experiments)?.found()
            {
                Some(SearchResult::Culprit(suspect)) => {
                    let boundary = suspect.boundary();
                    let edit =
                        test_edits::as_exposing_edit(boundary, reproducer, context, experiments)?;
                    // Another check in the command may fail first, and hide that the one which
                    // fails now would pass.
                    if reproducer.pattern.is_whole_command
                        && no_pass.fails_earlier.is_some()
                        && edit.is_some_and(|edit| !edit.kind.changes_the_test_itself)
                    {
                        no_pass.exposed_by = edit;
                        let finding = Finding::NoPass(Box::new(no_pass));
                        return Ok((SearchResult::Other(finding), Vec::new()));
                    }
                    match edit.filter(|edit| edit.kind.changes_the_test_itself) {
                        Some(edit) => no_pass.exposed_by = Some(edit),
                        None => return Ok((SearchResult::Culprit(suspect), Vec::new())),
                    }
                    let state = suspect.boundary().after;
                    no_pass.own_commit =
                        Some(test_edits::own_commit(state, reproducer, context, experiments)?);
                }
                Some(located) => return Ok((located, Vec::new())),
                None => {}
            }
        }
    }
    if let Some(finding) = check_good(false, reproducer, context, experiments)? {
        return Ok((SearchResult::Other(finding), Vec::new()));
    }
    let working_tree = context.history.working_tree();
    let fails_where_written = no_pass.own_commit.is_some_and(|own| own.age.is_days_old);
    no_pass.points_to_package = fails_where_written && (context.points_to_package)()?;
    if reproducer.rate.is_none() && !reproducer.pattern.example.is_time_out() {
        let failures = bisection
            .states
            .keys()
            .filter(|it| bisection.outcomes[it] == BisectOutcome::Fails)
            .count();
        let wanted =
            if no_pass.points_to_package { MIN_FAILURES_WITH_PACKAGES } else { MIN_FAILURES };
        experiments.sample(
            working_tree,
            wanted.saturating_sub(failures),
            reproducer,
            Stage::Confirm,
        )?;
    }
    if let Some(written) = written.filter(|_| no_pass.has_run_elsewhere) {
        let footprint =
            &experiments.first_run(working_tree, reproducer, Stage::Confirm)?.report.footprint;
        let file = context.history.settings_changed_by(written, footprint)?;
        no_pass.changed_settings = file.map(|file| (written, file));
    }
    no_pass.changed_failure = changed_failure(chain, bisection, reproducer, context, experiments)?;

    let failing = || bisection.states.iter().filter(|it| bisection.outcomes[it.0].is_failure());
    let otherwise = failing().find(|it| bisection.outcomes[it.0] == BisectOutcome::FailsOtherwise);
    let own = no_pass.own_commit.filter(|own| own.outcome.is_failure()).map(|own| own.state);
    let mut doubtful =
        Vec::from_iter(own.into_iter().chain(otherwise.or(failing().next_back()).map(|it| *it.1)));
    doubtful.retain(|state| state.tree != working_tree.tree);
    Ok((SearchResult::Other(Finding::NoPass(Box::new(no_pass))), doubtful))
}

/// The test may have passed only inside a merged branch: the one that added the test, or the one
/// that added the code which it needs. Returns the commits from which to search those branches.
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

enum ChainSearch {
    Found(Box<SearchResult>),
    /// `unknown` is the number of revisions without an outcome.
    NoPass {
        unknown: usize,
    },
}

impl ChainSearch {
    fn found(self) -> Option<SearchResult> {
        match self {
            Self::Found(located) => Some(*located),
            Self::NoPass { .. } => None,
        }
    }
}

/// Bisects the path from a commit, on any branch, to the working tree.
fn search_path<'a>(
    oldest: Id,
    overlay: Overlay,
    reproducer: &Reproducer<'a>,
    context: Context,
    experiments: &mut Experiments<'_, 'a>,
) -> Result<ChainSearch> {
    let Some(path) = context.history.path_to(oldest)? else {
        return Ok(ChainSearch::NoPass { unknown: 0 });
    };
    // The oldest steps get the most weight, because the new part of this path is at its old end: an
    // edit of the tests, or a branch.
    let steps = path.windows(2).enumerate().map(|(index, pair)| ChainStep {
        commit: pair[0],
        parent: pair[1],
        weight: 1.0 / (path.len() - 1 - index) as f64,
    });
    let chain = CommitChain { overlay, steps: steps.collect(), oldest, is_shallow: false };
    search_chain(&chain, reproducer, context, experiments)
}

fn search_chain<'a>(
    chain: &CommitChain,
    reproducer: &Reproducer<'a>,
    context: Context,
    experiments: &mut Experiments<'_, 'a>,
) -> Result<ChainSearch> {
    let goal = match chain.overlay {
        Overlay::OwnTests => BisectGoal::any_failure(Stage::Bisect, true),
        _ => BisectGoal::on_mainline(chain, context),
    };
    let located = match find_regression(chain, goal, reproducer, context, experiments)? {
        RegressionSearch::Single(landed) => {
            let inner = bisect_merged_branches(landed.boundary, reproducer, context, experiments)?;
            SearchResult::Culprit(SuspectCommit { landed, inner })
        }
        RegressionSearch::OneOf(range) => SearchResult::Other(Finding::OneOf(range)),
        RegressionSearch::NoPass(bisection) => {
            return Ok(ChainSearch::NoPass {
                unknown: bisection.unknown_before(chain.steps.len() + 1),
            });
        }
    };
    Ok(ChainSearch::Found(Box::new(located)))
}

/// Finds the commit before which the test failed in a milder way than it does in the working tree.
fn changed_failure<'a>(
    chain: &CommitChain,
    bisection: &Bisection,
    reproducer: &Reproducer<'a>,
    context: Context,
    experiments: &mut Experiments<'_, 'a>,
) -> Result<Option<ChangedFailure>> {
    let is_milder = |result: &TestResult| {
        result.failure().is_some_and(|failure| failure.is_milder_than(&reproducer.pattern.example))
    };
    let is_milder_at = |state, experiments: &Experiments<'_, 'a>| {
        experiments.runs_at(state, reproducer).iter().all(|run| is_milder(run.result()))
    };
    if reproducer.rate.is_some()
        || !bisection.states.values().any(|&it| is_milder_at(it, experiments))
    {
        return Ok(None);
    }
    let judge = |outcome, result: &TestResult| match outcome {
        BisectOutcome::FailsOtherwise if is_milder(result) => BisectOutcome::Passes,
        // It is still the current failure if only the values in its message differ.
        BisectOutcome::FailsOtherwise
            if result.failure().is_some_and(|it| it.resembles(&reproducer.pattern.example)) =>
        {
            BisectOutcome::Fails
        }
        BisectOutcome::FailsOtherwise => BisectOutcome::CannotRun,
        outcome => outcome,
    };
    let goal = BisectGoal { judge: &judge, ..BisectGoal::on_mainline(chain, context) };
    let NextStep::Settled(step) =
        bisect::bisect(chain, goal, &BTreeSet::new(), reproducer, context, experiments)?.end
    else {
        return Ok(None);
    };
    let mut boundary = boundary_at(chain, step, context)?;
    // For a merge, continue in the merged branch if that branch fails as the merge does.
    let mut bounds = Vec::new();
    while let [_, tip] = context.history.parents(boundary.commit())?[..] {
        bounds.push(boundary.before.commit);
        let state = context.history.state(tip, chain.overlay)?;
        if experiments.outcome(state, reproducer, Stage::BisectBranch)? != BisectOutcome::Fails {
            break;
        }
        let branch = context.history.branch(tip, &bounds, chain.overlay)?;
        let goal = BisectGoal { stage: Stage::BisectBranch, starts_at_oldest: false, ..goal };
        match bisect::bisect(&branch, goal, &BTreeSet::new(), reproducer, context, experiments)?.end
        {
            NextStep::Settled(step) => boundary = boundary_at(&branch, step, context)?,
            _ => break,
        }
    }
    let before = experiments.sample(boundary.before, 2, reproducer, Stage::Confirm)?;
    let after = experiments.sample(boundary.after, 2, reproducer, Stage::Confirm)?;
    let is_current_failure =
        |result: &TestResult| judge(reproducer.classify(result), result) == BisectOutcome::Fails;
    let holds = before.iter().all(|run| is_milder(run.result()))
        && after.iter().all(|run| is_current_failure(run.result()));
    let earlier = before[0].result().failure().filter(|_| holds);
    Ok(earlier.map(|it| ChangedFailure { commit: boundary.commit(), earlier: it.summary.clone() }))
}
