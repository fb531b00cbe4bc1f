//! Interprets the edits of a file as a reader of the patch would: which statements are the same,
//! which expressions replace others or moved into variables, and which branches were added or
//! removed. The rules of the catalogue build on these analyses, and `FileDiff` caches them.

mod alignment;
mod branches;
mod extraction;
pub(crate) mod nodes;
mod rematching;
mod replacement;
pub(crate) mod terms;

pub(crate) use alignment::Alignment;
pub(crate) use branches::{BranchChange, branch_changes, else_if};
pub(crate) use extraction::Extractions;
pub(crate) use replacement::{edited_pairs, replacements};
