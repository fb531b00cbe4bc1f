//! Clean-up that happens however etio ends.

use std::ffi::OsStr;
use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

/// A shell that waits on a pipe from etio, and does one chore when the pipe closes.
///
/// Dropping it closes the pipe. So does the kernel after `kill -9`, when no destructor runs.
#[derive(Debug)]
pub(crate) struct CleanupGuard(Child);

impl CleanupGuard {
    /// `chore` is a shell script, which finds `subject` in `$1`, and what it was last told in
    /// `$told`.
    pub(crate) fn spawn(chore: &'static str, subject: impl AsRef<OsStr>) -> io::Result<Self> {
        Command::new("/bin/sh")
            .args([
                "-c",
                &format!("while read -r line; do told=$line; done; {chore}"),
                "etio-cleanup",
            ])
            .arg(subject)
            .current_dir("/")
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            // Out of reach of a signal to etio's own group, such as Ctrl-C.
            .process_group(0)
            .spawn()
            .map(Self)
    }

    /// Has the chore begin now, without waiting for its end.
    pub(crate) fn start_cleanup(&mut self) {
        self.0.stdin = None;
    }

    pub(crate) fn is_done(&mut self) -> bool {
        !matches!(self.0.try_wait(), Ok(None))
    }

    pub(crate) fn tell(&mut self, line: &str) {
        let _ = self.0.stdin.as_mut().map(|pipe| pipe.write_all(format!("{line}\n").as_bytes()));
    }
}

impl Drop for CleanupGuard {
    fn drop(&mut self) {
        // Waiting closes the pipe first. If it fails, nobody is left to tell.
        let _ = self.0.wait();
    }
}
