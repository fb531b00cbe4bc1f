//! Finds the submodules of a working tree and their git directories.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use crate::command::Git;
use crate::{GitError, WorkTree};

/// The submodules that are checked out in a working tree, each with its path there.
pub(crate) fn populated(user: &WorkTree) -> Result<Vec<(PathBuf, WorkTree)>, GitError> {
    let index = user.git.run(&["ls-files", "-z", "--stage"])?;
    let paths = index.paths().filter_map(|entry| {
        let entry = entry.as_os_str().as_bytes().strip_prefix(b"160000 ")?;
        Some(Path::new(OsStr::from_bytes(entry.splitn(2, |&byte| byte == b'\t').nth(1)?)))
    });
    let paths = paths.filter(|path| user.root().join(path).join(".git").exists());
    Ok(paths.map(|it| (it.to_owned(), WorkTree { git: Git::at(&user.root().join(it)) })).collect())
}

/// Like [`populated`], and also the submodules inside them.
pub(crate) fn nested(user: &WorkTree) -> Result<Vec<(PathBuf, WorkTree)>, GitError> {
    let mut found = populated(user)?;
    let mut next = 0;
    while let Some((outer, tree)) = found.get(next).cloned() {
        found.extend(populated(&tree)?.into_iter().map(|(path, tree)| (outer.join(path), tree)));
        next += 1;
    }
    Ok(found)
}

/// The git directories of all submodules, including those that the working tree no longer has.
pub(crate) fn git_dirs(user: &WorkTree, user_git_dir: &Path) -> Result<Vec<PathBuf>, GitError> {
    let mut found = Vec::new();
    for (_, tree) in nested(user)? {
        found.extend(tree.git_path("objects")?.parent().map(Path::to_owned));
    }
    // Inside a git directory, only `modules` can hold further git directories.
    let may_hold_git_dirs = |entry: &DirEntry| {
        entry.file_name() == "modules" || !entry.path().parent().is_some_and(is_git_dir)
    };
    let walk = WalkDir::new(user_git_dir.join("modules")).follow_links(true).into_iter();
    let paths = walk.filter_entry(may_hold_git_dirs).flatten().map(DirEntry::into_path);
    found.extend(paths.filter(|path| is_git_dir(path)));
    Ok(found)
}

fn is_git_dir(dir: &Path) -> bool {
    dir.join("objects").is_dir() && dir.join("HEAD").is_file()
}
