//! Summaries of test results.

use etio_runs::{Outcome, Runs, TestRun};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::hunk::Place;

#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Totals {
    pub passed: usize,
    pub failed: usize,
    pub skipped: usize,
}

impl Totals {
    pub fn of(runs: &Runs) -> Self {
        let passed = runs.passing().count();
        let failed = runs.failing().count();
        Self { passed, failed, skipped: runs.tests.len() - passed - failed }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct FailureSummary {
    pub outcome: Outcome,
    pub kind: String,
    pub message: String,
    /// The innermost stack frame that is in the project's own code.
    pub place: Option<Place>,
}

impl FailureSummary {
    pub(crate) fn of(test: &TestRun, runs: &Runs) -> Self {
        let (kind, message) = (test.failure.clone())
            .map_or(("Failed".into(), String::new()), |failure| (failure.kind, failure.message));
        let place = (test.stack().last()).map(|frame| Place {
            file: runs.file_of(frame.function).path.clone(),
            line: frame.line,
        });
        Self { outcome: test.outcome, kind, message, place }
    }

    /// The kind of failure, and the first line of its message.
    pub fn headline(&self) -> String {
        match self.message.lines().find(|line| !line.trim().is_empty()) {
            Some(line) => format!("{}: {}", self.kind, line.trim()),
            None => self.kind.clone(),
        }
    }
}

/// How one run of a test ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ResultSummary {
    Passes,
    /// Holds the headline of the failure.
    Fails(String),
    /// Holds the reason.
    CannotRun(String),
}
