//! What can go wrong with a repository.

use std::io;
use std::path::PathBuf;

pub(crate) type Result<T> = std::result::Result<T, GitError>;

#[derive(Debug, thiserror::Error)]
pub enum GitError {
    #[error("cannot run `git` ({0}); install it, or put it on PATH")]
    NoGit(io::Error),
    #[error("{} is not in a git working tree ({reason})", dir.display())]
    NoWorkTree { dir: PathBuf, reason: String },
    #[error("{} is not in a git repository ({reason})", dir.display())]
    NoRepository { dir: PathBuf, reason: String },
    #[error("the repository has no commits yet")]
    NoCommits,
    #[error("`{0}` names no commit in this repository")]
    UnknownRevision(String),
    #[error("`{0}` is ambiguous; give a longer prefix of the commit id")]
    AmbiguousRevision(String),
    #[error("`git {verb}` failed: {message}")]
    Command { verb: String, message: String },
    #[error(
        "cannot read from the repository: {0}. If it is a partial clone, \
         run `git fetch --refetch --no-filter` to download the missing objects"
    )]
    Objects(String),
    #[error("cannot write etio's temporary checkout: {0}. Set TMPDIR to use another directory")]
    Scratch(#[from] io::Error),
}

impl GitError {
    pub(crate) fn objects(cause: impl ToString) -> Self {
        Self::Objects(cause.to_string())
    }
}
