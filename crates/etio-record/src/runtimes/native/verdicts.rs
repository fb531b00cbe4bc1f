//! What the harness of a native test program says of its tests.

use std::collections::BTreeMap;

use etio_runs::Outcome;

pub(crate) const SHOWN_LINES: usize = 40;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Verdict {
    pub(crate) outcome: Outcome,
    pub(crate) kind: &'static str,
    pub(crate) message: String,
    /// The file, as the compiler was given it, and the line of the failed check.
    pub(crate) place: Option<(String, u32)>,
}

/// By the name of each test. With terse output, passing tests are absent.
#[derive(Debug, Default)]
pub(crate) struct Verdicts {
    pub(crate) tests: BTreeMap<String, Verdict>,
    /// The runner got to its summary.
    pub(crate) is_complete: bool,
}

impl Verdict {
    pub(crate) fn plain(outcome: Outcome) -> Self {
        Self { outcome, kind: "Failure", message: String::new(), place: None }
    }
}

pub(crate) fn place(text: &str) -> Option<(String, u32)> {
    let (file, line) = text.rsplit_once(':')?;
    Some((file.to_owned(), line.parse().ok()?))
}

pub(crate) fn last_line(text: &str) -> Option<&str> {
    text.lines().rfind(|line| !line.trim().is_empty())
}
