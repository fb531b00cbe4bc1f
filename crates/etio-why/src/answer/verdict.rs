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
    /// The tests both pass and fail on the same code, and no commit was shown to have caused that.
    Flaky,
    /// No cause was confirmed, so the answer has only the ranking of suspects.
    Unconfirmed,
}

// These matches have no wildcard, so that the compiler asks about each new verdict.
impl Verdict {
    /// Whether test runs have confirmed a commit or the uncommitted changes as the cause.
    pub fn has_culprit(self) -> bool {
        match self {
            Self::Confirmed | Self::Uncommitted => true,
            Self::NeverPassed
            | Self::ChangedFailure
            | Self::Environment
            | Self::Flaky
            | Self::Unconfirmed => false,
        }
    }

    /// Whether the cause is unknown, so that a report should list the likeliest commits.
    pub fn needs_commit_ranking(self) -> bool {
        match self {
            Self::Unconfirmed => true,
            Self::Confirmed
            | Self::Uncommitted
            | Self::NeverPassed
            | Self::ChangedFailure
            | Self::Environment
            | Self::Flaky => false,
        }
    }
}
