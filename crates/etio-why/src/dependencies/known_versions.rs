//! The versions with which a test is known or likely to have passed.

use std::collections::BTreeMap;

use etio_git::Id;
use etio_record::packages::Pins;

use super::LockFiles;
use crate::error::Result;
use crate::history::Revisions;

pub(crate) struct Known {
    /// All that a passing run had, the interpreter and the system included.
    pub(super) of_a_pass: Option<BTreeMap<String, String>>,
    /// What the lock files pin today.
    pub(super) locked_today: Pins,
    /// The commits at which the test has likely passed, the newest first.
    pub(super) good: Vec<GoodCommit>,
    /// The test was committed, so it has passed at some time.
    pub(crate) is_committed: bool,
}

pub(super) struct GoodCommit {
    pub(super) commit: Id,
    pub(super) time: i64,
    pub(super) locked: Pins,
}

impl Known {
    /// HEAD stands beside `commits`, since few commits are made while a test fails.
    pub(crate) fn read(
        of_a_pass: Option<BTreeMap<String, String>>,
        commits: &[Id],
        revisions: &Revisions,
        lock_files: Option<&LockFiles>,
    ) -> Result<Self> {
        let today = &revisions.today;
        let pins = |commit| lock_files.map(|it| it.pins_at(commit)).unwrap_or_default();
        let mut good: Vec<GoodCommit> = Vec::new();
        for &commit in today.parents.iter().take(1).chain(commits) {
            if commit != today.id && good.iter().all(|it| it.commit != commit) {
                let time = revisions.commit(commit)?.time;
                good.push(GoodCommit { commit, time, locked: pins(commit) });
            }
        }
        good.sort_by_key(|it| std::cmp::Reverse(it.time));
        let is_committed = !commits.contains(&today.id);
        Ok(Self { of_a_pass, locked_today: pins(today.id), good, is_committed })
    }

    /// The newest first.
    pub(super) fn locked(&self) -> impl Iterator<Item = &Pins> {
        [&self.locked_today].into_iter().chain(self.good.iter().map(|it| &it.locked))
    }
}
