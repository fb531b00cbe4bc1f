//! Everything that is known about one group of failing tests.

use etio_core::Suspect;
use etio_isolate::SuspectLine;
use etio_runs::{Runs, TestRun};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::commits::{CommitSummary, RankedCommit, TestedRevision};
use super::culprit::Culprit;
use super::notes::Notes;
use super::packages::Difference;
use super::results::FailureSummary;
use super::slowdown::Slowdown;
use super::snippets::SourceSnippets;
use super::verdict::Verdict;

/// A group of tests that fail for the same reason.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Cause {
    /// The ids of the tests. The search followed the first one.
    pub tests: Vec<String>,
    /// How the first test fails in the working tree.
    pub failure: FailureSummary,
    pub verdict: Verdict,
    pub culprit: Option<Culprit>,
    /// The commit that edited the test code, if the test passed before it with the older test code.
    #[serde(default)]
    pub exposed_by: Option<ExposingEdit>,
    /// The commit that introduced the current failure, if the test failed in another way before.
    #[serde(default)]
    pub changed_by: Option<CommitSummary>,
    /// How the test failed before `changed_by`, if it passes at no revision.
    #[serde(default)]
    pub earlier_failure: Option<FailureSummary>,
    /// For a test that passes at no revision: the commit that last changed the test.
    pub test_changed_by: Option<CommitSummary>,
    /// For a test that passes at no revision: the oldest commit that can run it, if older ones
    /// exist.
    #[serde(default)]
    pub runs_since: Option<CommitSummary>,
    /// For a test that passes at no revision: the revision given as good. Nothing older was tried.
    #[serde(default)]
    pub searched_since: Option<CommitSummary>,
    /// For a test that never passed: the commit that last changed the line of the first suspect.
    #[serde(default)]
    pub suspect_changed_by: Option<CommitSummary>,
    /// The test passes without these files, which git ignores and no revision contains.
    #[serde(default)]
    pub ignored_files: Vec<String>,
    /// Sentences that qualify the verdict, or say what to do next.
    pub notes: Vec<String>,
    /// The notes as data, from which `etio-report` writes `notes`.
    #[serde(skip)]
    pub typed_notes: Notes,
    /// For an order-dependent test: the tests that must run before it in the same process, in
    /// order.
    pub needs_tests: Vec<String>,
    /// For a flaky test: the share of its runs in the working tree that fail.
    pub failure_rate: Option<f64>,
    /// For the culprit of a flaky test: 1 minus the chance that it was confirmed by luck alone.
    pub confidence: Option<f64>,
    /// The packages and tools that may be the cause, or were confirmed to be, the likeliest first.
    pub differences: Vec<Difference>,
    /// With `--slower`: the times of tests that pass, but take longer than before.
    #[serde(default)]
    pub slowdown: Option<Slowdown>,
    /// The confirmed packages only break the test together, so it is enough to pin one of them.
    #[serde(default)]
    pub fail_only_together: bool,
    /// A command that installs the nearest versions with which the test passes.
    #[serde(default)]
    pub pin_command: Option<String>,
    pub search_runs: usize,
    pub suspects: Vec<Suspect>,
    /// For a native test, if requested: the machine instructions that most likely cause the
    /// failure.
    pub instructions: Vec<Instruction>,
    pub commits: Vec<RankedCommit>,
    /// The working tree, the first-parent commits that were tested, and the culprit, newest first.
    pub history: Vec<TestedRevision>,
    #[serde(flatten)]
    pub snippets: SourceSnippets,
}

impl Cause {
    pub(crate) fn new(test: &TestRun, verdict: Verdict, runs: &Runs) -> Self {
        Self {
            tests: vec![test.id.clone()],
            failure: FailureSummary::of(test, runs),
            verdict,
            culprit: None,
            exposed_by: None,
            changed_by: None,
            earlier_failure: None,
            test_changed_by: None,
            runs_since: None,
            searched_since: None,
            suspect_changed_by: None,
            ignored_files: Vec::new(),
            notes: Vec::new(),
            typed_notes: Notes::default(),
            needs_tests: Vec::new(),
            failure_rate: None,
            confidence: None,
            differences: Vec::new(),
            slowdown: None,
            fail_only_together: false,
            pin_command: None,
            search_runs: 0,
            suspects: Vec::new(),
            instructions: Vec::new(),
            commits: Vec::new(),
            history: Vec::new(),
            snippets: SourceSnippets::none(),
        }
    }
}

/// A commit that made a test fail by editing test code, and so exposed an older bug.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ExposingEdit {
    #[serde(flatten)]
    pub summary: CommitSummary,
    /// The commit only adds lines of test code, such as a new example.
    pub only_adds: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Instruction {
    #[serde(flatten)]
    pub line: SuspectLine,
    /// The commit that last changed the line, ignoring changes of layout.
    pub last_changed_by: Option<CommitSummary>,
}
