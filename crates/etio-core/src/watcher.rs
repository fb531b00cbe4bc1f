//! Progress out of an engine, and cancellation into it.

/// The user asked to stop.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("interrupted")]
pub struct Interrupted;

/// Whoever waits for an engine. Engines never print: they tell their watcher.
pub trait Watcher: Sync {
    /// A new stage of the work begins.
    fn stage(&self, _title: &str) {}

    /// The current stage has finished `done` items, of `total` where that is known.
    fn progress(&self, _done: u64, _total: Option<u64>) {}

    /// Something that only a verbose user wants to read.
    fn detail(&self, _text: &str) {}

    /// Fails once the work should stop.
    fn check(&self) -> Result<(), Interrupted> {
        Ok(())
    }
}

/// A watcher that hears nothing and never stops the work.
pub struct Unwatched;

impl Watcher for Unwatched {}
