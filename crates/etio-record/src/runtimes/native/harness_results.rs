//! The test results that the harness of a native program prints.

use std::collections::BTreeMap;

use etio_runs::Outcome;

pub(crate) const MAX_MESSAGE_LINES: usize = 40;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct HarnessResult {
    pub(crate) outcome: Outcome,
    pub(crate) kind: &'static str,
    pub(crate) message: String,
    /// The file, as the compiler was given it, and the line of the failed check.
    pub(crate) location: Option<(String, u32)>,
}

/// The results by test name. With terse output, passing tests are absent.
#[derive(Debug, Default)]
pub(crate) struct HarnessResults {
    pub(crate) tests: BTreeMap<String, HarnessResult>,
    /// Whether the harness printed its summary.
    pub(crate) is_complete: bool,
}

impl HarnessResult {
    pub(crate) fn plain(outcome: Outcome) -> Self {
        Self { outcome, kind: "Failure", message: String::new(), location: None }
    }
}

pub(crate) fn parse_location(text: &str) -> Option<(String, u32)> {
    let (file, line) = text.rsplit_once(':')?;
    Some((file.to_owned(), line.parse().ok()?))
}

pub(crate) fn last_line(text: &str) -> Option<&str> {
    text.lines().rfind(|line| !line.trim().is_empty())
}
