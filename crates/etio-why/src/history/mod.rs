//! The project's history as the stages of an investigation see it.

mod ages;
mod authors;
mod diff;
mod edits;
mod footprint;
mod git;
mod heat;
mod patch;
mod ranking;
mod read_ahead;
mod source;
mod syntax;
mod timeline;

use std::path::{Path, PathBuf};

use etio_git::Id;

pub(crate) use self::ages::add_function_ages;
pub(crate) use self::diff::Diff;
pub(crate) use self::edits::{Edit, Watched};
pub(crate) use self::footprint::{Footprint, Reach};
pub(crate) use self::git::{GitHistory, Revisions};
pub(crate) use self::heat::Heat;
pub(crate) use self::patch::{Part, Patch};
pub(crate) use self::ranking::{rank, shares};
pub(crate) use self::read_ahead::ReadAhead;
pub(crate) use self::source::HistorySource;
pub(crate) use self::syntax::Sameness;
pub(crate) use self::timeline::Timeline;
use crate::Upgrade;
use crate::change::{Edits, FailingRun};
use crate::error::Result;

/// The questions that an investigation of one test asks of the repository. It runs nothing.
pub(crate) trait History {
    /// The user's working tree, as a commit on top of HEAD.
    fn today(&self) -> State;

    fn state(&self, commit: Id, overlay: Overlay) -> Result<State>;

    fn parents(&self, commit: Id) -> Result<Vec<Id>>;

    /// The first parents of the working tree, back to the good revision if there is one.
    fn main_line(&self) -> Result<Line>;

    /// The first parents of `tip`, back to the first ancestor of any of `bounds`.
    fn branch(&self, tip: Id, bounds: &[Id], overlay: Overlay) -> Result<Line>;

    /// A chain of parents from the working tree to an ancestor, both included.
    fn path_to(&self, ancestor: Id) -> Result<Option<Vec<Id>>>;

    /// Whether the `other` commit, under the same overlay, differs from a tested state in anything
    /// that the run ran or read.
    fn may_affect(&self, footprint: &Footprint, tested: State, other: Id) -> Result<bool>;

    /// The same for any two states.
    fn may_differ(&self, footprint: &Footprint, tested: State, other: State) -> Result<bool>;

    /// Whether the run may have opened a file in which the two states differ.
    fn uses_any_difference(&self, footprint: &Footprint, one: State, other: State) -> Result<bool>;

    /// The last commit, on whatever branch, that changed the test's own definition.
    fn test_written_by(&self) -> Result<Option<Id>>;

    /// For each line of the product on the failure's stack, the last first parent that changed it.
    fn last_edits_of_failure(&self) -> Result<Vec<Id>>;

    /// Among `tested` and its first parents, the newest that edits test code which the run used.
    /// `bound` and its ancestors are left out.
    fn last_test_edit(&self, footprint: &Footprint, tested: Id, bound: Id) -> Result<Option<Id>>;

    /// What became of the test code between two commits. `None` if it stayed the same.
    fn test_edit(&self, before: Id, after: Id) -> Result<Option<TestEdit>>;

    /// A file that the commit changed and the run read, which is neither code nor test code.
    fn settings_changed_by(&self, commit: Id, footprint: &Footprint) -> Result<Option<PathBuf>>;

    /// Whether the commit has one of the most suspect lines of the product as it is today.
    fn has_suspect_code(&self, commit: Id) -> Result<bool>;

    fn age(&self, commit: Id) -> Result<Age>;

    /// The numbers of the hunks between the two sides, with neighbours together and the likeliest first.
    fn hunks(&self, boundary: Boundary) -> Result<Vec<Vec<usize>>>;

    /// The same change as edits of its syntax, ranked by a run on the failing side if there is one.
    fn edits(&self, boundary: Boundary, run: &FailingRun) -> Result<Option<Box<dyn Edits + '_>>>;

    /// `target` without some hunks. `None` if its own changes are in the way.
    fn revert(&self, boundary: Boundary, hunks: &[usize], target: State) -> Result<Option<State>>;

