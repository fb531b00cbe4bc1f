//! Commits as an answer lists them.

use etio_git::Commit;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct CommitSummary {
    /// The commit's id. `None` stands for the uncommitted changes.
    pub commit: Option<String>,
    pub subject: String,
    pub author: Option<String>,
    /// When it was committed, in seconds since 1970.
    pub time: Option<i64>,
}

impl CommitSummary {
    /// `working_tree` is the scratch commit that stands for the uncommitted changes.
    pub(crate) fn of(commit: &Commit, working_tree: &Commit) -> Self {
        let is_real = commit.id != working_tree.id;
        Self {
            commit: is_real.then(|| commit.id.to_string()),
            subject: commit.subject().to_owned(),
            author: is_real.then(|| commit.author.clone()),
            time: is_real.then_some(commit.time),
        }
    }
}

/// A commit that may be the culprit, ranked by coverage and age.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct RankedCommit {
    #[serde(flatten)]
    pub summary: CommitSummary,
    pub landed_as: Option<String>,
    /// The commit's share of the total suspiciousness, before any experiment.
    pub score: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Milestone")]
pub struct TestedRevision {
    #[serde(flatten)]
    pub summary: CommitSummary,
    pub pull_request: Option<u64>,
    /// How many first parents the commit is behind HEAD. It is also 0 for the uncommitted changes.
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
