//! Operations on files that the standard library lacks.

use std::path::Path;
use std::{fs, io};

use rustix::process::{Resource, getrlimit, setrlimit};

/// macOS refuses a higher limit.
const WANTED_OPEN_FILES: u64 = 10_240;

/// Builds, and git's index, tell what is stale by the time of a file, so the copy keeps it.
pub fn copy_with_time(from: &Path, to: &Path) -> io::Result<()> {
    let time = from.metadata()?.modified()?;
    fs::copy(from, to)?;
    fs::File::open(to)?.set_modified(time)
}

/// For work that keeps many files open, where the usual limit may be as low as 256. Child processes
/// inherit the limit, so a command that runs tests must not call this.
pub fn raise_open_file_limit() {
    let mut limit = getrlimit(Resource::Nofile);
    let wanted = limit.maximum.map_or(WANTED_OPEN_FILES, |maximum| maximum.min(WANTED_OPEN_FILES));
    limit.current = limit.current.map(|current| current.max(wanted));
    // If the limit stays as it is, opening one file too many reports that.
    let _ = setrlimit(Resource::Nofile, limit);
}
