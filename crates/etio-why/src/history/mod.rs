//! Reads the project's git history, and scores commits by the suspiciousness of the lines they
//! change.

mod ages;
mod authors;
mod chain;
mod diff;
mod edited_lines;
mod file_diff;
mod footprint;
mod git;
mod patch;
mod ranking;
mod read_ahead;
mod revisions;
mod source;
mod suspiciousness;
mod timeline;
mod unchanged_code;

use std::path::PathBuf;

use etio_git::Id;

pub(crate) use self::ages::add_function_ages;
pub(crate) use self::chain::{ChainStep, CommitChain};
pub(crate) use self::diff::Diff;
pub(crate) use self::file_diff::{FileDiff, WatchedFiles};
pub(crate) use self::footprint::{Footprint, Reach, is_version_file};
pub(crate) use self::git::GitHistory;
pub(crate) use self::patch::{Patch, PatchPart};
pub(crate) use self::ranking::{commit_shares, rank_by_suspiciousness};
pub(crate) use self::read_ahead::ReadAhead;
pub(crate) use self::revisions::Revisions;
pub(crate) use self::source::HistorySource;
pub(crate) use self::suspiciousness::Suspiciousness;
pub(crate) use self::timeline::Timeline;
pub(crate) use self::unchanged_code::UnchangedCode;
use crate::answer::Upgrade;
use crate::change::{Edits, FailingRun};
use crate::error::Result;
use crate::state::{Boundary, Overlay, TreeState};

/// Everything that the investigation of one test needs from the repository. It runs no tests.
///
/// `GitHistory` implements it for real repositories, and the simulation has a scripted version.
pub(crate) trait History {
    /// The user's working tree, as a commit on top of HEAD.
    fn working_tree(&self) -> TreeState;

    /// The files of a commit with the overlay applied.
    fn state(&self, commit: Id, overlay: Overlay) -> Result<TreeState>;

    fn parents(&self, commit: Id) -> Result<Vec<Id>>;

    /// The first parents of the working tree, back to the good revision if there is one.
    fn mainline(&self) -> Result<CommitChain>;

    /// The first parents of `tip`, back to the first one that is an ancestor of any of `bounds`.
    fn branch(&self, tip: Id, bounds: &[Id], overlay: Overlay) -> Result<CommitChain>;

    /// A chain of parents from the working tree to an ancestor, both included.
    fn path_to(&self, ancestor: Id) -> Result<Option<Vec<Id>>>;

    /// Whether the `other` commit, under the same overlay, differs from the `tested` state in
    /// anything that the test ran or read there.
    fn may_affect(&self, footprint: &Footprint, tested: TreeState, other: Id) -> Result<bool>;

    /// Like [`Self::may_affect`], for any two states.
    fn may_differ(
        &self,
        footprint: &Footprint,
        tested: TreeState,
        other: TreeState,
    ) -> Result<bool>;

    /// Whether the test may have opened a file in which the two states differ.
    fn uses_any_difference(
        &self,
        footprint: &Footprint,
        one: TreeState,
        other: TreeState,
    ) -> Result<bool>;

    /// The last commit, on any branch, that changed the test's own definition.
    fn test_written_by(&self) -> Result<Option<Id>>;

    /// For each line of product code on the failure's stack, the last mainline commit that changed
    /// it.
    fn last_edits_of_failure(&self) -> Result<Vec<Id>>;

    /// Among `tested` and its first parents, the newest commit that edits test code in the
    /// footprint. `bound` and its ancestors are left out.
    fn last_test_edit(&self, footprint: &Footprint, tested: Id, bound: Id) -> Result<Option<Id>>;

    /// How the test code changed between two commits. `None` if it stayed the same.
    fn test_edit(&self, before: Id, after: Id) -> Result<Option<TestEdit>>;

    /// A configuration file that the commit changed and the test read: one that is neither source
    /// code nor test code.
    fn settings_changed_by(&self, commit: Id, footprint: &Footprint) -> Result<Option<PathBuf>>;

    /// Whether the commit already contains one of the most suspicious lines of the product code.
    fn has_suspect_code(&self, commit: Id) -> Result<bool>;

    fn age(&self, commit: Id) -> Result<Age>;

    /// The numbers of the hunks between the two sides, in clusters of nearby hunks. The most
    /// suspicious cluster comes first.
    fn hunks(&self, boundary: Boundary) -> Result<Vec<Vec<usize>>>;

    /// The same change split into syntactic edits, ranked with the help of a run on the failing
    /// side.
    fn edits(&self, boundary: Boundary, run: &FailingRun) -> Result<Option<Box<dyn Edits + '_>>>;

    /// The `target` state with some hunks reverted. `None` if the revert conflicts with it.
    fn revert(
        &self,
        boundary: Boundary,
        hunks: &[usize],
        target: TreeState,
    ) -> Result<Option<TreeState>>;

    /// The hunks of `whole` that change or contain lines of `part`. Both must start from the same
    /// state.
    fn hunks_from(&self, whole: Boundary, part: Boundary) -> Result<Vec<usize>>;

    /// The hunks that lie in test code.
    fn test_code_hunks(&self, boundary: Boundary) -> Result<Vec<usize>>;

    /// A package that these hunks use, and that a later commit has upgraded.
    fn later_upgrade(&self, boundary: Boundary, hunks: &[usize]) -> Result<Option<Upgrade>>;

    /// The commits in `steps`, which are given newest first, that edit the lines of these hunks.
    fn later_edits(
        &self,
        boundary: Boundary,
        hunks: &[usize],
        steps: &[ChainStep],
    ) -> Result<Vec<Id>>;

    /// The commits after `since` and up to `until` that wrote or changed the lines of these hunks.
    fn authors(&self, boundary: Boundary, hunks: &[usize], since: Id, until: Id)
    -> Result<Vec<Id>>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct TestEdit {
    /// The edit changes what the test checks: its definition, or the examples in its data. Any
    /// other edit changes a fixture, a helper or another test.
    pub(crate) changes_the_test_itself: bool,
    /// No line of test code is removed or changed.
    pub(crate) only_adds: bool,
}

/// How old a commit is, which tells how likely it is that somebody has run its tests.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Age {
    pub(crate) is_days_old: bool,
    pub(crate) is_many_commits_back: bool,
    pub(crate) is_weeks_before_head: bool,
}
