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
    /// Iterates over an entity and its ancestor entities, from the inside out.
    pub(super) fn chain(&self, entity: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(entity), |&entity| Some(self.entities[entity].parent?.0))
    }
}

/// An `<action>`.
#[derive(Clone)]
pub(super) struct ActionSpec {
    pub entity: usize,
    /// An operation matches if it has any of these actions.
    pub actions: Vec<Action>,
    pub quantity: Quantity,
}

#[derive(Clone, PartialEq, Eq)]
pub(super) enum Quantity {
    /// Every matching operation makes an instance of its own.
    Each,
    /// The operations under the same parents make one instance, if their number is in this range.
    Counted(Count),
    /// `UNCHANGED`: a matching operation that is not part of an instance cancels all instances.
    NoOther,
    /// `UNCHANGED_HIGH_PRIORITY`: any matching operation cancels all instances.
    NoneAtAll,
}

impl ActionSpec {
    /// Whether an instance needs at least one operation that matches this action.
    pub(super) fn is_positive(&self) -> bool {
        match &self.quantity {
            Quantity::Each => true,
            Quantity::Counted(count) => *count.start() > 0,
            Quantity::NoOther | Quantity::NoneAtAll => false,
        }
    }
}
