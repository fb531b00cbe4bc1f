//! Standard error: progress, findings, warnings and errors.

use std::io::{self, Write};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anstream::adapter::strip_str;
use anstream::{AutoStream, ColorChoice};
use anstyle::Style;
use etio_core::{Interrupted, Watcher, counted};
use etio_report::terminal::{BAD, FAINT, NOTICE, escaped, escaped_lines};
use etio_secrets::Secrets;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

use crate::arguments::{Common, Format};
use crate::call::{Caller, Event};
use crate::privacy::secrets_in_environment;
use crate::signals;

const TICK: Duration = Duration::from_millis(120);
const COUNTING: &str = "{prefix}{spinner} {msg} ({elapsed})";
const ESTIMATING: &str = "{prefix}{spinner} {msg} [{bar:24}] {pos}/{len}, about {eta} left";
/// On a terminal, so many of the latest findings stand above the progress bar.
const SHOWN_FINDINGS: usize = 10;
/// A history of C has a macro that the grammar cannot read in most of its commits.
const SHOWN_REMARKS: usize = 10;

pub(crate) struct Console {
    /// Draws on a terminal only.
    bar: ProgressBar,
    colors: ColorChoice,
    is_quiet: bool,
    is_verbose: bool,
    remarks: AtomicUsize,
    /// A program that takes the place of the user.
    caller: Option<Caller>,
    secrets: LazyLock<Mutex<Secrets>>,
}

impl Console {
    pub(crate) fn new(common: &Common) -> Self {
        // Without a handler, Ctrl-C ends etio at once, and the clean-up guards do their work.
        let _ = signals::heed_ctrl_c();
        let target =
            if common.quiet { ProgressDrawTarget::hidden() } else { ProgressDrawTarget::stderr() };
        let bar = ProgressBar::with_draw_target(None, target);
        Self {
            bar,
            colors: common.colors(),
            is_quiet: common.quiet,
            is_verbose: common.verbose,
            remarks: AtomicUsize::new(0),
            caller: None,
            secrets: LazyLock::new(|| secrets_in_environment().into()),
        }
    }

    /// It prints nothing, and leaves Ctrl-C alone.
    pub(crate) fn of(caller: Caller) -> Self {
        Self {
            bar: ProgressBar::hidden(),
            colors: ColorChoice::Never,
            is_quiet: true,
            is_verbose: false,
            remarks: AtomicUsize::new(0),
            caller: Some(caller),
            secrets: LazyLock::new(|| secrets_in_environment().into()),
        }
    }

    pub(crate) fn caller(&self) -> Option<&Caller> {
        self.caller.as_ref()
    }

    /// What it masks in all that it says. It can say nothing while the guard is held.
    pub(crate) fn secrets(&self) -> MutexGuard<'_, Secrets> {
        self.secrets.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn masked(&self, text: &str) -> String {
        self.secrets().mask(text).into_owned()
    }

    /// Takes the progress bar away, until the next stage.
    pub(crate) fn clear(&self) {
        self.bar.disable_steady_tick();
        self.bar.finish_and_clear();
    }

    /// Keeps the progress bar out of the way of something that writes to the terminal.
    pub(crate) fn aside<T>(&self, write: impl FnOnce() -> T) -> T {
        self.bar.suspend(write)
    }

    /// A line that is safe for a terminal. There it stays until the result takes its place.
    pub(crate) fn finding(&self, line: &str) {
        if self.is_quiet {
            return;
        }
        if self.bar.is_hidden() || self.is_verbose {
            return self.say(Style::new(), "", line);
        }
        let shown = self.bar.prefix();
        let lines = Vec::from_iter(shown.lines().chain([line]));
        self.bar.set_prefix(lines[lines.len().saturating_sub(SHOWN_FINDINGS)..].join("\n") + "\n");
    }

    pub(crate) fn warn(&self, warnings: &[String]) {
        for warning in warnings {
            self.pass_on(Event::Warning, warning);
            if !self.is_quiet {
                self.say(NOTICE.bold(), "warning: ", &escaped_lines(&self.masked(warning)));
            }
        }
    }

    /// Of one item in a batch. That it failed is always said, and of lesser things the first few.
    pub(crate) fn warn_of_item(&self, warning: String, has_failed: bool) {
        if has_failed {
            self.warn(&[warning]);
        } else if self.caller.is_some() {
            self.pass_on(Event::Remark, &warning);
        } else if self.remarks.fetch_add(1, Ordering::Relaxed) < SHOWN_REMARKS {
            self.warn(&[warning]);
        } else {
            self.detail(&warning);
        }
    }

    /// Counts the warnings that were held back. `format` is one that has them all.
    pub(crate) fn sum_up(&self, format: Format) {
        if let Some(more @ 1..) = self.remarks.load(Ordering::Relaxed).checked_sub(SHOWN_REMARKS) {
            let (more, format) = (counted(more, "more warning"), format.name());
            self.warn(&[format!("{more}; -v or --format {format} shows all")]);
        }
    }

    fn pass_on(&self, event: fn(String) -> Event, text: &str) {
        self.caller.iter().for_each(|caller| caller.tell(event(self.masked(text))));
    }

    pub(crate) fn error(&self, message: &str) {
        self.say(BAD.bold(), "error: ", &escaped_lines(&self.masked(message)));
    }

    fn say(&self, style: Style, label: &str, text: &str) {
        let mut stream = AutoStream::new(io::stderr(), self.colors);
        // With standard error closed there is nobody left to tell.
        let _ = self.bar.suspend(|| writeln!(stream, "{style}{label}{style:#}{text}"));
    }

    fn set_style(&self, template: &str) {
        if let Ok(style) = ProgressStyle::with_template(template) {
            self.bar.set_style(style.progress_chars("=> "));
        }
    }
}

impl Watcher for Console {
    fn stage(&self, title: &str) {
        self.pass_on(Event::Stage, title);
        if self.is_verbose {
            self.say(NOTICE, &escaped(&self.masked(title)), "");
        }
        if !self.bar.is_hidden() {
            self.set_style(COUNTING);
            self.bar.reset();
            self.bar.unset_length();
            self.bar.set_message(escaped(&self.masked(title)));
            self.bar.enable_steady_tick(TICK);
        }
    }

    fn progress(&self, done: u64, total: Option<u64>) {
        // There is no estimate before the first item is done.
        if let Some(total) = total.filter(|&total| done > 0 && self.bar.length() != Some(total)) {
            self.bar.set_length(total);
            self.set_style(ESTIMATING);
        }
        self.bar.set_position(done);
    }

    fn detail(&self, text: &str) {
        self.pass_on(Event::Detail, text);
        if self.is_verbose {
            // Some runners colour their output even into a pipe.
            self.say(FAINT, &escaped_lines(&self.masked(&strip_str(text).to_string())), "");
        }
    }

    fn check(&self) -> Result<(), Interrupted> {
        let Some(caller) = &self.caller else { return signals::check() };
        if caller.is_stopped.load(Ordering::Relaxed) { Err(Interrupted) } else { Ok(()) }
    }
}
