//! A command that runs inside another program. It prints nothing, and changes nothing that the
//! process shares: not the working directory, a signal handler or rayon's global pool.

use std::ffi::OsString;
use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError, SyncSender, sync_channel};
use std::time::Duration;
use std::{env, mem, thread};

use anyhow::{Context as _, Result};
use etio_core::Interrupted;
use serde::Serialize;

use crate::arguments::Arguments;
use crate::console::Console;
use crate::context::Context;
use crate::status::{Status, Usage, in_one_sentence};

/// The work waits for a caller that is so far behind.
const EVENTS_AHEAD: usize = 32;
/// What the main thread of a program has.
const STACK_BYTES: usize = 8 << 20;

/// A command at work on threads of its own. Dropping it stops them.
pub struct Call {
    events: Receiver<Event>,
    is_stopped: Arc<AtomicBool>,
}

pub enum Event {
    /// The arguments are good, and output follows.
    Begun,
    /// Whole lines.
    Output(Vec<u8>),
    Stage(String),
    Detail(String),
    Warning(String),
    /// A lesser warning about one item of a batch.
    Remark(String),
    /// A commit as JSON, and where to say whether it is wanted.
    Question(Vec<u8>, SyncSender<bool>),
    /// The last event. False if some items failed.
    Ended(Result<bool, Failure>),
}

pub struct Failure {
    pub message: String,
    pub is_usage: bool,
}

/// The command's end of a [`Call`].
pub(crate) struct Caller {
    events: SyncSender<Event>,
    pub(crate) is_stopped: Arc<AtomicBool>,
    pub(crate) filters: bool,
    pub(crate) analyses: bool,
}

impl Call {
    /// The words are a command line without the program's name. For `changes`, a caller that
    /// `filters` gets questions, and one that `analyses` gets whole revisions as output.
    pub fn start(words: Vec<OsString>, filters: bool, analyses: bool) -> io::Result<Self> {
        let ((sender, events), is_stopped) = (sync_channel(EVENTS_AHEAD), Arc::default());
        let caller = Caller {
            events: sender.clone(),
            is_stopped: Arc::clone(&is_stopped),
            filters,
            analyses,
        };
        thread::Builder::new().name("etio".to_owned()).spawn(move || {
            let console = Console::of(caller);
            let ended = run(words, &console).map_err(|error| Failure {
                message: console.masked(&in_one_sentence(&error)),
                is_usage: error.is::<Usage>(),
            });
            etio_process::wait_for_removals(crate::CLEAN_UP_TIME);
            sender.send(Event::Ended(ended.map(|status| status == Status::Done))).is_ok()
        })?;
        Ok(Self { events, is_stopped })
    }

    /// `None` if nothing happens in that time.
    pub fn next_event(&self, patience: Duration) -> Option<Event> {
        match self.events.recv_timeout(patience) {
            Ok(event) => Some(event),
            Err(RecvTimeoutError::Timeout) => None,
            Err(RecvTimeoutError::Disconnected) => {
                let message = "the analysis met a defect of its own".to_owned();
                Some(Event::Ended(Err(Failure { message, is_usage: false })))
            }
        }
    }

    /// By [`Event::Ended`], its child processes are gone, and so are all but large scratch directories.
    pub fn stop(&self) {
        self.is_stopped.store(true, Ordering::Relaxed);
    }
}

impl Drop for Call {
    fn drop(&mut self) {
        self.stop();
    }
}

fn run(words: Vec<OsString>, console: &Console) -> Result<Status> {
    let Arguments { common, command } = parse(words)?;
    let mut dir = env::current_dir().context("cannot find the working directory")?;
    for step in &common.dirs {
        let cannot = || format!("cannot work in {}", step.display());
        dir = dir.join(step).join(".").canonicalize().with_context(cannot)?;
    }
    let threads = common.jobs.map_or(0, NonZeroUsize::get);
    let pool =
        rayon::ThreadPoolBuilder::new().num_threads(threads).stack_size(STACK_BYTES).build()?;
    pool.install(|| command.run(&Context::at(dir, common, console)?))
}

/// The error is the parser's first paragraph, and any tip.
pub(crate) fn parse(words: Vec<OsString>) -> Result<Arguments, Usage> {
    Arguments::read([OsString::from("etio")].into_iter().chain(words)).map_err(|error| {
        let text = error.to_string();
        let lines = text.trim_start_matches("error: ").lines().map(str::trim);
        let lines = lines.take_while(|it| !it.starts_with("Usage:") && !it.starts_with("For more"));
        Usage(Vec::from_iter(lines.filter(|line| !line.is_empty())).join(" "))
    })
}

impl Caller {
    pub(crate) fn tell(&self, event: Event) {
        // A caller that is gone has also stopped the work.
        let _ = self.events.send(event);
    }

    pub(crate) fn wants(&self, item: &impl Serialize) -> Result<bool> {
        let (reply, answer) = sync_channel(1);
        self.tell(Event::Question(serde_json::to_vec(item)?, reply));
        Ok(answer.recv().map_err(|_| Interrupted)?)
    }

    pub(crate) fn deliver<T>(&self, render: impl FnOnce(&mut dyn Write) -> Result<T>) -> Result<T> {
        self.tell(Event::Begun);
        let mut out = Outlet { caller: self, pending: Vec::new() };
        let rendered = render(&mut out)?;
        out.flush()?;
        Ok(rendered)
    }
}

/// Commands flush between items, so what it passes on is whole.
struct Outlet<'a> {
    caller: &'a Caller,
    pending: Vec<u8>,
}

impl Write for Outlet<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.pending.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        if !self.pending.is_empty() {
            self.caller.tell(Event::Output(mem::take(&mut self.pending)));
        }
        Ok(())
    }
}
