//! A repository's objects: commits, trees and the contents of files.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::ops::{ControlFlow, RangeInclusive};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::Arc;

use gix::diff::blob::pipeline::Mode;
use gix::objs::TreeRefIter;
use gix::odb::pack::cache::lru::MemoryCappedHashmap;
use gix::worktree::stack::state::attributes::Source;

use crate::command::Git;
use crate::{Change, Commit, File, GitError, Id, mailmap, replacements};

/// A walk through history reads each tree and file twice in a row: as the old side of a diff, and
/// then as the new side.
const OBJECT_CACHE_BYTES: usize = 32 << 20;
/// Versions of a file are stored as a chain of deltas. Without this cache, each read would resolve
/// the whole chain.
const DELTA_CACHE_BYTES: usize = 64 << 20;

/// Which parents of a merge a walk follows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lineage {
    All,
    FirstParents,
}

pub struct Repository {
    pub(crate) objects: gix::Repository,
    pub(crate) git: Git,
    pub(crate) shared: Arc<Shared>,
    rename_cache: RefCell<gix::diff::blob::Platform>,
}

/// What is read once for all handles on a repository.
pub(crate) struct Shared {
    git: Git,
    store: gix::ThreadSafeRepository,
    /// The commits whose parents a shallow clone lacks.
    boundaries: HashSet<Id>,
    grafts: HashMap<Id, Vec<Id>>,
    mailmap: gix::mailmap::Snapshot,
}

impl Shared {
    fn read(git: Git, mailmap: gix::mailmap::Snapshot) -> Result<Self, GitError> {
        // This fails unless the user owns the repository or lists it in `safe.directory`. So gix,
        // which reads none of the user's configuration here, does not need to check that again.
        let git_dir = git.run(&["rev-parse", "--absolute-git-dir"])?;
        let options = gix::open::Options::isolated()
            .with_enforced_trust(gix::sec::Trust::Full)
            .config_overrides(["core.useReplaceRefs=false"]);
        let opened = gix::open_opts(git_dir.word(), options).map_err(GitError::objects)?;
        let shallow = opened.shallow_commits().map_err(GitError::objects)?;
        let boundaries = shallow.iter().flat_map(|ids| ids.iter().copied().map(Id)).collect();

        let hash = opened.object_hash();
        let mut store = opened.into_sync();
        let replaced = replacements::replaced_objects(&git)?;
        if !replaced.is_empty() {
            let mut pairs = replaced.iter().map(|(original, other)| (original.0, other.0));
            let dir = store.objects.path().to_owned();
            let objects = gix::odb::Store::at_opts(dir, hash, &mut pairs, Default::default());
            store.objects = objects.map_err(GitError::objects)?.into();
        }
        let grafts = replacements::grafts(&git)?;
        Ok(Self { git, store, boundaries, grafts, mailmap })
    }
}

impl Repository {
    pub(crate) fn open(git: Git) -> Result<Self, GitError> {
        Self::open_with_mailmap_of(git.clone(), &git)
    }

    /// Opens a scratch repository, and maps author names as the user's own checkout does.
    pub(crate) fn open_with_mailmap_of(git: Git, user: &Git) -> Result<Self, GitError> {
        Self::sharing(Arc::new(Shared::read(git, mailmap::read(user))?))
    }

    /// A handle with caches of its own, for one thread.
    pub(crate) fn sharing(shared: Arc<Shared>) -> Result<Self, GitError> {
        let mut objects = shared.store.to_thread_local();
        objects.object_cache_size(OBJECT_CACHE_BYTES);
        objects.objects.set_pack_cache(|| Box::new(MemoryCappedHashmap::new(DELTA_CACHE_BYTES)));
        // Real attributes would need the index or HEAD, and gix cannot read all of their formats.
        let no_index = gix::index::State::new(objects.object_hash());
        let attributes = objects
            .attributes_only(&no_index, Source::IdMapping)
            .map_err(GitError::objects)?
            .detach();
        let cache =
            gix::diff::resource_cache(&objects, Mode::ToGit, attributes, Default::default());
        let rename_cache = RefCell::new(cache.map_err(GitError::objects)?);
        Ok(Self { objects, git: shared.git.clone(), shared, rename_cache })
    }

