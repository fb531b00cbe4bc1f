//! The smallest change: a commit cut into edits by its syntax, and the search among them.
//!
//! Nothing here runs a test. Each set of edits is only a guess until a trial has passed without it.

mod children;
mod commit;
mod cut;
mod file;
mod graph;
mod moved_lines;
mod names;
mod needs;
mod reduction;
mod renames;
mod repair;
mod revert;
mod smaller;
mod splice;
#[cfg(test)]
mod tests;

pub(crate) use self::commit::{Change, FailingRun, RankedChange};
pub(crate) use self::graph::{Edit, EditSet, Graph, Rule};
pub(crate) use self::reduction::{Answer, Level, Reduced, reduce};
pub(crate) use self::revert::Revert;
use crate::error::Result;
use crate::executor::Diagnostic;
use crate::history::State;

/// The edits between the two sides of a break, by their numbers.
pub(crate) trait Edits {
    fn graph(&self) -> &Graph;

    /// The failing side without these edits. `None` if that would be no program.
    fn revert(&self, edits: &EditSet) -> Result<Option<State>>;

    /// The numbers of the hunks that hold them.
    fn hunks(&self, edits: &EditSet) -> Vec<usize>;

    /// What else must be reverted, by the errors or warnings that reverting these has caused.
    fn repairs(&self, edits: &EditSet, diagnostics: &[Diagnostic]) -> Vec<Rule>;
}
