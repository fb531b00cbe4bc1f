//! Layers that hide host files with whiteouts: character devices with the number 0, which an
//! overlay treats as deleted files.

use std::collections::BTreeSet;
use std::path::Path;
use std::{fs, io};

use rustix::fs::{CWD, FileType, Mode, mknodat};

use crate::Project;
use crate::files::{self, entries, is_ancestor_of_any, rebased};

/// Hides everything in the working tree except its unversioned files and the borrowed directories.
/// This is repeated for each trial, because the user may keep adding files.
pub(super) fn hide_versioned_files(project: &Project, layer: &Path) -> io::Result<()> {
    let state = &project.state;
    let borrowed = BTreeSet::from_iter(project.borrowed.iter().cloned());
    let mut pending = vec![state.visible.root.clone()];
    while let Some(dir) = pending.pop() {
        for path in entries(&dir) {
            if state.visible.supplied.contains(&path) || borrowed.contains(&path) {
                continue;
            }
            if is_ancestor_of_any(&path, &state.visible.supplied)
                || is_ancestor_of_any(&path, &borrowed)
            {
                pending.push(path);
            } else {
                hide(&path, &state.visible.root, layer)?;
            }
        }
    }
    Ok(())
}

/// Hides `path`, which is below `top`, in a layer over `top`. An entry that the layer already has
/// at that path is kept.
pub(super) fn hide(path: &Path, top: &Path, layer: &Path) -> io::Result<()> {
    let dirs = Vec::from_iter(path.ancestors().skip(1).take_while(|&dir| dir != top));
    for dir in dirs.into_iter().rev() {
        let copy = rebased(dir, top, layer);
        match (copy.symlink_metadata(), dir.metadata()) {
            (Ok(metadata), _) if metadata.is_dir() => {}
            (Err(_), Ok(original)) => {
                fs::create_dir(&copy)?;
                fs::set_permissions(&copy, original.permissions())?;
                files::unlock(&copy, &original)?;
            }
            _ => return Ok(()),
        }
    }
    let whiteout = rebased(path, top, layer);
    match mknodat(CWD, &whiteout, FileType::CharacterDevice, Mode::empty(), 0) {
        Err(rustix::io::Errno::EXIST) => Ok(()),
        result => Ok(result?),
    }
}
