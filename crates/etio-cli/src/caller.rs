//! The channel from a running command to the program that started it as a [`crate::Call`].

use std::io::{self, Write};
use std::mem;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::mpsc::{SyncSender, sync_channel};

use anyhow::Result;
use etio_core::Interrupted;
use serde::Serialize;

pub enum Event {
    /// The arguments were accepted, and output follows.
    Started,
    /// One or more complete lines of the result.
    Output(Vec<u8>),
    /// The title of the step that begins.
    Stage(String),
    /// A line that the `etio` program would show only with `--verbose`.
    Detail(String),
    Warning(String),
    /// A warning about an item of a batch that could still be analysed.
    MinorWarning(String),
    /// Asks the caller's filter whether to analyse a commit, which is given as JSON. The command
    /// waits for the reply.
    FilterRequest(Vec<u8>, SyncSender<bool>),
    /// The last event. `Ok(false)` means that some items failed.
    Ended(Result<bool, Failure>),
}

/// Why a command could not run.
pub struct Failure {
    pub message: String,
    /// Whether the arguments were wrong.
    pub is_usage: bool,
}

/// The calling program, as the command sees it.
pub(crate) struct Caller {
    pub(crate) events: SyncSender<Event>,
    pub(crate) is_stopped: Arc<AtomicBool>,
    pub(crate) has_filter: bool,
    pub(crate) has_analyser: bool,
}

impl Caller {
    pub(crate) fn send(&self, event: Event) {
        // Sending fails only if the `Call` was dropped, and dropping it also stops the command.
        let _ = self.events.send(event);
    }

    pub(crate) fn filter_accepts(&self, item: &impl Serialize) -> Result<bool> {
        let (sender, reply) = sync_channel(1);
        self.send(Event::FilterRequest(serde_json::to_vec(item)?, sender));
        Ok(reply.recv().map_err(|_| Interrupted)?)
    }

    /// Sends what `render` writes as [`Event::Output`].
    pub(crate) fn deliver<T>(&self, render: impl FnOnce(&mut dyn Write) -> Result<T>) -> Result<T> {
        self.send(Event::Started);
        let mut out = EventWriter { caller: self, buffer: Vec::new() };
        let rendered = render(&mut out)?;
        out.flush()?;
        Ok(rendered)
    }
}

/// Sends one event for each flush. Commands flush between items, so no item is split in two.
struct EventWriter<'a> {
    caller: &'a Caller,
    buffer: Vec<u8>,
}

impl Write for EventWriter<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.buffer.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        if !self.buffer.is_empty() {
            self.caller.send(Event::Output(mem::take(&mut self.buffer)));
        }
        Ok(())
    }
}
