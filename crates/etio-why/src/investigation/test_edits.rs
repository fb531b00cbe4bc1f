//! Runs revisions with their own tests, to find an edit of the test code that made the test fail.
//! Copying the current tests into every revision hides such an edit.

use etio_git::Id;

use super::attribution::with_only_hunks;
use super::context::Context;
use super::evidence::{ExposingEditEvidence, OwnCommit};
use super::experiments::Experiments;
use super::merges::bisect_merged_branches;
use super::reproducer::Reproducer;
use super::weighted_bisection::BisectOutcome;
use crate::error::Result;
use crate::events::Stage;
use crate::executor::Request;
use crate::state::{Boundary, Overlay, TreeState};

/// At most this many versions of the test code are tried.
const MAX_VERSIONS: usize = 8;

pub(super) enum OwnTests {
    /// The test passes at this commit, in the commit's own version.
    PassAt(Id),
    /// The oldest version that was tried does not pass at the commit that wrote it.
    NoPass(OwnCommit),
}

/// The edit of test code, at or after the regression `landed`, before which the test passed.
pub(super) fn exposing_edit<'a>(
    landed: Boundary,
    culprit: Boundary,
    reproducer: &Reproducer<'a>,
    context: Context,
    experiments: &mut Experiments<'_, 'a>,
) -> Result<Option<ExposingEditEvidence>> {
    if culprit.after.overlay == Overlay::OwnTests {
        return as_exposing_edit(culprit, reproducer, context, experiments);
    }
    let mut tested = context.history.working_tree();
    for _ in 0..MAX_VERSIONS {
        let Some(edit) = last_edit(tested, landed.commit(), reproducer, context, experiments)?
        else {
            break;
        };
        match experiments.outcome(edit.before, reproducer, Stage::CheckOwnTests)? {
            BisectOutcome::Fails | BisectOutcome::FailsOtherwise => tested = edit.before,
            BisectOutcome::Passes
                if experiments
                    .outcome(edit.after, reproducer, Stage::CheckOwnTests)?
                    .is_failure() =>
            {
                let inner = bisect_merged_branches(edit, reproducer, context, experiments)?;
                return describe(inner.last().copied().unwrap_or(edit), context);
            }
            // The test is new, and can only have exposed an old bug.
            BisectOutcome::Passes | BisectOutcome::CannotRun => break,
        }
    }
    Ok(None)
}

/// The run with which [`exposing_edit`] will begin, so that it can be prefetched.
pub(super) fn first_request<'a>(
    landed: Boundary,
    reproducer: &Reproducer<'a>,
    context: Context,
    experiments: &mut Experiments<'_, 'a>,
) -> Result<Option<Request<'a>>> {
    if landed.after.overlay == Overlay::OwnTests {
        return Ok(None);
    }
    let edit = last_edit(
        context.history.working_tree(),
        landed.commit(),
        reproducer,
        context,
        experiments,
    )?;
    let request = edit.map(|edit| reproducer.request(edit.before, Stage::CheckOwnTests));
    Ok(request.filter(|request| !experiments.has_run(request)))
}

/// For a regression that was found with each revision's own tests: returns the commit's edit of the
/// tests, if that edit fails even without the commit's other changes.
pub(super) fn as_exposing_edit<'a>(
    found: Boundary,
    reproducer: &Reproducer<'a>,
    context: Context,
    experiments: &mut Experiments<'_, 'a>,
) -> Result<Option<ExposingEditEvidence>> {
    let history = context.history;
    if found.is_partial || history.parents(found.commit())?.first() != Some(&found.before.commit) {
        return Ok(None);
    }
    let Some(edit) = describe(found, context)? else { return Ok(None) };
    // A test that is defined in a file of product code has no hunks of its own.
    let hunks = history.test_code_hunks(found)?;
    let edited = if hunks.is_empty() {
        Some(history.state(found.before.commit, Overlay::TestsAndUntracked)?)
    } else {
        with_only_hunks(found, &hunks, context)?
    };
    let Some(edited) = edited else { return Ok(None) };
    Ok(experiments.outcome(edited, reproducer, Stage::CheckOwnTests)?.is_failure().then_some(edit))
}

fn describe(edit: Boundary, context: Context) -> Result<Option<ExposingEditEvidence>> {
    let kind = context.history.test_edit(edit.before.commit, edit.commit())?;
    Ok(kind.map(|kind| ExposingEditEvidence { commit: edit.commit(), kind }))
}

