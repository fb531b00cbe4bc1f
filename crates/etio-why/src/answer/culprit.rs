//! The commit that broke a test, and the details that explain it.

use etio_git::{Id, Repository};
use etio_runs::TestRun;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::commits::CommitSummary;
use super::divergence::Divergence;
use super::hunk::Hunk;
use super::results::FailureSummary;
use crate::error::Result;

/// A suite that takes longer than this is only run with the patch if the user asks for that.
const QUICK_MILLISECONDS: u64 = 30_000;

/// The commit that broke the tests.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Culprit {
    #[serde(flatten)]
    pub summary: CommitSummary,
    pub landed_as: Option<String>,
    pub pull_request: Option<u64>,
    /// How the first test fails at this commit, if that differs from the current failure.
    pub other_failure: Option<FailureSummary>,
    /// If the neighbouring revisions cannot run the test: the passing commit to which the culprit's
    /// hunks were applied in order to confirm it.
    #[serde(default)]
    pub applied_to: Option<String>,
    /// For a merge whose two sides each pass alone: the commits on one side that break the other.
    #[serde(default)]
    pub collides_with: Vec<CommitSummary>,
    /// The tests of this cause that cannot run before the commit. They have never passed, and
    /// reverting the hunks fixes them in the working tree.
    #[serde(default)]
    pub newer_tests: Vec<String>,
    /// Reverting these hunks at the culprit fixes the tests.
    pub hunks: Vec<Hunk>,
    pub all_hunks: usize,
    /// How many lines the whole commit removes and adds. It is 0 in documents that predate this
    /// key.
    #[serde(default)]
    pub all_lines: usize,
    /// No hunk can be left out. False if the limit on runs was reached before that was known.
    pub is_minimal: bool,
    /// Whether reverting the hunks also fixes the working tree. `None` if the revert conflicts with
    /// later changes, or etio was stopped.
    #[serde(rename = "mends_today")]
    pub fixes_working_tree: Option<bool>,
    /// The kinds of change that the hunks make, the most informative first.
    pub changes: Vec<ChangeKind>,
    pub patch: Option<RevertPatch>,
    /// How the hunks lead to the first test's failure, if its runs show that.
    #[serde(default)]
    pub divergence: Option<Divergence>,
    /// Java methods that can call the changed code and that no test ran, the nearest first.
    pub untested_callers: Vec<UntestedCaller>,
    /// If the hunk updates a submodule: the commit in that submodule which breaks the test,
    /// followed by the commit in any nested submodule.
    #[serde(default)]
    pub submodules: Vec<SubmoduleCommit>,
}

impl Culprit {
    /// A culprit whose hunks have not been minimized yet. The counts are those of the whole commit.
    pub(crate) fn new(
        summary: CommitSummary,
        landed_as: Option<String>,
        all_hunks: usize,
        all_lines: usize,
    ) -> Self {
        Self {
            summary,
            landed_as,
            pull_request: None,
            other_failure: None,
            applied_to: None,
            collides_with: Vec::new(),
            newer_tests: Vec::new(),
            hunks: Vec::new(),
            all_hunks,
            all_lines,
            is_minimal: false,
            fixes_working_tree: None,
            changes: Vec::new(),
            patch: None,
            untested_callers: Vec::new(),
            divergence: None,
            submodules: Vec::new(),
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ChangeKind {
    /// A description, such as "removed a null check".
    pub text: String,
    /// The name of the pattern in the catalogue that matches the change or its reverse.
    pub pattern: String,
    #[serde(rename = "is_undoing")]
    pub is_reversed: bool,
    pub file: String,
    pub function: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Mend")]
pub struct RevertPatch {
    /// The patch, for `git apply` at the root of the repository.
    pub text: String,
    /// The same patch in the files' own encodings.
    #[serde(skip)]
    pub bytes: Vec<u8>,
    /// How many tests that pass in the working tree were seen to pass with the patch too.
    pub still_pass: usize,
    /// The file to which the command line saved the patch.
    pub file: Option<String>,
}

impl RevertPatch {
    /// The patch between two trees, not yet checked by any test. `None` if it would not apply to
    /// the working tree.
    pub(crate) fn between(
        repository: &Repository,
        working_tree: Id,
        reverted: Id,
    ) -> Result<Option<Self>> {
        let bytes = repository.patch(working_tree, reverted)?;
        let text = String::from_utf8_lossy(&bytes).into_owned();
        // Submodules and Git LFS files look different in the working tree than in git's trees.
        let applies =
            !["\n+Subproject commit ", "\n+oid sha256:"].iter().any(|it| text.contains(it));
        Ok(applies.then_some(Self { text, bytes, still_pass: 0, file: None }))
    }

    pub(crate) fn is_quick_to_check(passing: &[&TestRun]) -> bool {
        passing.iter().map(|test| test.milliseconds).sum::<u64>() <= QUICK_MILLISECONDS
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct UntestedCaller {
    /// In the form `C.name(int)`.
    pub function: String,
    pub file: String,
    /// The line of the call that leads to the changed code.
    pub line: u32,
    /// The next method on the way to the changed code.
    pub calls: String,
    /// The number of calls from this method to a changed method.
    pub distance: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct SubmoduleCommit {
    /// The submodule's path. Like the files of the hunks, it is relative to the project's root.
    pub path: String,
    #[serde(flatten)]
    pub summary: CommitSummary,
    pub hunks: Vec<Hunk>,
}
