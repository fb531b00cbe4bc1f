//! Captures what a command prints, for runners whose results are only in their output.

use std::sync::Mutex;

use etio_core::{Interrupted, Watcher};

use crate::lock::locked;

/// Past this size the oldest output is dropped, because summaries come last.
const MAX_BYTES: usize = 16 << 20;

/// A watcher that keeps each line of output, and also forwards it to another watcher.
pub(crate) struct OutputCapture<'w> {
    watcher: &'w dyn Watcher,
    output: Mutex<String>,
}

impl<'w> OutputCapture<'w> {
    pub(crate) fn new(watcher: &'w dyn Watcher) -> Self {
        Self { watcher, output: Mutex::default() }
    }

    pub(crate) fn output(self) -> String {
        std::mem::take(&mut locked(&self.output))
    }
}

impl Watcher for OutputCapture<'_> {
    fn detail(&self, line: &str) {
        let mut output = locked(&self.output);
        if output.len() > MAX_BYTES {
            *output = output[output.ceil_char_boundary(MAX_BYTES / 2)..].to_owned();
        }
        output.extend([line, "\n"]);
        self.watcher.detail(line);
    }

    fn check(&self) -> Result<(), Interrupted> {
        self.watcher.check()
    }
}
