//! Records the tests again in an instrumented build, if the user's own build has no
//! instrumentation.

use etio_core::Watcher;
use etio_record::{Recording, TestCommand};

use crate::error::WhyError;
use crate::executor::{Suite, TestWorkspace, Worker};
use crate::monitor::Monitor;
use crate::options::Options;

/// On success it replaces the recording, and all later experiments use instrumented builds.
/// Otherwise it returns the reason why that build is unusable, and experiments start from the
/// user's own build.
pub(crate) fn record_instrumented_build(
    command: &TestCommand,
    recording: &mut Recording,
    workspace: TestWorkspace,
    options: &Options,
    monitor: &Monitor,
) -> (TestWorkspace, Option<String>) {
    monitor.stage("Building with coverage, and recording again");
    recording.metadata.has_probe_build = true;
    let suite = Suite::new(command, recording, options, monitor);
    let mut worker = Worker::new(&suite, workspace);
    let attempt = worker.record_working_tree(|checkout, watcher| {
        command.record_probe_build(recording, checkout, watcher)
    });
    let mut workspace = worker.workspace;
    let flaw = match attempt {
        Ok(Ok(again)) => match command.probe_build_problem(recording, &again) {
            Some(flaw) => flaw,
            None => {
                *recording = again;
                return (workspace, None);
            }
        },
        Ok(Err(flaw)) => flaw,
        Err(WhyError::Interrupted(_)) => "it was stopped".to_owned(),
        Err(error) => error.to_string(),
    };
    recording.metadata.has_probe_build = false;
    workspace.discard_builds();
    (workspace, Some(flaw))
}
