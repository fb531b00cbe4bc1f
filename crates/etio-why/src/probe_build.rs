//! Records again, in a build of etio's own, where the user's has no probe in it.

use etio_core::Watcher;
use etio_record::{Recording, TestCommand};

use crate::Options;
use crate::error::WhyError;
use crate::executor::{Sandboxed, Suite, Testbed};
use crate::monitor::Monitor;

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
    recording.metadata.has_probe_build = true;
    let suite = Suite::new(command, recording, options, monitor);
    let mut worker = Sandboxed::new(&suite, testbed);
    let attempt = worker
        .record_today(|checkout, watcher| command.record_probe_build(recording, checkout, watcher));
    let mut testbed = worker.testbed;
    let flaw = match attempt {
        Ok(Ok(again)) => match command.probe_build_problem(recording, &again) {
            Some(flaw) => flaw,
            None => {
                *recording = again;
                return (testbed, None);
            }
        },
        Ok(Err(flaw)) => flaw,
        Err(WhyError::Interrupted(_)) => "it was stopped".to_owned(),
        Err(error) => error.to_string(),
    };
    recording.metadata.has_probe_build = false;
    testbed.discard_builds();
    (testbed, Some(flaw))
}
