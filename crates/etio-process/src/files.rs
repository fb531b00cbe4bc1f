//! Copies files as build tools need them.

use std::path::Path;
use std::{fs, io};

/// Builds, and git's index, tell what is stale by the time of a file, so the copy keeps it.
pub fn copy_with_time(from: &Path, to: &Path) -> io::Result<()> {
    let time = from.metadata()?.modified()?;
    fs::copy(from, to)?;
    fs::File::open(to)?.set_modified(time)
}
