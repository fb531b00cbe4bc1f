//! Small changes that a probe makes to the running code, to see what a test does then.

use serde::Deserialize;

/// A request. Changes are made in memory only, one at a time.
#[derive(Clone, Copy, Debug)]
pub struct Trial<'a> {
    pub test: &'a str,
    pub file: &'a str,
    pub line: u32,
    /// One of the line's changes, or else each.
    pub change: Option<u32>,
}

/// What came of one change. A test is first run with none, which has an empty `file`.
#[derive(Clone, Debug, Deserialize)]
pub struct Tried {
    pub test: String,
    pub file: String,
    pub line: u32,
    pub change: u32,
    /// As in "skipping the statement".
    pub description: String,
    pub failure: Option<Sign>,
}

/// Enough of a failure to tell it from another.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
pub struct Sign {
    pub text: String,
    /// The line of the test that it got to. 0 if it hung or crashed.
    pub line: u32,
}
