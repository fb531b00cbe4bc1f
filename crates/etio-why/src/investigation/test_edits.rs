//! Runs revisions with their own tests. Today's, laid over each, hide an edit of the test code.

use etio_git::Id;

use super::attribution::with_only;
use super::evidence::{ExposingEdit, OwnCommit};
use super::{Context, Reproducer, Seen, Trials, merges};
use crate::Stage;
use crate::error::Result;
use crate::executor::Request;
use crate::history::{Boundary, Overlay, State};

/// So many versions of the test code are tried.
const MAX_VERSIONS: usize = 8;

pub(super) enum OwnTests {
    /// The test passes at this commit, as it was written then.
    PassAt(Id),
    /// The oldest version that was tried does not pass at the commit that wrote it.
    NoPass(OwnCommit),
}

/// The edit of test code, at or after the break that `landed`, until which the test passed.
pub(super) fn exposing_edit<'a>(
    landed: Boundary,
    culprit: Boundary,
    reproducer: &Reproducer<'a>,
    context: Context,
    trials: &mut Trials<'_, 'a>,
) -> Result<Option<ExposingEdit>> {
    if culprit.after.overlay == Overlay::OwnTests {
        return as_exposing_edit(culprit, reproducer, context, trials);
    }
    let mut tested = context.history.today();
    for _ in 0..MAX_VERSIONS {
        let Some(edit) = last_edit(tested, landed.commit(), reproducer, context, trials)? else {
            break;
        };
        match trials.outcome(edit.before, reproducer, Stage::CheckOwnTests)? {
            Seen::Fails | Seen::FailsOtherwise => tested = edit.before,
            Seen::Passes
                if trials.outcome(edit.after, reproducer, Stage::CheckOwnTests)?.is_failure() =>
            {
                let inner = merges::descend(edit, reproducer, context, trials)?;
                return describe(inner.last().copied().unwrap_or(edit), context);
            }
            // The test is new, and can only have exposed an old bug.
            Seen::Passes | Seen::CannotRun => break,
        }
    }
    Ok(None)
}

/// The run that [`exposing_edit`] will begin with.
pub(super) fn first_request<'a>(
    landed: Boundary,
    reproducer: &Reproducer<'a>,
    context: Context,
    trials: &mut Trials<'_, 'a>,
) -> Result<Option<Request<'a>>> {
    if landed.after.overlay == Overlay::OwnTests {
        return Ok(None);
    }
    let edit = last_edit(context.history.today(), landed.commit(), reproducer, context, trials)?;
    let request = edit.map(|edit| reproducer.request(edit.before, Stage::CheckOwnTests));
    Ok(request.filter(|request| !trials.has_run(request)))
}

/// For a break under each revision's own tests: whether it is an edit of the tests that makes them
/// fail, and would have done so before this commit's other changes.
pub(super) fn as_exposing_edit<'a>(
    found: Boundary,
    reproducer: &Reproducer<'a>,
    context: Context,
    trials: &mut Trials<'_, 'a>,
) -> Result<Option<ExposingEdit>> {
    let history = context.history;
    if found.is_partial || history.parents(found.commit())?.first() != Some(&found.before.commit) {
        return Ok(None);
    }
    let Some(edit) = describe(found, context)? else { return Ok(None) };
    // A test that lives in a file of the product has no hunks of its own.
    let hunks = history.test_code_hunks(found)?;
    let edited = if hunks.is_empty() {
        Some(history.state(found.before.commit, Overlay::TestsAndUntracked)?)
    } else {
        with_only(found, &hunks, context)?
    };
    let Some(edited) = edited else { return Ok(None) };
    Ok(trials.outcome(edited, reproducer, Stage::CheckOwnTests)?.is_failure().then_some(edit))
}

fn describe(edit: Boundary, context: Context) -> Result<Option<ExposingEdit>> {
    let kind = context.history.test_edit(edit.before.commit, edit.commit())?;
    Ok(kind.map(|kind| ExposingEdit { commit: edit.commit(), kind }))
}

