//! Ties a failure to a commit by the hunks that cause it, where whole revisions cannot.

use etio_git::Id;

use super::minimize::{minimize, revert, revert_fixes};
use super::{Context, Reproducer, Seen, Trials};
use crate::Stage;
use crate::error::Result;
use crate::history::{Boundary, State};

pub(super) enum Attribution {
    /// One commit wrote the hunks. The test fails in the same way with just these, and passes without them.
    One(Boundary),
    /// The commits that had a hand in them.
    Several(Vec<Id>),
}

/// Whether a break is the cause of the failure at a later state.
#[derive(Clone)]
pub(crate) enum Tie {
    Holds,
    /// Its change is gone or harmless there, and this one breaks the test.
    OtherCause(Boundary),
    /// The same, but no single commit could be shown to break it.
    Broken {
        suspects: Vec<Id>,
    },
}

/// `whole` spans several commits.
pub(super) fn attribute<'a>(
    whole: Boundary,
    reproducer: &Reproducer<'a>,
    context: Context,
    trials: &mut Trials<'_, 'a>,
) -> Result<Attribution> {
    let authors = authors(whole, reproducer, context, trials)?;
    if let [commit] = authors[..] {
        let narrowed = minimize(whole, reproducer, context, trials)?;
        if let Some(state) = with_only(whole, &narrowed.hunks, context)? {
            let after = State { commit, ..state };
            let seen = trials.outcome(after, reproducer, Stage::CheckRevert)?;
            if seen.is_failure()
                && seen == trials.outcome(whole.after, reproducer, Stage::CheckRevert)?
            {
                return Ok(Attribution::One(Boundary { after, is_partial: true, ..whole }));
            }
        }
    }
    Ok(Attribution::Several(authors))
}

/// The commits between the two sides that had a hand in the hunks that break the test.
pub(super) fn authors<'a>(
    boundary: Boundary,
    reproducer: &Reproducer<'a>,
    context: Context,
    trials: &mut Trials<'_, 'a>,
) -> Result<Vec<Id>> {
    let narrowed = minimize(boundary, reproducer, context, trials)?;
    context.history.authors(boundary, &narrowed.hunks, boundary.before.commit, boundary.commit())
}

/// A bug that was fixed while another came in leaves no passing revision between the two.
pub(super) fn tie<'a>(
    found: Boundary,
    later: State,
    reproducer: &Reproducer<'a>,
    context: Context,
    trials: &mut Trials<'_, 'a>,
) -> Result<Tie> {
    if is_the_same_run(found, later, reproducer, context, trials)?
        || revert_fixes(found, later, reproducer, context, trials)?
    {
        return Ok(Tie::Holds);
    }
    // If later commits have rewritten its lines, what they made of them may fail as today by itself.
    // If the lines stand, a later commit has either added a cause or made up for them elsewhere.
    let whole = Boundary::new(found.before, later);
    let narrowed = minimize(found, reproducer, context, trials)?;
    let remains = context.history.hunks_from(whole, found)?;
    if revert(narrowed.change, later, context.history)?.is_none()
        && !remains.is_empty()
        && let Some(state) = with_only(whole, &remains, context)?
        && trials.outcome(state, reproducer, Stage::CheckRevert)? == Seen::Fails
    {
        return Ok(Tie::Holds);
    }
    Ok(match attribute(whole, reproducer, context, trials)? {
        Attribution::One(other) if other.commit() != found.commit() => Tie::OtherCause(other),
        Attribution::Several(suspects)
            if !had_a_hand(found.commit(), whole, reproducer, context, trials)? =>
        {
            Tie::Broken { suspects }
        }
        _ => Tie::Holds,
    })
}

/// Whether the commit, or one that it merged, is among the [`authors`].
fn had_a_hand<'a>(
    commit: Id,
    whole: Boundary,
    reproducer: &Reproducer<'a>,
    context: Context,
    trials: &mut Trials<'_, 'a>,
) -> Result<bool> {
    let narrowed = minimize(whole, reproducer, context, trials)?;
    let since = |start| context.history.authors(whole, &narrowed.hunks, start, whole.commit());
    let later = since(commit)?;
    Ok(since(context.history.parents(commit)?[0])?.iter().any(|author| !later.contains(author)))
}

/// Whether the later state differs from the culprit's in nothing that the test ran or read there,
/// although it does differ so from the culprit's parent.
pub(super) fn is_the_same_run<'a>(
    found: Boundary,
    later: State,
    reproducer: &Reproducer<'a>,
    context: Context,
    trials: &Trials<'_, 'a>,
) -> Result<bool> {
    if found.after.tree == later.tree {
        return Ok(true);
    }
    let runs = trials.runs_at(later, reproducer);
    let Some(run) = runs.first().filter(|_| !found.is_partial) else { return Ok(false) };
    let later = State { overlay: found.after.overlay, ..later };
    let may_affect = |commit| context.history.may_affect(&run.report.footprint, later, commit);
    Ok(!may_affect(found.commit())? && may_affect(found.before.commit)?)
}

/// The passing side with just these hunks.
pub(crate) fn with_only(
    boundary: Boundary,
    hunks: &[usize],
    context: Context,
) -> Result<Option<State>> {
    let mut others = context.history.hunks(boundary)?.concat();
    others.retain(|hunk| !hunks.contains(hunk));
    context.history.revert(boundary, &others, boundary.after)
}
