//! The user's own run of their command, and the testbed for all that follows it.

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use etio_core::Watcher;
use etio_git::{GitError, Scratch, WorkTree};
use etio_record::{Checkout, Generated, RecordError, Recording, TestCommand, role_of};
use etio_sandbox::{Baseline, Tier};

use crate::error::{Result, WhyError};
use crate::executor::{Sandboxed, Suite, Testbed};
use crate::history::ReadAhead;
use crate::monitor::Monitor;
use crate::{Options, Stage, probe_build};

/// A bug that crashes most tests must not cost a launch for each.
const MAX_CRASHES: usize = 4;

/// Without a repository there is none.
pub(crate) type MaybeTestbed = std::result::Result<Testbed, GitError>;

pub(crate) struct FirstRun {
    /// If the call was stopped, it has the tests that had ended by then.
    pub(crate) recording: Recording,
    pub(crate) testbed: MaybeTestbed,
    pub(crate) read_ahead: ReadAhead,
}

/// Runs the user's command in their own tree. This is the only run that is not confined.
pub(crate) fn first_run(
    command: &TestCommand,
    tree: std::result::Result<WorkTree, GitError>,
    reads_history: bool,
    options: &Options,
    monitor: &Monitor,
) -> Result<FirstRun> {
    // What the tests write must be taken neither for an uncommitted change nor for an input.
    let before = tree.and_then(|tree| {
        let mut generated = Generated::within(tree.root());
        let is_own = |path: &Path| options.own_files.iter().any(|own| path.starts_with(own));
        let scratch = Scratch::of(&tree, |path| is_own(path) || generated.includes(path))?;
        let baseline = Baseline::capture(tree.root(), &scratch.unversioned()?, role_of)?;
        Ok((scratch, baseline))
    });
    let record =
        || monitor.launch_all(Stage::Record, None, |watcher| command.record_as_built(watcher));
    let (recording, read_ahead) = match &before {
        Ok((scratch, _)) if reads_history && options.cores > 1 => reading_ahead(scratch, record)?,
        _ => (record(), ReadAhead::default()),
    };
    let is_finished = recording.is_ok();
    let mut recording = match recording {
        Err(RecordError::Unfinished(recording)) => *recording,
        recording => recording?,
    };
    let mut testbed = before.and_then(|(scratch, baseline)| {
        let initial_state = baseline.settle(&scratch.unversioned()?)?;
        let mut policy = options.sandbox.clone();
        // A container's daemon is outside the namespaces, and would mount the user's own tree.
        if command.is_in_container() && policy.tier == Tier::Namespaces {
            policy.tier = Tier::Landlock;
        }
        Ok(Testbed::new(scratch, initial_state, policy))
    });
    let needs_probe_build = is_finished && command.needs_probe_build(&recording);
    // With no failure to explain, nothing would be ranked.
    let needs_code =
        !reads_history || command.report.is_some() || recording.runs.failing().next().is_some();
    let mut flaw = None;
    if needs_probe_build && needs_code && has_sandbox(&testbed) {
        let used;
        (used, flaw) = probe_build::record(command, &mut recording, testbed?, options, monitor);
        testbed = Ok(used);
    }
    let lacks_lines = is_finished && recording.needs_run_without_coverage();
    if lacks_lines && needs_code && has_sandbox(&testbed) {
        testbed = Ok(record_without_coverage(command, &mut recording, testbed?, options, monitor)?);
    }
    if command.further_attempt(1, &recording).is_some() && has_sandbox(&testbed) {
        testbed = Ok(record_until_it_fails(command, &mut recording, testbed?, options, monitor)?);
    }
    if !recording.is_whole && command.report.is_none() && has_sandbox(&testbed) {
        testbed = Ok(record_remaining(command, &mut recording, testbed?, options, monitor)?);
    }
    if is_finished && (needs_code || !(needs_probe_build || lacks_lines)) {
        recording = command.explain_blindness(recording, flaw)?;
    }
    Ok(FirstRun { recording, testbed, read_ahead })
}

