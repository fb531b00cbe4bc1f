//! The user's work tree as a git tree, uncommitted changes and all.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::command::Git;
use crate::{GitError, Id, WorkTree, submodules};

/// A larger untracked file is data that tests may need, rather than a change under suspicion.
const MAX_UNTRACKED_FILE_SIZE: u64 = 16 << 20;

/// Which of the user's changes a snapshot holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Uncommitted {
    /// All, as a test run sees them.
    Everything,
    /// Those to tracked files. No filter is run to read them.
    Tracked,
    Staged,
}

/// The untracked files that count as uncommitted changes. A repository of its own is none.
pub(crate) fn untracked_files(
    user: &WorkTree,
    mut is_left_out: impl FnMut(&Path) -> bool,
) -> Result<BTreeSet<PathBuf>, GitError> {
    let listed = user.git.run(&["ls-files", "-z", "--others", "--exclude-standard"])?;
    let is_change = |path: &&Path| {
        let absolute = user.root().join(path);
        let metadata = absolute.symlink_metadata();
        metadata.is_ok_and(|file| !file.is_dir() && file.len() <= MAX_UNTRACKED_FILE_SIZE)
            && !is_left_out(&absolute)
    };
    Ok(listed.paths().filter(is_change).map(Path::to_owned).collect())
}

/// Stages the work tree in `index`, a copy of the user's. Git runs in the user's repository, so that
/// its settings for line endings and sparse checkouts hold, and writes objects only to `own`.
pub(crate) fn snapshot(
    user: &WorkTree,
    own: &Path,
    index: &Path,
    untracked: &BTreeSet<PathBuf>,
    which: Uncommitted,
) -> Result<Id, GitError> {
    let original = user.git_path("index")?;
    if original.exists() {
        // By its time git knows which files it must read again although they look unchanged.
        etio_process::copy_with_time(&original, index)?;
    }
    let git =
        user.git.with("GIT_INDEX_FILE", index).with("GIT_OBJECT_DIRECTORY", own.join("objects"));
    let git = match which {
        // Git LFS stores each changed file that its filter reads.
        Uncommitted::Everything => {
            git.with_settings(&[("lfs.storage".as_ref(), own.join("lfs").as_os_str())])
        }
        _ => git.without_filters(),
    };
    if which == Uncommitted::Everything {
        heed_unwatched_files(user, &git)?;
    }
    if which != Uncommitted::Staged {
        git.run(&["add", "--update"])?;
    }
    let paths = nul_separated(untracked.iter().map(PathBuf::as_path));
    git.feed(&["update-index", "--add", "--remove", "--replace", "-z", "--stdin"], &paths)?;
    if which == Uncommitted::Everything {
        stage_submodules(user, own, &git)?;
    }
    git.run(&["write-tree", "--missing-ok"])?.id()
}

/// The user may have told git to overlook their edits of a file. The tests do not overlook them.
fn heed_unwatched_files(user: &WorkTree, git: &Git) -> Result<(), GitError> {
    let listed = git.run(&["ls-files", "-z", "-v"])?;
    let unwatched = listed.paths().filter_map(|entry| match entry.as_os_str().as_bytes() {
        [b'h' | b's' | b'S', b' ', path @ ..] => Some(Path::new(OsStr::from_bytes(path))),
        _ => None,
    });
    // What a sparse checkout leaves out is not there.
    let paths = nul_separated(unwatched.filter(|path| user.root().join(path).is_file()));
    for flag in ["--no-assume-unchanged", "--no-skip-worktree"].iter().filter(|_| !paths.is_empty())
    {
        git.feed(&["update-index", flag, "-z", "--stdin"], &paths)?;
    }
    Ok(())
}

pub(crate) fn nul_separated<'a>(paths: impl Iterator<Item = &'a Path>) -> Vec<u8> {
    paths.flat_map(|path| path.as_os_str().as_bytes().iter().copied().chain([0])).collect()
}

/// Changes inside a submodule become a commit of it, which only the snapshot has.
fn stage_submodules(user: &WorkTree, own: &Path, git: &Git) -> Result<(), GitError> {
    for (path, inner) in submodules::populated(user)? {
        let Ok(head) = inner.resolve("HEAD") else { continue };
        let dir = etio_process::ScratchDir::new()?;
        let index = dir.path().join("index");
        let tree = snapshot(&inner, own, &index, &BTreeSet::new(), Uncommitted::Everything)?;
        if tree != inner.git.run(&["rev-parse", "HEAD^{tree}"])?.id()? {
            // Its time is fixed, so that the same changes give the same snapshot.
            let at_rest =
                git.with("GIT_AUTHOR_DATE", "@0 +0000").with("GIT_COMMITTER_DATE", "@0 +0000");
            let commit = commit(&at_rest, tree, head, "etio")?.to_string();
            let words = ["update-index", "--cacheinfo", "160000", &commit].map(Path::new);
            git.run(&[&words[..], &[&path]].concat())?;
        }
    }
    Ok(())
}

pub(crate) fn commit(git: &Git, tree: Id, parent: Id, author: &str) -> Result<Id, GitError> {
    let identity = ["GIT_AUTHOR_EMAIL", "GIT_COMMITTER_NAME", "GIT_COMMITTER_EMAIL"];
    let git = identity
        .into_iter()
        .fold(git.with("GIT_AUTHOR_NAME", author), |git, name| git.with(name, "etio"));
    let words = ["commit-tree", "--no-gpg-sign", &tree.to_string(), "-p", &parent.to_string()];
    git.feed(&words, b"Uncommitted changes\n")?.id()
}
