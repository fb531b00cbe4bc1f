//! What can go wrong with a repository.

use std::io;
use std::path::PathBuf;

#[derive(Debug, thiserror::Error)]
pub enum GitError {
    #[error("cannot run `git` ({0}); install it, or put it on PATH")]
    NoGit(io::Error),
    #[error("{} is not in a git work tree ({reason})", dir.display())]
    NoWorkTree { dir: PathBuf, reason: String },
    #[error("{} is not in a git repository ({reason})", dir.display())]
    NoRepository { dir: PathBuf, reason: String },
    #[error("the repository has no commits yet")]
    NoCommits,
    #[error("`{0}` names no commit in this repository")]
    UnknownRevision(String),
    #[error("`{0}` is ambiguous; give more of its digits")]
    AmbiguousRevision(String),
    #[error("`git {verb}` failed: {message}")]
    Command { verb: String, message: String },
    #[error(
        "cannot read from the repository: {0}. If it is a partial clone, \
         `git fetch --refetch --no-filter` brings what it lacks"
    )]
    Objects(String),
    #[error("cannot write the scratch checkout: {0}. TMPDIR names another place for it")]
    Scratch(#[from] io::Error),
}

impl GitError {
    pub(crate) fn objects(cause: impl ToString) -> Self {
        Self::Objects(cause.to_string())
    }
}
