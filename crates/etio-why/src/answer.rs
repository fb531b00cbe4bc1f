//! What was found, as plain values. Their fields are the keys of the JSON documents.

use etio_core::Suspect;
use etio_git::Commit;
use etio_runs::{Outcome, Runs, TestRun};
use etio_sandbox::Tier;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::history::Diff;
use crate::{
    ChangeKind, Difference, Divergence, Exhibits, Instruction, Notes, RevertPatch, Slowdown,
    SubmoduleCommit, TestedRevision, Timing, UntestedCaller,
};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Answer {
    pub totals: Totals,
    pub failures: Vec<Cause>,
    pub warnings: Vec<String>,
    /// False if some tests did not run, an error cut an investigation short, or the call was stopped.
    pub is_complete: bool,
    /// The first two of those.
    #[serde(skip)]
    pub has_failed_items: bool,
    /// What stopped the call before its end. The answer then has all that was known.
    #[serde(default)]
    pub stopped_by: Option<Stop>,
    /// How often the command was started, for any purpose.
    #[serde(default)]
    pub launches: usize,
    /// Under which the experiments ran, if there were any.
    #[serde(default)]
    pub sandbox: Option<Tier>,
    /// With `--slower`: whether anything is, and what was timed.
    #[serde(default)]
    pub timing: Option<Timing>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Stop {
    Interruption,
    Budget,
}

/// The ranking for all chosen failures together.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Located {
    pub totals: Totals,
    pub tests: Vec<String>,
    pub suspects: Vec<Suspect>,
    pub calls: Vec<etio_locate::SuspectCall>,
    #[serde(flatten)]
    pub exhibits: Exhibits,
    pub warnings: Vec<String>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Totals {
    pub passed: usize,
    pub failed: usize,
    pub skipped: usize,
}

/// Tests that fail for one reason.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Cause {
    /// The first is the one that the search followed.
    pub tests: Vec<String>,
    /// How the first test fails today.
    pub failure: FailureSummary,
    pub verdict: Verdict,
    pub culprit: Option<Culprit>,
    /// The edit of test code before which the test passed, with the tests of that day.
    #[serde(default)]
    pub exposed_by: Option<ExposingEdit>,
    /// The commit from which it fails as it does today, if it failed in another way before.
    #[serde(default)]
    pub changed_by: Option<CommitSummary>,
    /// How it failed before that commit, if it passed nowhere.
    #[serde(default)]
    pub earlier_failure: Option<FailureSummary>,
    /// For a test that passes at no revision.
    pub test_changed_by: Option<CommitSummary>,
    /// For such a test: the oldest commit that can run it, if there are older ones.
    #[serde(default)]
    pub runs_since: Option<CommitSummary>,
    /// For such a test: the revision given as good, before which nothing was tried.
    #[serde(default)]
    pub searched_since: Option<CommitSummary>,
    /// For a test that never passed: the commit that last changed the line of the first suspect.
    #[serde(default)]
    pub suspect_changed_by: Option<CommitSummary>,
    /// The test passes without these files, which no revision has.
    #[serde(default)]
    pub ignored_files: Vec<String>,
    /// What qualifies the verdict, and what to do about it, in whole sentences.
    pub notes: Vec<String>,
    /// The same as data, until `etio-report` has put them into words.
    #[serde(skip)]
    pub typed_notes: Notes,
    /// The test's result depends on these, which ran in the same process and in this order.
    pub needs_tests: Vec<String>,
    /// For a failure that comes by chance: in what share of runs it does today.
    pub failure_rate: Option<f64>,
    /// For the culprit of such a failure: how seldom luck alone would pass for it, taken from 1.
    pub confidence: Option<f64>,
    /// The packages and tools that may be the cause, or were shown to be. The likeliest come first.
    pub differences: Vec<Difference>,
    /// With `--slower`: the tests pass, and take longer.
    #[serde(default)]
    pub slowdown: Option<Slowdown>,
    /// The confirmed ones are harmless apart, so it is enough to pin any one of them.
    #[serde(default)]
    pub fail_only_together: bool,
    /// It installs the nearest versions with which the test passes.
    #[serde(default)]
    pub pin_command: Option<String>,
    pub search_runs: usize,
    pub suspects: Vec<Suspect>,
    /// For a native test, if they were asked for.
    pub instructions: Vec<Instruction>,
    pub commits: Vec<RankedCommit>,
    /// Today, the first-parent commits that were tried, and the culprit's; the newest first.
    pub history: Vec<TestedRevision>,
    #[serde(flatten)]
    pub exhibits: Exhibits,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    /// The tests pass before the culprit and fail with it, and its change is why they fail today.
    Confirmed,
    /// They pass at HEAD and fail with the uncommitted changes.
    Uncommitted,
    /// They fail at every revision that can run them.
    NeverPassed,
    /// They pass nowhere, but began to fail as they do today with one commit.
    ChangedFailure,
    /// The cause lies outside the repository.
    Environment,
    Flaky,
    /// The ranking stands alone.
    Unconfirmed,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ExposingEdit {
    #[serde(flatten)]
    pub summary: CommitSummary,
    /// It removes and changes no line of test code, as with a new example.
    pub only_adds: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct FailureSummary {
    pub outcome: Outcome,
    pub kind: String,
    pub message: String,
    /// The innermost frame in the project.
    pub place: Option<Place>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Place {
    pub file: String,
    pub line: u32,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct CommitSummary {
    /// `None` stands for the uncommitted changes.
    pub commit: Option<String>,
    pub subject: String,
    pub author: Option<String>,
    /// When it was committed, in seconds since 1970.
    pub time: Option<i64>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct RankedCommit {
    #[serde(flatten)]
    pub summary: CommitSummary,
    pub landed_as: Option<String>,
    /// Its share of all suspicion, before any experiment.
    pub score: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Culprit {
    #[serde(flatten)]
    pub summary: CommitSummary,
    pub landed_as: Option<String>,
    pub pull_request: Option<u64>,
    /// How the first test fails there, if not as it does today.
    pub other_failure: Option<FailureSummary>,
    /// If the revisions beside it cannot show it: the passing commit at which its hunks were tried.
    #[serde(default)]
    pub applied_to: Option<String>,
    /// For a merge of two sides that are sound apart: the commits on one that break the other.
    #[serde(default)]
    pub collides_with: Vec<CommitSummary>,
    /// Reverting these in the culprit fixes the tests.
    pub hunks: Vec<Hunk>,
    pub all_hunks: usize,
    /// How many lines those remove and add. 0 in a document from before this was counted.
    #[serde(default)]
    pub all_lines: usize,
    /// No hunk can be left out. False if the trials ran out before that was known.
    pub is_minimal: bool,
    /// Whether reverting them fixes today's tree too. `None` if later changes are in the way, or
    /// the call was stopped.
    pub mends_today: Option<bool>,
    /// What those hunks did, the most telling first.
    pub changes: Vec<ChangeKind>,
    pub patch: Option<RevertPatch>,
    /// How those hunks lead to the first test's failure, if its runs show that.
    #[serde(default)]
    pub divergence: Option<Divergence>,
    /// Java methods that lead to those hunks, and that no test ran; the nearest first.
    pub untested_callers: Vec<UntestedCaller>,
    /// If its hunk moves a submodule: the commit there that breaks the test, and so on inwards.
    #[serde(default)]
    pub submodules: Vec<SubmoduleCommit>,
}

/// Neighbouring lines that the culprit changed, or a whole file.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Hunk {
    pub file: String,
    /// In the culprit's version of the file: the first added line, or where lines were removed.
    pub line: u32,
    pub function: Option<String>,
    /// Where that line stands now.
    pub today: Option<Place>,
    /// What became of the file, if the hunk is no plain edit.
    pub file_change: Option<String>,
    pub before: Vec<String>,
    pub removed: Vec<String>,
    pub added: Vec<String>,
    pub after: Vec<String>,
}

impl Totals {
    pub fn of(runs: &Runs) -> Self {
        let (passed, failed) = (runs.passing().count(), runs.failing().count());
        Self { passed, failed, skipped: runs.tests.len() - passed - failed }
    }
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
            exhibits: Exhibits::none(),
        }
    }
}

impl Culprit {
    /// With nothing known of its hunks but their number and size.
    pub(crate) fn new(summary: CommitSummary, landed_as: Option<String>, diff: &Diff) -> Self {
        Self {
            summary,
            landed_as,
            pull_request: None,
            other_failure: None,
            applied_to: None,
            collides_with: Vec::new(),
            hunks: Vec::new(),
            all_hunks: diff.hunk_count(),
            all_lines: diff.line_count(),
            is_minimal: false,
            mends_today: None,
            changes: Vec::new(),
            patch: None,
            untested_callers: Vec::new(),
            divergence: None,
            submodules: Vec::new(),
        }
    }
}

impl FailureSummary {
    pub(crate) fn of(test: &TestRun, runs: &Runs) -> Self {
        let (kind, message) = (test.failure.clone())
            .map_or(("Failed".into(), String::new()), |failure| (failure.kind, failure.message));
        let place = (test.stack().last()).map(|frame| Place {
            file: runs.file_of(frame.function).path.clone(),
            line: frame.line,
        });
        Self { outcome: test.outcome, kind, message, place }
    }

    /// The kind, and the first line of the message.
    pub fn headline(&self) -> String {
        match self.message.lines().find(|line| !line.trim().is_empty()) {
            Some(line) => format!("{}: {}", self.kind, line.trim()),
            None => self.kind.clone(),
        }
    }
}

impl CommitSummary {
    /// `today` is the commit that stands for the work tree.
    pub(crate) fn of(commit: &Commit, today: &Commit) -> Self {
        let is_real = commit.id != today.id;
        Self {
            commit: is_real.then(|| commit.id.to_string()),
            subject: commit.subject().to_owned(),
            author: is_real.then(|| commit.author.clone()),
            time: is_real.then_some(commit.time),
        }
    }
}
