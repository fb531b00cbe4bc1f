//! The words that every part of etio shares.
//!
//! A [`Suspect`] is a place with [`Evidence`] against it. A [`Watcher`] hears of an engine's
//! progress and can stop it. [`minimize`] is delta debugging.
//!
//! ```
//! use etio_core::minimize;
//!
//! let needs_3_and_7 = |set: &[u32]| Ok::<_, ()>(set.contains(&3) && set.contains(&7));
//! let found = minimize((0..10).collect(), 100, needs_3_and_7).unwrap();
//! assert_eq!(found.items, [3, 7]);
//! ```

mod check;
mod delta;
mod suspect;
mod watcher;
mod wording;

pub use check::Check;
pub use delta::{Minimized, minimize};
pub use suspect::{Evidence, SourceLine, Suspect, rank};
pub use watcher::{Interrupted, Unwatched, Watcher};
pub use wording::counted;
