//! What Coming's own filters and analysers do, for `etio compat coming`.

mod analysis;
mod selection;

pub use analysis::{Analysis, RevisionResult, frequencies};
pub use selection::{Condition, Selection};
