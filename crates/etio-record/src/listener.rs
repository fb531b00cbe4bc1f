//! Keeps what a command prints, for the runners that no probe can ask.

use std::sync::Mutex;

use etio_core::{Interrupted, Watcher};

use crate::desk::locked;

/// Summaries come last, so past this the front goes.
const MAX_BYTES: usize = 16 << 20;

/// Passes everything on to another watcher.
pub(crate) struct Listener<'w> {
    watcher: &'w dyn Watcher,
    heard: Mutex<String>,
}

impl<'w> Listener<'w> {
    pub(crate) fn new(watcher: &'w dyn Watcher) -> Self {
        Self { watcher, heard: Mutex::default() }
    }

    pub(crate) fn heard(self) -> String {
        std::mem::take(&mut locked(&self.heard))
    }
}

impl Watcher for Listener<'_> {
    fn detail(&self, line: &str) {
        let mut heard = locked(&self.heard);
        if heard.len() > MAX_BYTES {
            *heard = heard[heard.ceil_char_boundary(MAX_BYTES / 2)..].to_owned();
        }
        heard.extend([line, "\n"]);
        self.watcher.detail(line);
    }

    fn check(&self) -> Result<(), Interrupted> {
        self.watcher.check()
    }
}