    pub fn commit(&self, id: Id) -> Result<Commit, GitError> {
        let object = self.objects.find_commit(id.0).map_err(GitError::objects)?;
        let commit = object.decode().map_err(GitError::objects)?;
        let parents = self.parents(id, commit.parents());
        let is_boundary = self.shared.boundaries.contains(&id) && commit.parents().next().is_some();
        let author = commit.author().unwrap_or_default();
        let mapped = self.shared.mailmap.try_resolve_ref(author).and_then(|mapped| mapped.name);
        Ok(Commit {
            id,
            tree: Id(commit.tree()),
            parents,
            is_boundary,
            message: commit.message.to_string(),
            author: mapped.unwrap_or(author.name).to_string(),
            recorded_author: author.name.to_string(),
            authored: author.seconds(),
            time: commit.committer().map_or(0, |committer| committer.seconds()),
        })
    }

    /// The parents that git shows for a commit, after shallow boundaries and grafts are applied to
    /// the `recorded` ones.
    pub(crate) fn parents(&self, id: Id, recorded: impl Iterator<Item = gix::ObjectId>) -> Vec<Id> {
        if self.shared.boundaries.contains(&id) {
            return Vec::new();
        }
        self.shared.grafts.get(&id).cloned().unwrap_or_else(|| recorded.map(Id).collect())
    }

    /// Whether this is a shallow clone that lacks the commit's parents.
    pub fn is_boundary(&self, id: Id) -> bool {
        self.shared.boundaries.contains(&id)
            && self.commit(id).is_ok_and(|commit| commit.is_boundary)
    }

    /// `newest`, its first parent, and so on.
    pub fn first_parents(&self, newest: Id) -> impl Iterator<Item = Result<Commit, GitError>> {
        std::iter::successors(Some(self.commit(newest)), |commit| {
            Some(self.commit(*commit.as_ref().ok()?.parents.first()?))
        })
    }

    /// How many of [`Self::first_parents`] are neither among `others` nor their ancestors.
    pub fn first_parents_since(&self, newest: Id, others: &[Id]) -> Result<usize, GitError> {
        let mut args = vec!["rev-list".to_owned(), newest.to_string()];
        args.extend(others.iter().map(|other| format!("^{other}")));
        let unmerged: HashSet<Id> = self.git.run(&args)?.ids().collect();
        let commits = self.first_parents(newest).map_while(Result::ok);
        Ok(commits.take_while(|commit| unmerged.contains(&commit.id)).count())
    }

    /// The newest commit, from `newest` back, that changed the file or these lines of it.
    pub fn last_to_change(
        &self,
        newest: Id,
        path: &Path,
        lines: Option<RangeInclusive<u32>>,
        lineage: Lineage,
    ) -> Result<Option<Id>, GitError> {
        let mut args =
            ["log", "-1", "-s", "--format=%H", &newest.to_string()].map(OsString::from).to_vec();
        args.extend((lineage == Lineage::FirstParents).then(|| "--first-parent".into()));
        match lines {
            Some(lines) => {
                let mut range = OsString::from(format!("-L{},{}:", lines.start(), lines.end()));
                range.push(path);
                args.push(range);
            }
            None => args.extend(["--".into(), path.into()]),
        }
        Ok(self.git.run(&args)?.ids().next())
    }

    pub fn content(&self, id: Id) -> Result<Vec<u8>, GitError> {
        Ok(self.objects.find_blob(id.0).map_err(GitError::objects)?.take_data())
    }

