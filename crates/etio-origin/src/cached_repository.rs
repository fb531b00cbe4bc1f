//! A repository with caches for everything that the analysis of a fix reads more than once.

use std::path::Path;
use std::sync::Arc;

use dashmap::DashMap;
use etio_git::{Change, HistoryCache, Id, Repository, Version};
use etio_text::Whitespace;
use rustc_hash::FxBuildHasher;

use crate::Result;
use crate::edited_lines::EditedLines;
use crate::ranker::{ChangeIndex, LogEntry};

/// A file's path, which determines its language, and the ids of its old and new content.
type VersionPair = (Arc<Path>, [Id; 2]);

/// One thread's handle on the repository. The caches are shared with every [`Self::fork`].
pub(crate) struct CachedRepository {
    pub(crate) history: HistoryCache,
    shared: Arc<Caches>,
}

#[derive(Default)]
struct Caches {
    changes: DashMap<Id, Arc<[Change]>>,
    sizes: DashMap<Id, (usize, usize)>,
    change_indexes: DashMap<[Option<Id>; 2], Arc<ChangeIndex>>,
    log_entries: DashMap<Id, Arc<LogEntry>, FxBuildHasher>,
    edited_lines: DashMap<VersionPair, Option<Arc<EditedLines>>>,
}

impl CachedRepository {
    pub(crate) fn new(repository: Repository) -> Self {
        Self { history: HistoryCache::new(repository), shared: Arc::default() }
    }

    /// Makes a handle for another thread.
    pub(crate) fn fork(&self) -> Result<Self> {
        Ok(Self { history: self.history.fork()?, shared: self.shared.clone() })
    }

    pub(crate) fn repository(&self) -> &Repository {
        self.history.repository()
    }

    /// A commit's changes against its first parent, with renames detected.
    pub(crate) fn changes(&self, commit: Id) -> Result<Arc<[Change]>> {
        if let Some(cached) = self.shared.changes.get(&commit) {
            return Ok(cached.clone());
        }
        let changes: Arc<[_]> =
            self.repository().changes_of(&self.repository().commit(commit)?)?.into();
        self.shared.changes.insert(commit, changes.clone());
        Ok(changes)
    }

    /// The index of a change from one content to another. It is empty if either side is missing
    /// from the repository, binary or very large.
    pub(crate) fn change_index(&self, old: Option<Id>, new: Option<Id>) -> Arc<ChangeIndex> {
        if let Some(cached) = self.shared.change_indexes.get(&[old, new]) {
            return cached.clone();
        }
        let index = Arc::new(ChangeIndex::read(&self.history, old, new).unwrap_or_default());
        self.shared.change_indexes.insert([old, new], index.clone());
        index
    }

    pub(crate) fn index_of(&self, change: &Change) -> Arc<ChangeIndex> {
        let [old, new] =
            [&change.old, &change.new].map(|side| side.as_ref().map(|file| file.content));
        self.change_index(old, new)
    }

    pub(crate) fn log_entry(&self, id: Id) -> Result<Arc<LogEntry>> {
        if let Some(cached) = self.shared.log_entries.get(&id) {
            return Ok(cached.clone());
        }
        let entry = Arc::new(LogEntry::of(self.repository().commit(id)?));
        self.shared.log_entries.insert(id, entry.clone());
        Ok(entry)
    }

    /// The lines that differ in the syntax trees of two versions, or `None` if they cannot be
    /// parsed.
    pub(crate) fn edited_lines(&self, old: &Version, new: &Version) -> Option<Arc<EditedLines>> {
        let key = (new.path.clone(), [old.content, new.content]);
        if let Some(cached) = self.shared.edited_lines.get(&key) {
            return cached.clone();
        }
        let [before, after] = key.1.map(|content| self.history.text(content).ok());
        let lines = EditedLines::between(&new.path, &before?, &after?).map(Arc::new);
        self.shared.edited_lines.insert(key, lines.clone());
        lines
    }

    /// The numbers of lines that a commit added and removed.
    pub(crate) fn size(&self, commit: Id) -> (usize, usize) {
        if let Some(cached) = self.shared.sizes.get(&commit) {
            return *cached;
        }
        let changes = self.changes(commit).unwrap_or_default();
        let counts = changes.iter().map(|change| self.line_counts(change));
        let size = counts.fold((0, 0), |sum, (added, removed)| (sum.0 + added, sum.1 + removed));
        self.shared.sizes.insert(commit, size);
        size
    }

    /// The numbers of lines that a change adds and removes. A binary or missing file has none.
    pub(crate) fn line_counts(&self, change: &Change) -> (usize, usize) {
        let (old, new) = self.repository().contents(change).unwrap_or_default();
        if etio_text::is_binary(&old) || etio_text::is_binary(&new) {
            return (0, 0);
        }
        let hunks = etio_text::git_hunks(&old, &new, Whitespace::Significant);
        let added = hunks.iter().map(|hunk| hunk.new.len()).sum();
        let removed = hunks.iter().map(|hunk| hunk.old.len()).sum();
        (added, removed)
    }
}
