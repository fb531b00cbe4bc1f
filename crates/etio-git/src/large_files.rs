//! Replaces Git LFS pointers with content that is stored locally. This runs no filter and downloads
//! nothing.

use std::collections::HashMap;
use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};

use crate::{GitError, Id, Repository};

const POINTER_START: &[u8] = b"version https://git-lfs.github.com/spec/";
const POINTER_SIZES: Range<u64> = 120..1024;

#[derive(Clone, Default)]
pub(crate) struct LargeFiles {
    stores: Vec<PathBuf>,
    /// For each blob examined so far, the LFS object that it points to, if it is a pointer.
    pointers: HashMap<Id, Option<String>>,
}

impl LargeFiles {
    pub(crate) fn within(git_dirs: impl Iterator<Item = PathBuf>) -> Self {
        let stores = git_dirs.map(|dir| dir.join("lfs/objects")).filter(|it| it.is_dir());
        Self { stores: stores.collect(), pointers: HashMap::new() }
    }

    /// Replaces the pointers in a checkout of `tree`. Returns the paths whose content is missing.
    pub(crate) fn fill(
        &mut self,
        repository: &Repository,
        tree: Id,
        root: &Path,
    ) -> Result<Vec<PathBuf>, GitError> {
        let mut missing = Vec::new();
        let files = if self.stores.is_empty() { Vec::new() } else { repository.files(tree)? };
        for file in files.into_iter().filter(|file| file.is_regular()) {
            let pointer = self.pointers.entry(file.content).or_insert_with(|| {
                repository.size(file.content).ok().filter(|size| POINTER_SIZES.contains(size))?;
                lfs_object_id(&repository.content(file.content).ok()?)
            });
            // A sparse checkout may not have the file.
            let (Some(name), true) = (pointer, root.join(&file.path).exists()) else { continue };
            let inner = Path::new(&name[..2]).join(&name[2..4]).join(&name);
            match self.stores.iter().find_map(|store| fs::File::open(store.join(&inner)).ok()) {
                Some(mut object) => {
                    std::io::copy(&mut object, &mut fs::File::create(root.join(&file.path))?)?;
                }
                None => missing.push(file.path),
            }
        }
        Ok(missing)
    }
}

/// Whether a file in a working tree has its real content, and not a pointer.
pub(crate) fn is_filled(file: &Path) -> bool {
    let is_small = file.metadata().map(|file| POINTER_SIZES.contains(&file.len()));
    is_small.is_ok_and(|is_small| {
        !is_small || fs::read(file).is_ok_and(|it| lfs_object_id(&it).is_none())
    })
}

fn lfs_object_id(pointer: &[u8]) -> Option<String> {
    let text = str::from_utf8(pointer.strip_prefix(POINTER_START)?).ok()?;
    let name = text.lines().find_map(|line| line.strip_prefix("oid sha256:"))?;
    (name.len() == 64 && name.bytes().all(|byte| byte.is_ascii_hexdigit())).then(|| name.to_owned())
}
