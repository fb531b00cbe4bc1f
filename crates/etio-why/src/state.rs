//! The versions of the project that tests run on.

use etio_git::Id;

/// Which files of the working tree are copied over a revision's own files.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Overlay {
    /// The current tests, and the untracked files that the revision lacks.
    TestsAndUntracked,
    /// Only the current tests.
    Tests,
    /// The revision keeps its own tests, and gets only the untracked files that are known not to be
    /// tests.
    OwnTests,
}

/// The exact files that a test runs on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct TreeState {
    /// The revision that the files are based on.
    pub(crate) commit: Id,
    pub(crate) tree: Id,
    pub(crate) overlay: Overlay,
    /// The tests are compiled together with the revision's code, so the executor may have to
    /// backport only a part of them.
    pub(crate) backports_tests: bool,
}

/// A good state and a bad state: the test passes at `before` and fails at `after`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Boundary {
    pub(crate) before: TreeState,
    pub(crate) after: TreeState,
    /// `after` is not a real revision, but `before` with some hunks of a later commit applied.
    pub(crate) is_partial: bool,
}

impl Boundary {
    pub(crate) fn new(before: TreeState, after: TreeState) -> Self {
        Self { before, after, is_partial: false }
    }

    pub(crate) fn commit(self) -> Id {
        self.after.commit
    }
}
