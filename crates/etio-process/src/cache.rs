//! The directory for what etio stores unasked. Only the user can read it.

use std::fs::{self, DirBuilder, Permissions};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::{env, io};

const PRIVATE_MODE: u32 = 0o700;

/// It may not exist yet. Whoever writes below it calls [`create_private_dir`] first.
pub fn cache_dir() -> Option<PathBuf> {
    let given = env::var_os("XDG_CACHE_HOME").map(PathBuf::from);
    let mut places = given.into_iter().chain(env::home_dir().map(|home| home.join(".cache")));
    let dir = places.find(|place| place.is_absolute())?.join("etio");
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
