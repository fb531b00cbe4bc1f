//! Searches the history for the commit that broke a test.

use super::bisect::BisectGoal;
use super::confirm::prefetch_confirmation;
use super::context::Context;
use super::evidence::Finding;
use super::experiments::Experiments;
use super::external_cause::{self, brief_limits, end_search_early};
use super::group::FailureGroup;
use super::merges::bisect_merged_branches;
use super::no_pass::{self, explain_no_pass};
use super::prerequisites;
use super::regression::{Regression, RegressionSearch, find_regression};
use super::reproduce::{Reproduction, reproduce};
use super::reproducer::Reproducer;
use super::search_result::{SearchResult, SuspectCommit};
use super::weighted_bisection::BisectOutcome;
use crate::error::Result;
use crate::events::Stage;
use crate::state::{Boundary, Overlay, TreeState};

pub(super) fn reproduce_and_locate<'a>(
    group: &FailureGroup<'a>,
    context: Context,
    experiments: &mut Experiments<'_, 'a>,
    latest: &mut Option<Reproducer<'a>>,
) -> Result<SearchResult> {
    *latest = None;
    match reproduce(group, context, experiments)? {
        Reproduction::Reproduced(reproducer) => {
            locate(group, latest.insert(*reproducer), context, experiments)
        }
        Reproduction::Failed(finding) => Ok(SearchResult::Other(finding)),
    }
}

/// Searches the history. An old revision may fail only because the test depends on an earlier test.
/// In that case the reproducer gets that prerequisite, and the search is repeated.
pub(super) fn locate<'a>(
    group: &FailureGroup<'a>,
    reproducer: &mut Reproducer<'a>,
    context: Context,
    experiments: &mut Experiments<'_, 'a>,
) -> Result<SearchResult> {
    // Checking the later revisions takes more runs than finding the regression, and seldom changes
    // the result. So a provisional search comes first, and its suspect is reported at once.
    let provisional = Context { is_provisional: true, ..context };
    let may_end_early =
        context.limits.may_end_early && context.good.is_none() && reproducer.rate.is_none();
    let brief = Context { limits: &brief_limits(context.limits), ..provisional };
    let (mut first, _) =
        search_history(reproducer, if may_end_early { brief } else { provisional }, experiments)?;
    if may_end_early && matches!(first, SearchResult::Other(Finding::NoPass(_))) {
        if let Some(no_pass) = end_search_early(reproducer, provisional, experiments)? {
            let doubtful = Vec::from_iter(no_pass.own_commit.map(|own| own.state));
            match prerequisites::needed_to_pass(&doubtful, group, reproducer, context, experiments)?
            {
                Some(with_prerequisites) => *reproducer = with_prerequisites,
                None => return Ok(SearchResult::Other(Finding::NoPass(Box::new(no_pass)))),
            }
        }
        (first, _) = search_history(reproducer, provisional, experiments)?;
    }
    if let SearchResult::Culprit(suspect) = first {
        (context.on_suspect)(suspect.boundary().commit())?;
        prefetch_confirmation(suspect.boundary(), reproducer, context, experiments)?;
    }
    let (located, doubtful) = search_history(reproducer, context, experiments)?;
    match prerequisites::needed_to_pass(&doubtful, group, reproducer, context, experiments)? {
        Some(with_prerequisites) => {
            *reproducer = with_prerequisites;
            experiments.set_backlog(Vec::new());
            Ok(search_history(reproducer, context, experiments)?.0)
        }
        None => Ok(located),
    }
}

/// One search of the mainline. It also returns the failing states at which a pass would change the
/// result.
fn search_history<'a>(
    reproducer: &Reproducer<'a>,
    context: Context,
    experiments: &mut Experiments<'_, 'a>,
) -> Result<(SearchResult, Vec<TreeState>)> {
    if let Some(boundary) = untracked_files(reproducer, context, experiments)? {
        let suspect =
            SuspectCommit { landed: Box::new(Regression::at(boundary)), inner: Vec::new() };
        return Ok((SearchResult::Culprit(suspect), Vec::new()));
    }
    if let Some(finding) = no_pass::check_good(true, reproducer, context, experiments)? {
        return Ok((SearchResult::Other(finding), Vec::new()));
    }
    if let Some(finding) = external_cause::fails_where_it_passed(reproducer, context, experiments)?
    {
        return Ok((SearchResult::Other(finding), Vec::new()));
    }
    let chain = context.history.mainline()?;
    let goal = BisectGoal::on_mainline(&chain, context);
    match find_regression(&chain, goal, reproducer, context, experiments)? {
        RegressionSearch::Single(landed) => {
            // Report the merge now, since bisecting its branch may take longer than everything so
            // far.
            if context.is_provisional {
                (context.on_suspect)(landed.boundary.commit())?;
            }
            let inner = bisect_merged_branches(landed.boundary, reproducer, context, experiments)?;
            let doubtful = Vec::from_iter(landed.current_failure_since.map(|it| it.before));
            Ok((SearchResult::Culprit(SuspectCommit { landed, inner }), doubtful))
        }
        RegressionSearch::OneOf(range) => {
            Ok((SearchResult::Other(Finding::OneOf(range)), Vec::new()))
        }
        RegressionSearch::NoPass(_) if context.is_provisional => {
            Ok((SearchResult::Other(Finding::NoPass(Box::default())), Vec::new()))
        }
        RegressionSearch::NoPass(bisection) => {
            explain_no_pass(&chain, &bisection, reproducer, context, experiments)
        }
    }
}

/// Checks whether an untracked file is the cause. Such files are copied into every revision, so
/// bisection cannot find them.
fn untracked_files<'a>(
    reproducer: &Reproducer<'a>,
    context: Context,
    experiments: &mut Experiments<'_, 'a>,
) -> Result<Option<Boundary>> {
    let history = context.history;
    let working_tree = context.history.working_tree();
    let head = history.parents(working_tree.commit)?[0];
    let without = history.state(head, Overlay::Tests)?;
    let with = history.state(head, Overlay::TestsAndUntracked)?;
    if without.tree == with.tree {
        return Ok(None);
    }
    // A file that the test did not open can only matter by existing, which is rare.
    let footprint =
        &experiments.first_run(working_tree, reproducer, Stage::Reproduce)?.report.footprint;
    if context.is_provisional && !history.uses_any_difference(footprint, with, without)? {
        return Ok(None);
    }
    let passes = experiments.outcome(without, reproducer, Stage::Bisect)? == BisectOutcome::Passes;
    Ok(passes.then_some(Boundary::new(without, working_tree)))
}
