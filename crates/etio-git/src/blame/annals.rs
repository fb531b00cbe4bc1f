//! What is known of a history so far. Each commit, directory and pair of file versions is read once,
//! however many threads and fixes ask.

use std::cell::RefCell;
use std::cmp::Ordering;
use std::collections::VecDeque;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use dashmap::DashMap;
use etio_text::{Hunk, Spacing};
use gix::objs::TreeRefIter;
use rustc_hash::FxBuildHasher;

use super::{Result, Version, renames};
use crate::{GitError, Id, Repository};

const KEPT_TEXTS: usize = 64;
const KEPT_TREES: usize = 16;

type Cache<K, V> = DashMap<K, V, FxBuildHasher>;

/// One thread's way into a history.
pub struct Annals {
    repository: Repository,
    shared: Arc<Shared>,
    texts: Recent,
    trees: Recent,
}

/// The objects that were read last, the very last first.
#[derive(Default)]
struct Recent(RefCell<VecDeque<(Id, Arc<Vec<u8>>)>>);

#[derive(Default)]
struct Shared {
    commits: Cache<Id, Arc<Node>>,
    hunks: Cache<(Id, Id, Spacing), Arc<[Hunk]>>,
    respaced: Cache<(Id, Id), Arc<[usize]>>,
    /// By the new version and the parent.
    renames: Cache<(Version, Id), Option<Version>>,
}

struct Node {
    tree: Id,
    time: i64,
    parents: Box<[Id]>,
    /// Against the first parent.
    changes: OnceLock<Box<[Entry]>>,
}

/// A name whose content differs. A directory is compared only when somebody looks into it.
struct Entry {
    name: Box<[u8]>,
    is_dir: bool,
    old: Option<Id>,
    new: Option<Id>,
    changes: OnceLock<Box<[Entry]>>,
}

impl Annals {
    pub fn new(mut repository: Repository) -> Self {
        // It would copy each file once more, and what is read again is kept here anyway.
        repository.objects.object_cache_size(None);
        Self {
            repository,
            shared: Arc::default(),
            texts: Recent::default(),
            trees: Recent::default(),
        }
    }

    /// For another thread. What either learns, both know.
    pub fn fork(&self) -> Result<Self> {
        Ok(Self { shared: self.shared.clone(), ..Self::new(self.repository.reopen()?) })
    }

    pub fn repository(&self) -> &Repository {
        &self.repository
    }

    /// When it was committed.
    pub fn time(&self, commit: Id) -> Result<i64> {
        Ok(self.node(commit)?.time)
    }

    pub(super) fn tree(&self, commit: Id) -> Result<Id> {
        Ok(self.node(commit)?.tree)
    }

    pub(super) fn parents(&self, commit: Id) -> Result<Box<[Id]>> {
        Ok(self.node(commit)?.parents.clone())
    }

    /// `None` if the commit has no such file.
    pub fn version(&self, commit: Id, path: &Path) -> Result<Option<Version>> {
        let tree =
            self.repository.objects.find_tree(self.tree(commit)?.0).map_err(GitError::objects)?;
        let entry = tree.lookup_entry_by_path(path).map_err(GitError::objects)?;
        let file = entry.filter(|entry| entry.mode().is_blob_or_symlink());
        Ok(file.map(|file| Version { commit, path: path.into(), content: Id(file.object_id()) }))
    }

    /// A file's content. Walking back, each is wanted several times in a row.
    pub fn text(&self, id: Id) -> Result<Arc<Vec<u8>>> {
        self.texts.get(id, KEPT_TEXTS, || self.repository.content(id))
    }

    pub fn hunks(&self, old: Id, new: Id, spacing: Spacing) -> Result<Arc<[Hunk]>> {
        remembered(&self.shared.hunks, (old, new, spacing), || {
            let (new, old) = (self.text(new)?, self.text(old)?);
            Ok(etio_text::git_hunks(&old, &new, spacing).into())
        })
    }

    /// The new lines that differ from their old selves in white space alone, in order.
    pub(super) fn respaced(&self, old: Id, new: Id) -> Result<Arc<[usize]>> {
        remembered(&self.shared.respaced, (old, new), || {
            let hunks = self.hunks(old, new, Spacing::Ignored)?;
            let (new, old) = (self.text(new)?, self.text(old)?);
            Ok(etio_text::respaced_lines(&old, &new, &hunks).iter().map(|&[_, new]| new).collect())
        })
    }

    /// The same content, at the commit that made it: one where no parent has it.
    pub fn last_change(&self, version: &Version) -> Result<Version> {
        let mut version = version.clone();
        loop {
            let node = self.node(version.commit)?;
            match node.parents.first() {
                Some(&parent) if !self.differs(&node, &version.path)? => version.commit = parent,
                None => return Ok(version),
                Some(_) => {
                    let mut olders = self.before(&version)?.into_iter();
                    match olders.find(|older| older.content == version.content) {
                        Some(older) => version = older,
                        None => return Ok(version),
                    }
                }
            }
        }
    }

