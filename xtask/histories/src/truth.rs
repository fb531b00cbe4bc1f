//! Why a history's test fails, and how an answer is scored against that.

/// A commit is given by its index in the history.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// It may be the working tree. The test passed with its own tests until the edit `exposed_by`.
    Commit {
        commit: usize,
        exposed_by: Option<usize>,
    },
    NeverPassed {
        exposed_by: Option<usize>,
    },
    /// The test never passed, and has had its current failure since this commit.
    ChangedFailure(usize),
    Environment,
    /// The test has always been flaky, at the same rate.
    Flaky,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Score {
    Right,
    NoAnswer,
    Wrong,
}

impl Cause {
    /// A claim that is true but says less than there is to say counts as no answer.
    pub fn score(self, claim: Option<Self>, is_flaky: bool) -> Score {
        match (self, claim) {
            (truth, Some(claim)) if truth == claim => Score::Right,
            // Without a runner, nothing tells the test from its fixtures. Either way the edit is named.
            (
                Self::NeverPassed { exposed_by: Some(edit) },
                Some(Self::Commit { commit, exposed_by }),
            ) if (commit, exposed_by) == (edit, Some(edit)) => Score::Right,
            (_, None) | (Self::ChangedFailure(_), Some(Self::NeverPassed { .. })) => {
                Score::NoAnswer
            }
            (_, Some(Self::Flaky)) if is_flaky => Score::NoAnswer,
            _ => Score::Wrong,
        }
    }
}
