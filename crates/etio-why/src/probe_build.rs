//! Records again, in a build of etio's own, where the user's has no probe in it.

use etio_core::Watcher;
use etio_record::{Recording, TestCommand};

use crate::error::{Result, WhyError};
use crate::executor::{Prepared, Sandboxed, Suite, TestResult, Testbed};
use crate::history::State;
use crate::monitor::Monitor;
use crate::{Options, Stage};

/// Replaces the recording, and then all experiments build with the probe. Or else it gives the reason
/// why that build is of no use, and they start from the user's own.
pub(crate) fn record(
    command: &TestCommand,
    recording: &mut Recording,
    testbed: Testbed,
    options: &Options,
    monitor: &Monitor,
) -> (Testbed, Option<String>) {
    monitor.stage("Building with the probe, and recording again");
    recording.circumstances.has_probe_build = true;
    let suite = Suite::new(command, recording, options, monitor);
    let mut worker = Sandboxed::new(&suite, testbed);
    let attempt = attempt(&suite, &mut worker);
    let mut testbed = worker.testbed;
    let flaw = match attempt {
        Ok(Ok(again)) => {
            *recording = again;
            return (testbed, None);
        }
        Ok(Err(flaw)) => flaw,
        Err(WhyError::Interrupted(_)) => "it was stopped".to_owned(),
        Err(error) => error.to_string(),
    };
    recording.circumstances.has_probe_build = false;
    testbed.discard_builds();
    (testbed, Some(flaw))
}

fn attempt(
    suite: &Suite,
    worker: &mut Sandboxed,
) -> Result<std::result::Result<Recording, String>> {
    let Suite { command, recording, monitor, .. } = *suite;
    let today = State::of_working_tree(worker.testbed.scratch.today(), suite);
    if let (Prepared::Failed(TestResult::NotRun(reason) | TestResult::Invalid(reason)), _) =
        worker.prepare(today)?
    {
        return Ok(Err(reason));
    }
    let checkout = worker.testbed.checkout()?;
    let record = |watcher: &dyn Watcher| command.record_probe_build(recording, checkout, watcher);
    let again = monitor.launch_all(Stage::Record, None, record)?;
    Ok(command.flaw_of_probe_build(recording, &again).map_or(Ok(again), Err))
}
