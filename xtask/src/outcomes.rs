//! Which tests passed, by the runner's own report, so that etio is not its own judge.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};

use crate::run::timed;

/// Each test's name with its outcome.
#[derive(Clone, Default)]
pub(crate) struct Outcomes(BTreeSet<String>);

impl Outcomes {
    /// Runs a command that writes JUnit XML to `report`. Also returns the seconds that it took.
    pub(crate) fn of(command: &mut Command, report: &Path) -> Result<(Self, f64)> {
        let _ = fs::remove_file(report);
        let (output, seconds) = timed(command)?;
        ensure!(report.exists(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
        let outcome = |case: &str| {
            let name = case.split(" time").next().unwrap_or_default();
            format!("{name} {:?}", ["<failure", "<error", "<skipped"].map(|tag| case.contains(tag)))
        };
        let text = String::from_utf8_lossy(&fs::read(report)?).into_owned();
        Ok((Self(text.split("<testcase ").skip(1).map(outcome).collect()), seconds))
    }

    pub(crate) fn count(&self) -> usize {
        self.0.len()
    }

    pub(crate) fn changed_in(&self, other: &Self) -> usize {
        self.0.difference(&other.0).count()
    }
}
