//! A commit that made something slower, and the context in which it is examined.

use etio_git::Id;

use super::sampling::Slower;
use super::statistics::SignTest;
use crate::answer::{CallGrowth, Culprit, LineGrowth, Note};
use crate::executor::Suite;
use crate::options::Options;
use crate::state::{Boundary, TreeState};

/// A commit that is slower than its parent.
pub(super) struct SlowCommit {
    pub(super) boundary: Boundary,
    pub(super) slower: Slower,
    /// The index of the mainline commit that brought it in.
    pub(super) landed: usize,
    pub(super) culprit: Culprit,
    /// The numbers of the hunks that remain after minimizing.
    pub(super) needed: Vec<usize>,
    pub(super) revert_effect: RevertEffect,
    pub(super) calls: Option<Vec<CallGrowth>>,
    pub(super) lines: Option<Vec<LineGrowth>>,
    pub(super) notes: Vec<Note>,
}

/// How reverting the hunks affects the time in the working tree.
#[derive(Clone, Copy)]
pub(super) enum RevertEffect {
    /// Holds the reverted state.
    Faster(TreeState),
    NoFaster,
    Unknown,
}

#[derive(Clone, Copy)]
pub(super) struct SlowdownContext<'c, 'a> {
    pub(super) suite: &'a Suite<'a>,
    pub(super) options: &'c Options,
    pub(super) good: Id,
    /// The whole slowdown, from the good revision to the working tree.
    pub(super) whole: Slower,
    /// Separates a part of the slowdown from noise.
    pub(super) sign_test: SignTest,
}
