//! Fills submodules from the objects at hand, by putting their trees in place of their commits.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::command::Git;
use crate::{File, GitError, Id, Scratch, WorkTree};

/// The submodules that are checked out in a work tree, each with its path there.
pub(crate) fn populated(user: &WorkTree) -> Result<Vec<(PathBuf, WorkTree)>, GitError> {
    let index = user.git.run(&["ls-files", "-z", "--stage"])?;
    let paths = index.paths().filter_map(|entry| {
        let entry = entry.as_os_str().as_bytes().strip_prefix(b"160000 ")?;
        Some(Path::new(OsStr::from_bytes(entry.splitn(2, |&byte| byte == b'\t').nth(1)?)))
    });
    let paths = paths.filter(|path| user.root().join(path).join(".git").exists());
    Ok(paths.map(|it| (it.to_owned(), WorkTree { git: Git::at(&user.root().join(it)) })).collect())
}

/// As [`populated`], with those inside them too.
pub(crate) fn nested(user: &WorkTree) -> Result<Vec<(PathBuf, WorkTree)>, GitError> {
    let (mut found, mut next) = (populated(user)?, 0);
    while let Some((outer, tree)) = found.get(next).cloned() {
        found.extend(populated(&tree)?.into_iter().map(|(path, tree)| (outer.join(path), tree)));
        next += 1;
    }
    Ok(found)
}

/// The git directories of all submodules, also of those that are gone today.
pub(crate) fn git_dirs(user: &WorkTree, own: &Path) -> Result<Vec<PathBuf>, GitError> {
    let mut found = Vec::new();
    for (_, tree) in nested(user)? {
        found.extend(tree.git_path("objects")?.parent().map(Path::to_owned));
    }
    let mut pending = vec![own.join("modules")];
    while let Some(dir) = pending.pop() {
        if dir.join("objects").is_dir() && dir.join("HEAD").is_file() {
            pending.push(dir.join("modules"));
            found.push(dir);
        } else {
            pending.extend(fs::read_dir(dir).into_iter().flatten().flatten().map(|it| it.path()));
        }
    }
    Ok(found)
}

impl Scratch {
    /// The tree with its submodules filled in, and those whose commits are not at hand.
    pub(crate) fn filled(&self, mut tree: Id) -> Result<(Id, Vec<File>), GitError> {
        let mut missing = Vec::new();
        loop {
            let mut links = self.repository().files(tree)?;
            links.retain(|file| file.is_submodule() && !missing.contains(file));
            if links.is_empty() {
                return Ok((tree, missing));
            }
            for link in links {
                match self.repository().commit(link.content) {
                    Ok(_) => tree = self.objects().fill_submodule(tree, &link)?,
                    Err(_) => missing.push(link),
                }
            }
        }
    }
}
