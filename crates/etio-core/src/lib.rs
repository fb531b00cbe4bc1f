//! The small types and algorithms that all of etio's engines share.
//!
//! A [`Suspect`] is a function with the [`Evidence`] against it. A [`Watcher`] receives an engine's
//! progress and can cancel its work. [`minimize`] is delta debugging.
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
