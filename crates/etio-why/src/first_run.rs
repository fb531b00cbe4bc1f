//! Runs the user's command for the first time, and prepares the workspace for all later runs.

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use etio_core::Watcher;
use etio_git::{GitError, Scratch, WorkTree};
use etio_record::{Checkout, Generated, RecordError, Recording, TestCommand, role_of};
use etio_sandbox::{FileSnapshot, Tier};

use crate::error::{Result, WhyError};
use crate::events::Stage;
use crate::executor::{Suite, TestWorkspace, Worker};
use crate::history::ReadAhead;
use crate::monitor::Monitor;
use crate::options::Options;
use crate::probe_build::record_instrumented_build;

/// After a crash the remaining tests are launched again. This limit keeps a bug that crashes most
/// tests from costing one launch for each.
const MAX_CRASHES: usize = 4;

/// The workspace, or the reason why there is no repository to make one from.
pub(crate) type WorkspaceResult = std::result::Result<TestWorkspace, GitError>;

pub(crate) struct FirstRun {
    /// If etio was stopped, the recording has the tests that had finished by then.
    pub(crate) recording: Recording,
    pub(crate) workspace: WorkspaceResult,
    pub(crate) read_ahead: ReadAhead,
}

/// Runs the user's command in their own working tree. This is the only run outside the sandbox.
pub(crate) fn first_run(
    command: &TestCommand,
    tree: std::result::Result<WorkTree, GitError>,
    reads_history: bool,
    options: &Options,
    monitor: &Monitor,
) -> Result<FirstRun> {
    // Take the snapshot first, so that files which the tests write are not mistaken for uncommitted
    // changes or for inputs.
    let before = tree.and_then(|tree| {
        let mut generated = Generated::within(tree.root());
        let is_own = |path: &Path| options.own_files.iter().any(|own| path.starts_with(own));
        let scratch = Scratch::of(&tree, |path| is_own(path) || generated.includes(path))?;
        let snapshot = FileSnapshot::capture(tree.root(), &scratch.unversioned()?, role_of)?;
        Ok((scratch, snapshot))
    });
    let record =
        || monitor.launch_all(Stage::Record, None, |watcher| command.record_as_built(watcher));
    let (recording, read_ahead) = match &before {
        Ok((scratch, _)) if reads_history && options.cores > 1 => {
            while_reading_history(scratch, record)?
        }
        _ => (record(), ReadAhead::default()),
    };
    let is_finished = recording.is_ok();
    let mut recording = match recording {
        Err(RecordError::Unfinished(recording)) => *recording,
        recording => recording?,
    };
    let mut workspace = before.and_then(|(scratch, snapshot)| {
        let initial_state = snapshot.settle(&scratch.unversioned()?)?;
        let mut policy = options.sandbox.clone();
        // A container daemon runs outside the namespaces, and would mount the user's real
        // directory.
        if command.is_in_container() && policy.tier == Tier::Namespaces {
            policy.tier = Tier::Landlock;
        }
        Ok(TestWorkspace::new(scratch, initial_state, policy))
    });
    let needs_probe_build = is_finished && command.needs_probe_build(&recording);
    // If no test failed, no function is ranked, and coverage is not needed.
    let needs_code =
        !reads_history || command.report.is_some() || recording.runs.failing().next().is_some();
    let mut flaw = None;
    if needs_probe_build && needs_code && has_sandbox(&workspace) {
        let used;
        (used, flaw) =
            record_instrumented_build(command, &mut recording, workspace?, options, monitor);
        workspace = Ok(used);
    }
    let lacks_lines = is_finished && recording.needs_run_without_coverage();
    if lacks_lines && needs_code && has_sandbox(&workspace) {
        workspace =
            Ok(record_without_coverage(command, &mut recording, workspace?, options, monitor)?);
    }
    if command.retry_stage(1, &recording).is_some() && has_sandbox(&workspace) {
        workspace =
            Ok(record_until_it_fails(command, &mut recording, workspace?, options, monitor)?);
    }
    if !recording.is_complete && command.report.is_none() && has_sandbox(&workspace) {
        workspace = Ok(record_remaining(command, &mut recording, workspace?, options, monitor)?);
    }
    if is_finished && (needs_code || !(needs_probe_build || lacks_lines)) {
        recording = command.diagnose_missing_coverage(recording, flaw)?;
    }
    Ok(FirstRun { recording, workspace, read_ahead })
}

