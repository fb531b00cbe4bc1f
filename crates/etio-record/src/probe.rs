//! The trait for etio's side of a probe during one launch of the test command.

use std::ffi::OsString;
use std::process::Command;
use std::time::Duration;

use etio_process::Child;

use crate::aggregator::{Aggregator, Tables};
use crate::launch::{CommandExit, LaunchContext};
use crate::process_coverage::ProcessCoverage;
use crate::request_server::RequestHandler;

/// A probe that reports only the common [`Event`](crate::events::Event)s needs only `inject`.
pub(crate) trait Probe {
    /// Edits the command line so that only the selected tests run.
    fn select(&mut self, _argv: &mut Vec<OsString>, _: &LaunchContext) {}

    /// Makes the command load the probe, usually through environment variables.
    fn inject(&mut self, _: &mut Command, _: &LaunchContext) {}

    /// A handler for the probe's requests while the tests run. This is called once, before the
    /// launch.
    fn request_handler(&self, _: &LaunchContext) -> Option<RequestHandler> {
        None
    }

    /// Handles an event of the form `{"NAME": json}`, where `NAME` is the name of the runtime.
    fn handle_event(
        &mut self,
        _process: &str,
        _json: &[u8],
        _: &mut Aggregator,
    ) -> serde_json::Result<()> {
        Ok(())
    }

    /// Ends the probe's hanging tests, if the aggregator does not know that they are running.
    fn enforce_timeouts(&mut self, _: &Child, _timeout: Duration) {}

    /// The number of tests that have begun, but that the aggregator does not know of yet.
    fn pending_test_count(&self) -> u64 {
        0
    }

    /// Returns the coverage of the test with this token, if the probe has not given it to the
    /// aggregator.
    fn take_coverage(&mut self, _token: &str, _: &mut Tables) -> Option<ProcessCoverage> {
        None
    }

    /// Gives the aggregator all remaining results, after the command has ended.
    fn finish(self: Box<Self>, _: CommandExit, _: &LaunchContext, _: &mut Aggregator) {}
}
