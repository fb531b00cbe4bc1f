//! The revisions that an inquiry tried, in their places in the history.

use std::collections::HashMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::CommitSummary;
use crate::error::Result;
use crate::inquiry::Inquiry;
use crate::symptom::Sighting;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Milestone {
    #[serde(flatten)]
    pub summary: CommitSummary,
    pub pull_request: Option<u64>,
    /// How many first parents back from HEAD it is. The uncommitted changes have 0 too.
    pub distance: usize,
    pub result: Trial,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Trial {
    Passes,
    Fails,
    CannotRun,
}

impl Inquiry<'_, '_> {
    pub(crate) fn milestones(&self) -> Result<Vec<Milestone>> {
        let (lab, today) = (&*self.lab, self.lab.testbed.scratch.today());
        let result = |state| {
            lab.recall(state, self.group[0]).map(|sighting| match sighting {
                Sighting::Passed => Trial::Passes,
                Sighting::Failed(_) => Trial::Fails,
                Sighting::NotRun(_) | Sighting::Spoilt(_) => Trial::CannotRun,
            })
        };
        let states = self.tried.iter().chain(&self.sides);
        let mut results =
            HashMap::<_, _>::from_iter(states.filter_map(|&it| Some((it.head, result(it)?))));
        let is_clean = lab.commit(today.parents[0])?.tree == today.tree;
        let newest = if is_clean { today.parents[0] } else { today.id };
        results.extend(result(lab.today()).map(|result| (newest, result)));
        let mut milestones = Vec::new();
        for (place, commit) in lab.testbed.scratch.repository().first_parents(today.id).enumerate()
        {
            let Some(commit) = commit.ok().filter(|_| !results.is_empty()) else { break };
            milestones.extend(results.remove(&commit.id).map(|result| Milestone {
                summary: CommitSummary::of(&commit, today),
                pull_request: commit.pull_request(),
                distance: place.saturating_sub(1),
                result,
            }));
        }
        Ok(milestones)
    }
}
