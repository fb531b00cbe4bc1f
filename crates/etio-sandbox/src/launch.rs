//! One sandboxed command while it runs.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::Duration;

use etio_process::{Child, ScratchDir, Usage};

use crate::Observed;

/// A backend's handle on a command that it has confined.
pub(crate) trait Monitor: Send + Sync {
    /// Sets up a child that was just spawned.
    fn adopt(&self, child: Child) -> Child {
        child
    }

    fn start_clock(&self, child: &Child) -> io::Result<NetClock>;

    /// What the command has been seen to do so far.
    fn observed(&self) -> Observed;

    /// Ends the command's processes, and waits for the last reports about them. A second call does
    /// nothing.
    fn stop(&mut self);

    /// The step at which the command could not be confined, if any.
    fn failed_step(&self) -> Option<String> {
        None
    }
}

/// A handle on one confined command. Keep it while the command runs, because dropping it kills the
/// command.
pub struct Launch {
    monitor: Option<Box<dyn Monitor>>,
    dirs: Vec<ScratchDir>,
}

impl Launch {
    /// For a command that runs with the user's full rights.
    pub fn unconfined() -> Self {
        Self { monitor: None, dirs: Vec::new() }
    }

    pub(crate) fn new(monitor: impl Monitor + 'static) -> Self {
        Self { monitor: Some(Box::new(monitor)), dirs: Vec::new() }
    }

    /// Keeps a directory until the command has ended.
    pub(crate) fn holding(mut self, dir: ScratchDir) -> Self {
        self.dirs.push(dir);
        self
    }

    /// Like [`Child::spawn`], but the returned child accepts process ids as the command sees them
    /// in its namespace.
    pub fn spawn(&self, command: Command) -> io::Result<Child> {
        let child = Child::spawn(command)?;
        Ok(match &self.monitor {
            Some(monitor) => monitor.adopt(child),
            None => child,
        })
    }

    /// Starts timing the child that this launch has just spawned.
    pub fn start_clock(&self, child: &Child) -> io::Result<NetClock> {
        self.monitor.as_ref().map_or(Ok(NetClock::wall()), |monitor| monitor.start_clock(child))
    }

    /// What the command has been seen to do so far.
    pub fn observed(&self) -> Observed {
        self.monitor.as_ref().map(|monitor| monitor.observed()).unwrap_or_default()
    }

    /// Kills the command's remaining processes, and returns all observations.
    pub fn finish(mut self) -> Observed {
        self.stop();
        self.observed()
    }

    fn stop(&mut self) {
        if let Some(monitor) = &mut self.monitor {
            monitor.stop();
        }
    }
}

impl Drop for Launch {
    fn drop(&mut self) {
        self.stop();
    }
}

/// Measures how long a command would take if it never had to wait for a CPU core.
pub struct NetClock(Box<dyn FnOnce(Usage) -> Duration + Send>);

impl NetClock {
    pub(crate) fn new(finish: impl FnOnce(Usage) -> Duration + Send + 'static) -> Self {
        Self(Box::new(finish))
    }

    /// A plain wall clock, for systems that do not show whether a thread sleeps or waits for a
    /// core.
    pub(crate) fn wall() -> Self {
        Self::new(|usage| usage.wall)
    }

    /// Returns the measured time. Call it after the launch has finished, with the `usage` of its
    /// child.
    pub fn finish(self, usage: Usage) -> Duration {
        self.0(usage)
    }
}

/// Confines and runs a shell that does nothing. The error names the step that failed.
pub(crate) fn run_empty_shell(
    confine: impl FnOnce(&mut Command) -> io::Result<Launch>,
) -> io::Result<()> {
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", ":"]).current_dir("/");
    let mut launch = confine(&mut shell)?;
    shell.process_group(0).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    let status = shell.status();
    launch.stop();
    match (status, launch.monitor.as_ref().and_then(|monitor| monitor.failed_step())) {
        (Ok(status), None) if status.success() => Ok(()),
        (Ok(status), None) => Err(io::Error::other(format!("a shell ended with {status}"))),
        (Ok(_), Some(step)) => Err(io::Error::other(step)),
        (Err(error), Some(step)) => Err(io::Error::other(format!("{step}: {error}"))),
        (Err(error), None) => Err(error),
    }
}
