//! Many short runs, one after another, each with its input and its whole output.

use std::io::{self, Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::thread;
use std::time::{Duration, Instant};

use etio_core::Watcher;
use rustix::process::{Pid, Signal, kill_process_group};

use crate::child::TICK;
use crate::cleanup::CleanupGuard;

const MAX_STDOUT: u64 = 64 << 20;
const MAX_STDERR: u64 = 64 << 10;
/// A daemon that left the process group may hold a pipe open for ever.
const OUTPUT_PATIENCE: Duration = Duration::from_secs(5);

/// It costs less for each run than a [`crate::Child`], since one guard serves all.
pub struct Runner(CleanupGuard);

#[derive(Debug)]
pub struct Finished {
    /// `None` if it ran out of time.
    pub status: Option<ExitStatus>,
    /// Up to 64 MiB.
    pub stdout: Vec<u8>,
    /// Up to 64 KiB.
    pub stderr: Vec<u8>,
}

impl Runner {
    pub fn new() -> io::Result<Self> {
        CleanupGuard::spawn(r#"[ -z "$told" ] || kill -s KILL -- "-$told""#, "").map(Self)
    }

    /// Ends the command and all that it started after `timeout`, or once the watcher says stop.
    pub fn run(
        &mut self,
        mut command: Command,
        stdin: Vec<u8>,
        timeout: Duration,
        watcher: &dyn Watcher,
    ) -> io::Result<Finished> {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let (mut child, began) = (command.process_group(0).spawn()?, Instant::now());
        let group = Pid::from_child(&child);
        self.0.tell(&child.id().to_string());
        if let Some(mut pipe) = child.stdin.take().filter(|_| !stdin.is_empty()) {
            // A program need not read all of its input.
            thread::spawn(move || pipe.write_all(&stdin));
        }
        let stdout = collect(child.stdout.take(), MAX_STDOUT);
        let stderr = collect(child.stderr.take(), MAX_STDERR);
        let (sender, exit) = channel();
        thread::spawn(move || child.wait().map(|status| sender.send(status)));
        let mut status = None;
        while status.is_none() && began.elapsed() < timeout && watcher.check().is_ok() {
            status = exit.recv_timeout(TICK).ok();
        }
        // The only failure is that the group is gone already.
        let _ = kill_process_group(group, Signal::KILL);
        self.0.tell("");
        if status.is_none() {
            let _ = exit.recv();
        }
        let all = |pipe: Receiver<Vec<u8>>| pipe.recv_timeout(OUTPUT_PATIENCE).unwrap_or_default();
        Ok(Finished { status, stdout: all(stdout), stderr: all(stderr) })
    }
}

fn collect(pipe: Option<impl Read + Send + 'static>, most: u64) -> Receiver<Vec<u8>> {
    let (sender, receiver) = channel();
    thread::spawn(move || {
        let (mut pipe, mut kept) = (pipe?, Vec::new());
        let _ = pipe.by_ref().take(most).read_to_end(&mut kept);
        let _ = io::copy(&mut pipe, &mut io::sink());
        sender.send(kept).ok()
    });
    receiver
}

#[cfg(test)]
mod tests {
    use etio_core::Unwatched;

    use super::*;

    #[test]
    fn a_run_that_hangs_keeps_its_output_and_the_next_is_whole() {
        let mut runner = Runner::new().unwrap();
        let mut run = |script, seconds| {
            let mut shell = Command::new("sh");
            shell.args(["-c", script]);
            runner.run(shell, b"in".to_vec(), Duration::from_secs(seconds), &Unwatched).unwrap()
        };
        let hung = run("cat; sleep 1000", 1);
        assert_eq!((hung.status, &*hung.stdout), (None, &b"in"[..]));
        let failed = run("cat >&2; exit 3", 100);
        assert_eq!((failed.status.unwrap().code(), &*failed.stderr), (Some(3), &b"in"[..]));
    }
}
