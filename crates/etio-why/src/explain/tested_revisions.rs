//! The revisions that an investigation tried, in their places in the history.

use std::collections::HashMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::history::{HistorySource, Overlay, Revisions};
use crate::investigation::{Seen, Visit};
use crate::{CommitSummary, Stage};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Milestone")]
pub struct TestedRevision {
    #[serde(flatten)]
    pub summary: CommitSummary,
    pub pull_request: Option<u64>,
    /// How many first parents back from HEAD it is. The uncommitted changes have 0 too.
    pub distance: usize,
    pub result: RevisionResult,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(rename = "Trial")]
pub enum RevisionResult {
    Passes,
    Fails,
    CannotRun,
}

/// Today, and the first parents that were tried under this overlay.
pub(super) fn of(
    visits: &[Visit],
    overlay: Overlay,
    revisions: &Revisions,
) -> Result<Vec<TestedRevision>> {
    let today = &revisions.today;
    let is_clean = revisions.commit(today.parents[0])?.tree == today.tree;
    let newest = if is_clean { today.parents[0] } else { today.id };
    let mut results = HashMap::new();
    for visit in visits.iter().filter(|visit| visit.state.overlay == overlay) {
        if matches!(visit.stage, Stage::Bisect | Stage::CheckLaterRevisions | Stage::Confirm) {
            let result = match visit.seen {
                Seen::Passes => RevisionResult::Passes,
                Seen::Fails | Seen::FailsOtherwise => RevisionResult::Fails,
                Seen::CannotRun => RevisionResult::CannotRun,
            };
            let is_today = visit.state.commit == today.id;
            results.insert(if is_today { newest } else { visit.state.commit }, result);
            results.entry(newest).or_insert(RevisionResult::Fails);
        }
    }
    let mut tested = Vec::new();
    for (place, commit) in revisions.repository().first_parents(today.id).enumerate() {
        let Some(commit) = commit.ok().filter(|_| !results.is_empty()) else { break };
        tested.extend(results.remove(&commit.id).map(|result| TestedRevision {
            summary: CommitSummary::of(&commit, today),
            pull_request: commit.pull_request(),
            distance: place.saturating_sub(1),
            result,
        }));
    }
    Ok(tested)
}
