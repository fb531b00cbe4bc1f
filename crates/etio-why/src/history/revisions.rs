//! Reads commits from the scratch repository, and builds the trees that tests run on.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use etio_core::Watcher;
use etio_git::{Change, Commit, Id, ObjectStore, Repository, Scratch};
use etio_runs::TestRun;

use super::read_ahead::ReadAhead;
use super::source::HistorySource;
use crate::answer::CommitSummary;
use crate::error::Result;
use crate::executor::{Backporter, Suite};
use crate::state::{Overlay, TreeState};

const DEFAULT_BRANCHES: [&str; 5] =
    ["origin/HEAD", "origin/main", "origin/master", "main", "master"];
/// A branch with more unmerged commits than this is not treated as the user's recent work.
const MAX_UNMERGED: usize = 30;

/// The commits of the scratch repository.
pub(crate) struct Revisions<'a> {
    pub(crate) objects: ObjectStore,
    /// The working tree, as a commit on top of HEAD.
    pub(crate) working_tree: Commit,
    pub(crate) untracked: BTreeSet<PathBuf>,
    read_ahead: ReadAhead,
    unmerged: OnceCell<Vec<Id>>,
    pub(crate) suite: &'a Suite<'a>,
}

impl<'a> Revisions<'a> {
    pub(crate) fn new(
        scratch: &Scratch,
        read_ahead: ReadAhead,
        suite: &'a Suite<'a>,
    ) -> Result<Self> {
        let objects = scratch.objects().reopen()?;
        Ok(Self {
            objects,
            working_tree: scratch.working_tree().clone(),
            untracked: scratch.untracked().clone(),
            read_ahead,
            unmerged: OnceCell::new(),
            suite,
        })
    }

    pub(crate) fn commit(&self, id: Id) -> Result<Commit> {
        Ok(self.repository().commit(id)?)
    }

    pub(crate) fn summary(&self, id: Id) -> Result<CommitSummary> {
        Ok(CommitSummary::of(&self.commit(id)?, &self.working_tree))
    }

    pub(crate) fn working_tree_state(&self) -> TreeState {
        self.suite.working_tree_state(&self.working_tree)
    }

    /// Whether the working tree differs from HEAD in a file of product code that the test ran.
    pub(crate) fn has_uncommitted_edit_of(&self, test: &TestRun) -> Result<bool> {
        let runs = &self.suite.recording.runs;
        let ran =
            BTreeSet::from_iter(test.trace.lines.iter().map(|it| &runs.file_of(it.function).path));
        let Some(&head) = self.working_tree.parents.first() else { return Ok(false) };
        let is_run = |path: &Path| ran.iter().any(|it| path == Path::new(it));
        let changes = self.changes(head, self.working_tree.id)?;
        Ok(changes.iter().any(|it| is_run(it.path()) && !self.is_test_code(it.path())))
    }

    /// The first parents that the default branch lacks. It is empty if there are too many, or if
    /// the working tree is the only one.
    pub(super) fn unmerged(&self) -> &[Id] {
        let find = || {
            let repository = self.repository();
            let working_tree = self.working_tree.id;
            let default = DEFAULT_BRANCHES.iter().find_map(|it| repository.resolve(it).ok())?;
            let count = repository.first_parents_since(working_tree, &[default]).ok()?;
            let commits =
                repository.first_parents(working_tree).take(count).map_while(|it| it.ok());
            (2..=MAX_UNMERGED).contains(&count).then(|| commits.map(|it| it.id).collect())
        };
        self.unmerged.get_or_init(|| find().unwrap_or_default())
    }

    pub(super) fn is_test_code(&self, path: &Path) -> bool {
        self.suite.test_code.contains(&path.to_string_lossy())
    }

    /// Whether every revision gets the working tree's version of this file, so that its history
    /// does not matter.
    fn is_fixed(&self, path: &Path, overlay: Overlay) -> bool {
        overlay != Overlay::OwnTests && self.is_test_code(path)
    }

    /// Whether older revisions get this untracked file. Without a known runner, any untracked file
    /// may be the test itself.
    fn takes_untracked(&self, path: &Path, overlay: Overlay) -> bool {
        match overlay {
            Overlay::TestsAndUntracked => true,
            Overlay::Tests => false,
            Overlay::OwnTests => {
                !self.is_test_code(path) && !self.suite.recording.lacks_per_test_data()
            }
        }
    }

    pub(crate) fn state(&self, commit: Id, overlay: Overlay) -> Result<TreeState> {
        if commit == self.working_tree.id {
            return Ok(TreeState { overlay, ..self.working_tree_state() });
        }
        let tree = self.commit(commit)?.tree;
        let is_laid_over = |change: &Change| {
            let is_untracked = change.old.is_none() && self.untracked.contains(change.path());
            self.is_fixed(change.path(), overlay)
                || is_untracked && self.takes_untracked(change.path(), overlay)
        };
        let mut changes =
            self.repository().changes_without_renames(tree, self.working_tree.tree)?;
        changes.retain(is_laid_over);
        let removed = Vec::from_iter(changes.iter().flat_map(|change| &change.old));
        let added = Vec::from_iter(changes.iter().flat_map(|change| &change.new));
        Ok(TreeState {
            commit,
            tree: self.objects.edit(tree, &removed, &added)?,
            overlay,
            backports_tests: self.suite.recording.may_be_compiled() && overlay != Overlay::OwnTests,
        })
    }

    /// A backporter that takes its tests from the working tree.
    pub(crate) fn backporter<'b>(
        &'b self,
        needed: &'b [&'b TestRun],
        other_tests: &'b [&'b TestRun],
    ) -> Backporter<'b> {
        Backporter {
            objects: &self.objects,
            working_tree: self.working_tree.tree,
            untracked: &self.untracked,
            suite: self.suite,
            needed,
            other_tests,
        }
    }

    /// Moves the first test that already exists at `commit` to the front, and returns whether there
    /// is such a test. Backporting always keeps the first test, and a new test often calls new
    /// code, so that it compiles at no older revision.
    pub(crate) fn put_existing_test_first(
        &self,
        tests: &mut [&TestRun],
        commit: Id,
    ) -> Result<bool> {
        let existing = self.backporter(&[], tests).other_tests_existing_at(commit)?;
        let index =
            existing.first().and_then(|first| tests.iter().position(|it| it.id == first.id));
        if let Some(index) = index {
            tests[..=index].rotate_right(1);
        }
        Ok(index.is_some())
    }

    pub(super) fn changes(&self, from: Id, to: Id) -> Result<Vec<Change>> {
        Ok(self
            .repository()
            .changes_without_renames(self.commit(from)?.tree, self.commit(to)?.tree)?)
    }
}

impl HistorySource for Revisions<'_> {
    fn repository(&self) -> &Repository {
        self.objects.repository()
    }

    fn watcher(&self) -> &dyn Watcher {
        self.suite.monitor
    }

    fn read_ahead(&self) -> Option<&ReadAhead> {
        Some(&self.read_ahead)
    }

    fn newest_tree(&self) -> Id {
        self.working_tree.tree
    }

    fn matters(&self, path: &Path, commit: Id, overlay: Overlay) -> bool {
        let is_untracked = commit == self.working_tree.id && self.untracked.contains(path);
        !(self.is_fixed(path, overlay) || is_untracked && self.takes_untracked(path, overlay))
    }
}
