//! The tests that CTest ran, from the logs that it always writes.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use etio_runs::Outcome;

#[derive(Debug)]
pub(crate) struct Entry {
    pub(crate) name: String,
    pub(crate) outcome: Outcome,
    pub(crate) output: String,
    pub(crate) milliseconds: u64,
    pub(crate) folder: PathBuf,
    /// Its words, each in quotes.
    command: String,
}

/// How surely CTest started some words for a test. The least comes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Fit {
    None,
    /// The test's command has each of their arguments.
    Arguments,
    /// A script gains an interpreter in front, and a wrapper that calls `exec` loses its own words.
    Ending,
    Exact,
}

/// Those logged in `folder` since `began`. Only `printed`, CTest's own output, tells what was skipped.
pub(crate) fn entries(folder: &Path, began: SystemTime, printed: &str) -> Vec<Entry> {
    let failed = fresh_log(folder, "LastTestsFailed", began);
    let failed: Vec<_> = failed.lines().filter_map(|line| Some(line.split_once(':')?.1)).collect();
    let log = fresh_log(folder, "LastTest", began);
    let (mut entries, mut rest) = (Vec::new(), &*log);
    while let Some((mut entry, after)) = next_entry(rest) {
        let is_said = |what: &str| printed.contains(&format!(" - {} ({what})", entry.name));
        entry.outcome = if ["Skipped", "Disabled", "Not Run"].into_iter().any(is_said)
            || entry.command.is_empty()
        {
            Outcome::Skipped
        } else if is_said("Timeout") {
            Outcome::TimedOut
        } else if failed.contains(&&*entry.name) {
            Outcome::Failed
        } else {
            Outcome::Passed
        };
        entries.push(entry);
        rest = after;
    }
    entries
}

/// In dashboard mode the name has a tag, as in `LastTest_20240101-0000.log`.
fn fresh_log(folder: &Path, stem: &str, began: SystemTime) -> String {
    let files = fs::read_dir(folder).into_iter().flatten().flatten();
    let fresh = files.filter_map(|file| {
        let name = file.file_name().into_string().ok()?;
        let time = file.metadata().ok()?.modified().ok().filter(|&time| time >= began)?;
        name.strip_prefix(stem)?.starts_with(['.', '_']).then(|| (time, file.path()))
    });
    let bytes = fresh.max().and_then(|(_, path)| fs::read(path).ok()).unwrap_or_default();
    String::from_utf8_lossy(&bytes).into_owned()
}

fn next_entry(log: &str) -> Option<(Entry, &str)> {
    let (name, rest) = log.split_once(" Test: ")?.1.split_once("\nCommand: ")?;
    let (command, rest) = rest.split_once("\nDirectory: ")?;
    let folder = rest.lines().next()?.into();
    let output = rest.split_once("\nOutput:\n")?.1.split_once('\n')?.1;
    let (output, rest) = output.split_once("<end of output>\nTest time =")?;
    let seconds: f64 = rest.split_whitespace().next()?.parse().unwrap_or(0.0);
    let entry = Entry {
        name: name.to_owned(),
        outcome: Outcome::Passed,
        output: output.to_owned(),
        milliseconds: (seconds * 1000.0) as u64,
        folder,
        command: command.trim().trim_start_matches("\"\"").to_owned(),
    };
    Some((entry, rest))
}

impl Entry {
    pub(crate) fn fit(&self, words: &[String]) -> Fit {
        let quoted = Vec::from_iter(words.iter().map(|word| format!("\"{word}\"")));
        let launched = quoted.join(" ");
        if self.command.is_empty() || words.is_empty() {
            Fit::None
        } else if launched == self.command {
            Fit::Exact
        } else if launched.ends_with(&self.command) || self.command.ends_with(&launched) {
            Fit::Ending
        } else if words.len() > 1 && quoted[1..].iter().all(|word| self.command.contains(word)) {
            Fit::Arguments
        } else {
            Fit::None
        }
    }
}

/// For `-R`, in CMake's own dialect.
pub(crate) fn pattern<'n>(names: impl Iterator<Item = &'n str>) -> String {
    let escaped = |name: &str| {
        let escape = |c: char| "\\^$.|?*+()[]".contains(c).then_some('\\').into_iter().chain([c]);
        name.chars().flat_map(escape).collect::<String>()
    };
    format!("^({})$", Vec::from_iter(names.map(escaped)).join("|"))
}
