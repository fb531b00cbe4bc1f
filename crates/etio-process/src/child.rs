//! A running command whose output is passed on line by line.

use std::io;
use std::path::PathBuf;
use std::process::{Command, ExitStatus, Stdio};
use std::time::Duration;

use etio_core::{Interrupted, Watcher};
use rustix::process::{Pid, Signal, getpgid, kill_process, test_kill_process};

use crate::output::Output;
use crate::platform;
use crate::process_group::{POLLING_INTERVAL, ProcessGroup};
use crate::usage::Usage;

/// After Ctrl-C a test runner gets this long to tear its fixtures down.
const GRACE_PERIOD: Duration = Duration::from_secs(2);
/// A daemon that left the process group may hold the output open for ever.
const MAX_WAIT_FOR_OUTPUT: Duration = Duration::from_millis(200);
const SHOWN_LINES: usize = 15;

/// A running command in a process group of its own, with no input and its output captured.
/// The whole group is killed when this is dropped, or when etio dies.
pub struct Child {
    group: ProcessGroup,
    output: Output,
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

/// The last lines of a program's output, as text to append to a sentence that has no full stop.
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
        command.stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer);
        let (group, ()) = ProcessGroup::spawn(command, |_| {})?;
        Ok(Self { group, output: Output::read(reader), own_ids: None })
    }

    /// For a command in a namespace of process ids. Its processes are then named by their ids there.
    pub fn with_own_ids(self, proc_dir: PathBuf) -> Self {
        Self { own_ids: Some(proc_dir), ..self }
    }

    /// The id of the command's first process, as etio sees it.
    pub fn id(&self) -> u32 {
        self.group.id.as_raw_pid().unsigned_abs()
    }

    /// Waits a moment, and tells whether the command still runs.
    pub fn is_running(&mut self, watcher: &dyn Watcher) -> Result<bool, Interrupted> {
        if let Err(interrupted) = watcher.check() {
            self.group.signal(Signal::INT);
            self.group.has_ended_within(GRACE_PERIOD);
            return Err(interrupted);
        }
        self.output.drain(Duration::ZERO, watcher);
        Ok(!self.group.has_ended_within(POLLING_INTERVAL))
    }

    /// Kills the whole group.
    pub fn kill(&self) {
        self.group.signal(Signal::KILL);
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

    /// Kills one process of the group or a descendant of one, since runners such as nextest give each
    /// test a group of its own. An id that was reported from a container may belong to an unrelated
    /// process here, so for any other id the whole group is killed instead.
    pub fn kill_one(&self, process: i32) {
        let is_own = |&process: &Pid| {
            let mut ancestors =
                std::iter::successors(Some(process), |&child| platform::parent_of(child));
            ancestors.any(|ancestor| getpgid(Some(ancestor)) == Ok(self.group.id))
        };
        if self.own_ids.is_some() || Pid::from_raw(process).as_ref().is_some_and(is_own) {
            self.signal_one(process, Signal::KILL);
        } else {
            self.kill();
        }
    }

    /// The only failure is that the process is gone already.
    fn signal_one(&self, process: i32, signal: Signal) {
        match &self.own_ids {
            Some(dir) => {
                drop(platform::signal_in_namespace(&dir.join(process.to_string()), signal))
            }
            None => drop(Pid::from_raw(process).map(|process| kill_process(process, signal))),
        }
    }

    /// Waits for the command to end, and kills what it left running.
    pub fn wait(mut self, watcher: &dyn Watcher) -> Result<Ended, Interrupted> {
        while self.is_running(watcher)? {}
        let (status, usage) = self.group.status.unwrap_or_default();
        drop(self.group);
        self.output.drain(MAX_WAIT_FOR_OUTPUT, watcher);
        Ok(Ended { status, output: self.output.into_tail(), usage })
    }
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
