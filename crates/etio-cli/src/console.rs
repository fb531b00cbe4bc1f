//! Shows progress, early findings, warnings and errors on standard error, with secrets masked.
//! Inside another program, the same messages are sent to that caller as events.

use std::env;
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

use crate::caller::{Caller, Event};
use crate::command_line::GlobalOptions;
use crate::format::Format;
use crate::signals;

const TICK_INTERVAL: Duration = Duration::from_millis(120);
const SPINNER_TEMPLATE: &str = "{prefix}{spinner} {msg} ({elapsed})";
const BAR_TEMPLATE: &str = "{prefix}{spinner} {msg} [{bar:24}] {pos}/{len}, about {eta} left";
/// On a terminal, this many of the latest findings are shown above the progress bar.
const SHOWN_FINDINGS: usize = 10;
/// Minor warnings are limited because they can be very frequent. In a C project, for example, most
/// commits touch a macro that the parser cannot read.
const SHOWN_MINOR_WARNINGS: usize = 10;

pub(crate) struct Console {
    /// The bar is drawn only on a terminal.
    bar: ProgressBar,
    colors: ColorChoice,
    is_quiet: bool,
    is_verbose: bool,
    minor_warnings: AtomicUsize,
    /// The program that runs this command as a `Call`, if any.
    caller: Option<Caller>,
    secrets: LazyLock<Mutex<Secrets>>,
}

impl Console {
    pub(crate) fn for_terminal(global: &GlobalOptions) -> Self {
        // If the handler cannot be installed, Ctrl-C kills etio, and the clean-up guards still run.
        let _ = signals::handle_ctrl_c();
        let target =
            if global.quiet { ProgressDrawTarget::hidden() } else { ProgressDrawTarget::stderr() };
        let bar = ProgressBar::with_draw_target(None, target);
        Self {
            bar,
            colors: global.colors(),
            is_quiet: global.quiet,
            is_verbose: global.verbose,
            minor_warnings: AtomicUsize::new(0),
            caller: None,
            secrets: LazyLock::new(|| secrets_in_environment().into()),
        }
    }

    /// A console that prints nothing and installs no signal handler.
    pub(crate) fn for_caller(caller: Caller) -> Self {
        Self {
            bar: ProgressBar::hidden(),
            colors: ColorChoice::Never,
            is_quiet: true,
            is_verbose: false,
            minor_warnings: AtomicUsize::new(0),
            caller: Some(caller),
            secrets: LazyLock::new(|| secrets_in_environment().into()),
        }
    }

    pub(crate) fn caller(&self) -> Option<&Caller> {
        self.caller.as_ref()
    }

    /// The secrets that are masked in every message. Printing a message takes the same lock, so it
    /// would deadlock while this guard is held.
    pub(crate) fn secrets(&self) -> MutexGuard<'_, Secrets> {
        self.secrets.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn masked(&self, text: &str) -> String {
        self.secrets().mask(text).into_owned()
    }

    /// Hides the progress bar until the next stage begins.
    pub(crate) fn clear(&self) {
        self.bar.disable_steady_tick();
        self.bar.finish_and_clear();
    }

    /// Hides the progress bar while `write` writes to the terminal.
    pub(crate) fn suspend_progress<T>(&self, write: impl FnOnce() -> T) -> T {
        self.bar.suspend(write)
    }

    /// Shows an early finding. On a terminal the line stays above the progress bar until the result
    /// is printed. The line must already be masked and escaped.
    pub(crate) fn show_finding(&self, line: &str) {
        if self.is_quiet {
            return;
        }
        if self.bar.is_hidden() || self.is_verbose {
            return self.print_line(Style::new(), "", line);
        }
        let shown = self.bar.prefix();
        let lines = Vec::from_iter(shown.lines().chain([line]));
        let latest = &lines[lines.len().saturating_sub(SHOWN_FINDINGS)..];
        self.bar.set_prefix(latest.join("\n") + "\n");
    }

