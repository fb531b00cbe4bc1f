//! The versions with which a test is known or likely to have passed.

use std::collections::BTreeMap;

use etio_git::Id;
use etio_record::packages::Pins;

use super::lock_history::LockFiles;
use crate::error::Result;
use crate::history::Revisions;

pub(crate) struct KnownVersions {
    /// All versions that a passing run had, including those of the interpreter and the system.
    pub(super) passing_versions: Option<BTreeMap<String, String>>,
    /// What the lock files in the working tree pin.
    pub(super) locked_now: Pins,
    /// The commits at which the test has likely passed, the newest first.
    pub(super) good: Vec<GoodCommit>,
    /// The test was committed, so it has presumably passed at some time.
    pub(crate) is_committed: bool,
}

pub(super) struct GoodCommit {
    pub(super) commit: Id,
    pub(super) time: i64,
    pub(super) locked: Pins,
}

impl KnownVersions {
    /// HEAD is added to `commits`, because few commits are made while a test fails.
    pub(crate) fn read(
        passing_versions: Option<BTreeMap<String, String>>,
        commits: &[Id],
        revisions: &Revisions,
        lock_files: Option<&LockFiles>,
    ) -> Result<Self> {
        let working_tree = &revisions.working_tree;
        let pins = |commit| lock_files.map(|it| it.pins_at(commit)).unwrap_or_default();
        let mut good: Vec<GoodCommit> = Vec::new();
        for &commit in working_tree.parents.iter().take(1).chain(commits) {
            if commit != working_tree.id && good.iter().all(|it| it.commit != commit) {
                let time = revisions.commit(commit)?.time;
                good.push(GoodCommit { commit, time, locked: pins(commit) });
            }
        }
        good.sort_by_key(|it| std::cmp::Reverse(it.time));
        let is_committed = !commits.contains(&working_tree.id);
        Ok(Self { passing_versions, locked_now: pins(working_tree.id), good, is_committed })
    }

    /// What the lock files pin in the working tree and at each good commit, the newest first.
    pub(super) fn locked(&self) -> impl Iterator<Item = &Pins> {
        [&self.locked_now].into_iter().chain(self.good.iter().map(|it| &it.locked))
    }
}
