//! Measures how long a command would take if it never had to wait for a CPU core.
//!
//! That duration is the command's CPU time, plus the time during which all its threads sleep. The
//! kernel does not count the latter, so the threads' states are sampled.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::thread;
use std::time::{Duration, Instant};

use crate::NetClock;
use crate::linux::supervisor::{Reports, THREAD_NAME};

const MIN_INTERVAL: Duration = Duration::from_millis(1);
/// The sampling interval is the elapsed time divided by this number, so it grows for a long
/// command.
const RESOLUTION: u32 = 300;

/// Times this process and all below it. With the `reports` of a supervisor, the process is the
/// reaper. Otherwise it is the command itself.
pub(super) fn start_clock(process: u32, reports: Option<&Arc<Reports>>) -> io::Result<NetClock> {
    let reports = reports.cloned();
    let is_reaper = reports.is_some();
    let (stop, stopped) = channel::<()>();
    let thread = thread::Builder::new().spawn(move || {
        let mut sampler =
            Sampler { process, is_reaper, supervisors: supervisors(), last_runnable: None };
        let began = Instant::now();
        let mut slept = Duration::ZERO;
        let mut last_sample = began;
        let mut was_asleep = false;
        let interval = || MIN_INTERVAL.max(began.elapsed() / RESOLUTION);
        while stopped.recv_timeout(interval()) == Err(RecvTimeoutError::Timeout) {
            let is_asleep = sampler.is_asleep();
            let now = Instant::now();
            slept += (now - last_sample) * (u32::from(was_asleep) + u32::from(is_asleep)) / 2;
            last_sample = now;
            was_asleep = is_asleep;
        }
        slept
    })?;
    Ok(NetClock::new(move |usage| {
        drop(stop);
        let slept = thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        let cpu = reports.and_then(|it| it.cpu_time.get().copied()).unwrap_or(usage.cpu);
        // Parallel threads can use more CPU time than the wall time.
        usage.wall.min(cpu + slept)
    }))
}

/// Samples the threads of a process tree. Each thread is identified by its directory in `/proc`.
struct Sampler {
    process: u32,
    is_reaper: bool,
    supervisors: Vec<PathBuf>,
    /// The last thread that was found runnable. It probably still is, which saves a walk over all
    /// threads.
    last_runnable: Option<PathBuf>,
}

impl Sampler {
    /// Whether the command sleeps by itself. Waiting for the supervisor is the sandbox's overhead,
    /// and does not count. The second check finds a thread that woke up during the first.
    fn is_asleep(&mut self) -> bool {
        self.are_all_asleep()
            && !self.supervisors.iter().any(|thread| is_runnable(thread))
            && self.are_all_asleep()
    }

    /// False once the command has ended, while the sandbox is taken down.
    fn are_all_asleep(&mut self) -> bool {
        if self.last_runnable.as_deref().is_some_and(is_runnable) {
            return false;
        }
        let mut processes = vec![self.process.to_string()];
        let mut sleepers = 0;
        while let Some(process) = processes.pop() {
            for thread in threads_of(&process) {
                if is_runnable(&thread) {
                    self.last_runnable = Some(thread);
                    return false;
                }
                sleepers += 1;
                let children = fs::read_to_string(thread.join("children")).unwrap_or_default();
                processes.extend(children.split_whitespace().map(str::to_owned));
            }
        }
        sleepers > usize::from(self.is_reaper)
    }
}

fn threads_of(process: &str) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = fs::read_dir(format!("/proc/{process}/task"));
    entries.into_iter().flatten().flatten().map(|entry| entry.path())
}

fn supervisors() -> Vec<PathBuf> {
    let name = |thread: &Path| fs::read_to_string(thread.join("comm")).unwrap_or_default();
    threads_of("self").filter(|thread| name(thread).trim_end() == THREAD_NAME).collect()
}

fn is_runnable(thread: &Path) -> bool {
    let status = fs::read(thread.join("stat")).unwrap_or_default();
    // The state follows the name, which is in parentheses and may hold any byte.
    let end_of_name = status.iter().rposition(|&byte| byte == b')');
    end_of_name.and_then(|end| status.get(end + 2)) == Some(&b'R')
}
