//! Shows the findings of `etio why` while it runs, with private files and secrets removed.

use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, OnceLock, PoisonError};

use anyhow::Result;
use etio_core::{Interrupted, Watcher};
use etio_report::{json, why};
use etio_secrets::Secrets;
use etio_why::{Event, Events, Launch, LaunchResult, Update};

use crate::caller;
use crate::context::Context;
use crate::privacy::Privacy;

pub(super) struct Updates<'a> {
    context: &'a Context<'a>,
    /// With `--format jsonl`, each update is a line of the result. Otherwise findings are shown as
    /// sentences on standard error.
    are_json_lines: bool,
    /// Initialised only after the user's command has run, because that may write private files.
    privacy: OnceLock<Privacy>,
    /// With `-o`, the lines wait here, because the file is written atomically at the end.
    buffered_lines: Mutex<Vec<u8>>,
    /// Set when standard output is closed, which stops the analysis.
    is_closed: AtomicBool,
}

impl<'a> Updates<'a> {
    pub(super) fn new(context: &'a Context<'a>, are_json_lines: bool) -> Self {
        Self {
            context,
            are_json_lines,
            privacy: OnceLock::new(),
            buffered_lines: Mutex::default(),
            is_closed: AtomicBool::new(false),
        }
    }

    pub(super) fn privacy(&self) -> &Privacy {
        self.privacy.get_or_init(|| Privacy::read(self.context))
    }

    pub(super) fn into_buffered_lines(self) -> Vec<u8> {
        self.buffered_lines.into_inner().unwrap_or_else(PoisonError::into_inner)
    }

    fn show(&self, update: Update) -> Result<()> {
        let console = self.context.console;
        let update = match update {
            // This update has only counts, so the next test run need not wait until the private
            // files are read.
            Update::Run(Launch { test: None, result: LaunchResult::Fails, .. }) => update,
            _ => self.privacy().redactor().redact_update(update)?,
        };
        if self.are_json_lines {
            self.write_line(&update)?;
        } else if let Some(line) = why::update_line(&update) {
            console.show_finding(&line);
        }
        why::Progress(console).emit(update.into());
        Ok(())
    }

    fn write_line(&self, update: &Update) -> io::Result<()> {
        let console = self.context.console;
        let mut line = Vec::new();
        json::line(update, &mut line)?;
        if self.context.global.output.is_some() {
            self.buffered_lines.lock().unwrap_or_else(PoisonError::into_inner).extend(line);
        } else if let Some(caller) = console.caller() {
            caller.send(caller::Event::Output(line));
        } else {
            // Standard output is flushed at the end of each line.
            console.suspend_progress(|| io::stdout().write_all(&line))?;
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
        // The error need not be reported here, because writing the result will fail in the same
        // way.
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
