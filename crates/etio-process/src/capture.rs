//! Runs a command with a given input, and keeps its whole output.

use std::io::{self, Read, Write};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::thread;
use std::time::{Duration, Instant};

use etio_core::Watcher;
use rustix::process::Signal;

use crate::process_group::{POLLING_INTERVAL, ProcessGroup};

const MAX_STDOUT: u64 = 64 << 20;
const MAX_STDERR: u64 = 64 << 10;
/// A daemon that left the process group may hold a pipe open for ever.
const MAX_WAIT_FOR_OUTPUT: Duration = Duration::from_secs(5);

#[derive(Debug)]
pub struct Finished {
    /// `None` if it ran out of time.
    pub status: Option<ExitStatus>,
    /// Up to 64 MiB.
    pub stdout: Vec<u8>,
    /// Up to 64 KiB.
    pub stderr: Vec<u8>,
}

/// Ends the command and all that it started after `timeout`, or once the watcher says stop.
pub fn run_with_input(
    mut command: Command,
    input: Vec<u8>,
    timeout: Duration,
    watcher: &dyn Watcher,
) -> io::Result<Finished> {
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let began = Instant::now();
    let (mut group, [stdout, stderr]) = ProcessGroup::spawn(command, |child| {
        if let Some(mut pipe) = child.stdin.take().filter(|_| !input.is_empty()) {
            // A program need not read all of its input, so the error is of no interest.
            thread::spawn(move || pipe.write_all(&input));
        }
        [collect(child.stdout.take(), MAX_STDOUT), collect(child.stderr.take(), MAX_STDERR)]
    })?;
    let may_continue = || began.elapsed() < timeout && watcher.check().is_ok();
    while !group.has_ended_within(POLLING_INTERVAL) && may_continue() {}
    let status = group.status.map(|(status, _)| status);
    group.signal(Signal::KILL);
    group.has_ended_within(Duration::MAX);
    let text = |pipe: Receiver<Vec<u8>>| pipe.recv_timeout(MAX_WAIT_FOR_OUTPUT).unwrap_or_default();
    Ok(Finished { status, stdout: text(stdout), stderr: text(stderr) })
}

fn collect(pipe: Option<impl Read + Send + 'static>, max_bytes: u64) -> Receiver<Vec<u8>> {
    let (sender, receiver) = channel();
    thread::spawn(move || {
        let mut pipe = pipe?;
        let mut kept = Vec::new();
        let _ = pipe.by_ref().take(max_bytes).read_to_end(&mut kept);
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
        let run = |script, seconds| {
            let mut shell = Command::new("sh");
            shell.args(["-c", script]);
            run_with_input(shell, b"in".to_vec(), Duration::from_secs(seconds), &Unwatched).unwrap()
        };
        let hung = run("cat; sleep 1000", 1);
        assert_eq!((hung.status, &*hung.stdout), (None, &b"in"[..]));
        let failed = run("cat >&2; exit 3", 100);
        assert_eq!((failed.status.unwrap().code(), &*failed.stderr), (Some(3), &b"in"[..]));
    }
}
