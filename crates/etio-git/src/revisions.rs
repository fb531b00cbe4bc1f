//! Finds the user's repository, and resolves revisions, ranges, refs and paths in it.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use crate::command::Git;
use crate::{Change, Commit, GitError, Id, Lineage, Repository};

#[derive(Clone, Debug)]
pub struct Ref {
    /// The full name, such as `refs/tags/v1`.
    pub name: String,
    pub commit: Id,
}

impl Repository {
    /// The repository that holds `dir`, or is `dir`. Nothing is ever written to it.
    pub fn discover(dir: &Path) -> Result<Self, GitError> {
        // Git must run in the user's own directory, because `safe.directory` names a working tree
        // by its root.
        let git = Git::at(dir);
        let found = git
            .run(&["rev-parse", "--show-toplevel"])
            .or_else(|_| git.run(&["rev-parse", "--absolute-git-dir"]));
        match found {
            Ok(root) => Self::open(Git::at(Path::new(root.word()))),
            Err(GitError::NoGit(_)) if !dir.is_dir() => {
                Err(no_repository(dir, "no such directory"))
            }
            Err(GitError::Command { message, .. }) => Err(no_repository(dir, &message)),
            Err(other) => Err(other),
        }
    }

    /// Another handle on the repository, for another thread.
    pub fn reopen(&self) -> Result<Self, GitError> {
        Self::sharing(self.shared.clone())
    }

    /// The commit that a revision names, in any spelling that git takes.
    pub fn resolve(&self, revision: &str) -> Result<Id, GitError> {
        // A batch names thousands of ids, and a git process for each would take longer than the
        // analysis.
        let prefix = gix::hash::Prefix::from_hex(revision).ok().filter(|_| revision.len() >= 7);
        match prefix.and_then(|prefix| self.objects.objects.lookup_prefix(prefix, None).ok()) {
            Some(Some(Ok(id))) if self.objects.find_commit(id).is_ok() => Ok(Id(id)),
            // A ref could have the name of a full id, but that is too unlikely to ask git.
            Some(None) if revision.len() >= 40 => {
                Err(GitError::UnknownRevision(revision.to_owned()))
            }
            _ => self.git.resolve(revision),
        }
    }

    /// The commits of a range as `git log` takes it, oldest first and each after its parents.
    pub fn commits(&self, range: &[String], lineage: Lineage) -> Result<Vec<Id>, GitError> {
        let mut args = vec!["rev-list", "--reverse", "--date-order"];
        args.extend((lineage == Lineage::FirstParents).then_some("--first-parent"));
        args.push("--end-of-options");
        args.extend(range.iter().map(String::as_str).chain(["--"]));
        match self.git.run(&args) {
            Ok(listed) => Ok(listed.ids().collect()),
            Err(error) => {
                if self.git.run(&["rev-list", "-1", "--all"])?.id().is_err() {
                    return Err(GitError::NoCommits);
                }
                let ends = range
                    .iter()
                    .flat_map(|word| word.split(".."))
                    .map(|end| end.trim_start_matches(['.', '^']));
                let mut ends = ends.filter(|end| !end.is_empty());
                Err(ends.find_map(|end| self.resolve(end).err()).unwrap_or(error))
            }
        }
    }

    /// A chain of parents from `newest` to `oldest`, both included, that keeps to first parents for
    /// as long as it can. `None` if `oldest` is no ancestor.
    pub fn ancestry_path(&self, newest: Id, oldest: Id) -> Result<Option<Vec<Id>>, GitError> {
        let range = format!("{oldest}..{newest}");
        let listed = self.git.run(&["rev-list", "--ancestry-path", &range, "--"])?;
        let descendants: HashSet<Id> = listed.ids().chain([oldest]).collect();
        let mut path = vec![newest];
        while let Some(&last) = path.last().filter(|&&last| last != oldest) {
            let parents = self.commit(last)?.parents;
            match parents.into_iter().find(|parent| descendants.contains(parent)) {
                Some(parent) => path.push(parent),
                None => return Ok(None),
            }
        }
        Ok(Some(path))
    }

    /// The refs under these prefixes, in the order of versions, with tags peeled.
    pub fn refs(&self, prefixes: &[&str]) -> Result<Vec<Ref>, GitError> {
        let format = "--format=%(refname) %(symref) %(objectname) %(*objectname)";
        let listed = self
            .git
            .run(&[&["for-each-ref", "--sort=version:refname", format], prefixes].concat())?;
        let parse = |line: &str| {
            let [name, "", own, peeled] = line.split(' ').collect::<Vec<_>>()[..] else {
                return None;
            };
            let commit = Id::from_hex(peeled.as_bytes()).or(Id::from_hex(own.as_bytes()))?;
            Some(Ref { name: name.to_owned(), commit })
        };
        Ok(String::from_utf8_lossy(listed.bytes()).lines().filter_map(parse).collect())
    }

    /// The root commits among the ancestors of `newest`. Forks of a project share their roots.
    pub fn roots(&self, newest: Id) -> Result<Vec<Id>, GitError> {
        Ok(self
            .git
            .run(&["rev-list", "--max-parents=0", &newest.to_string(), "--"])?
            .ids()
            .collect())
    }

    /// The content of a file at a commit, if it is there.
    pub fn file_at(&self, commit: Id, path: &str) -> Option<Vec<u8>> {
        let tree = self.objects.find_commit(commit.0).ok()?.tree().ok()?;
        self.content(Id(tree.lookup_entry_by_path(path).ok()??.object_id())).ok()
    }

    /// What a commit changed against its first parent. A root adds all its files.
    pub fn changes_of(&self, commit: &Commit) -> Result<Vec<Change>, GitError> {
        self.changes(self.tree_before(commit)?, commit.tree)
    }

    /// The paths that a commit changed. Unlike [`Self::changes_of`], this reads no file content.
    pub fn paths_of(&self, commit: &Commit) -> Result<Vec<PathBuf>, GitError> {
        let changes = self.changes_without_renames(self.tree_before(commit)?, commit.tree)?;
        Ok(changes.iter().map(|change| change.path().to_owned()).collect())
    }

    fn tree_before(&self, commit: &Commit) -> Result<Id, GitError> {
        let empty = commit.tree.empty_tree();
        commit.parents.first().map_or(Ok(empty), |&parent| Ok(self.commit(parent)?.tree))
    }

    /// The paths that a file has had, from `newest` back. Empty if `path` is not a file in
    /// `newest`.
    pub fn names_of(&self, newest: Id, path: &str) -> Result<Vec<PathBuf>, GitError> {
        let kind = self.git.run(&["cat-file", "-t", &format!("{newest}:{path}")]);
        if !kind.is_ok_and(|kind| kind.word() == "blob") {
            return Ok(Vec::new());
        }
        let args =
            ["log", "--follow", "--name-only", "--format=", "-z", &newest.to_string(), "--", path];
        let mut names: Vec<_> = self.git.run(&args)?.paths().map(Path::to_owned).collect();
        names.dedup();
        Ok(names)
    }
}

fn no_repository(dir: &Path, reason: &str) -> GitError {
    let reason = reason.trim_start_matches("fatal: ").to_owned();
    GitError::NoRepository { dir: dir.to_owned(), reason }
}
