//! An XML pattern after parsing.

use super::entity::Entity;
use crate::Action;
use crate::pattern::count::Count;

#[derive(Clone)]
pub(in crate::pattern) struct XmlPattern {
    pub(super) entities: Vec<Entity>,
    pub(super) specs: Vec<ActionSpec>,
}

impl XmlPattern {
    /// An entity, its parent entity, and so on.
    pub(super) fn chain(&self, entity: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(entity), |&entity| Some(self.entities[entity].parent?.0))
    }
}

/// An `<action>`.
#[derive(Clone)]
pub(super) struct ActionSpec {
    pub entity: usize,
    /// Any of these will do.
    pub actions: Vec<Action>,
    pub quantity: Quantity,
}

#[derive(Clone, PartialEq, Eq)]
pub(super) enum Quantity {
    /// Every fitting operation makes an instance of its own.
    Each,
    /// The operations under the same parents make one instance, if there are this many.
    Counted(Count),
    /// `UNCHANGED`: a matching operation that is not part of an instance cancels all instances.
    NoOther,
    /// `UNCHANGED_HIGH_PRIORITY`: any operation cancels all instances.
    NoneAtAll,
}

impl ActionSpec {
    /// Whether an instance needs an operation for it.
    pub(super) fn is_positive(&self) -> bool {
        match &self.quantity {
            Quantity::Each => true,
            Quantity::Counted(count) => *count.start() > 0,
            Quantity::NoOther | Quantity::NoneAtAll => false,
        }
    }
}