/// The commit that wrote the test, on whatever branch. Where its definition is unknown, that is the
/// last edit of its test code if a merge brought it, since the main line does not show that one.
pub(super) fn written_by<'a>(
    oldest: Id,
    reproducer: &Reproducer<'a>,
    context: Context,
    trials: &mut Trials<'_, 'a>,
) -> Result<Option<Id>> {
    let (history, today) = (context.history, context.history.today());
    if let Some(commit) = history.test_written_by()? {
        return Ok(Some(commit));
    }
    let footprint = &trials.first_run(today, reproducer, Stage::CheckOwnTests)?.report.footprint;
    let landed = history.last_test_edit(footprint, today.commit, oldest)?;
    let mut merged = None;
    while let Some(commit) = merged.or(landed)
        && let [main, tip] = history.parents(commit)?[..]
        && let Some(edit) = history.last_test_edit(footprint, tip, main)?
    {
        merged = Some(edit);
    }
    Ok(merged)
}

/// Goes back through the versions of the test, each at the commit that wrote it and at the last one
/// that had it. Nothing older than `oldest` is tried.
pub(super) fn look_for_a_pass<'a>(
    mut written: Option<Id>,
    oldest: Id,
    reproducer: &Reproducer<'a>,
    context: Context,
    trials: &mut Trials<'_, 'a>,
) -> Result<OwnTests> {
    let history = context.history;
    if let Some((commit, good)) = written.zip(context.good)
        && history.branch(commit, &[good], Overlay::OwnTests)?.steps.is_empty()
    {
        written = None;
    }
    let older = go_back(written, oldest, reproducer, context, trials)?;
    // A test that was committed red may have passed since, until an edit of its fixtures.
    if let (OwnTests::NoPass(own), Some(written)) = (&older, written)
        && last_edit(history.today(), written, reproducer, context, trials)?.is_some()
    {
        let newer = go_back(None, written, reproducer, context, trials)?;
        if own.seen == Seen::CannotRun || matches!(newer, OwnTests::PassAt(_)) {
            return Ok(newer);
        }
    }
    Ok(older)
}

/// From the version that `first` wrote, or else from today's.
fn go_back<'a>(
    mut first: Option<Id>,
    oldest: Id,
    reproducer: &Reproducer<'a>,
    context: Context,
    trials: &mut Trials<'_, 'a>,
) -> Result<OwnTests> {
    let history = context.history;
    let mut tested = history.today();
    let mut failing = None;
    for _ in 0..MAX_VERSIONS {
        let edit = match first.take() {
            Some(commit) => Some(commit),
            None => last_edit(tested, oldest, reproducer, context, trials)?.map(Boundary::commit),
        };
        let commit = edit.unwrap_or(oldest);
        let parent = history.parents(commit)?.first().copied().filter(|_| commit != oldest);
        for commit in [commit].into_iter().chain(parent) {
            tested = history.state(commit, Overlay::OwnTests)?;
            let own = own_commit(tested, reproducer, context, trials)?;
            match own.seen {
                Seen::Passes => return Ok(OwnTests::PassAt(commit)),
                Seen::CannotRun => return Ok(OwnTests::NoPass(failing.unwrap_or(own))),
                Seen::Fails | Seen::FailsOtherwise => failing = Some(own),
            }
        }
        if parent.is_none() {
            break;
        }
    }
    Ok(OwnTests::NoPass(failing.expect("at least one version has failed")))
}

pub(super) fn own_commit<'a>(
    state: State,
    reproducer: &Reproducer<'a>,
    context: Context,
    trials: &mut Trials<'_, 'a>,
) -> Result<OwnCommit> {
    let mut seen = trials.outcome(state, reproducer, Stage::CheckOwnTests)?;
    let runs = trials.runs_at(state, reproducer);
    let mut failures = runs.iter().filter_map(|run| run.result().failure());
    if seen == Seen::FailsOtherwise && failures.all(|it| it.resembles(&reproducer.pattern.example))
    {
        seen = Seen::Fails;
    }
    Ok(OwnCommit { state, seen, age: context.history.age(state.commit)? })
}

/// The two sides, each with its own tests, of the last edit of test code that a run used.
fn last_edit<'a>(
    tested: State,
    bound: Id,
    reproducer: &Reproducer<'a>,
    context: Context,
    trials: &mut Trials<'_, 'a>,
) -> Result<Option<Boundary>> {
    let history = context.history;
    let run = trials.first_run(tested, reproducer, Stage::CheckOwnTests)?;
    let Some(commit) = history.last_test_edit(&run.report.footprint, tested.commit, bound)? else {
        return Ok(None);
    };
    let state = |commit| history.state(commit, Overlay::OwnTests);
    Ok(Some(Boundary::new(state(history.parents(commit)?[0])?, state(commit)?)))
}
