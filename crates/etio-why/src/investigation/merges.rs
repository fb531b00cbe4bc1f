//! Follows a break from a merge into the branch that it merged.

use super::attribution::is_the_same_run;
use super::bisect::{Goal, anticipate_start};
use super::breaks::{Found, find_break};
use super::minimize::revert_fixes;
use super::{Context, Reproducer, Trials};
use crate::Stage;
use crate::error::Result;
use crate::history::{Boundary, State};

/// The break inside the merged branch, then the one inside a branch that it merged, and so on. It is
/// empty if `landed` is no merge, or if the merge itself breaks the test.
pub(super) fn descend<'a>(
    landed: Boundary,
    reproducer: &Reproducer<'a>,
    context: Context,
    trials: &mut Trials<'_, 'a>,
) -> Result<Vec<Boundary>> {
    let mut breaks = vec![landed];
    while let Some(inner) = search_branches(&breaks, reproducer, context, trials)? {
        breaks.push(inner);
    }
    // A merge into the branch may bring a bug that the main line has fixed since. Then the fault lies
    // with whichever later merge lost the fix, and only the outer one is sure to hold that.
    while let [.., _, inner] = breaks[..]
        && merges_old_commits(inner, &breaks, context)?
        && has_failing_side(inner, reproducer, context, trials)?
    {
        breaks.pop();
    }
    Ok(breaks.split_off(1))
}

/// Whether the commit merges nothing that the passing revisions lack.
fn merges_old_commits(merge: Boundary, breaks: &[Boundary], context: Context) -> Result<bool> {
    let bounds = Vec::from_iter(breaks.iter().map(|found| found.before.commit));
    let [_, tip] = context.history.parents(merge.commit())?[..] else { return Ok(false) };
    Ok(context.history.branch(tip, &bounds, merge.after.overlay)?.steps.is_empty())
}

/// Whether the commit is a merge, and one of its parents fails by itself.
pub(super) fn has_failing_side<'a>(
    merge: Boundary,
    reproducer: &Reproducer<'a>,
    context: Context,
    trials: &mut Trials<'_, 'a>,
) -> Result<bool> {
    let parents = context.history.parents(merge.commit())?;
    for &parent in parents.iter().filter(|&&it| parents.len() > 1 && it != merge.before.commit) {
        let state = context.history.state(parent, merge.after.overlay)?;
        if trials.outcome(state, reproducer, Stage::BisectBranch)?.is_failure() {
            return Ok(true);
        }
    }
    Ok(false)
}

fn search_branches<'a>(
    outer: &[Boundary],
    reproducer: &Reproducer<'a>,
    context: Context,
    trials: &mut Trials<'_, 'a>,
) -> Result<Option<Boundary>> {
    let Some(&merge) = outer.last().filter(|it| !it.is_partial) else { return Ok(None) };
    let (history, overlay) = (context.history, merge.after.overlay);
    // What a passing revision already holds cannot be the culprit.
    let bounds = Vec::from_iter(outer.iter().map(|found| found.before.commit));
    for tip in history.parents(merge.commit())? {
        if tip == merge.before.commit {
            continue;
        }
        let state = history.state(tip, overlay)?;
        trials.anticipate(&[state], reproducer, Stage::BisectBranch);
        let branch = history.branch(tip, &bounds, overlay)?;
        let goal = Goal::any_failure(Stage::BisectBranch, false);
        anticipate_start(&branch, goal, reproducer, context, trials)?;
        if !trials.outcome(state, reproducer, Stage::BisectBranch)?.is_failure() {
            continue;
        }
        if let Found::Break(inner) = find_break(&branch, goal, reproducer, context, trials)?
            && has_reached(merge, inner.boundary, state, reproducer, context, trials)?
        {
            return Ok(Some(inner.boundary));
        }
    }
    Ok(None)
}

/// A merge may drop what breaks its branch, and break the test in a way of its own.
fn has_reached<'a>(
    merge: Boundary,
    inner: Boundary,
    tip: State,
    reproducer: &Reproducer<'a>,
    context: Context,
    trials: &mut Trials<'_, 'a>,
) -> Result<bool> {
    Ok(context.is_provisional
        || is_the_same_run(merge, tip, reproducer, context, trials)?
        || revert_fixes(inner, merge.after, reproducer, context, trials)?
        || revert_fixes(merge, tip, reproducer, context, trials)?)
}
