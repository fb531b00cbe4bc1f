//! What Coming's own filters and analysers do, for `etio compat coming`.

mod analysis;
mod selection;

pub use analysis::{Analysis, Found, frequencies};
pub use selection::{Condition, Selection};