    /// The file in each parent that has it, under whatever name.
    pub fn before(&self, version: &Version) -> Result<Vec<Version>> {
        let parents = self.parents(version.commit)?;
        let namesakes = parents.iter().map(|&parent| self.version(parent, &version.path));
        let namesakes = namesakes.collect::<Result<Vec<_>>>()?;
        // A merge brings in many new files, and none is worth the search for a rename.
        if let Some(same) =
            namesakes.iter().flatten().find(|older| older.content == version.content)
        {
            return Ok(vec![same.clone()]);
        }
        let renamed = |parent| {
            let key = (version.clone(), parent);
            remembered(&self.shared.renames, key, || renames::source(self, version, parent))
        };
        let olders = parents.iter().zip(namesakes).map(|(&parent, namesake)| match namesake {
            Some(older) => Ok(Some(older)),
            None => renamed(parent),
        });
        olders.filter_map(Result::transpose).collect()
    }

    fn node(&self, id: Id) -> Result<Arc<Node>> {
        remembered(&self.shared.commits, id, || {
            let commit = self.repository.objects.find_commit(id.0).map_err(GitError::objects)?;
            let recorded = commit.parent_ids().map(|parent| parent.detach());
            Ok(Arc::new(Node {
                tree: Id(commit.tree_id().map_err(GitError::objects)?.detach()),
                time: commit.committer().map_or(0, |committer| committer.seconds()),
                parents: self.repository.parents(id, recorded).into(),
                changes: OnceLock::new(),
            }))
        })
    }

    /// The commit must have a parent.
    pub(super) fn changes_path(&self, commit: Id, path: &Path) -> Result<bool> {
        self.differs(&*self.node(commit)?, path)
    }

    /// Whether the first parent has other content at this path.
    fn differs(&self, node: &Node, path: &Path) -> Result<bool> {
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

    /// One level of two trees.
    fn compare<'c>(
        &self,
        old: Option<Id>,
        new: Option<Id>,
        known: &'c OnceLock<Box<[Entry]>>,
    ) -> Result<&'c [Entry]> {
        if let Some(entries) = known.get() {
            return Ok(entries);
        }
        let objects = &self.repository.objects;
        let tree = |id: Id| Ok(objects.find_tree(id.0).map_err(GitError::objects)?.take_data());
        let read = |id: Option<Id>| {
            id.map_or(Ok(Arc::default()), |id| self.trees.get(id, KEPT_TREES, || tree(id)))
        };
        let (new, old) = (read(new)?, read(old)?);
        let [mut olds, mut news] = [&old, &new].map(|tree| {
            TreeRefIter::from_bytes(tree, objects.object_hash())
                .map_while(|entry| entry.ok())
                .peekable()
        });
        let mut entries = Vec::new();
        loop {
            let order = match (olds.peek(), news.peek()) {
                (Some(old), Some(new)) if old.filename == new.filename && old.mode == new.mode => {
                    Ordering::Equal
                }
                (Some(old), Some(new)) => old.cmp(new),
                (Some(_), None) => Ordering::Less,
                (None, _) => Ordering::Greater,
            };
            let (old, new) = (olds.next_if(|_| order.is_le()), news.next_if(|_| order.is_ge()));
            let Some(either) = old.or(new) else { return Ok(known.get_or_init(|| entries.into())) };
            if old.map(|old| old.oid) != new.map(|new| new.oid) {
                entries.push(Entry {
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

impl Recent {
    fn get(
        &self,
        id: Id,
        most: usize,
        read: impl FnOnce() -> Result<Vec<u8>>,
    ) -> Result<Arc<Vec<u8>>> {
        let mut kept = self.0.borrow_mut();
        let known =
            kept.iter().position(|(known, _)| *known == id).and_then(|place| kept.remove(place));
        let bytes = known.map_or_else(|| read().map(Arc::new), |(_, bytes)| Ok(bytes))?;
        kept.truncate(most - 1);
        kept.push_front((id, bytes.clone()));
        Ok(bytes)
    }
}

/// No lock is held during the work. Two threads may both do it, with the same result.
fn remembered<K: Eq + std::hash::Hash, V: Clone>(
    cache: &Cache<K, V>,
    key: K,
    work: impl FnOnce() -> Result<V>,
) -> Result<V> {
    if let Some(known) = cache.get(&key) {
        return Ok(known.clone());
    }
    let value = work()?;
    cache.insert(key, value.clone());
    Ok(value)
}
