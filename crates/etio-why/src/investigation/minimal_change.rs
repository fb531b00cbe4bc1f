//! The result of minimizing a change.

use super::minimize_cost::MinimizeCost;
use crate::change::Reduced;
use crate::state::Boundary;

/// The part of a regression that must be reverted for the test to pass.
#[derive(Clone)]
pub(crate) struct MinimalChange {
    /// Its passing side differs from the regression's failing side in only that part.
    pub(crate) change: Boundary,
    /// The numbers of the regression's hunks that contain that part.
    pub(crate) hunks: Vec<usize>,
    pub(crate) is_minimal: bool,
    /// The syntactic edits, or `None` if whole hunks of the line diff were used.
    pub(crate) by_syntax: Option<Reduced>,
    pub(crate) cost: MinimizeCost,
}
