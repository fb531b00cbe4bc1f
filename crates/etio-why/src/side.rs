//! The two sides of a change, and a pair of values with one for each side.

use std::ops::{Index, IndexMut};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Side {
    /// Without the change, where the test passes.
    Before,
    After,
}

impl Side {
    /// Both sides, the failing side first.
    pub(crate) const BOTH: [Self; 2] = [Self::After, Self::Before];

    pub(crate) fn other(self) -> Self {
        match self {
            Self::Before => Self::After,
            Self::After => Self::Before,
        }
    }
}

/// One value for each side.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Both<T> {
    pub(crate) before: T,
    pub(crate) after: T,
}

impl<T> Both<T> {
    pub(crate) fn from_fn(mut make: impl FnMut(Side) -> T) -> Self {
        Self { before: make(Side::Before), after: make(Side::After) }
    }

    /// Puts `own` on this side, and `other` on the other side.
    pub(crate) fn from_side(side: Side, own: T, other: T) -> Self {
        match side {
            Side::Before => Self { before: own, after: other },
            Side::After => Self { before: other, after: own },
        }
    }
}

impl<T> Index<Side> for Both<T> {
    type Output = T;

    fn index(&self, side: Side) -> &T {
        match side {
            Side::Before => &self.before,
            Side::After => &self.after,
        }
    }
}

impl<T> IndexMut<Side> for Both<T> {
    fn index_mut(&mut self, side: Side) -> &mut T {
        match side {
            Side::Before => &mut self.before,
            Side::After => &mut self.after,
        }
    }
}
