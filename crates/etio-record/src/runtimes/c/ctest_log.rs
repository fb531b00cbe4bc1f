//! Reads the results of a CTest run.
//!
//! CTest's JUnit report has the outcomes. Only the logs, which it always writes, have each attempt
//! with its command and its whole output. They are also all that exists when CTest runs behind
//! `make`.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use etio_runs::Outcome;

use super::logged_test::{LoggedTest, fresh_log};
use crate::argv::option;
use crate::junit;
use crate::launch::LaunchContext;

pub(super) const OWN_REPORT: &str = "ctest.xml";

/// The tests that this launch logged in the build directory.
pub(super) fn entries(dir: &Path, context: &LaunchContext, printed: &str) -> Vec<LoggedTest> {
    let Some(logs) = context.roots.locate(dir.join("Testing/Temporary")) else {
        return Vec::new();
    };
    // In dashboard mode the name has a tag, as in `LastTest_20240101-0000.log`.
    let log = |stem: &str| {
        let is_wanted =
            |name: &str| name.strip_prefix(stem).is_some_and(|it| it.starts_with(['.', '_']));
        fresh_log(&logs, is_wanted, context.began).unwrap_or_default()
    };
    let reports =
        CtestReports { failed: &log("LastTestsFailed"), junit: &report(dir, context), printed };
    read(&log("LastTest"), &reports)
}

fn report(dir: &Path, context: &LaunchContext) -> String {
    let path = match option(&context.command.argv, "--output-junit") {
        Some(path) => context.roots.locate(dir.join(path)),
        None => Some(context.dir.join(OWN_REPORT)),
    };
    let is_fresh = |path: &PathBuf| {
        path.metadata().and_then(|file| file.modified()).is_ok_and(|time| time >= context.began)
    };
    path.filter(is_fresh).and_then(|path| fs::read_to_string(path).ok()).unwrap_or_default()
}

/// What CTest reported besides its main log. Each text may be empty.
struct CtestReports<'a> {
    /// A line of the form `NUMBER:NAME` for each test that failed in the end.
    failed: &'a str,
    junit: &'a str,
    /// CTest's output, which is the only place that tells a timeout from another failure.
    printed: &'a str,
}

fn read(log: &str, reports: &CtestReports) -> Vec<LoggedTest> {
    let failed = reports.failed.lines().filter_map(|line| Some(line.split_once(':')?.0));
    let failed = HashSet::<_>::from_iter(failed);
    let cases = junit::cases(reports.junit).unwrap_or_default();
    let not_run = cases.iter().filter(|case| case.run.outcome == Outcome::Skipped);
    let not_run = HashSet::<_>::from_iter(not_run.map(|case| &*case.name));

    let mut entries: Vec<LoggedTest> = Vec::new();
    let mut attempts = HashMap::new();
    let mut rest = log;
    while let Some((number, mut entry, after)) = next_entry(rest) {
        let was_printed =
            |what: &str| reports.printed.contains(&format!(" - {} ({what})", entry.name));
        let has_not_run = entry.command.is_empty()
            || not_run.contains(&*entry.name)
            || cases.is_empty() && ["Skipped", "Disabled", "Not Run"].into_iter().any(was_printed);
        entry.outcome = if has_not_run {
            Outcome::Skipped
        } else if !failed.contains(number) {
            Outcome::Passed
        } else if was_printed("Timeout") {
            Outcome::TimedOut
        } else {
            Outcome::Failed
        };
        if let Some(earlier) = attempts.insert(number, entries.len()) {
            entries[earlier].is_superseded = true;
        }
        entries.push(entry);
        rest = after;
    }
    entries
}

/// Parses the next entry of the log. Returns the test's number, the entry and the rest of the log.
fn next_entry(log: &str) -> Option<(&str, LoggedTest, &str)> {
    let (before, rest) = log.split_once("\nCommand: ")?;
    let (count, name) = before.lines().next_back()?.split_once(" Test: ")?;
    let (command, rest) = rest.split_once("\nDirectory: ")?;
    let dir = rest.lines().next()?.into();
    let output = rest.split_once("\nOutput:\n")?.1.split_once('\n')?.1;
    let (output, rest) = output.split_once("<end of output>\nTest time =")?;
    let seconds: f64 = rest.split_whitespace().next()?.parse().unwrap_or(0.0);
    let entry = LoggedTest {
        name: name.to_owned(),
        outcome: Outcome::Passed,
        is_superseded: false,
        output: output.to_owned(),
        milliseconds: (seconds * 1000.0) as u64,
        dir,
        command: command.trim().trim_start_matches("\"\"").to_owned(),
    };
    Some((count.split('/').next()?, entry, rest))
}
