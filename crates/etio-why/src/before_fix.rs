//! Checks out the parent of a fix, where the fix's tests fail, and finds out why they do.

use std::collections::HashSet;

use etio_core::Watcher;
use etio_git::{Repository, WorkTree};
use etio_origin::Fix;
use etio_record::{Recording, Rerun, TestCommand};
use etio_runs::TestRun;
use etio_sandbox::Refusal;

use crate::answer::{Answer, Backport, FailureSummary};
use crate::error::{Result, WhyError};
use crate::events::{Event, Events, Stage};
use crate::executor::{Suite, Worker};
use crate::first_run::FirstRun;
use crate::history::{ReadAhead, Revisions};
use crate::monitor::Monitor;
use crate::options::Options;
use crate::pipeline::{self, analyse_recording};
use crate::state::{Overlay, TreeState};

/// Explains the tests that pass at the fix and fail at its parent.
pub fn why_before(
    fix: &Fix,
    command: &TestCommand,
    tree: &WorkTree,
    options: &Options,
    watcher: &dyn Watcher,
    events: &dyn Events,
) -> Result<Answer> {
    let monitor = &Monitor::new(watcher, events, None);
    let mut command = command.clone();
    let repository = &Repository::discover(tree.root())?;
    let [parent, fix] =
        fix.ends(repository)?.ok_or_else(|| WhyError::NoProof("it has no parent".to_owned()))?;
    let changes = repository.changes_without_renames(parent.tree, fix.tree)?;
    let changed = HashSet::<_>::from_iter(changes.iter().map(|change| change.path()));
    // A run in the user's working tree shows how the command finds the project, and which tests
    // exist.
    let FirstRun { mut recording, workspace, read_ahead } =
        pipeline::record_first(&mut command, Ok(tree.clone()), options, monitor)?;
    watcher.check()?;
    let mut workspace = workspace?;
    workspace.sandbox().map_err(|error| WhyError::NoProof(error.to_string()))?;
    let is_changed = |test: &&TestRun| {
        test.file
            .is_some_and(|it| changed.contains(std::path::Path::new(&recording.runs.file(it).path)))
    };
    let mut tests = Vec::from_iter(recording.runs.tests.iter().filter(is_changed));
    if tests.is_empty() {
        tests.extend(&recording.runs.tests);
    }

    workspace.scratch.reset_to(fix.id, fix.tree)?;
    let suite = Suite::new(&command, &recording, options, monitor);
    let state = suite.working_tree_state(workspace.scratch.working_tree());
    let mut worker = Worker::new(&suite, workspace);
    let fixed = record(&suite, &mut worker, state, &tests, Stage::RecordFix)?;
    let workspace = worker.workspace;
    let refused_at_fix = fixed.metadata.observed.refusals;
    recording.runs = fixed.runs;

    let suite = Suite::new(&command, &recording, options, monitor);
    let revisions = Revisions::new(&workspace.scratch, ReadAhead::default(), &suite)?;
    let mut worker = Worker::new(&suite, workspace);
    let tests = Vec::from_iter(recording.runs.passing());
    let state = revisions.state(parent.id, Overlay::Tests)?;
    if tests.is_empty() {
        let first = recording.runs.failing().next();
        let how = first.map(|test| FailureSummary::of(test, &recording.runs).headline());
        let how = how.map_or(String::new(), |how| format!(" ({how})"));
        let refused = Refusal::explain(&refused_at_fix).map(|reason| format!(", and {reason}"));
        let refused = refused.unwrap_or_default();
        return Err(WhyError::NoProof(format!(
            "none of the tests passes at the fix{how}{refused}"
        )));
    }
    let backporter = revisions.backporter(&tests, &[]);
    let tree = backporter.trees(state, Backport::Everything)?.pop().unwrap_or(state.tree);
    let broken =
        record(&suite, &mut worker, TreeState { tree, ..state }, &tests, Stage::RecordParent)?;
    let refusals = broken.metadata.observed.refusals.difference(&refused_at_fix);
    if let Some(refused) = Refusal::explain(refusals) {
        return Err(WhyError::NoProof(format!("at its parent, {refused}")));
    } else if broken.runs.failing().next().is_none() {
        return Err(WhyError::NoProof(
            "no test that passes at the fix fails at its parent".to_owned(),
        ));
    }
    let mut workspace = worker.workspace;
    workspace.scratch.reset_to(parent.id, tree)?;
    recording.runs = broken.runs;
    recording.ended = broken.ended;
    let first = FirstRun { recording, workspace: Ok(workspace), read_ahead };
    // The caller only wants the commit, so mutants, which rank functions, are turned off.
    let options = &Options { max_lines: 0, ..options.clone() };
    let answer = analyse_recording(&command, first, None, options, monitor)?;
    watcher.check()?;
    Ok(answer)
}

/// Records the tests at the fix or at its parent.
fn record(
    suite: &Suite,
    worker: &mut Worker,
    state: TreeState,
    tests: &[&TestRun],
    stage: Stage,
) -> Result<Recording> {
    suite.monitor.emit(Event::Stage(stage));
    let place = if stage == Stage::RecordFix { "the fix" } else { "its parent" };
    let unfit =
        |reason: &str| WhyError::NoProof(format!("the tests cannot run at {place}: {reason}"));
    if let Err(reason) = worker.set_up(state)? {
        return Err(unfit(&reason));
    }
    let Suite { command, recording: earlier, monitor, .. } = *suite;
    let checkout = worker.workspace.checkout()?;
    let timeout = command.timeout;
    let rerun = Rerun::new(earlier, tests, checkout, timeout);
    let commit = worker.workspace.real_commit(state);
    let mut recording = monitor.launch_all(stage, commit, |it| command.rerun(rerun, it))?;
    if let Some(external_code) = recording.external_code.first() {
        return Err(unfit(&format!("they ran {external_code}")));
    } else if recording.runs.tests.is_empty() {
        return Err(unfit(&format!("none ran{}", recording.ended.quote_output())));
    }
    recording.embed_sources(checkout);
    Ok(recording)
}
