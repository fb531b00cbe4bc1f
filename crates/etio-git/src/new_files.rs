//! Lists the files of a working tree that its last commit does not have.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::{GitError, WorkTree, submodules};

/// All paths are relative to the root, including those inside submodules.
#[derive(Debug, Default)]
pub struct NewFiles {
    /// An ignored directory is listed instead of the files in it.
    pub ignored: Vec<PathBuf>,
    /// Untracked files, and staged files that were never committed. A nested repository is listed
    /// as a directory.
    pub untracked: Vec<PathBuf>,
}

impl WorkTree {
    pub fn new_files(&self) -> Result<NewFiles, GitError> {
        let mut found = NewFiles::default();
        let mut trees = submodules::nested(self)?;
        trees.push((PathBuf::new(), self.clone()));
        for (dir, tree) in trees {
            let status = tree.git.without_filters().run(&[
                "status",
                "--porcelain",
                "-z",
                "--no-renames",
                "--untracked-files=all",
                "--ignored=matching",
                "--ignore-submodules=all",
            ])?;
            for entry in status.paths() {
                let (list, path) = match entry.as_os_str().as_bytes() {
                    [b'!', b'!', b' ', path @ ..] => (&mut found.ignored, path),
                    [b'?' | b'A', _, b' ', path @ ..] | [b' ', b'A', b' ', path @ ..] => {
                        (&mut found.untracked, path)
                    }
                    _ => continue,
                };
                list.push(dir.join(OsStr::from_bytes(path)));
            }
        }
        Ok(found)
    }

    /// Up to `count` tracked files from all over the tree.
    pub fn sample_of_files(&self, count: usize) -> Result<Vec<PathBuf>, GitError> {
        let listed = self.git.run(&["ls-files", "-z"])?;
        let step = listed.paths().count().div_ceil(count).max(1);
        Ok(listed.paths().step_by(step).map(Path::to_owned).collect())
    }
}
