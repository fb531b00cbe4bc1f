//! A copy of the project at another path, for the tiers that cannot show a tree at the project's
//! own path.

mod mirror;
mod placement;
mod working_copy;

pub(crate) use self::mirror::SharedMirror;
pub(crate) use self::placement::Placement;
pub use self::working_copy::WorkingCopy;
