//! What children and scratch copies need of the file system.

use std::path::Path;
use std::{fs, io};

/// A named pipe that only the user may open.
pub fn make_pipe(path: &Path) -> io::Result<()> {
    #[cfg(target_os = "linux")]
    return Ok(rustix::fs::mkfifoat(rustix::fs::CWD, path, 0o600.into())?);
    #[cfg(not(target_os = "linux"))]
    std::process::Command::new("mkfifo").args(["-m", "600"]).arg(path).status().map(drop)
}

/// Builds, and git's index, tell what is stale by the time of a file, so the copy keeps it.
pub fn copy_with_time(from: &Path, to: &Path) -> io::Result<()> {
    let time = from.metadata()?.modified()?;
    fs::copy(from, to)?;
    fs::File::open(to)?.set_modified(time)
}
