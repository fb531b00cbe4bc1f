//! Follows a regression from a merge commit into the branch that it merged.

use super::attribution::is_the_same_run;
use super::bisect::{BisectGoal, prefetch_first_runs};
use super::context::Context;
use super::experiments::Experiments;
use super::minimize::revert_fixes;
use super::regression::{RegressionSearch, find_regression};
use super::reproducer::Reproducer;
use crate::error::Result;
use crate::events::Stage;
use crate::state::{Boundary, TreeState};

/// The boundary inside the merged branch, then the one inside a branch merged into that, and so on.
/// It is empty if `landed` is not a merge, or if the merge itself breaks the test.
pub(super) fn bisect_merged_branches<'a>(
    landed: Boundary,
    reproducer: &Reproducer<'a>,
    context: Context,
    experiments: &mut Experiments<'_, 'a>,
) -> Result<Vec<Boundary>> {
    let mut boundaries = vec![landed];
    while let Some(inner) = search_branches(&boundaries, reproducer, context, experiments)? {
        boundaries.push(inner);
    }
    // A merge into the branch may bring in a bug that the mainline has fixed since. The fault then
    // lies with whichever later merge lost the fix, and only the outer merge is sure to include
    // that.
    while let [.., _, inner] = boundaries[..]
        && merges_old_commits(inner, &boundaries, context)?
        && has_failing_side(inner, reproducer, context, experiments)?
    {
        boundaries.pop();
    }
    Ok(boundaries.split_off(1))
}

/// Whether the commit only merges commits that the passing revisions already have.
fn merges_old_commits(merge: Boundary, boundaries: &[Boundary], context: Context) -> Result<bool> {
    let bounds = Vec::from_iter(boundaries.iter().map(|found| found.before.commit));
    let [_, tip] = context.history.parents(merge.commit())?[..] else { return Ok(false) };
    Ok(context.history.branch(tip, &bounds, merge.after.overlay)?.steps.is_empty())
}

/// Whether the commit is a merge, and one of its parents fails by itself.
pub(super) fn has_failing_side<'a>(
    merge: Boundary,
    reproducer: &Reproducer<'a>,
    context: Context,
    experiments: &mut Experiments<'_, 'a>,
) -> Result<bool> {
    let parents = context.history.parents(merge.commit())?;
    for &parent in parents.iter().filter(|&&it| parents.len() > 1 && it != merge.before.commit) {
        let state = context.history.state(parent, merge.after.overlay)?;
        if experiments.outcome(state, reproducer, Stage::BisectBranch)?.is_failure() {
            return Ok(true);
        }
    }
    Ok(false)
}

fn search_branches<'a>(
    outer: &[Boundary],
    reproducer: &Reproducer<'a>,
    context: Context,
    experiments: &mut Experiments<'_, 'a>,
) -> Result<Option<Boundary>> {
    let Some(&merge) = outer.last().filter(|it| !it.is_partial) else { return Ok(None) };
    let history = context.history;
    let overlay = merge.after.overlay;
    // A commit that a passing revision already contains cannot be the culprit.
    let bounds = Vec::from_iter(outer.iter().map(|found| found.before.commit));
    for tip in history.parents(merge.commit())? {
        if tip == merge.before.commit {
            continue;
        }
        let state = history.state(tip, overlay)?;
        experiments.prefetch(&[state], reproducer, Stage::BisectBranch);
        let branch = history.branch(tip, &bounds, overlay)?;
        let goal = BisectGoal::any_failure(Stage::BisectBranch, false);
        prefetch_first_runs(&branch, goal, reproducer, context, experiments)?;
        if !experiments.outcome(state, reproducer, Stage::BisectBranch)?.is_failure() {
            continue;
        }
        if let RegressionSearch::Single(inner) =
            find_regression(&branch, goal, reproducer, context, experiments)?
            && merge_keeps_the_bug(merge, inner.boundary, state, reproducer, context, experiments)?
        {
            return Ok(Some(inner.boundary));
        }
    }
    Ok(None)
}

/// Whether the bug in the branch is also what breaks the merge. A merge may drop that bug, and
/// break the test in a way of its own.
fn merge_keeps_the_bug<'a>(
    merge: Boundary,
    inner: Boundary,
    tip: TreeState,
    reproducer: &Reproducer<'a>,
    context: Context,
    experiments: &mut Experiments<'_, 'a>,
) -> Result<bool> {
    Ok(context.is_provisional
        || is_the_same_run(merge, tip, reproducer, context, experiments)?
        || revert_fixes(inner, merge.after, reproducer, context, experiments)?
        || revert_fixes(merge, tip, reproducer, context, experiments)?)
}
