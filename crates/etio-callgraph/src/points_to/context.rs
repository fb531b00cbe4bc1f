//! The contexts that distinguish the instances of a library's method.
//!
//! Whatever a library allocates belongs to the place in the application that caused it: the `new`
//! of a map owns the map's table, nodes and iterators. Methods are analysed once for each owner.

use crate::ids::{MethodId, ObjectId, SiteId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Context {
    Shared,
    /// The owner is an object that the application allocates, or a container that a library keeps
    /// for itself.
    Object(ObjectId),
    /// The owner is a call by the application, such as a call of a factory method.
    Call(SiteId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Key {
    pub(super) method: MethodId,
    pub(super) context: Context,
    /// The call site that this instance belongs to, if the method is a per-site model or an
    /// accessor that such a model calls.
    pub(super) site: Option<SiteId>,
}

impl Key {
    pub(super) fn shared(method: MethodId) -> Self {
        Self { method, context: Context::Shared, site: None }
    }
}
