//! The contexts that distinguish the instances of a library's method.
//!
//! Whatever a library allocates belongs to the place in the application that caused it: the `new`
//! of a map owns the map's table, nodes and iterators. Methods are analysed once for each owner.

use crate::ids::{MethodId, ObjectId, SiteId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Context {
    Shared,
    /// An object that the application allocates, or a container that a library keeps for itself.
    Object(ObjectId),
    /// A call by the application, such as of a factory.
    Call(SiteId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Key {
    pub(super) method: MethodId,
    pub(super) context: Context,
    /// The call that this instance is for, if it is a per-site model or an accessor that one calls.
    pub(super) site: Option<SiteId>,
}

impl Key {
    pub(super) fn shared(method: MethodId) -> Self {
        Self { method, context: Context::Shared, site: None }
    }
}
