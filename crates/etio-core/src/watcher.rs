//! How an engine reports progress and learns that it should stop.

/// The user asked to stop.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("interrupted")]
pub struct Interrupted;

/// Receives an engine's progress. Engines never print; they call their watcher instead.
pub trait Watcher: Sync {
    /// A new stage of the work begins.
    fn stage(&self, _title: &str) {}

    /// The current stage has finished `done` items out of `total`, if the total is known.
    fn progress(&self, _done: u64, _total: Option<u64>) {}

    /// A message that is shown only in verbose mode.
    fn detail(&self, _text: &str) {}

    /// Fails once the work should stop.
    fn check(&self) -> Result<(), Interrupted> {
        Ok(())
    }
}

/// A watcher that ignores all progress and never stops the work.
pub struct Unwatched;

impl Watcher for Unwatched {}
