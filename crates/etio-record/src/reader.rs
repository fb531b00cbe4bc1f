//! The trait for finding test outcomes in a launch where no probe sees a runner.

use std::ffi::OsString;

use crate::recording::Recording;

/// Finds the tests in the output and the files that the command leaves behind.
pub(crate) trait OutcomeReader {
    /// A command line to run in place of the user's.
    fn argv(&self) -> Option<Vec<OsString>>;

    /// Updates the recording, whose only test so far is the whole command.
    fn read(&self, printed: &str, recording: &mut Recording);
}
