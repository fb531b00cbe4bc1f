//! Shows what `etio why` finds as it comes, with all that is private taken out.

use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, OnceLock, PoisonError};

use anyhow::Result;
use etio_core::{Interrupted, Watcher};
use etio_report::{json, why};
use etio_secrets::Secrets;
use etio_why::{Event, Events, Launch, LaunchResult, Update};

use crate::call;
use crate::context::Context;
use crate::privacy::Privacy;

pub(super) struct Updates<'a> {
    context: &'a Context<'a>,
    /// Each update is a line of the result. Otherwise the findings go to standard error, in words.
    are_json_lines: bool,
    /// Read once the user's own run has ended, since that may write private files.
    privacy: OnceLock<Privacy>,
    /// The lines for a file, which is written whole.
    held_back: Mutex<Vec<u8>>,
    /// Nobody reads the lines any more.
    is_closed: AtomicBool,
}

impl<'a> Updates<'a> {
    pub(super) fn new(context: &'a Context<'a>, are_json_lines: bool) -> Self {
        Self {
            context,
            are_json_lines,
            privacy: OnceLock::new(),
            held_back: Mutex::default(),
            is_closed: AtomicBool::new(false),
        }
    }

    pub(super) fn privacy(&self) -> &Privacy {
        self.privacy.get_or_init(|| Privacy::read(self.context))
    }

    pub(super) fn into_held_back(self) -> Vec<u8> {
        self.held_back.into_inner().unwrap_or_else(PoisonError::into_inner)
    }

    fn show(&self, update: Update) -> Result<()> {
        let console = self.context.console;
        let update = match update {
            // It has only counts, and the next launch should not wait for private files to be read.
            Update::Run(Launch { test: None, result: LaunchResult::Fails, .. }) => update,
            _ => self.privacy().redact_update(update)?,
        };
        if self.are_json_lines {
            self.write_line(&update)?;
        } else if let Some(line) = why::update_line(&update) {
            console.finding(&line);
        }
        why::Progress(console).emit(update.into());
        Ok(())
    }

    fn write_line(&self, update: &Update) -> io::Result<()> {
        let console = self.context.console;
        let mut line = Vec::new();
        json::line(update, &mut line)?;
        if self.context.common.output.is_some() {
            self.held_back.lock().unwrap_or_else(PoisonError::into_inner).extend(line);
        } else if let Some(caller) = console.caller() {
            caller.tell(call::Event::Output(line));
        } else {
            // Standard output is flushed at the end of each line.
            console.aside(|| io::stdout().write_all(&line))?;
        }
        Ok(())
    }
}

impl Events for Updates<'_> {
    fn secrets(&self) -> Option<&Secrets> {
        Some(self.privacy().secrets())
    }

    fn emit(&self, event: Event) {
        let Event::Update(update) = event else {
            return why::Progress(self.context.console).emit(event);
        };
        // Writing the result then meets the same error, and reports it.
        if self.show(*update).is_err_and(|error| error.is::<io::Error>()) {
            self.is_closed.store(true, Ordering::Relaxed);
        }
    }
}

impl Watcher for Updates<'_> {
    fn stage(&self, title: &str) {
        self.context.console.stage(title);
    }

    fn progress(&self, done: u64, total: Option<u64>) {
        self.context.console.progress(done, total);
    }

    fn detail(&self, text: &str) {
        self.context.console.detail(text);
    }

    fn check(&self) -> Result<(), Interrupted> {
        if self.is_closed.load(Ordering::Relaxed) {
            return Err(Interrupted);
        }
        self.context.console.check()
    }
}
