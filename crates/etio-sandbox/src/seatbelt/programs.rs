//! The programs of macOS that this tier runs.

use std::path::Path;
use std::process::Command;

/// If there is no program at this path, the one of that name on `PATH` is taken. That is how the
/// tier is tested on Linux.
pub(super) fn system_program(path: &str) -> Command {
    let path = Path::new(path);
    Command::new(path.file_name().filter(|_| !path.exists()).unwrap_or(path.as_os_str()))
}
