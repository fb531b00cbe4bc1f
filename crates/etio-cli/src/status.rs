//! How a command ends.

use std::io;

use etio_core::Watcher;

use crate::console::Console;
use crate::signals;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Status {
    /// The analysis ran, whatever it found.
    Done = 0,
    CouldNotRun = 1,
    WrongUsage = 2,
    /// It ran, but some items failed.
    Incomplete = 3,
    Interrupted = 130,
    Terminated = 143,
}

/// A fault in the command line that the parser cannot see.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(crate) struct Usage(pub(crate) String);

impl Status {
    pub(crate) fn done_if(is_complete: bool) -> Self {
        if is_complete { Self::Done } else { Self::Incomplete }
    }

    /// Tells the user of the error, unless they brought it about themselves.
    pub(crate) fn report(error: &anyhow::Error, console: &Console) -> Self {
        if console.check().is_err() {
            return signals::status().unwrap_or(Self::Interrupted);
        }
        if error.downcast_ref().is_some_and(|e: &io::Error| e.kind() == io::ErrorKind::BrokenPipe) {
            return Self::Done;
        }
        console.error(&in_one_sentence(error));
        if error.is::<Usage>() { Self::WrongUsage } else { Self::CouldNotRun }
    }
}

/// With each cause that it does not already name.
pub(crate) fn in_one_sentence(error: &anyhow::Error) -> String {
    let mut message = error.to_string();
    for cause in error.chain().skip(1).map(ToString::to_string) {
        if !message.contains(&cause) {
            message += &format!(": {cause}");
        }
    }
    message
}
