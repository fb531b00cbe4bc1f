//! A runtime's part in a launch in which no probe sees a runner.

use std::ffi::OsString;

use crate::Recording;

/// Finds the tests in what the command leaves behind.
pub(crate) trait Reader {
    /// What to run in place of the user's command.
    fn words(&self) -> Option<Vec<OsString>>;

    /// The recording comes with the whole command as its one test, which this may replace.
    fn read(&self, printed: &str, recording: &mut Recording);
}
