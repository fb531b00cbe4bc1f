//! Caches commits, tree differences and file diffs, so that each is computed once however many
//! threads and fixes need it.

use std::cell::RefCell;
use std::cmp::Ordering;
use std::collections::VecDeque;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use dashmap::DashMap;
use etio_text::{Hunk, Whitespace};
use gix::objs::TreeRefIter;
use rustc_hash::FxBuildHasher;

use super::location::Version;
use super::renames;
use crate::error::Result;
use crate::{GitError, Id, Repository};

const MAX_CACHED_TEXTS: usize = 64;
const MAX_CACHED_TREES: usize = 16;

type Cache<K, V> = DashMap<K, V, FxBuildHasher>;

/// One thread's handle on the cache. [`Self::fork`] makes a handle for another thread.
pub struct HistoryCache {
    repository: Repository,
    shared: Arc<Shared>,
    texts: LruCache,
    trees: LruCache,
}

/// The most recently used objects, newest first.
#[derive(Default)]
struct LruCache(RefCell<VecDeque<(Id, Arc<Vec<u8>>)>>);

#[derive(Default)]
struct Shared {
    commits: Cache<Id, Arc<CachedCommit>>,
    hunks: Cache<(Id, Id, Whitespace), Arc<[Hunk]>>,
    whitespace_only: Cache<(Id, Id), Arc<[usize]>>,
    /// The source of a rename, by the new version and the parent commit.
    renames: Cache<(Version, Id), Option<Version>>,
}

struct CachedCommit {
    tree: Id,
    time: i64,
    parents: Box<[Id]>,
    /// The top-level entries that differ from the first parent, computed on first use.
    changes: OnceLock<Box<[ChangedEntry]>>,
}

/// A tree entry that differs between two trees. A directory's own `changes` are computed on first
/// use.
struct ChangedEntry {
    name: Box<[u8]>,
    is_dir: bool,
    old: Option<Id>,
    new: Option<Id>,
    changes: OnceLock<Box<[ChangedEntry]>>,
}

impl HistoryCache {
    pub fn new(mut repository: Repository) -> Self {
        // gix's object cache would copy each file once more, and this type keeps recent objects
        // anyway.
        repository.objects.object_cache_size(None);
        Self {
            repository,
            shared: Arc::default(),
            texts: LruCache::default(),
            trees: LruCache::default(),
        }
    }

    /// A handle for another thread, which shares the cached results with this one.
    pub fn fork(&self) -> Result<Self> {
        Ok(Self { shared: self.shared.clone(), ..Self::new(self.repository.reopen()?) })
    }

    pub fn repository(&self) -> &Repository {
        &self.repository
    }

    /// The commit time, in seconds since 1970.
    pub fn time(&self, commit: Id) -> Result<i64> {
        Ok(self.node(commit)?.time)
    }

    pub(super) fn tree(&self, commit: Id) -> Result<Id> {
        Ok(self.node(commit)?.tree)
    }

    pub(super) fn parents(&self, commit: Id) -> Result<Box<[Id]>> {
        Ok(self.node(commit)?.parents.clone())
    }

    /// The file at a path in a commit, or `None` if the commit has no such file.
    pub fn version(&self, commit: Id, path: &Path) -> Result<Option<Version>> {
        let tree =
            self.repository.objects.find_tree(self.tree(commit)?.0).map_err(GitError::objects)?;
        let entry = tree.lookup_entry_by_path(path).map_err(GitError::objects)?;
        let file = entry.filter(|entry| entry.mode().is_blob_or_symlink());
        Ok(file.map(|file| Version { commit, path: path.into(), content: Id(file.object_id()) }))
    }

    /// A file's content. It is cached because a walk through history reads it several times in a
    /// row.
    pub fn text(&self, id: Id) -> Result<Arc<Vec<u8>>> {
        self.texts.get(id, MAX_CACHED_TEXTS, || self.repository.content(id))
    }

    pub fn hunks(&self, old: Id, new: Id, whitespace: Whitespace) -> Result<Arc<[Hunk]>> {
        get_or_compute(&self.shared.hunks, (old, new, whitespace), || {
            let new = self.text(new)?;
            let old = self.text(old)?;
            Ok(etio_text::git_hunks(&old, &new, whitespace).into())
        })
    }

    /// The sorted numbers of the new lines that differ from their old version only in white space.
    pub(super) fn whitespace_only(&self, old: Id, new: Id) -> Result<Arc<[usize]>> {
        get_or_compute(&self.shared.whitespace_only, (old, new), || {
            let hunks = self.hunks(old, new, Whitespace::Ignored)?;
            let new = self.text(new)?;
            let old = self.text(old)?;
            Ok(etio_text::whitespace_only_changes(&old, &new, &hunks)
                .iter()
                .map(|&[_, new]| new)
                .collect())
        })
    }

    /// The same content at the commit that introduced it, which is one where no parent has that
    /// content.
    pub fn last_change(&self, version: &Version) -> Result<Version> {
        let mut version = version.clone();
        loop {
            let node = self.node(version.commit)?;
            match node.parents.first() {
                Some(&parent) if !self.differs(&node, &version.path)? => version.commit = parent,
                None => return Ok(version),
                Some(_) => {
                    let mut parent_versions = self.before(&version)?.into_iter();
                    match parent_versions.find(|older| older.content == version.content) {
                        Some(older) => version = older,
                        None => return Ok(version),
                    }
                }
            }
        }
    }

