//! The inputs of a program that has no test runner.

use std::ffi::OsString;

use etio_process::Case;

/// Runs of a program that stand for its tests, as `--cases` gives them.
#[derive(Clone, Debug)]
pub struct Cases {
    pub cases: Vec<Case>,
    /// A known good build. It runs in place of each case's program to give the expected result.
    pub reference: Option<Vec<OsString>>,
}
