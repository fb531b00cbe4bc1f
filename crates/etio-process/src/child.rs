//! A command, with every process that it starts.

use std::fs::File;
use std::io;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::thread;
use std::time::{Duration, Instant};

use etio_core::{Interrupted, Watcher};
use rustix::process::{
    Pid, Signal, getpgid, kill_process, kill_process_group, pidfd_send_signal, test_kill_process,
};

use crate::cleanup::CleanupGuard;
use crate::output::Output;
use crate::usage::{self, Usage};

pub(crate) const TICK: Duration = Duration::from_millis(25);
/// After Ctrl-C a test runner gets this long to tear its fixtures down.
const GRACE: Duration = Duration::from_secs(2);
/// A daemon that left the process group may hold the output open for ever.
const LAST_OUTPUT: Duration = Duration::from_millis(200);
const SHOWN_LINES: usize = 15;

/// A running command in a process group of its own, with no input and its output captured.
/// The whole group is killed when this is dropped, or when etio dies.
pub struct Child {
    group: Pid,
    exit: Receiver<(ExitStatus, Usage)>,
    status: Option<(ExitStatus, Usage)>,
    output: Output,
    guard: CleanupGuard,
    /// The command's own `/proc`, if it has process ids of its own.
    own_ids: Option<PathBuf>,
}

/// How a command ended.
#[derive(Debug, Default)]
pub struct Ended {
    pub status: ExitStatus,
    /// The last lines of standard output and standard error, as they were interleaved.
    pub output: String,
    pub usage: Usage,
}

impl Ended {
    pub fn quote_output(&self) -> String {
        quote_output(&self.output)
    }
}

/// The end of a program's output, to follow a sentence.
pub fn quote_output(output: &str) -> String {
    let lines: Vec<_> = output.lines().filter(|line| !line.trim().is_empty()).collect();
    match &lines[lines.len().saturating_sub(SHOWN_LINES)..] {
        [] => String::new(),
        last => format!(". It ended with:\n  | {}", last.join("\n  | ")),
    }
}

impl Child {
    pub fn spawn(mut command: Command) -> io::Result<Self> {
        let (reader, writer) = io::pipe()?;
        command.stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer).process_group(0);
        let mut child = command.spawn()?;
        let (group, began) = (Pid::from_child(&child), Instant::now());
        let guard = CleanupGuard::spawn(r#"kill -s KILL -- "-$1""#, child.id().to_string())
            .inspect_err(|_| drop(child.kill()))?;
        let (sender, exit) = channel();
        thread::spawn(move || usage::wait(child, began).map(|ended| sender.send(ended)));
        Ok(Self { group, exit, status: None, output: Output::read(reader), guard, own_ids: None })
    }

    /// For a command in a namespace of process ids. Its processes are then named by their ids there.
    pub fn with_own_ids(self, proc_dir: PathBuf) -> Self {
        Self { own_ids: Some(proc_dir), ..self }
    }

    /// That of its first process, as etio sees it.
    pub fn id(&self) -> u32 {
        self.group.as_raw_pid().unsigned_abs()
    }

    /// Waits a moment, and tells whether the command still runs.
    pub fn is_running(&mut self, watcher: &dyn Watcher) -> Result<bool, Interrupted> {
        if let Err(interrupted) = watcher.check() {
            self.signal(Signal::INT);
            let _ = self.exit.recv_timeout(GRACE);
            return Err(interrupted);
        }
        self.output.drain(Duration::ZERO, watcher);
        match self.exit.recv_timeout(TICK) {
            Ok(status) => self.status = Some(status),
            Err(RecvTimeoutError::Timeout) => return Ok(true),
            Err(RecvTimeoutError::Disconnected) => {}
        }
        Ok(false)
    }

    /// Kills the whole group.
    pub fn kill(&self) {
        self.signal(Signal::KILL);
    }

    /// Whether this process is alive, as far as etio can see.
    pub fn is_alive(&self, process: i32) -> bool {
        match &self.own_ids {
            Some(dir) => dir.join(process.to_string()).exists(),
            None => Pid::from_raw(process).is_some_and(|it| test_kill_process(it).is_ok()),
        }
    }

    /// Sends `SIGURG`, which a process ignores unless it listens for it.
    pub fn send_sigurg(&self, process: i32) {
        self.signal_one(process, Signal::URG);
    }

    /// Kills one process of the group or below it. An id from elsewhere, such as a container, may be a
    /// stranger's here, so then the whole group goes instead.
    pub fn kill_one(&self, process: i32) {
        let is_own = |&process: &Pid| {
            let mut ancestors = std::iter::successors(Some(process), |&child| parent_of(child));
            ancestors.any(|ancestor| getpgid(Some(ancestor)) == Ok(self.group))
        };
        if self.own_ids.is_some() || Pid::from_raw(process).as_ref().is_some_and(is_own) {
            self.signal_one(process, Signal::KILL);
        } else {
            self.kill();
        }
    }

    fn signal_one(&self, process: i32, signal: Signal) {
        // The only failure is that the process is gone already.
        match &self.own_ids {
            Some(dir) => {
                let own_dir = File::open(dir.join(process.to_string()));
                let _ = own_dir.map(|dir| pidfd_send_signal(dir, signal));
            }
            None => drop(Pid::from_raw(process).map(|process| kill_process(process, signal))),
        }
    }

    /// Waits for the command to end, and kills what it left running.
    pub fn wait(mut self, watcher: &dyn Watcher) -> Result<Ended, Interrupted> {
        while self.is_running(watcher)? {}
        drop(self.guard);
        self.output.drain(LAST_OUTPUT, watcher);
        let (status, usage) = self.status.unwrap_or_default();
        Ok(Ended { status, output: self.output.into_tail(), usage })
    }

    fn signal(&self, signal: Signal) {
        // The only failure is that the group is gone already.
        let _ = kill_process_group(self.group, signal);
    }
}

/// Known on Linux only. Runners such as nextest give each test a group of its own.
fn parent_of(process: Pid) -> Option<Pid> {
    let status = std::fs::read_to_string(format!("/proc/{}/stat", process.as_raw_pid())).ok()?;
    Pid::from_raw(status.rsplit_once(") ")?.1.split(' ').nth(1)?.parse().ok()?)
}

#[cfg(test)]
mod tests {
    use etio_core::Unwatched;

    use super::*;

    fn shell(script: &str) -> Child {
        let mut command = Command::new("sh");
        command.args(["-c", script]);
        Child::spawn(command).unwrap()
    }

    #[test]
    fn keeps_the_status_and_the_end_of_both_streams() {
        let ended = shell("seq 100000; echo last >&2; exit 7").wait(&Unwatched).unwrap();
        assert_eq!(ended.status.code(), Some(7));
        assert!(ended.output.ends_with("100000\nlast\n"));
        assert_eq!(ended.output.lines().count(), 200);
    }

    #[test]
    fn an_interruption_ends_the_wait() {
        struct Impatient;
        impl Watcher for Impatient {
            fn check(&self) -> Result<(), Interrupted> {
                Err(Interrupted)
            }
        }
        assert_eq!(shell("sleep 1000").wait(&Impatient).unwrap_err(), Interrupted);
    }
}
