//! The mutants that a probe runs in memory, for mutation-based fault localization.

use serde::Deserialize;

/// A request to run a test with mutations of one line, one mutation at a time.
#[derive(Clone, Copy, Debug)]
pub struct MutantRequest<'a> {
    pub test: &'a str,
    pub file: &'a str,
    pub line: u32,
    /// The number of one mutation of the line, or `None` for all of them.
    pub mutation: Option<u32>,
}

/// The result of running a test on one mutant. Each test first runs unmutated, and that result has
/// an empty `file`.
#[derive(Clone, Debug, Deserialize)]
pub struct MutantReport {
    pub test: String,
    pub file: String,
    pub line: u32,
    #[serde(rename = "change")]
    pub mutation: u32,
    /// A description of the mutation, such as "skipping the statement".
    pub description: String,
    pub failure: Option<FailureSignature>,
}

/// Enough of a failure to distinguish it from another.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
pub struct FailureSignature {
    pub text: String,
    /// The line of the test that was reached, or 0 if the test hung or crashed.
    pub line: u32,
}