    /// The file in each parent that has it, following renames.
    pub fn before(&self, version: &Version) -> Result<Vec<Version>> {
        let parents = self.parents(version.commit)?;
        let at_same_path = parents.iter().map(|&parent| self.version(parent, &version.path));
        let at_same_path = at_same_path.collect::<Result<Vec<_>>>()?;
        // A merge brings in many files unchanged from one parent. Searching the other parents for
        // renames of each would be slow.
        if let Some(same) =
            at_same_path.iter().flatten().find(|older| older.content == version.content)
        {
            return Ok(vec![same.clone()]);
        }
        let renamed = |parent| {
            let key = (version.clone(), parent);
            get_or_compute(&self.shared.renames, key, || {
                let trees = [self.tree(parent)?, self.tree(version.commit)?];
                renames::find_source(&self.repository, version, parent, trees)
            })
        };
        let parent_versions =
            parents.iter().zip(at_same_path).map(|(&parent, same_path)| match same_path {
                Some(older) => Ok(Some(older)),
                None => renamed(parent),
            });
        parent_versions.filter_map(Result::transpose).collect()
    }

    fn node(&self, id: Id) -> Result<Arc<CachedCommit>> {
        get_or_compute(&self.shared.commits, id, || {
            let commit = self.repository.objects.find_commit(id.0).map_err(GitError::objects)?;
            let recorded = commit.parent_ids().map(|parent| parent.detach());
            Ok(Arc::new(CachedCommit {
                tree: Id(commit.tree_id().map_err(GitError::objects)?.detach()),
                time: commit.committer().map_or(0, |committer| committer.seconds()),
                parents: self.repository.parents(id, recorded).into(),
                changes: OnceLock::new(),
            }))
        })
    }

    /// Whether a commit changed a path against its first parent. The commit must have a parent.
    pub(super) fn changes_path(&self, commit: Id, path: &Path) -> Result<bool> {
        self.differs(&*self.node(commit)?, path)
    }

    /// Whether the first parent has other content at this path.
    fn differs(&self, node: &CachedCommit, path: &Path) -> Result<bool> {
        let mut entries = match node.changes.get() {
            Some(entries) => entries,
            None => {
                self.compare(Some(self.tree(node.parents[0])?), Some(node.tree), &node.changes)?
            }
        };
        let mut names = path.as_os_str().as_bytes().split(|&byte| byte == b'/').peekable();
        while let Some(name) = names.next() {
            let is_dir = names.peek().is_some();
            match entries.iter().find(|entry| entry.is_dir == is_dir && *entry.name == *name) {
                None => return Ok(false),
                Some(entry) if is_dir => {
                    entries = self.compare(entry.old, entry.new, &entry.changes)?
                }
                Some(_) => {}
            }
        }
        Ok(true)
    }

    /// Compares the direct entries of two trees, and stores the result in `known`.
    fn compare<'c>(
        &self,
        old: Option<Id>,
        new: Option<Id>,
        known: &'c OnceLock<Box<[ChangedEntry]>>,
    ) -> Result<&'c [ChangedEntry]> {
        if let Some(entries) = known.get() {
            return Ok(entries);
        }
        let objects = &self.repository.objects;
        let tree = |id: Id| Ok(objects.find_tree(id.0).map_err(GitError::objects)?.take_data());
        let read = |id: Option<Id>| {
            id.map_or(Ok(Arc::default()), |id| self.trees.get(id, MAX_CACHED_TREES, || tree(id)))
        };
        let new = read(new)?;
        let old = read(old)?;
        let [mut old_entries, mut new_entries] = [&old, &new].map(|tree| {
            TreeRefIter::from_bytes(tree, objects.object_hash())
                .map_while(|entry| entry.ok())
                .peekable()
        });
        let mut entries = Vec::new();
        loop {
            let order = match (old_entries.peek(), new_entries.peek()) {
                (Some(old), Some(new)) if old.filename == new.filename && old.mode == new.mode => {
                    Ordering::Equal
                }
                (Some(old), Some(new)) => old.cmp(new),
                (Some(_), None) => Ordering::Less,
                (None, _) => Ordering::Greater,
            };
            let old = old_entries.next_if(|_| order.is_le());
            let new = new_entries.next_if(|_| order.is_ge());
            let Some(either) = old.or(new) else { return Ok(known.get_or_init(|| entries.into())) };
            if old.map(|old| old.oid) != new.map(|new| new.oid) {
                entries.push(ChangedEntry {
                    name: either.filename.to_vec().into(),
                    is_dir: either.mode.is_tree(),
                    old: old.map(|old| Id(old.oid.to_owned())),
                    new: new.map(|new| Id(new.oid.to_owned())),
                    changes: OnceLock::new(),
                });
            }
        }
    }
}

impl LruCache {
    fn get(
        &self,
        id: Id,
        capacity: usize,
        read: impl FnOnce() -> Result<Vec<u8>>,
    ) -> Result<Arc<Vec<u8>>> {
        let mut kept = self.0.borrow_mut();
        let known =
            kept.iter().position(|(known, _)| *known == id).and_then(|index| kept.remove(index));
        let bytes = known.map_or_else(|| read().map(Arc::new), |(_, bytes)| Ok(bytes))?;
        kept.truncate(capacity - 1);
        kept.push_front((id, bytes.clone()));
        Ok(bytes)
    }
}

/// Returns the cached value, or computes and stores it. No lock is held during the computation, so
/// two threads may both compute the same value.
fn get_or_compute<K: Eq + std::hash::Hash, V: Clone>(
    cache: &Cache<K, V>,
    key: K,
    compute: impl FnOnce() -> Result<V>,
) -> Result<V> {
    if let Some(known) = cache.get(&key) {
        return Ok(known.clone());
    }
    let value = compute()?;
    cache.insert(key, value.clone());
    Ok(value)
}
