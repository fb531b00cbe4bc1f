//! Recognises a test that passes only because the error that it expects comes from a missing name.

use etio_runs::{Failure, Runs, TestRun};
use serde::Deserialize;

use crate::setup_failure::is_setup_failure;

/// An error that a test expected, and that was raised in the test's own code.
#[derive(Clone, Debug, Deserialize)]
pub struct ExpectedError {
    pub kind: String,
    pub message: String,
    pub file: String,
    /// The line that expects the error, and the line that raised it.
    lines: Vec<u32>,
}

impl ExpectedError {
    /// Whether a missing function or parameter satisfied the very check at which `failing` fails.
    /// Elsewhere in a test, such an error is usually what the test means to check.
    pub fn hides_failure_of(&self, failing: &TestRun, runs: &Runs) -> bool {
        let is_at_the_check = failing.stack().iter().any(|frame| {
            runs.file_of(frame.function).path == self.file && self.lines.contains(&frame.line)
        });
        let failure =
            Failure { kind: self.kind.clone(), message: self.message.clone(), stack: Vec::new() };
        is_at_the_check && is_setup_failure(&failure, true)
    }
}
