//! Standard error and the keyboard: progress, warnings, errors and Ctrl-C.

use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anstream::{AutoStream, ColorChoice};
use anstyle::Style;
use etio_core::{Interrupted, Watcher};
use etio_report::terminal::{BAD, FAINT, NOTICE, escaped, escaped_lines};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

use crate::arguments::Common;
use crate::status::Status;

const TICK: Duration = Duration::from_millis(120);
const COUNTING: &str = "{spinner} {msg} ({elapsed})";
const ESTIMATING: &str = "{spinner} {msg} [{bar:24}] {pos}/{len}, about {eta} left";

static IS_INTERRUPTED: AtomicBool = AtomicBool::new(false);

pub(crate) struct Console {
    /// Draws on a terminal only.
    bar: ProgressBar,
    colors: ColorChoice,
    is_quiet: bool,
    is_verbose: bool,
}

impl Console {
    pub(crate) fn new(common: &Common) -> Self {
        // It fails only where a program that embeds etio has a handler of its own.
        let _ = ctrlc::set_handler(|| {
            // The second Ctrl-C does not wait. The janitors still clean up.
            if IS_INTERRUPTED.swap(true, Ordering::Relaxed) {
                std::process::exit(Status::Interrupted as i32);
            }
        });
        let target =
            if common.quiet { ProgressDrawTarget::hidden() } else { ProgressDrawTarget::stderr() };
        let bar = ProgressBar::with_draw_target(None, target);
        Self { bar, colors: common.colors(), is_quiet: common.quiet, is_verbose: common.verbose }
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

    pub(crate) fn warn(&self, warnings: &[String]) {
        for warning in warnings.iter().filter(|_| !self.is_quiet) {
            self.say(NOTICE.bold(), "warning: ", &escaped_lines(warning));
        }
    }

    pub(crate) fn error(&self, message: &str) {
        self.say(BAD.bold(), "error: ", &escaped_lines(message));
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
        if self.is_verbose {
            self.say(NOTICE, &escaped(title), "");
        }
        if !self.bar.is_hidden() {
            self.set_style(COUNTING);
            self.bar.reset();
            self.bar.unset_length();
            self.bar.set_message(escaped(title));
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
        if self.is_verbose {
            self.say(FAINT, &escaped_lines(text), "");
        }
    }

    fn check(&self) -> Result<(), Interrupted> {
        if IS_INTERRUPTED.load(Ordering::Relaxed) { Err(Interrupted) } else { Ok(()) }
    }
}
