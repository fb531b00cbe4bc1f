//! Remembers the package versions with which each test has passed, so that users need not save a
//! passing run in advance.
//!
//! A project has one file for each set of versions. Tests are stored as hashes, because an id may
//! contain a secret.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{cmp, fs, io};

use etio_git::Id;
use etio_process::AtomicFile;
use etio_record::TestCommand;
use etio_runs::{Runs, TestRun};
use serde::{Deserialize, Serialize};

use crate::executor::Suite;

/// The limit on files for each project, and on runs in each file.
const MAX_RECORDS: usize = 16;
const HASH_DIGITS: usize = 12;

#[derive(Default, Serialize, Deserialize)]
struct Record {
    versions: BTreeMap<String, String>,
    /// The latest run comes first. Each test is listed in the latest run in which it passed.
    runs: Vec<PassingRun>,
}

#[derive(Serialize, Deserialize)]
struct PassingRun {
    time: SystemTime,
    /// HEAD, if no tracked file differed from it.
    commit: Option<Id>,
    /// A hash of the command's arguments and directory.
    command: String,
    tests: BTreeSet<String>,
}

pub(crate) struct LastPass {
    pub(crate) versions: BTreeMap<String, String>,
    pub(crate) commit: Option<Id>,
    /// A hash of the command, if it is known.
    pub(crate) command: Option<String>,
}

impl LastPass {
    /// Whether only packages changed since the pass. With another command, interpreter or compiler,
    /// a commit may be at fault although the test passed there.
    pub(crate) fn differs_only_in_packages(&self, suite: &Suite) -> bool {
        let current = &suite.recording.runs.versions;
        let is_package = |name: &String| {
            suite
                .package_manager()
                .is_some_and(|it| it.installed().iter().any(|it| it.name == *name))
        };
        let mut changed = current.iter().filter(|(name, version)| {
            self.versions.get(*name).is_some_and(|earlier| earlier != *version)
        });
        self.versions != *current
            && self.command == Some(hash_of(suite.command))
            && changed.all(|(name, _)| is_package(name))
    }
}

/// The stored passing runs of one project.
pub(crate) struct PassHistory {
    dir: PathBuf,
}

impl PassHistory {
    pub(crate) fn of_project(root: &Path, dir: &Path) -> Self {
        Self { dir: dir.join(hash(root.as_os_str().as_encoded_bytes())) }
    }

    pub(crate) fn remember(
        &self,
        runs: &Runs,
        command: &TestCommand,
        commit: Option<Id>,
    ) -> io::Result<()> {
        let tests = BTreeSet::from_iter(runs.passing().map(|test| hash(test.id.as_bytes())));
        if tests.is_empty() {
            return Ok(());
        }
        etio_process::create_private_dir(&self.dir)?;
        let path = self.dir.join(hash(format!("{:?}", runs.versions).as_bytes()));
        let mut earlier = read(&path).unwrap_or_default().runs;
        earlier.iter_mut().for_each(|run| run.tests.retain(|test| !tests.contains(test)));
        earlier.retain(|run| !run.tests.is_empty());
        earlier.insert(
            0,
            PassingRun { time: SystemTime::now(), commit, command: hash_of(command), tests },
        );
        earlier.truncate(MAX_RECORDS);
        let mut file = AtomicFile::private(&path)?;
        file.write_all(&serde_json::to_vec(&Record {
            versions: runs.versions.clone(),
            runs: earlier,
        })?)?;
        file.finish()?;
        self.files().iter().skip(MAX_RECORDS).try_for_each(fs::remove_file)
    }

    pub(crate) fn last_of(&self, test: &TestRun) -> Option<LastPass> {
        let key = hash(test.id.as_bytes());
        let passes = self.files().into_iter().filter_map(|path| {
            let Record { versions, runs } = read(&path)?;
            let run = runs.iter().find(|run| run.tests.contains(&key))?;
            Some((
                run.time,
                LastPass { versions, commit: run.commit, command: Some(run.command.clone()) },
            ))
        });
        passes.max_by_key(|it| it.0).map(|it| it.1)
    }

    /// The project's files, the newest first.
    fn files(&self) -> Vec<PathBuf> {
        let entries = fs::read_dir(&self.dir).into_iter().flatten().flatten();
        let mut files = Vec::from_iter(entries.map(|entry| entry.path()));
        files
            .sort_by_cached_key(|it| cmp::Reverse(it.metadata().and_then(|it| it.modified()).ok()));
        files
    }
}

/// An unreadable file is treated as missing.
fn read(path: &Path) -> Option<Record> {
    serde_json::from_slice(&fs::read(path).ok()?).ok()
}

fn hash_of(command: &TestCommand) -> String {
    hash(format!("{:?}", (command.argv(), command.dir())).as_bytes())
}

fn hash(bytes: &[u8]) -> String {
    let id = Id::of_content(bytes).map(|id| id.to_string()).unwrap_or_default();
    id.chars().take(HASH_DIGITS).collect()
}

#[cfg(test)]
mod tests {
    use etio_process::ScratchDir;
    use etio_runs::Outcome::{Failed, Passed};

    use super::*;

    #[test]
    fn a_test_gets_the_versions_with_which_it_last_passed() {
        let cache = ScratchDir::new().unwrap();
        let passes = PassHistory::of_project("/shop".as_ref(), cache.path());
        let command = TestCommand::new(vec!["check".into()], "/shop".into(), "/shop".into());
        for (version, outcome) in [("1", Passed), ("2", Passed), ("3", Failed)] {
            let tests = vec![TestRun::new("steady", Passed), TestRun::new("cart", outcome)];
            let versions = [("limits".to_owned(), version.to_owned())].into();
            passes.remember(&Runs { tests, versions, ..Runs::default() }, &command, None).unwrap();
        }
        let last = |id| Some(passes.last_of(&TestRun::new(id, Failed))?.versions["limits"].clone());
        assert_eq!(["cart", "steady", "new"].map(last), [Some("2".into()), Some("3".into()), None]);
        let other = PassHistory::of_project("/other".as_ref(), cache.path());
        assert!(other.last_of(&TestRun::new("cart", Failed)).is_none());
    }
}