fn has_sandbox(testbed: &MaybeTestbed) -> bool {
    testbed.as_ref().is_ok_and(|testbed| testbed.sandbox().is_ok())
}

/// Reads the history for as long as `work` lasts.
fn reading_ahead<T>(scratch: &Scratch, work: impl FnOnce() -> T) -> Result<(T, ReadAhead)> {
    let (repository, newest) = (scratch.repository().reopen()?, scratch.working_tree().id);
    let is_done = &AtomicBool::new(false);
    Ok(thread::scope(|scope| {
        let should_stop = || is_done.load(Ordering::Relaxed);
        let reader = scope.spawn(move || ReadAhead::read(&repository, newest, should_stop));
        let result = work();
        is_done.store(true, Ordering::Relaxed);
        (result, reader.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    }))
}

/// For the lines that the command's own coverage kept the probe from recording.
fn record_without_coverage(
    command: &TestCommand,
    recording: &mut Recording,
    testbed: Testbed,
    options: &Options,
    monitor: &Monitor,
) -> Result<Testbed> {
    monitor.stage("Recording again, without the command's own coverage");
    let record = |checkout: &Checkout, watcher: &dyn Watcher| {
        command.record_without_coverage(recording, checkout, watcher)
    };
    let suite = Suite::new(command, recording, options, monitor);
    let (testbed, again) = record_in_sandbox(&suite, testbed, record)?;
    if let Some(again) = again {
        recording.take_run_without_coverage(again);
    }
    Ok(testbed)
}

/// For a failure that a report tells of, and that did not show at once.
fn record_until_it_fails(
    command: &TestCommand,
    recording: &mut Recording,
    mut testbed: Testbed,
    options: &Options,
    monitor: &Monitor,
) -> Result<Testbed> {
    for attempt in 1.. {
        let Some(stage) = command.further_attempt(attempt, recording) else { break };
        monitor.stage(stage);
        let record = |checkout: &Checkout, watcher: &dyn Watcher| {
            command.record_again(attempt, recording, checkout, watcher)
        };
        let suite = Suite::new(command, recording, options, monitor);
        let again;
        (testbed, again) = record_in_sandbox(&suite, testbed, record)?;
        let Some(again) = again else { break };
        *recording = again;
    }
    Ok(testbed)
}

/// Adds the tests that crashes kept from running.
fn record_remaining(
    command: &TestCommand,
    recording: &mut Recording,
    mut testbed: Testbed,
    options: &Options,
    monitor: &Monitor,
) -> Result<Testbed> {
    let mut crashes = 0;
    while !recording.is_whole && (crashes + 1..=MAX_CRASHES).contains(&recording.crashes()) {
        crashes = recording.crashes();
        monitor.stage("Recording the tests that a crash kept from running");
        let record = |checkout: &Checkout, watcher: &dyn Watcher| {
            command.record_remaining(recording, checkout, watcher)
        };
        let suite = Suite::new(command, recording, options, monitor);
        let again;
        (testbed, again) = record_in_sandbox(&suite, testbed, record)?;
        // With no new test, a launch that succeeds shows that none was left.
        let has_worked = |again: &Recording| {
            again.strays.is_empty()
                && (again.runs.tests.len() > recording.runs.tests.len()
                    || again.ended.status.success())
        };
        let Some(again) = again.filter(has_worked) else { break };
        *recording = again;
    }
    Ok(testbed)
}

/// On today's tree. There is no recording if the sandbox may have had an effect on it.
fn record_in_sandbox(
    suite: &Suite,
    testbed: Testbed,
    record: impl Fn(&Checkout, &dyn Watcher) -> std::result::Result<Recording, RecordError>,
) -> Result<(Testbed, Option<Recording>)> {
    let mut worker = Sandboxed::new(suite, testbed);
    let again = match worker.record_today(record) {
        Err(
            WhyError::Record(RecordError::NoTests(_) | RecordError::Start { .. })
            | WhyError::Interrupted(_),
        ) => None,
        again => again?.ok(),
    };
    Ok((worker.testbed, again.filter(|it| it.circumstances.observed.refusals.is_empty())))
}
