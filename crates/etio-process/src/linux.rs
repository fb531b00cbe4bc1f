//! The calls that differ between operating systems, for Linux.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use rustix::process::{Pid, Signal, pidfd_send_signal};

/// Creates a named pipe that only the user may open.
pub fn make_pipe(path: &Path) -> io::Result<()> {
    Ok(rustix::fs::mkfifoat(rustix::fs::CWD, path, 0o600.into())?)
}

pub(crate) fn parent_of(process: Pid) -> Option<Pid> {
    let status = fs::read_to_string(format!("/proc/{}/stat", process.as_raw_pid())).ok()?;
    Pid::from_raw(status.rsplit_once(") ")?.1.split(' ').nth(1)?.parse().ok()?)
}

/// Signals a process in another namespace of process ids, given its directory in that `/proc`.
pub(crate) fn signal_in_namespace(process_dir: &Path, signal: Signal) -> io::Result<()> {
    Ok(pidfd_send_signal(File::open(process_dir)?, signal)?)
}
