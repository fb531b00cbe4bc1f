//! Looks for evidence that the cause is outside the repository, which saves searching the whole
//! history.
//!
//! A sample of revisions is not enough, because it may miss a short period in which the test
//! passed. So each check needs an outcome for every revision since one at which the test must have
//! passed.

use etio_git::Id;

use super::bisect::{self, BisectGoal};
use super::context::{Context, Limits};
use super::evidence::{Finding, GoodFails, NoPass};
use super::experiments::Experiments;
use super::no_pass_summary::summarize_no_pass;
use super::reproducer::Reproducer;
use super::test_edits;
use super::weighted_bisection::{BisectOutcome, NextStep};
use crate::error::Result;
use crate::events::Stage;
use crate::history::CommitChain;
use crate::state::{Overlay, TreeState};

/// This many revisions are searched for a pass before the commit that wrote the test is tried.
const FIRST_TRIES: usize = 4;
/// The total number of revisions to search if that commit is inconclusive.
const FURTHER_TRIES: usize = 8;
/// If no more revisions than this are left, the search simply runs to its end.
const FEW_REVISIONS: usize = 16;
/// How often the test must fail at a commit where it once passed.
const REQUIRED_FAILURES: usize = 3;

/// Checks whether the test now shows the current failure at a commit where it once passed with
/// other versions of packages, and passes at no revision since.
pub(super) fn fails_where_it_passed<'a>(
    reproducer: &Reproducer<'a>,
    context: Context,
    experiments: &mut Experiments<'_, 'a>,
) -> Result<Option<Finding>> {
    let is_applicable = reproducer.rate.is_none() && context.good.is_none();
    let Some(good) = context.passed_at.filter(|_| is_applicable) else { return Ok(None) };
    if !(context.points_to_package)()? {
        return Ok(None);
    }
    let state = context.history.state(good, Overlay::OwnTests)?;
    if experiments.outcome(state, reproducer, Stage::CheckOwnTests)? != BisectOutcome::Fails {
        return Ok(None);
    }
    let runs = experiments.sample(state, REQUIRED_FAILURES, reproducer, Stage::CheckOwnTests)?;
    let is_beyond_doubt = runs.iter().all(|run| {
        reproducer.classify(run.result()) == BisectOutcome::Fails
            && run.report.refusals.is_empty()
            && run.report.stale_artifacts.iter().all(|build| build.changed_source.is_none())
    });
    if !is_beyond_doubt {
        return Ok(None);
    }
    // A later commit may have adapted the code to the installed versions, and another broken it
    // again.
    let chain = chain_since(good, Overlay::TestsAndUntracked, context)?;
    let has_no_pass = never_passes_on(&chain, reproducer, context, experiments)?;
    Ok(has_no_pass.then_some(Finding::GoodFails(GoodFails { good, doubt: None })))
}

/// The limits for the short search that comes before [`end_search_early`].
pub(super) fn brief_limits(limits: &Limits) -> Limits {
    Limits { max_revisions: limits.max_revisions.min(FIRST_TRIES), ..*limits }
}

/// After the first tries found no pass, returns the evidence for ending the search, if there is
/// enough. The test must have been committed long ago, fail at the commit that wrote it, and [have
/// kept failing](failing_since) for weeks. How it fails at that commit tells the verdict whether an
/// external cause is proved or only likely.
pub(super) fn end_search_early<'a>(
    reproducer: &Reproducer<'a>,
    context: Context,
    experiments: &mut Experiments<'_, 'a>,
) -> Result<Option<NoPass>> {
    let history = context.history;
    let Some(written) = history.test_written_by()? else { return Ok(None) };
    let age = history.age(written)?;
    let chain = history.mainline()?;
    let is_long_committed = age.is_days_old && age.is_many_commits_back;
    if !is_long_committed || (context.weeks_ago)()?.is_none() || !(context.points_to_package)()? {
        return Ok(None);
    }
    let Some(mut no_pass) = sample(&chain, FIRST_TRIES, reproducer, context, experiments)? else {
        return Ok(None);
    };
    let state = history.state(written, Overlay::OwnTests)?;
    let own = test_edits::own_commit(state, reproducer, context, experiments)?;
    // If the test really has been failing for long, it is likeliest to pass just after it was
    // written, or just before the last edit of the failing line.
    let later = chain_since(written, chain.overlay, context)?.steps;
    let mut likeliest = Vec::new();
    match own.outcome {
        BisectOutcome::Passes => return Ok(None),
        BisectOutcome::Fails => likeliest.extend(later.last().map(|step| step.commit)),
        BisectOutcome::FailsOtherwise | BisectOutcome::CannotRun => {
            match sample(&chain, FURTHER_TRIES, reproducer, context, experiments)? {
                Some(further) => no_pass = further,
                None => return Ok(None),
            }
        }
    }
    for edit in history.last_edits_of_failure()? {
        likeliest.extend(later.iter().find(|step| step.commit == edit).map(|step| step.parent));
    }
    let likeliest = likeliest.into_iter().map(|commit| history.state(commit, chain.overlay));
    let likeliest: Vec<TreeState> = likeliest.collect::<Result<_>>()?;
    experiments.prefetch(&likeliest, reproducer, Stage::Bisect);
    for state in likeliest {
        if experiments.outcome(state, reproducer, Stage::Bisect)? == BisectOutcome::Passes {
            return Ok(None);
        }
    }
    let Some(since) = failing_since(reproducer, context, experiments)? else { return Ok(None) };
    no_pass.failing_since = Some(since);
    no_pass.own_commit = Some(own);
    no_pass.points_to_package = true;
    no_pass.is_cut_short = true;
    Ok(Some(no_pass))
}