    pub(crate) fn warn(&self, warnings: &[String]) {
        for warning in warnings {
            self.send_to_caller(Event::Warning, warning);
            if !self.is_quiet {
                self.print_line(NOTICE.bold(), "warning: ", &escaped_lines(&self.masked(warning)));
            }
        }
    }

    /// Warns about one item of a batch. A failed item is always reported. Of the minor warnings,
    /// only the first few are shown without `--verbose`.
    pub(crate) fn warn_of_item(&self, warning: String, has_failed: bool) {
        if has_failed {
            self.warn(&[warning]);
        } else if self.caller.is_some() {
            self.send_to_caller(Event::MinorWarning, &warning);
        } else if self.minor_warnings.fetch_add(1, Ordering::Relaxed) < SHOWN_MINOR_WARNINGS {
            self.warn(&[warning]);
        } else {
            self.detail(&warning);
        }
    }

    /// Says how many minor warnings were not shown. `format` is an output format that lists them.
    pub(crate) fn report_hidden_warnings(&self, format: Format) {
        let total = self.minor_warnings.load(Ordering::Relaxed);
        if total > SHOWN_MINOR_WARNINGS {
            let hidden = counted(total - SHOWN_MINOR_WARNINGS, "more warning");
            self.warn(&[format!("{hidden}; -v or --format {} shows all", format.name())]);
        }
    }

    fn send_to_caller(&self, event: fn(String) -> Event, text: &str) {
        if let Some(caller) = &self.caller {
            caller.send(event(self.masked(text)));
        }
    }

    pub(crate) fn error(&self, message: &str) {
        self.print_line(BAD.bold(), "error: ", &escaped_lines(&self.masked(message)));
    }

    fn print_line(&self, style: Style, label: &str, text: &str) {
        let mut stream = AutoStream::new(io::stderr(), self.colors);
        // If standard error is closed, there is nowhere to report that.
        let _ = self.bar.suspend(|| writeln!(stream, "{style}{label}{style:#}{text}"));
    }

    fn set_style(&self, template: &str) {
        if let Ok(style) = ProgressStyle::with_template(template) {
            self.bar.set_style(style.progress_chars("=> "));
        }
    }
}

fn secrets_in_environment() -> Secrets {
    let mut secrets = Secrets::default();
    for (name, value) in env::vars_os() {
        secrets.add_variable(&name.to_string_lossy(), &value.to_string_lossy());
    }
    secrets
}

impl Watcher for Console {
    fn stage(&self, title: &str) {
        self.send_to_caller(Event::Stage, title);
        if self.is_verbose {
            self.print_line(NOTICE, &escaped(&self.masked(title)), "");
        }
        if !self.bar.is_hidden() {
            self.set_style(SPINNER_TEMPLATE);
            self.bar.reset();
            self.bar.unset_length();
            self.bar.set_message(escaped(&self.masked(title)));
            self.bar.enable_steady_tick(TICK_INTERVAL);
        }
    }

    fn progress(&self, done: u64, total: Option<u64>) {
        // There is no estimate before the first item is done.
        if let Some(total) = total.filter(|&total| done > 0 && self.bar.length() != Some(total)) {
            self.bar.set_length(total);
            self.set_style(BAR_TEMPLATE);
        }
        self.bar.set_position(done);
    }

    fn detail(&self, text: &str) {
        self.send_to_caller(Event::Detail, text);
        if self.is_verbose {
            // Some test runners colour their output even when it goes to a pipe.
            self.print_line(FAINT, &escaped_lines(&self.masked(&strip_str(text).to_string())), "");
        }
    }

    fn check(&self) -> Result<(), Interrupted> {
        let Some(caller) = &self.caller else { return signals::check() };
        if caller.is_stopped.load(Ordering::Relaxed) { Err(Interrupted) } else { Ok(()) }
    }
}
