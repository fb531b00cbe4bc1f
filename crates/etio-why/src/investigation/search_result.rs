//! The result of searching the history, before any confirmation.

use etio_git::Id;

use super::evidence::Finding;
use super::regression::Regression;
use crate::state::Boundary;

pub(super) enum SearchResult {
    /// The commit is not confirmed yet.
    Culprit(SuspectCommit),
    Other(Finding),
}

/// The commit that the search suspects.
pub(super) struct SuspectCommit {
    /// The regression on the chain that was searched. It may be a merge.
    pub(super) landed: Box<Regression>,
    /// For a merge: the boundary inside the merged branch, then inside any branch merged into that
    /// one.
    pub(super) inner: Vec<Boundary>,
}

impl SuspectCommit {
    pub(super) fn boundary(&self) -> Boundary {
        self.inner.last().copied().unwrap_or(self.landed.boundary)
    }
}

impl SearchResult {
    pub(super) fn commits(&self) -> Vec<Id> {
        let Self::Culprit(suspect) = self else { return Vec::new() };
        suspect.inner.iter().chain([&suspect.landed.boundary]).map(|it| it.commit()).collect()
    }

    pub(super) fn into_finding(self) -> Finding {
        match self {
            Self::Other(finding) => finding,
            Self::Culprit(_) => unreachable!("a search needs a reproducer"),
        }
    }
}
