//! A command together with every process that it starts. All child processes of tests run in one.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::{self, Command, ExitStatus};
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::thread;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process_group};

use crate::cleanup::CleanupGuard;
use crate::usage::{self, Usage};

/// How often a wait checks whether it should stop.
pub(crate) const POLLING_INTERVAL: Duration = Duration::from_millis(25);

/// The whole group is killed when this is dropped, or when etio dies.
pub(crate) struct ProcessGroup {
    pub(crate) id: Pid,
    exit: Receiver<(ExitStatus, Usage)>,
    /// Set once the command's first process has ended.
    pub(crate) status: Option<(ExitStatus, Usage)>,
    _guard: CleanupGuard,
}

impl ProcessGroup {
    /// `take_pipes` gets the new process, and takes those of its streams that the command pipes.
    pub(crate) fn spawn<T>(
        mut command: Command,
        take_pipes: impl FnOnce(&mut process::Child) -> T,
    ) -> io::Result<(Self, T)> {
        let mut child = command.process_group(0).spawn()?;
        let began = Instant::now();
        let id = Pid::from_child(&child);
        let guard = CleanupGuard::spawn(r#"kill -s KILL -- "-$1""#, child.id().to_string())
            .inspect_err(|_| drop(child.kill()))?;
        let pipes = take_pipes(&mut child);
        let (sender, exit) = channel();
        thread::spawn(move || usage::wait(child, began).map(|ended| sender.send(ended)));
        Ok((Self { id, exit, status: None, _guard: guard }, pipes))
    }

    /// Waits up to `limit` for the command's first process to end, and tells whether it has.
    pub(crate) fn has_ended_within(&mut self, limit: Duration) -> bool {
        match self.exit.recv_timeout(limit) {
            Ok(status) => self.status = Some(status),
            Err(RecvTimeoutError::Timeout) => return false,
            Err(RecvTimeoutError::Disconnected) => {}
        }
        true
    }

    pub(crate) fn signal(&self, signal: Signal) {
        // The only failure is that the group is gone already.
        let _ = kill_process_group(self.id, signal);
    }
}
