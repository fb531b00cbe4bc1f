//! Why a method that the call graph does not reach must be kept.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::Reason;
use crate::ids::MethodId;

#[derive(Clone)]
pub(super) struct Cause {
    pub(super) reason: Reason,
    pub(super) text: Arc<str>,
}

/// Maps each method that may run to the first cause that was found for it. A method that the call
/// graph reaches maps to `None`.
pub(super) type Causes = FxHashMap<MethodId, Option<Cause>>;

impl Cause {
    pub(super) fn new(reason: Reason, text: impl Into<Arc<str>>) -> Self {
        Self { reason, text: text.into() }
    }
}