/// Bisects with this many tries, and returns a summary if they find no pass and leave many
/// revisions without an outcome.
fn sample<'a>(
    chain: &CommitChain,
    tries: usize,
    reproducer: &Reproducer<'a>,
    context: Context,
    experiments: &mut Experiments<'_, 'a>,
) -> Result<Option<NoPass>> {
    let goal = BisectGoal::on_mainline(chain, context);
    let brief = Context { limits: &Limits { max_revisions: tries, ..*context.limits }, ..context };
    let bisection =
        bisect::bisect(chain, goal, &Default::default(), reproducer, brief, experiments)?;
    if bisection.end != NextStep::NoPass {
        return Ok(None);
    }
    let no_pass = summarize_no_pass(chain, &bisection, reproducer, context, experiments)?;
    Ok(Some(no_pass).filter(|it| it.unknown > FEW_REVISIONS && !has_doubts(it)))
}

/// Returns the commit from some weeks ago, if the test shows the current failure there and passes
/// at no revision since, with either the current tests or its own. People do not keep committing
/// for weeks while a test fails, so it must have passed for them at one of those revisions.
pub(super) fn failing_since<'a>(
    reproducer: &Reproducer<'a>,
    context: Context,
    experiments: &mut Experiments<'_, 'a>,
) -> Result<Option<Id>> {
    let history = context.history;
    let working_tree = context.history.working_tree();
    let Some(start) = (context.weeks_ago)()? else { return Ok(None) };
    let state = history.state(start, Overlay::OwnTests)?;
    if test_edits::own_commit(state, reproducer, context, experiments)?.outcome
        != BisectOutcome::Fails
    {
        return Ok(None);
    }
    let footprint =
        &experiments.first_run(working_tree, reproducer, Stage::Bisect)?.report.footprint;
    let has_other_tests = history.last_test_edit(footprint, working_tree.commit, start)?.is_some();
    let own_tests = has_other_tests.then_some(Overlay::OwnTests);
    for overlay in [Overlay::TestsAndUntracked].into_iter().chain(own_tests) {
        if !never_passes_on(
            &chain_since(start, overlay, context)?,
            reproducer,
            context,
            experiments,
        )? {
            return Ok(None);
        }
    }
    Ok(Some(start))
}

pub(super) fn chain_since(commit: Id, overlay: Overlay, context: Context) -> Result<CommitChain> {
    context.history.branch(context.history.working_tree().commit, &[commit], overlay)
}

/// Whether every revision has an outcome, by a run or by inference, and none of them passes.
pub(super) fn never_passes_on<'a>(
    chain: &CommitChain,
    reproducer: &Reproducer<'a>,
    context: Context,
    experiments: &mut Experiments<'_, 'a>,
) -> Result<bool> {
    let goal = BisectGoal::on_mainline(chain, context);
    let bisection =
        bisect::bisect(chain, goal, &Default::default(), reproducer, context, experiments)?;
    Ok(bisection.end == NextStep::NoPass
        && bisection.unknown_before(chain.steps.len() + 1) == 0
        && !has_doubts(&summarize_no_pass(chain, &bisection, reproducer, context, experiments)?))
}

fn has_doubts(no_pass: &NoPass) -> bool {
    no_pass.invalid.is_some() || no_pass.stale_artifact.is_some()
}
