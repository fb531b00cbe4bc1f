//! The calls that differ between operating systems, for macOS.
//!
//! They use only POSIX programs, so the tests of this module also run on Linux.

use std::io;
use std::path::Path;
use std::process::Command;

use rustix::process::{Pid, Signal};

/// Creates a named pipe that only the user may open.
pub fn make_pipe(path: &Path) -> io::Result<()> {
    let output = Command::new("/usr/bin/mkfifo").args(["-m", "600"]).arg(path).output()?;
    if output.status.success() {
        Ok(())
    } else {
        Err(io::Error::other(String::from_utf8_lossy(&output.stderr).trim().to_owned()))
    }
}

pub(crate) fn parent_of(process: Pid) -> Option<Pid> {
    let id = process.as_raw_pid().to_string();
    let output = Command::new("/bin/ps").args(["-o", "ppid=", "-p", &id]).output().ok()?;
    Pid::from_raw(str::from_utf8(&output.stdout).ok()?.trim().parse().ok()?)
}

/// macOS has no namespaces.
pub(crate) fn signal_in_namespace(_: &Path, _: Signal) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::{FileTypeExt, PermissionsExt};

    use rustix::process::{getpid, getppid};

    use super::*;

    #[test]
    fn a_pipe_is_private_and_is_not_made_twice() {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("pipe");
        make_pipe(&path).unwrap();
        let metadata = path.metadata().unwrap();
        assert!(metadata.file_type().is_fifo());
        assert_eq!(metadata.permissions().mode() & 0o777, 0o600);
        assert!(make_pipe(&path).is_err());
    }

    #[test]
    fn the_parent_of_a_process_is_found() {
        assert_eq!(parent_of(getpid()), getppid());
    }
}
