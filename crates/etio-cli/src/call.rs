//! Runs a command inside another program. The command prints nothing and leaves the state of the
//! process alone: the working directory, the signal handlers and rayon's global thread pool.

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError, sync_channel};
use std::time::Duration;
use std::{env, io, thread};

use anyhow::{Context as _, Result};

use crate::caller::{Caller, Event, Failure};
use crate::command_line::CommandLine;
use crate::commands::Command;
use crate::console::Console;
use crate::context::Context;
use crate::status::{CLEAN_UP_TIME, Status, Usage, message_with_causes};

/// The command pauses while the caller has this many events left to read.
const MAX_QUEUED_EVENTS: usize = 32;
/// The usual stack size of a main thread, which is what the `etio` program runs commands on.
const STACK_BYTES: usize = 8 << 20;

/// A command that runs on its own threads. Dropping the `Call` stops the command.
pub struct Call {
    events: Receiver<Event>,
    is_stopped: Arc<AtomicBool>,
}

impl Call {
    /// `args` is a command line without the program's name. The two flags apply to `changes`: with
    /// `has_filter` the caller gets an [`Event::FilterRequest`] for each commit, and with
    /// `has_analyser` the output has a full description of each revision.
    pub fn start(args: Vec<OsString>, has_filter: bool, has_analyser: bool) -> io::Result<Self> {
        let (sender, events) = sync_channel(MAX_QUEUED_EVENTS);
        let is_stopped = Arc::default();
        let caller = Caller {
            events: sender.clone(),
            is_stopped: Arc::clone(&is_stopped),
            has_filter,
            has_analyser,
        };
        thread::Builder::new().name("etio".to_owned()).spawn(move || {
            let console = Console::for_caller(caller);
            let result = run(args, &console).map_err(|error| Failure {
                message: console.masked(&message_with_causes(&error)),
                is_usage: error.is::<Usage>(),
            });
            etio_process::wait_for_removals(CLEAN_UP_TIME);
            let _ = sender.send(Event::Ended(result.map(|status| status == Status::Done)));
        })?;
        Ok(Self { events, is_stopped })
    }

    /// Returns `None` if no event arrives within the timeout.
    pub fn next_event(&self, timeout: Duration) -> Option<Event> {
        match self.events.recv_timeout(timeout) {
            Ok(event) => Some(event),
            Err(RecvTimeoutError::Timeout) => None,
            // The thread ended without its last event, so it must have panicked.
            Err(RecvTimeoutError::Disconnected) => {
                let message = "the analysis crashed because of a defect in etio".to_owned();
                Some(Event::Ended(Err(Failure { message, is_usage: false })))
            }
        }
    }

    /// Asks the command to stop. When [`Event::Ended`] arrives, its child processes have exited
    /// and its scratch directories are removed, except for large ones.
    pub fn stop(&self) {
        self.is_stopped.store(true, Ordering::Relaxed);
    }
}

impl Drop for Call {
    fn drop(&mut self) {
        self.stop();
    }
}

fn run(args: Vec<OsString>, console: &Console) -> Result<Status> {
    let CommandLine { global, command } = CommandLine::<Command>::from_args(args)?;
    let mut dir = env::current_dir().context("cannot find the working directory")?;
    for step in &global.dirs {
        // The final `.` makes the call fail if the path is a file.
        let next = dir.join(step).join(".").canonicalize();
        dir = next.with_context(|| format!("cannot change directory to {}", step.display()))?;
    }
    let threads = global.jobs.map_or(0, NonZeroUsize::get);
    let pool =
        rayon::ThreadPoolBuilder::new().num_threads(threads).stack_size(STACK_BYTES).build()?;
    pool.install(|| command.run(&Context::new(dir, global, console)?))
}
