//! Splits a commit into syntactic edits, and searches for the fewest edits that must be reverted.
//!
//! Nothing here runs a test. A set of edits is only a guess until the test has passed with it
//! reverted.

mod children;
mod commit;
mod cut;
mod file;
mod graph;
mod moved_lines;
mod names;
mod needs;
mod new_code;
mod partial_reverts;
mod reduction;
mod removable;
mod renames;
mod repair;
mod revert;
mod single_edits;
mod splice;
#[cfg(test)]
mod tests;

pub(crate) use self::commit::{FailingRun, RankedChange, SyntaxChange};
pub(crate) use self::graph::{EditGraph, EditSet, RevertRule};
pub(crate) use self::partial_reverts::reverts_of_parts;
pub(crate) use self::reduction::{Level, Reduced, RevertOutcome, reduce};
pub(crate) use self::revert::Revert;
pub(crate) use self::single_edits::single_edit_reverts;
use crate::error::Result;
use crate::executor::Diagnostic;
use crate::state::TreeState;

/// The edits between a good and a bad state, identified by their numbers.
pub(crate) trait Edits {
    fn graph(&self) -> &EditGraph;

    /// The bad state with these edits reverted. `None` if the result would not be valid code.
    fn revert(&self, edits: &EditSet) -> Result<Option<TreeState>>;

    /// The numbers of the hunks that contain these edits.
    fn hunks(&self, edits: &EditSet) -> Vec<usize>;

    /// Which further edits must be reverted, judging by the errors or warnings that reverting these
    /// caused.
    fn repairs(&self, edits: &EditSet, diagnostics: &[Diagnostic]) -> Vec<RevertRule>;
}
