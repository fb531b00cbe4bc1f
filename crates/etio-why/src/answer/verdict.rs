//! The verdicts: what etio claims about the cause of a failure.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    /// The tests pass before the culprit and fail with it, and its change causes the current
    /// failure.
    Confirmed,
    /// The tests pass at HEAD and fail with the uncommitted changes.
    Uncommitted,
    /// The tests fail at every revision that can run them.
    NeverPassed,
    /// The tests pass at no revision, but one commit changed the way in which they fail.
    ChangedFailure,
    /// The cause lies outside the repository.
    Environment,
    Flaky,
    /// No cause was confirmed, so the answer has only the ranking of suspects.
    Unconfirmed,
}
