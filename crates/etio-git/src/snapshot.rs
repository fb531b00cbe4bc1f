//! Stores the user's working tree as a git tree, including uncommitted changes.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::command::{Git, nul_separated};
use crate::{GitError, Id, WorkTree, submodules};

/// A larger untracked file is data that tests may need, rather than a change under suspicion.
const MAX_UNTRACKED_FILE_SIZE: u64 = 16 << 20;

/// Which of the user's changes a snapshot holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Uncommitted {
    /// All changes, as a test run sees them.
    Everything,
    /// Only changes to tracked files. No filter is run to read them.
    Tracked,
    Staged,
}

/// The untracked files that count as uncommitted changes. A nested repository does not count.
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

/// Stages the working tree in `index`, a copy of the user's index. Git runs in the user's
/// repository, so that its settings for line endings and sparse checkouts apply, but it writes
/// objects only to `scratch_git_dir`.
pub(crate) fn snapshot(
    user: &WorkTree,
    scratch_git_dir: &Path,
    index: &Path,
    untracked: &BTreeSet<PathBuf>,
    which: Uncommitted,
) -> Result<Id, GitError> {
    let original = user.git_path("index")?;
    if original.exists() {
        // Git compares the time of the index with those of files, to know which files it must read
        // again although they look unchanged.
        etio_process::copy_with_time(&original, index)?;
    }
    let git = user
        .git
        .with("GIT_INDEX_FILE", index)
        .with("GIT_OBJECT_DIRECTORY", scratch_git_dir.join("objects"));
    let git = match which {
        // Git LFS stores each changed file that its filter reads, which must not happen in the
        // user's repository.
        Uncommitted::Everything => {
            git.with_settings(&[("lfs.storage".as_ref(), scratch_git_dir.join("lfs").as_os_str())])
        }
        _ => git.without_filters(),
    };
    if which == Uncommitted::Everything {
        reveal_hidden_edits(user, &git)?;
    }
    if which != Uncommitted::Staged {
        git.run(&["add", "--update"])?;
    }
    let paths = nul_separated(untracked.iter().map(PathBuf::as_path));
    git.run_with_input(
        &["update-index", "--add", "--remove", "--replace", "-z", "--stdin"],
        &paths,
    )?;
    if which == Uncommitted::Everything {
        stage_submodules(user, scratch_git_dir, &git)?;
    }
    git.run(&["write-tree", "--missing-ok"])?.id()
}

/// Clears `assume-unchanged` and `skip-worktree` in the copied index. They hide the user's edits
/// from git, but the tests still see those edits.
fn reveal_hidden_edits(user: &WorkTree, git: &Git) -> Result<(), GitError> {
    let listed = git.run(&["ls-files", "-z", "-v"])?;
    let hidden = listed.paths().filter_map(|entry| match entry.as_os_str().as_bytes() {
        [b'h' | b's' | b'S', b' ', path @ ..] => Some(Path::new(OsStr::from_bytes(path))),
        _ => None,
    });
    // A file that a sparse checkout leaves out keeps its flag, or it would count as deleted.
    let paths = nul_separated(hidden.filter(|path| user.root().join(path).is_file()));
    for flag in ["--no-assume-unchanged", "--no-skip-worktree"].iter().filter(|_| !paths.is_empty())
    {
        git.run_with_input(&["update-index", flag, "-z", "--stdin"], &paths)?;
    }
    Ok(())
}

/// Turns the changes inside each submodule into a commit of that submodule, which only the snapshot
/// has.
fn stage_submodules(user: &WorkTree, scratch_git_dir: &Path, git: &Git) -> Result<(), GitError> {
    for (path, inner) in submodules::populated(user)? {
        let Ok(head) = inner.resolve("HEAD") else { continue };
        let dir = etio_process::ScratchDir::new()?;
        let index = dir.path().join("index");
        let tree =
            snapshot(&inner, scratch_git_dir, &index, &BTreeSet::new(), Uncommitted::Everything)?;
        if tree != inner.git.run(&["rev-parse", "HEAD^{tree}"])?.id()? {
            // The commit's time is fixed, so that the same changes give the same snapshot.
            let with_fixed_time =
                git.with("GIT_AUTHOR_DATE", "@0 +0000").with("GIT_COMMITTER_DATE", "@0 +0000");
            let commit = commit(&with_fixed_time, tree, head, "etio")?.to_string();
            let args = ["update-index", "--cacheinfo", "160000", &commit].map(Path::new);
            git.run(&[&args[..], &[&path]].concat())?;
        }
    }
    Ok(())
}

pub(crate) fn commit(git: &Git, tree: Id, parent: Id, author: &str) -> Result<Id, GitError> {
    let identity = ["GIT_AUTHOR_EMAIL", "GIT_COMMITTER_NAME", "GIT_COMMITTER_EMAIL"];
    let git = identity
        .into_iter()
        .fold(git.with("GIT_AUTHOR_NAME", author), |git, name| git.with(name, "etio"));
    let args = ["commit-tree", "--no-gpg-sign", &tree.to_string(), "-p", &parent.to_string()];
    git.run_with_input(&args, b"Uncommitted changes\n")?.id()
}
