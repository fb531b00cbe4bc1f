//! A cause while it is being assembled.

use etio_git::Id;
use etio_runs::{Runs, TestRun};

use crate::answer::{Cause, Note, Verdict};

/// What the experiments showed about some tests.
pub(crate) struct Diagnosis<'a> {
    /// The search followed the first test.
    pub(crate) tests: Vec<&'a TestRun>,
    /// The cause still lacks its notes, and the details that `complete_causes` adds.
    pub(crate) cause: Cause,
    pub(crate) notes: Vec<Note>,
    /// The culprit, followed by the merges that brought it into the mainline.
    pub(crate) culprit_and_merges: Vec<Id>,
}

impl<'a> Diagnosis<'a> {
    pub(crate) fn new(
        tests: Vec<&'a TestRun>,
        verdict: Verdict,
        notes: Vec<Note>,
        runs: &Runs,
    ) -> Self {
        Self {
            cause: Cause::new(tests[0], verdict, runs),
            tests,
            notes,
            culprit_and_merges: Vec::new(),
        }
    }

    /// The diagnosis for a group that gets no experiments.
    pub(crate) fn untried(
        tests: Vec<&'a TestRun>,
        is_flaky: bool,
        reason: Note,
        runs: &Runs,
    ) -> Self {
        if is_flaky {
            Self::new(tests, Verdict::Flaky, vec![Note::PassedOnRerun, reason], runs)
        } else {
            Self::new(tests, Verdict::Unconfirmed, vec![reason], runs)
        }
    }

    /// Whether old revisions cannot run the test, so that another test's culprit may still explain
    /// it.
    pub(crate) fn is_open(&self) -> bool {
        self.cause.runs_since.is_some() && self.cause.changed_by.is_none()
    }
}

/// A diagnosis that no longer borrows from the recording. Its cause has the ids of all its tests.
pub(crate) struct DraftCause {
    pub(crate) cause: Cause,
    pub(super) notes: Vec<Note>,
    pub(super) culprit_and_merges: Vec<Id>,
}

impl From<Diagnosis<'_>> for DraftCause {
    fn from(Diagnosis { tests, cause, notes, culprit_and_merges }: Diagnosis) -> Self {
        let tests = tests.iter().map(|test| test.id.clone()).collect();
        Self { cause: Cause { tests, ..cause }, notes, culprit_and_merges }
    }
}
