//! Reimplements Coming's filters and analysers, for `etio compat coming`.

mod analysis;
mod selection;

pub use analysis::{Analysis, RevisionResult, frequencies};
pub use selection::{Condition, Selection};
