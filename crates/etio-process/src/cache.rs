//! etio's cache directory. Only the user can read it.

use std::fs::{self, DirBuilder, Permissions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};

const PRIVATE_MODE: u32 = 0o700;

/// It may not exist yet. Whoever writes below it calls [`create_private_dir`] first.
pub fn cache_dir() -> Option<PathBuf> {
    let dir = xdg::BaseDirectories::with_prefix("etio").get_cache_home()?;
    // The library ends the path with a slash, which callers would show.
    let dir: PathBuf = dir.components().collect();
    // If this fails, the directory is absent or cannot be changed. It may still hold a probe to use.
    let _ = make_private(&dir);
    Some(dir)
}

/// Creates the directory and its missing parents for the user alone, or closes an existing one to
/// others.
pub fn create_private_dir(dir: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(PRIVATE_MODE).create(dir)?;
    make_private(dir)
}

fn make_private(dir: &Path) -> io::Result<()> {
    let mode = dir.metadata()?.permissions().mode();
    if mode & 0o077 == 0 {
        return Ok(());
    }
    fs::set_permissions(dir, Permissions::from_mode(mode & PRIVATE_MODE))
}
