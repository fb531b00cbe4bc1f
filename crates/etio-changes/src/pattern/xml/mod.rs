//! Patterns in Coming's XML: actions on entities, and what those entities lie in.

mod entity;
mod join;
mod read;
mod types;

use super::Count;
use crate::Action;
use entity::Entity;
pub use entity::EntityOutline;
pub(super) use read::read;
pub(super) use types::Kinds;
pub use types::entity_types;

#[derive(Clone)]
pub(super) struct Actions {
    entities: Vec<Entity>,
    demands: Vec<Demand>,
}

/// An `<action>`.
#[derive(Clone)]
struct Demand {
    entity: usize,
    /// Any of these will do.
    actions: Vec<Action>,
    quantity: Quantity,
}

#[derive(Clone, PartialEq, Eq)]
enum Quantity {
    /// Every fitting operation makes an instance of its own.
    Each,
    /// The operations under the same parents make one instance, if there are this many.
    Counted(Count),
    /// `UNCHANGED`: an operation beside those of an instance cancels all instances.
    NoOther,
    /// `UNCHANGED_HIGH_PRIORITY`: any operation cancels all instances.
    NoneAtAll,
}

impl Demand {
    /// Whether an instance needs an operation for it.
    fn is_positive(&self) -> bool {
        match &self.quantity {
            Quantity::Each => true,
            Quantity::Counted(count) => *count.start() > 0,
            Quantity::NoOther | Quantity::NoneAtAll => false,
        }
    }
}
