//! Attributes a failure to a commit through the hunks that cause it, where whole revisions cannot
//! be tested or do not settle the question.

use etio_git::Id;

use super::context::Context;
use super::evidence::CauseCheck;
use super::experiments::Experiments;
use super::minimize::{minimize, revert, revert_fixes};
use super::reproducer::Reproducer;
use super::weighted_bisection::BisectOutcome;
use crate::error::Result;
use crate::events::Stage;
use crate::state::{Boundary, TreeState};

pub(super) enum Attribution {
    /// One commit wrote the hunks. The test passes without them, and fails in the same way with
    /// only them.
    One(Boundary),
    /// The commits that wrote or changed the hunks.
    Several(Vec<Id>),
}

/// Finds the commits behind the failure, for a boundary that spans several commits.
pub(super) fn attribute<'a>(
    whole: Boundary,
    reproducer: &Reproducer<'a>,
    context: Context,
    experiments: &mut Experiments<'_, 'a>,
) -> Result<Attribution> {
    let authors = authors(whole, reproducer, context, experiments)?;
    if let [commit] = authors[..] {
        let minimal = minimize(whole, reproducer, context, experiments)?;
        if let Some(state) = with_only_hunks(whole, &minimal.hunks, context)? {
            let after = TreeState { commit, ..state };
            let outcome = experiments.outcome(after, reproducer, Stage::CheckRevert)?;
            if outcome.is_failure()
                && outcome == experiments.outcome(whole.after, reproducer, Stage::CheckRevert)?
            {
                return Ok(Attribution::One(Boundary { after, is_partial: true, ..whole }));
            }
        }
    }
    Ok(Attribution::Several(authors))
}

/// The commits between the two sides that wrote or changed the hunks that break the test.
pub(super) fn authors<'a>(
    boundary: Boundary,
    reproducer: &Reproducer<'a>,
    context: Context,
    experiments: &mut Experiments<'_, 'a>,
) -> Result<Vec<Id>> {
    let minimal = minimize(boundary, reproducer, context, experiments)?;
    context.history.authors(boundary, &minimal.hunks, boundary.before.commit, boundary.commit())
}

/// Checks that the regression `found` also causes the failure at `later`. If one bug was fixed
/// while another was introduced, no revision between them passes, and bisection finds the wrong
/// one.
pub(super) fn check_cause<'a>(
    found: Boundary,
    later: TreeState,
    reproducer: &Reproducer<'a>,
    context: Context,
    experiments: &mut Experiments<'_, 'a>,
) -> Result<CauseCheck> {
    if is_the_same_run(found, later, reproducer, context, experiments)?
        || revert_fixes(found, later, reproducer, context, experiments)?
    {
        return Ok(CauseCheck::Holds);
    }
    // If later commits rewrote the lines, their new form may cause the current failure by itself.
    // If the lines are unchanged, a later commit either added a second cause or compensated for
    // them.
    let whole = Boundary::new(found.before, later);
    let minimal = minimize(found, reproducer, context, experiments)?;
    let remains = context.history.hunks_from(whole, found)?;
    if revert(minimal.change, later, context.history)?.is_none()
        && !remains.is_empty()
        && let Some(state) = with_only_hunks(whole, &remains, context)?
        && experiments.outcome(state, reproducer, Stage::CheckRevert)? == BisectOutcome::Fails
    {
        return Ok(CauseCheck::Holds);
    }
    Ok(match attribute(whole, reproducer, context, experiments)? {
        Attribution::One(other) if other.commit() != found.commit() => {
            CauseCheck::OtherCause(other)
        }
        Attribution::Several(suspects)
            if !is_among_authors(found.commit(), whole, reproducer, context, experiments)? =>
        {
            CauseCheck::Broken { suspects }
        }
        _ => CauseCheck::Holds,
    })
}

/// Whether the commit, or one that it merged, is among the [`authors`].
fn is_among_authors<'a>(
    commit: Id,
    whole: Boundary,
    reproducer: &Reproducer<'a>,
    context: Context,
    experiments: &mut Experiments<'_, 'a>,
) -> Result<bool> {
    let minimal = minimize(whole, reproducer, context, experiments)?;
    let since = |start| context.history.authors(whole, &minimal.hunks, start, whole.commit());
    let later = since(commit)?;
    Ok(since(context.history.parents(commit)?[0])?.iter().any(|author| !later.contains(author)))
}

/// Whether the later state equals the culprit in everything that the test ran or read there, while
/// it differs from the culprit's parent.
pub(super) fn is_the_same_run<'a>(
    found: Boundary,
    later: TreeState,
    reproducer: &Reproducer<'a>,
    context: Context,
    experiments: &Experiments<'_, 'a>,
) -> Result<bool> {
    if found.after.tree == later.tree {
        return Ok(true);
    }
    let runs = experiments.runs_at(later, reproducer);
    let Some(run) = runs.first().filter(|_| !found.is_partial) else { return Ok(false) };
    let later = TreeState { overlay: found.after.overlay, ..later };
    let may_affect = |commit| context.history.may_affect(&run.report.footprint, later, commit);
    Ok(!may_affect(found.commit())? && may_affect(found.before.commit)?)
}

/// The passing side with only these hunks applied.
pub(crate) fn with_only_hunks(
    boundary: Boundary,
    hunks: &[usize],
    context: Context,
) -> Result<Option<TreeState>> {
    let mut others = context.history.hunks(boundary)?.concat();
    others.retain(|hunk| !hunks.contains(hunk));
    context.history.revert(boundary, &others, boundary.after)
}