/// The commit that wrote the test, on any branch. If the test's definition is unknown, this is the
/// last edit of its test code inside a merged branch, which a search of the mainline would miss.
pub(super) fn written_by<'a>(
    oldest: Id,
    reproducer: &Reproducer<'a>,
    context: Context,
    experiments: &mut Experiments<'_, 'a>,
) -> Result<Option<Id>> {
    let history = context.history;
    let working_tree = context.history.working_tree();
    if let Some(commit) = history.test_written_by()? {
        return Ok(Some(commit));
    }
    let footprint =
        &experiments.first_run(working_tree, reproducer, Stage::CheckOwnTests)?.report.footprint;
    let landed = history.last_test_edit(footprint, working_tree.commit, oldest)?;
    let mut merged = None;
    while let Some(commit) = merged.or(landed)
        && let [main, tip] = history.parents(commit)?[..]
        && let Some(edit) = history.last_test_edit(footprint, tip, main)?
    {
        merged = Some(edit);
    }
    Ok(merged)
}

/// Goes back through the versions of the test, and runs each at the commit that wrote it and at the
/// last commit that had it. Nothing older than `oldest` is tried.
pub(super) fn look_for_a_pass<'a>(
    mut written: Option<Id>,
    oldest: Id,
    reproducer: &Reproducer<'a>,
    context: Context,
    experiments: &mut Experiments<'_, 'a>,
) -> Result<OwnTests> {
    let history = context.history;
    if let Some((commit, good)) = written.zip(context.good)
        && history.branch(commit, &[good], Overlay::OwnTests)?.steps.is_empty()
    {
        written = None;
    }
    let older = try_older_versions(written, oldest, reproducer, context, experiments)?;
    // A test that was committed failing may have passed later, until its fixtures were edited.
    if let (OwnTests::NoPass(own), Some(written)) = (&older, written)
        && last_edit(history.working_tree(), written, reproducer, context, experiments)?.is_some()
    {
        let newer = try_older_versions(None, written, reproducer, context, experiments)?;
        if own.outcome == BisectOutcome::CannotRun || matches!(newer, OwnTests::PassAt(_)) {
            return Ok(newer);
        }
    }
    Ok(older)
}

/// Starts from the version that the commit `first` wrote, or else from the current version.
fn try_older_versions<'a>(
    mut first: Option<Id>,
    oldest: Id,
    reproducer: &Reproducer<'a>,
    context: Context,
    experiments: &mut Experiments<'_, 'a>,
) -> Result<OwnTests> {
    let history = context.history;
    let mut tested = history.working_tree();
    let mut failing = None;
    for _ in 0..MAX_VERSIONS {
        let edit = match first.take() {
            Some(commit) => Some(commit),
            None => {
                last_edit(tested, oldest, reproducer, context, experiments)?.map(Boundary::commit)
            }
        };
        let commit = edit.unwrap_or(oldest);
        let parent = history.parents(commit)?.first().copied().filter(|_| commit != oldest);
        for commit in [commit].into_iter().chain(parent) {
            tested = history.state(commit, Overlay::OwnTests)?;
            let own = own_commit(tested, reproducer, context, experiments)?;
            match own.outcome {
                BisectOutcome::Passes => return Ok(OwnTests::PassAt(commit)),
                BisectOutcome::CannotRun => return Ok(OwnTests::NoPass(failing.unwrap_or(own))),
                BisectOutcome::Fails | BisectOutcome::FailsOtherwise => failing = Some(own),
            }
        }
        if parent.is_none() {
            break;
        }
    }
    Ok(OwnTests::NoPass(failing.expect("at least one version has failed")))
}

/// Runs a commit with its own tests.
pub(super) fn own_commit<'a>(
    state: TreeState,
    reproducer: &Reproducer<'a>,
    context: Context,
    experiments: &mut Experiments<'_, 'a>,
) -> Result<OwnCommit> {
    let mut outcome = experiments.outcome(state, reproducer, Stage::CheckOwnTests)?;
    let runs = experiments.runs_at(state, reproducer);
    let mut failures = runs.iter().filter_map(|run| run.result().failure());
    if outcome == BisectOutcome::FailsOtherwise
        && failures.all(|it| it.resembles(&reproducer.pattern.example))
    {
        outcome = BisectOutcome::Fails;
    }
    Ok(OwnCommit { state, outcome, age: context.history.age(state.commit)? })
}

/// The last edit of test code that the test used at `tested`. Each side has its own tests.
fn last_edit<'a>(
    tested: TreeState,
    bound: Id,
    reproducer: &Reproducer<'a>,
    context: Context,
    experiments: &mut Experiments<'_, 'a>,
) -> Result<Option<Boundary>> {
    let history = context.history;
    let run = experiments.first_run(tested, reproducer, Stage::CheckOwnTests)?;
    let Some(commit) = history.last_test_edit(&run.report.footprint, tested.commit, bound)? else {
        return Ok(None);
    };
    let state = |commit| history.state(commit, Overlay::OwnTests);
    Ok(Some(Boundary::new(state(history.parents(commit)?[0])?, state(commit)?)))
}
