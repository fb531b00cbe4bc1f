//! Layers that hide real files. An overlay takes a device with the number 0 for a deleted file.

use std::collections::BTreeSet;
use std::path::Path;
use std::{fs, io};

use rustix::fs::{CWD, FileType, Mode, mknodat};

use crate::Project;
use crate::files::{self, entries, leads_to_any, rebased};

/// Hides all of the real project but its unversioned files and the directories that it lends. It is done
/// for each trial, since the user may go on adding files.
pub(super) fn hide_versioned_files(project: &Project, layer: &Path) -> io::Result<()> {
    let state = &project.state;
    let borrowed = BTreeSet::from_iter(project.borrowed.iter().cloned());
    let mut pending = vec![state.visible.root.clone()];
    while let Some(dir) = pending.pop() {
        for path in entries(&dir) {
            if state.visible.supplied.contains(&path) || borrowed.contains(&path) {
                continue;
            }
            if leads_to_any(&path, &state.visible.supplied) || leads_to_any(&path, &borrowed) {
                pending.push(path);
            } else {
                hide(&path, &state.visible.root, layer)?;
            }
        }
    }
    Ok(())
}

/// Hides `path`, which lies below `top`, in a layer over `top`. What the layer has there stays.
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
