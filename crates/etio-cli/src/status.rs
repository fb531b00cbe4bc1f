//! How a command ends: its exit status, or its error.

use std::time::Duration;

/// How long a finished command waits for its scratch directories to be removed. The removal of
/// larger ones continues after etio has exited.
pub(crate) const CLEAN_UP_TIME: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Status {
    /// The analysis ran, whatever it found.
    Done = 0,
    CouldNotRun = 1,
    WrongUsage = 2,
    /// The analysis ran, but some of its items failed.
    Incomplete = 3,
    Interrupted = 130,
    Terminated = 143,
}

impl Status {
    pub(crate) fn done_if(is_complete: bool) -> Self {
        if is_complete { Self::Done } else { Self::Incomplete }
    }
}

/// A mistake in the command line that clap cannot detect. It leads to [`Status::WrongUsage`].
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(crate) struct Usage(pub(crate) String);

/// Returns early with a [`Usage`] error. The arguments are those of `format!`.
macro_rules! bail_usage {
    ($($message:tt)*) => {
        return Err($crate::status::Usage(format!($($message)*)).into())
    };
}
pub(crate) use bail_usage;

/// The error's message, followed by each cause that the message does not already contain.
pub(crate) fn message_with_causes(error: &anyhow::Error) -> String {
    let mut message = error.to_string();
    for cause in error.chain().skip(1).map(ToString::to_string) {
        if !message.contains(&cause) {
            message += &format!(": {cause}");
        }
    }
    message
}
