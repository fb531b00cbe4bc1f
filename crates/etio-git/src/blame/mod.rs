//! Blame: which commit wrote a line, as `git blame` tells it, and what the line was before that.
//!
//! `walk` has the main loop. When a commit seems to have written a line, the loop asks `moves`,
//! `similarity` and `restorations` whether the line came from somewhere else.

mod history_cache;
mod location;
mod moves;
mod options;
mod renames;
mod restorations;
mod similarity;
mod tracked_line;
mod walk;

pub use self::history_cache::HistoryCache;
pub use self::location::{LineLocation, Version};
pub use self::options::{BlameOptions, Moves};
pub use self::walk::LineChange;
