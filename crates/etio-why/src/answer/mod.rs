//! The result of an invocation, as plain values. Their fields are the keys of the JSON documents.

mod cause;
mod commits;
mod culprit;
mod divergence;
mod hunk;
mod notes;
mod packages;
mod results;
mod slowdown;
mod snippets;
mod verdict;

use etio_core::Suspect;
use etio_sandbox::Tier;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::cause::{Cause, ExposingEdit, Instruction};
pub use self::commits::{CommitSummary, RankedCommit, RevisionResult, TestedRevision};
pub use self::culprit::{ChangeKind, Culprit, RevertPatch, SubmoduleCommit, UntestedCaller};
pub use self::divergence::{Action, Behavior, Divergence, PathStep};
pub use self::hunk::{Hunk, Place};
pub use self::notes::{Backport, BuildHint, Doubt, Note, Notes, StaleArtifact, VersionCheck};
pub use self::packages::{Difference, NoPackageReason, Reason, Upgrade};
pub use self::results::{FailureSummary, ResultSummary, Totals};
pub use self::slowdown::{
    CallGrowth, LineGrowth, Slowdown, SlowdownNote, SlowdownStep, Timing, TimingVerdict,
};
pub use self::snippets::{ListedLine, Listing, SourceSnippets};
pub use self::verdict::Verdict;

/// The result of `etio why`.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Answer {
    pub totals: Totals,
    pub failures: Vec<Cause>,
    pub warnings: Vec<String>,
    /// False if some tests did not run, an error ended an investigation early, or etio was stopped.
    pub is_complete: bool,
    /// Some tests did not run, or an error ended an investigation early.
    #[serde(skip)]
    pub has_failed_items: bool,
    /// What stopped etio before it had finished. The answer then contains what was known so far.
    #[serde(default)]
    pub stopped_by: Option<Stop>,
    /// How many times the test command was started, for any purpose.
    #[serde(default)]
    pub launches: usize,
    /// The kind of sandbox in which the experiments ran, if there were any.
    #[serde(default)]
    pub sandbox: Option<Tier>,
    /// With `--slower`: whether anything became slower, and what was timed.
    #[serde(default)]
    pub timing: Option<Timing>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Stop {
    Interruption,
    Budget,
}

/// The result of `etio locate`: one ranking of functions for all selected failures together.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Located {
    pub totals: Totals,
    pub tests: Vec<String>,
    pub suspects: Vec<Suspect>,
    pub calls: Vec<etio_locate::SuspectCall>,
    #[serde(flatten)]
    pub snippets: SourceSnippets,
    pub warnings: Vec<String>,
}
