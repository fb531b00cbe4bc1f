//! The results of mutation: what a failing test did when one line of the program was changed.

use serde::{Deserialize, Serialize};

use crate::Line;

/// One mutant, and the outcome of one failing test on it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct MutantResult {
    /// The id of the failing test.
    pub test: String,
    pub line: Line,
    /// The mutation in words, such as "skipping the statement".
    pub change: String,
    #[serde(rename = "effect")]
    pub outcome: MutantOutcome,
    /// The test still fails with the same kind of error, but at a later line of the test.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub gets_further: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum MutantOutcome {
    /// The test fails just as it does without the mutation.
    #[serde(rename = "fails-alike")]
    SameFailure,
    /// The test fails at the same line, with another message.
    #[serde(rename = "fails-otherwise")]
    DifferentMessage,
    /// The test fails at another line, hangs or crashes.
    FailsElsewhere,
    /// The test passes. `tried` passing tests that cover the line were run on the mutant too, and
    /// `broken` of them failed.
    Passes { tried: u32, broken: u32 },
}
