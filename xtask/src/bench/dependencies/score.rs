//! Running `etio why` on a subject, and comparing its answer with the truth.

use std::collections::BTreeMap;
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use clap::ValueEnum;
use serde_json::Value;
use walkdir::{DirEntry, WalkDir};

use super::subject::Subject;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(super) enum Mode {
    /// Without `--dependencies`
    NoDownload,
    /// With `--dependencies`
    Download,
}

impl Mode {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::NoDownload => "no-download",
            Self::Download => "download",
        }
    }
}
use crate::run::{median, timed};

pub(super) struct Score {
    verdict: String,
    /// The place of the right package in `differences`, from 1.
    rank: Option<usize>,
    is_package_confirmed: bool,
    is_release_confirmed: bool,
    /// The packages, releases and commits that were confirmed and are not the cause.
    wrong: Vec<String>,
    /// `None` unless a commit of the lock file is the cause.
    is_culprit_right: Option<bool>,
    changed_files: Vec<PathBuf>,
    launches: u64,
    seconds: f64,
}

/// etio's output is kept in `answers`.
pub(super) fn measure(subject: &Subject, mode: Mode, etio: &Path, answers: &Path) -> Result<Score> {
    let cache = tempfile::tempdir()?;
    let mut why = Command::new(etio);
    why.args(["why", "--format", "json"]);
    if mode == Mode::Download {
        why.arg("--dependencies");
    }
    why.arg("--").args(&subject.command);
    why.current_dir(&subject.directory).env("XDG_CACHE_HOME", cache.path());

    let before = digests(&subject.directory)?;
    let (output, seconds) = timed(&mut why)?;
    let after = digests(&subject.directory)?;
    let added = after.keys().filter(|path| !before.contains_key(*path));
    let changed = before.keys().filter(|path| before.get(*path) != after.get(*path));

    let name = format!("{}.{}", subject.name, mode.name());
    fs::write(answers.join(format!("{name}.json")), &output.stdout)?;
    fs::write(answers.join(format!("{name}.log")), &output.stderr)?;
    // An error of etio counts as a miss.
    let answer = serde_json::from_slice(&output.stdout).unwrap_or(Value::Null);
    Ok(Score::new(subject, &answer, changed.chain(added).cloned().collect(), seconds))
}

impl Score {
    /// The first failure is scored. A wrong confirmation counts in any failure.
    fn new(subject: &Subject, answer: &Value, changed_files: Vec<PathBuf>, seconds: f64) -> Self {
        let failure = &answer["failures"][0];
        let differences = items(&failure["differences"]);
        let index = differences.iter().position(|it| subject.is_package(it));
        let confirmed = index.map(|it| &differences[it]).filter(|it| it["is_confirmed"] == true);
        let failures = items(&answer["failures"]).iter();
        Self {
            verdict: failure["verdict"].as_str().unwrap_or("no answer").to_owned(),
            rank: index.map(|it| it + 1),
            is_package_confirmed: confirmed.is_some(),
            is_release_confirmed: confirmed.is_some_and(|it| it["first_bad"] == subject.first_bad),
            wrong: failures.flat_map(|it| subject.wrong_confirmations(it)).collect(),
            is_culprit_right: subject
                .culprit
                .as_ref()
                .map(|it| failure["culprit"]["commit"] == *it),
            changed_files,
            launches: answer["launches"].as_u64().unwrap_or_default(),
            seconds,
        }
    }

    pub(super) fn print(&self, name: &str, mode: Mode) {
        let Self { verdict, launches, seconds, .. } = self;
        let rank = self.rank.map_or("-".to_owned(), |it| it.to_string());
        print!("{name:14} {:11} {verdict:15} rank {rank:2}", mode.name());
        print!(" {launches:3} launches {seconds:6.1} s");
        if self.is_release_confirmed {
            print!("; package and release confirmed");
        } else if self.is_package_confirmed {
            print!("; only the package confirmed");
        }
        if let Some(is_right) = self.is_culprit_right {
            print!("; commit {}", if is_right { "right" } else { "missed" });
        }
        if !self.wrong.is_empty() {
            print!("; WRONG: {}", self.wrong.join(", "));
        }
        if let Some(first) = self.changed_files.first() {
            print!("; CHANGED: {} files, such as {}", self.changed_files.len(), first.display());
        }
        println!();
    }
}

impl Subject {
    /// Registries differ on letter case, and on `-` and `_`.
    fn is_package(&self, difference: &Value) -> bool {
        let normalize = |name: &str| name.to_lowercase().replace('_', "-");
        difference["name"].as_str().is_some_and(|it| normalize(it) == normalize(&self.package))
    }

    fn wrong_confirmations(&self, failure: &Value) -> Vec<String> {
        let mut wrong = Vec::new();
        for difference in items(&failure["differences"]) {
            let release = difference["first_bad"].as_str();
            let is_right =
                self.is_package(difference) && release.is_none_or(|it| it == self.first_bad);
            if difference["is_confirmed"] == true && !is_right {
                wrong.push(format!("{} {}", difference["name"], difference["first_bad"]));
            }
        }
        if let Some(commit) = failure["culprit"]["commit"].as_str()
            && self.culprit.as_deref() != Some(commit)
        {
            wrong.push(format!("commit {commit:.7}"));
        }
        wrong
    }
}

pub(super) fn print_summary(mode: Mode, scores: &[Score]) {
    let count = |holds: fn(&Score) -> bool| scores.iter().filter(|it| holds(it)).count();
    println!("{}, of {} subjects:", mode.name(), scores.len());
    println!(
        "  the package is first in {}, and among the first three in {}",
        count(|it| it.rank == Some(1)),
        count(|it| it.rank.is_some_and(|rank| rank <= 3)),
    );
    println!(
        "  the package is confirmed in {}, with its first bad release in {}; wrong in {}",
        count(|it| it.is_package_confirmed),
        count(|it| it.is_release_confirmed),
        count(|it| !it.wrong.is_empty()),
    );
    println!(
        "  the commit of the lock file is right in {} of {}; files changed in {}",
        count(|it| it.is_culprit_right == Some(true)),
        count(|it| it.is_culprit_right.is_some()),
        count(|it| !it.changed_files.is_empty()),
    );
    println!(
        "  medians: {} launches, {:.1} s",
        median(scores.iter().map(|it| it.launches as f64)),
        median(scores.iter().map(|it| it.seconds)),
    );
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// Covers every file and link, apart from git's own and those that test commands write.
fn digests(project: &Path) -> Result<BTreeMap<PathBuf, u64>> {
    let is_left_out = |entry: &DirEntry| match entry.file_name().to_str() {
        Some(".git" | "target") => entry.depth() == 1,
        name => matches!(name, Some("__pycache__" | ".pytest_cache")),
    };
    let mut digests = BTreeMap::new();
    for entry in WalkDir::new(project).into_iter().filter_entry(|it| !is_left_out(it)) {
        let entry = entry?;
        let mut hasher = DefaultHasher::new();
        if entry.path_is_symlink() {
            fs::read_link(entry.path())?.hash(&mut hasher);
        } else if entry.file_type().is_file() {
            fs::read(entry.path())?.hash(&mut hasher);
        } else {
            continue;
        }
        digests.insert(entry.path().strip_prefix(project)?.to_owned(), hasher.finish());
    }
    Ok(digests)
}
