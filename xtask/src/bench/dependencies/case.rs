//! The files in `xtask/dependencies`, each a project with its history and the release that breaks
//! it.
//!
//! A file begins with [`Settings`] in TOML. Lines that begin with `@` follow:
//!
//! - `@commit DAY SUBJECT` begins a commit.
//! - `@write PATH` and `@append PATH` put the lines below them into a file.
//! - `@lock` resolves the lock file anew, as of the commit's day.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail};
use clap::ValueEnum;
use serde::Deserialize;

use super::managers::Manager;

pub(super) struct Case {
    pub(super) name: String,
    pub(super) text: String,
    pub(super) settings: Settings,
    pub(super) commits: Vec<Commit>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Settings {
    pub(super) set: Set,
    pub(super) manager: Manager,
    /// The test command, with spaces between its arguments.
    pub(super) command: String,
    pub(super) package: String,
    /// The highest release below `first_bad` that existed on the bad day and is not yanked.
    pub(super) last_good: String,
    pub(super) first_bad: String,
    /// The day of a fresh install that ignores any lock file. Without it, the lock file is
    /// installed, and the last commit that changed it is the culprit.
    pub(super) installed: Option<String>,
    pub(super) upgrade: Option<Upgrade>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Set {
    Development,
    HeldOut,
}

/// A later upgrade of the package by itself.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Upgrade {
    pub(super) day: String,
    pub(super) version: String,
}

pub(super) struct Commit {
    pub(super) day: String,
    pub(super) subject: String,
    pub(super) edits: Vec<Edit>,
    pub(super) updates_lock: bool,
}

pub(super) struct Edit {
    pub(super) path: String,
    pub(super) text: String,
    pub(super) appends: bool,
}

/// In the order of their names.
pub(super) fn read_all() -> Result<Vec<Case>> {
    let mut cases = Vec::new();
    for entry in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("dependencies"))? {
        let path = entry?.path();
        cases.push(Case::read(&path).with_context(|| format!("in {}", path.display()))?);
    }
    cases.sort_by(|left, right| left.name.cmp(&right.name));
    Ok(cases)
}

impl Case {
    fn read(path: &Path) -> Result<Self> {
        let name = path.file_stem().context("a case has a name")?.to_string_lossy().into_owned();
        let text = fs::read_to_string(path)?;
        let (settings, history) = text.split_at(text.find("@commit ").context("no @commit")?);
        let settings = toml::from_str(settings)?;
        let commits = parse_history(history)?;
        Ok(Self { name, text, settings, commits })
    }

    /// The last day whose packages are meant to pass the tests.
    pub(super) fn good_day(&self) -> Result<&str> {
        let mut newest_first = self.commits.iter().rev();
        let commit = match self.settings.installed {
            Some(_) => newest_first.next(),
            None => newest_first.filter(|it| it.updates_lock).nth(1),
        };
        Ok(&commit.context("a case without `installed` needs @lock twice")?.day)
    }

    /// The last day on which a package was installed.
    pub(super) fn bad_day(&self) -> Result<&str> {
        let upgraded = self.settings.upgrade.as_ref().map(|it| &it.day);
        let locked = self.commits.iter().rfind(|it| it.updates_lock).map(|it| &it.day);
        let day = upgraded.or(self.settings.installed.as_ref()).or(locked);
        Ok(day.context("a case needs `installed` or @lock")?)
    }
}

fn parse_history(history: &str) -> Result<Vec<Commit>> {
    let mut commits: Vec<Commit> = Vec::new();
    for line in history.lines() {
        let (directive, rest) = line.split_once(' ').unwrap_or((line, ""));
        if directive == "@commit" {
            let (day, subject) = rest.split_once(' ').context("@commit needs a subject")?;
            let day = day.to_owned();
            let subject = subject.to_owned();
            commits.push(Commit { day, subject, edits: Vec::new(), updates_lock: false });
            continue;
        }
        let commit = commits.last_mut().context("a history begins with @commit")?;
        match (directive, commit.edits.last_mut()) {
            ("@lock", _) => commit.updates_lock = true,
            ("@write" | "@append", _) => commit.edits.push(Edit {
                path: rest.to_owned(),
                text: String::new(),
                appends: directive == "@append",
            }),
            (_, Some(edit)) => edit.text.extend([line, "\n"]),
            (_, None) => bail!("`{line}` belongs to no file"),
        }
    }
    Ok(commits)
}