fn has_sandbox(workspace: &WorkspaceResult) -> bool {
    workspace.as_ref().is_ok_and(|workspace| workspace.sandbox().is_ok())
}

/// Runs `work`, and reads the history on another thread until it returns.
fn while_reading_history<T>(scratch: &Scratch, work: impl FnOnce() -> T) -> Result<(T, ReadAhead)> {
    let repository = scratch.repository().reopen()?;
    let newest = scratch.working_tree().id;
    let is_done = &AtomicBool::new(false);
    Ok(thread::scope(|scope| {
        let should_stop = || is_done.load(Ordering::Relaxed);
        let reader = scope.spawn(move || ReadAhead::read(&repository, newest, should_stop));
        let result = work();
        is_done.store(true, Ordering::Relaxed);
        (result, reader.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    }))
}

/// Records again with the command's own coverage tool disabled, because that tool kept the probe
/// from recording lines.
fn record_without_coverage(
    command: &TestCommand,
    recording: &mut Recording,
    workspace: TestWorkspace,
    options: &Options,
    monitor: &Monitor,
) -> Result<TestWorkspace> {
    monitor.stage("Recording again, without the command's own coverage");
    let record = |checkout: &Checkout, watcher: &dyn Watcher| {
        command.record_without_coverage(recording, checkout, watcher)
    };
    let suite = Suite::new(command, recording, options, monitor);
    let (workspace, again) = record_in_sandbox(&suite, workspace, record)?;
    if let Some(again) = again {
        recording.take_run_without_coverage(again);
    }
    Ok(workspace)
}

/// Repeats the command until it shows the failure that a bug report describes.
fn record_until_it_fails(
    command: &TestCommand,
    recording: &mut Recording,
    mut workspace: TestWorkspace,
    options: &Options,
    monitor: &Monitor,
) -> Result<TestWorkspace> {
    for attempt in 1.. {
        let Some(stage) = command.retry_stage(attempt, recording) else { break };
        monitor.stage(stage);
        let record = |checkout: &Checkout, watcher: &dyn Watcher| {
            command.record_again(attempt, recording, checkout, watcher)
        };
        let suite = Suite::new(command, recording, options, monitor);
        let again;
        (workspace, again) = record_in_sandbox(&suite, workspace, record)?;
        let Some(again) = again else { break };
        *recording = again;
    }
    Ok(workspace)
}

/// Records the tests that did not run because an earlier test crashed.
fn record_remaining(
    command: &TestCommand,
    recording: &mut Recording,
    mut workspace: TestWorkspace,
    options: &Options,
    monitor: &Monitor,
) -> Result<TestWorkspace> {
    let mut crashes = 0;
    while !recording.is_complete && (crashes + 1..=MAX_CRASHES).contains(&recording.crashes()) {
        crashes = recording.crashes();
        monitor.stage("Recording the tests that a crash kept from running");
        let record = |checkout: &Checkout, watcher: &dyn Watcher| {
            command.record_remaining(recording, checkout, watcher)
        };
        let suite = Suite::new(command, recording, options, monitor);
        let again;
        (workspace, again) = record_in_sandbox(&suite, workspace, record)?;
        // If a launch succeeds without running a new test, no test was left.
        let has_worked = |again: &Recording| {
            again.external_code.is_empty()
                && (again.runs.tests.len() > recording.runs.tests.len()
                    || again.ended.status.success())
        };
        let Some(again) = again.filter(has_worked) else { break };
        *recording = again;
    }
    Ok(workspace)
}

/// Records the working tree in the sandbox. The recording is dropped if the sandbox refused
/// anything, since that may have changed the results.
fn record_in_sandbox(
    suite: &Suite,
    workspace: TestWorkspace,
    record: impl Fn(&Checkout, &dyn Watcher) -> std::result::Result<Recording, RecordError>,
) -> Result<(TestWorkspace, Option<Recording>)> {
    let mut worker = Worker::new(suite, workspace);
    let again = match worker.record_working_tree(record) {
        Err(
            WhyError::Record(RecordError::NoTests(_) | RecordError::Start { .. })
            | WhyError::Interrupted(_),
        ) => None,
        again => again?.ok(),
    };
    Ok((worker.workspace, again.filter(|it| it.metadata.observed.refusals.is_empty())))
}
