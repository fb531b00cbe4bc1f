//! The user's work tree as a git tree, uncommitted changes and all.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::support::{Disposable, is_built};
use crate::{GitError, Id, WorkTree};

/// A larger untracked file is data that tests may need, rather than a change under suspicion.
const LARGEST_UNTRACKED_FILE: u64 = 16 << 20;

/// Which of the user's changes a snapshot holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Uncommitted {
    /// All, as a test run sees them.
    Everything,
    /// Those to tracked files. No filter is run to read them.
    Tracked,
    Staged,
}

/// The untracked files that count as uncommitted changes, and those that are too large to, were
/// compiled, or are repositories of their own.
pub(crate) fn untracked_files(
    user: &WorkTree,
) -> Result<(BTreeSet<PathBuf>, Vec<PathBuf>), GitError> {
    let listed = user.git.run(&["ls-files", "-z", "--others", "--exclude-standard"])?;
    let mut disposable = Disposable::new(user.root());
    let is_change = |path: &PathBuf| {
        let metadata = user.root().join(path).symlink_metadata();
        metadata.is_ok_and(|file| !file.is_dir() && file.len() <= LARGEST_UNTRACKED_FILE)
            && !is_built(user.root(), path)
    };
    let paths = listed.paths().filter(|path| !disposable.holds(path)).map(Path::to_owned);
    let (changes, set_aside): (Vec<_>, _) = paths.partition(is_change);
    Ok((changes.into_iter().collect(), set_aside))
}

/// Stages the work tree in a copy of the index. Git runs in the user's repository, so that its
/// settings for line endings and sparse checkouts hold, and writes only to `own`.
pub(crate) fn snapshot(
    user: &WorkTree,
    own: &Path,
    untracked: &BTreeSet<PathBuf>,
    which: Uncommitted,
) -> Result<Id, GitError> {
    let (original, index) = (user.git_path("index")?, own.join("snapshot-index"));
    if let Ok(metadata) = original.metadata() {
        fs::copy(&original, &index)?;
        // By this time git knows which files it must read again although they look unchanged.
        fs::File::open(&index)?.set_modified(metadata.modified()?)?;
    }
    let git =
        user.git.with("GIT_INDEX_FILE", index).with("GIT_OBJECT_DIRECTORY", own.join("objects"));
    let git = if which == Uncommitted::Everything { git } else { git.without_filters() };
    if which != Uncommitted::Staged {
        git.run(&["add", "--update"])?;
    }
    let paths: Vec<u8> = untracked
        .iter()
        .flat_map(|path| path.as_os_str().as_bytes().iter().copied().chain([0]))
        .collect();
    git.feed(&["update-index", "--add", "--remove", "--replace", "-z", "--stdin"], &paths)?;
    git.run(&["write-tree", "--missing-ok"])?.id()
}