    /// The size of an object in bytes, found without reading its content.
    pub fn size(&self, id: Id) -> Result<u64, GitError> {
        Ok(self.objects.find_header(id.0).map_err(GitError::objects)?.size())
    }

    /// The patch from one tree to another, for `git apply`.
    pub fn patch(&self, old: Id, new: Id) -> Result<Vec<u8>, GitError> {
        let args = ["diff-tree", "-p", "--binary", "--no-ext-diff", "--no-textconv"];
        let [old, new] = [old, new].map(|id| id.to_string());
        Ok(self.git.run(&[&args[..], &[&old, &new]].concat())?.bytes().to_vec())
    }

    /// All files of a tree, at any depth.
    pub fn files(&self, tree: Id) -> Result<Vec<File>, GitError> {
        let empty = tree.empty_tree();
        Ok(self.changes_without_renames(empty, tree)?.into_iter().filter_map(|it| it.new).collect())
    }

    /// The files directly inside one directory of a tree. `dir` is empty for the root.
    pub fn files_in(&self, tree: Id, dir: &Path) -> Result<Vec<File>, GitError> {
        let mut found = self.objects.find_tree(tree.0).map_err(GitError::objects)?;
        if !dir.as_os_str().is_empty() {
            let entry = found.lookup_entry_by_path(dir).map_err(GitError::objects)?;
            let Some(entry) = entry.filter(|entry| entry.mode().is_tree()) else {
                return Ok(Vec::new());
            };
            found = self.objects.find_tree(entry.object_id()).map_err(GitError::objects)?;
        }
        let entries = found.decode().map_err(GitError::objects)?.entries;
        let files = entries.iter().filter(|entry| !entry.mode.is_tree()).map(|entry| File {
            path: dir.join(OsStr::from_bytes(entry.filename)),
            content: Id(entry.oid.to_owned()),
            kind: entry.mode.kind(),
        });
        Ok(files.collect())
    }

    /// The old and the new content. A side that is absent or a submodule is empty.
    pub fn contents(&self, change: &Change) -> Result<(Vec<u8>, Vec<u8>), GitError> {
        let side = |file: &Option<File>| match file {
            Some(file) if !file.is_submodule() => self.content(file.content),
            _ => Ok(Vec::new()),
        };
        Ok((side(&change.old)?, side(&change.new)?))
    }

    /// The changes from one tree to another, sorted by path. A renamed file is one change.
    pub fn changes(&self, old: Id, new: Id) -> Result<Vec<Change>, GitError> {
        self.diff(old, new, Some(gix::diff::Rewrites::default()))
    }

    /// Like [`Self::changes`], but a renamed file is a removal and an addition, so no content is
    /// read.
    pub fn changes_without_renames(&self, old: Id, new: Id) -> Result<Vec<Change>, GitError> {
        self.diff(old, new, None)
    }

    fn diff(
        &self,
        old: Id,
        new: Id,
        renames: Option<gix::diff::Rewrites>,
    ) -> Result<Vec<Change>, GitError> {
        let tree = |id: Id| self.objects.find_tree(id.0).map_err(GitError::objects);
        let old = tree(old)?;
        let new = tree(new)?;
        let mut cache = self.rename_cache.borrow_mut();
        cache.clear_resource_cache();
        let mut options = gix::diff::Options::default();
        options.track_path().track_rewrites(renames);
        let mut changes = Vec::new();
        gix::diff::tree_with_rewrites(
            TreeRefIter::from_bytes(&old.data, old.id.kind()),
            TreeRefIter::from_bytes(&new.data, new.id.kind()),
            &mut cache,
            &mut Default::default(),
            &self.objects.objects,
            |change| -> gix::Result<_> {
                changes.extend(Change::from_gix(change.into_owned()));
                Ok(ControlFlow::Continue(()))
            },
            options.into(),
        )
        .map_err(GitError::objects)?;
        changes.sort_by(|a, b| a.path().cmp(b.path()));
        Ok(changes)
    }
}
