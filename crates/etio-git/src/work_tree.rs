//! The user's own checkout, which is only ever read.

use std::path::{Path, PathBuf};

use crate::command::Git;
use crate::{GitError, Id};

#[derive(Clone, Debug)]
pub struct WorkTree {
    pub(crate) git: Git,
}

impl WorkTree {
    /// The working tree that contains `dir`.
    pub fn discover(dir: &Path) -> Result<Self, GitError> {
        match Git::at(dir).run(&["rev-parse", "--show-toplevel"]) {
            Ok(root) => Ok(Self { git: Git::at(&Path::new(root.word()).canonicalize()?) }),
            Err(GitError::Command { message, .. }) => {
                let reason = message.trim_start_matches("fatal: ").to_owned();
                Err(GitError::NoWorkTree { dir: dir.to_owned(), reason })
            }
            Err(other) => Err(other),
        }
    }

    /// The root directory, as an absolute path without symbolic links.
    pub fn root(&self) -> &Path {
        &self.git.dir
    }

    /// The commit that a revision names, in any spelling that git takes.
    pub fn resolve(&self, revision: &str) -> Result<Id, GitError> {
        self.git.resolve(revision)
    }

    /// The merge base of HEAD and `revision`, or the revision itself if there is none.
    pub fn fork_point(&self, revision: &str) -> Result<Id, GitError> {
        let id = self.resolve(revision)?;
        match self.git.run(&["merge-base", "HEAD", &id.to_string()]) {
            Ok(common) => self.resolve(&common.word().to_string_lossy()),
            // A shallow clone may lack what the two have in common.
            Err(_) => Ok(id),
        }
    }

    /// HEAD, if no tracked file differs from it.
    pub fn clean_head(&self) -> Option<Id> {
        let status = self.git.run(&["status", "--porcelain", "--untracked-files=no"]).ok()?;
        self.resolve("HEAD").ok().filter(|_| status.bytes().is_empty())
    }

    /// The name under which the user commits.
    pub(crate) fn author(&self) -> Option<String> {
        let identity = self.git.run(&["var", "GIT_AUTHOR_IDENT"]).ok()?;
        Some(identity.word().to_str()?.split_once(" <")?.0.to_owned())
    }

    /// The path of a file in the git directory, which a linked worktree may share with the main
    /// one.
    pub(crate) fn git_path(&self, name: &str) -> Result<PathBuf, GitError> {
        self.git.path_of(name)
    }
}
