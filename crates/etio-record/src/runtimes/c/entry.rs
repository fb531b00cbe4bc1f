//! A test that CTest or Meson started, as its log tells of it.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use etio_runs::Outcome;

#[derive(Debug)]
pub(super) struct Entry {
    pub(super) name: String,
    pub(super) outcome: Outcome,
    /// The launcher ran the test again, and goes by the later run.
    pub(super) is_superseded: bool,
    pub(super) output: String,
    pub(super) milliseconds: u64,
    pub(super) dir: PathBuf,
    /// Its words, [each in quotes](quoted).
    pub(super) command: String,
}

/// How surely some words were started for a test. The least comes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Fit {
    None,
    /// The test's command has each of their arguments.
    Arguments,
    /// A script gains an interpreter in front, and a wrapper that calls `exec` loses its own words.
    Ending,
    Exact,
}

impl Entry {
    pub(super) fn fit(&self, words: &[String]) -> Fit {
        let launched = quoted(words);
        let has = |word: &String| self.command.contains(&format!("\"{word}\""));
        if self.command.is_empty() || words.is_empty() {
            Fit::None
        } else if launched == self.command {
            Fit::Exact
        } else if launched.ends_with(&self.command) || self.command.ends_with(&launched) {
            Fit::Ending
        } else if words.len() > 1 && words[1..].iter().all(has) {
            Fit::Arguments
        } else {
            Fit::None
        }
    }

    pub(super) fn words(&self) -> impl Iterator<Item = &str> {
        self.command.trim_matches('"').split("\" \"")
    }
}

/// As CTest logs a command.
pub(super) fn quoted(words: &[String]) -> String {
    Vec::from_iter(words.iter().map(|word| format!("\"{word}\""))).join(" ")
}

/// The text of the newest such file in the directory, if it was written since `began`.
pub(super) fn fresh_log(
    dir: &Path,
    is_wanted: impl Fn(&str) -> bool,
    began: SystemTime,
) -> Option<String> {
    let fresh = fs::read_dir(dir).ok()?.flatten().filter_map(|file| {
        let time = file.metadata().ok()?.modified().ok().filter(|&time| time >= began)?;
        is_wanted(file.file_name().to_str()?).then(|| (time, file.path()))
    });
    let bytes = fs::read(fresh.max()?.1).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}
