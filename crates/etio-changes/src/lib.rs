mod catalogue;
mod changeset;
mod pattern;
mod text;
pub use catalogue::catalogue;
pub use changeset::{Action, FileDiff, Operation};
pub use pattern::*;
