//! Clean-up that happens however etio ends.

use std::ffi::OsStr;
use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

/// A shell that waits on a pipe from etio, and runs a script when the pipe closes.
///
/// Dropping the guard closes the pipe. So does the kernel after `kill -9`, when no destructor runs.
#[derive(Debug)]
pub(crate) struct CleanupGuard(Child);

impl CleanupGuard {
    /// The script finds `argument` in `$1`. `$requested` is set if [`Self::start_cleanup`] started it.
    pub(crate) fn spawn(script: &'static str, argument: impl AsRef<OsStr>) -> io::Result<Self> {
        Command::new("/bin/sh")
            .args(["-c", &format!("read -r requested; {script}"), "etio-cleanup"])
            .arg(argument)
            .current_dir("/")
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            // A signal to etio's own group, such as Ctrl-C, must not reach the guard.
            .process_group(0)
            .spawn()
            .map(Self)
    }

    /// Starts the script now, without waiting for its end.
    pub(crate) fn start_cleanup(&mut self) {
        if let Some(mut pipe) = self.0.stdin.take() {
            // Writing fails only if the guard was killed, and then there is nothing to be done.
            let _ = pipe.write_all(b"yes\n");
        }
    }

    pub(crate) fn is_done(&mut self) -> bool {
        !matches!(self.0.try_wait(), Ok(None))
    }
}

impl Drop for CleanupGuard {
    fn drop(&mut self) {
        // On macOS a child of another thread may have inherited the pipe, so closing it is not enough.
        self.start_cleanup();
        let _ = self.0.wait();
    }
}
