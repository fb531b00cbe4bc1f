//! Lists the revisions that an investigation tested, with their positions in the history.

use std::collections::HashMap;

use crate::answer::{CommitSummary, RevisionResult, TestedRevision};
use crate::error::Result;
use crate::events::Stage;
use crate::history::{HistorySource, Revisions};
use crate::investigation::{BisectOutcome, Observation};
use crate::state::Overlay;

/// The working tree, and the mainline commits that were tested with this overlay.
pub(super) fn list_tested_revisions(
    observations: &[Observation],
    overlay: Overlay,
    revisions: &Revisions,
) -> Result<Vec<TestedRevision>> {
    let working_tree = &revisions.working_tree;
    let is_clean = revisions.commit(working_tree.parents[0])?.tree == working_tree.tree;
    let newest = if is_clean { working_tree.parents[0] } else { working_tree.id };
    let mut results = HashMap::new();
    for observation in
        observations.iter().filter(|observation| observation.state.overlay == overlay)
    {
        if matches!(observation.stage, Stage::Bisect | Stage::CheckLaterRevisions | Stage::Confirm)
        {
            let result = match observation.outcome {
                BisectOutcome::Passes => RevisionResult::Passes,
                BisectOutcome::Fails | BisectOutcome::FailsOtherwise => RevisionResult::Fails,
                BisectOutcome::CannotRun => RevisionResult::CannotRun,
            };
            let is_working_tree = observation.state.commit == working_tree.id;
            results.insert(if is_working_tree { newest } else { observation.state.commit }, result);
            results.entry(newest).or_insert(RevisionResult::Fails);
        }
    }
    let mut tested = Vec::new();
    for (index, commit) in revisions.repository().first_parents(working_tree.id).enumerate() {
        let Some(commit) = commit.ok().filter(|_| !results.is_empty()) else { break };
        tested.extend(results.remove(&commit.id).map(|result| TestedRevision {
            summary: CommitSummary::of(&commit, working_tree),
            pull_request: commit.pull_request(),
            distance: index.saturating_sub(1),
            result,
        }));
    }
    Ok(tested)
}