    /// The hunks of `whole` that change or hold lines of `part`. Both begin at the same state.
    fn hunks_from(&self, whole: Boundary, part: Boundary) -> Result<Vec<usize>>;

    /// The hunks that lie in test code.
    fn test_code_hunks(&self, boundary: Boundary) -> Result<Vec<usize>>;

    /// A package that these hunks use, and that a later commit has upgraded.
    fn later_upgrade(&self, boundary: Boundary, hunks: &[usize]) -> Result<Option<Upgrade>>;

    /// Those of the later steps, given the newest first, that edit the lines of these hunks.
    fn later_edits(&self, boundary: Boundary, hunks: &[usize], steps: &[Step]) -> Result<Vec<Id>>;

    /// The commits after `since` and up to `until` that had a hand in the lines of these hunks.
    fn authors(&self, boundary: Boundary, hunks: &[usize], since: Id, until: Id)
    -> Result<Vec<Id>>;
}

/// What is laid over a revision's own files.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Overlay {
    /// Today's test code, and the untracked files that the revision lacks.
    TestsAndUntracked,
    Tests,
    /// Only those untracked files that are known to be no tests.
    OwnTests,
}

/// The files of a trial.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct State {
    /// The revision that they stand for.
    pub(crate) commit: Id,
    pub(crate) tree: Id,
    pub(crate) overlay: Overlay,
    /// Today's tests are compiled with the revision's code, so it may get only some of them.
    pub(crate) backports_tests: bool,
}

/// Two states, of which the test passes at the first and fails at the second.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Boundary {
    pub(crate) before: State,
    pub(crate) after: State,
    /// `after` is `before` with some hunks of a later commit, and no revision.
    pub(crate) is_partial: bool,
}

impl Boundary {
    pub(crate) fn new(before: State, after: State) -> Self {
        Self { before, after, is_partial: false }
    }

    pub(crate) fn commit(self) -> Id {
        self.after.commit
    }
}

/// A chain of commits, the newest first. It may leave out those that the overlay hides.
pub(crate) struct Line {
    pub(crate) overlay: Overlay,
    pub(crate) steps: Vec<Step>,
    /// The revision before the oldest step.
    pub(crate) oldest: Id,
    /// A shallow clone lacks what came before that.
    pub(crate) is_shallow: bool,
}

pub(crate) struct Step {
    pub(crate) commit: Id,
    pub(crate) parent: Id,
    /// Its share of suspicion, above zero.
    pub(crate) weight: f64,
}

impl Line {
    /// Gives so many steps at least half of all suspicion. They are the user's own recent work,
    /// which has not been through the tests yet.
    fn favour_newest(&mut self, count: usize) {
        let (newest, older) = self.steps.split_at_mut(count);
        let weight = |steps: &[Step]| steps.iter().map(|step| step.weight).sum::<f64>();
        let factor = 1.0 + weight(older) / weight(newest);
        newest.iter_mut().for_each(|step| step.weight *= factor);
    }

    /// The commit of a step, or after the last of them the oldest revision.
    pub(crate) fn revision(&self, number: usize) -> Id {
        self.steps.get(number).map_or(self.oldest, |step| step.commit)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct TestEdit {
    /// It changes what the test asks for: its definition, or the examples in its data. Any other edit
    /// is of a fixture, a helper or another test.
    pub(crate) changes_the_test_itself: bool,
    /// No line of test code is removed or changed.
    pub(crate) only_adds: bool,
}

/// How long people have had to see a commit's tests fail.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Age {
    pub(crate) is_days_old: bool,
    pub(crate) is_many_commits_back: bool,
    pub(crate) is_weeks_before_head: bool,
}

/// A version number is generated in many projects, and is no cause of anything.
pub(crate) fn is_version_file(path: &Path) -> bool {
    path.file_stem().is_some_and(|stem| stem.to_string_lossy().trim_matches('_') == "version")
}
