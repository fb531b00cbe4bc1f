//! The results of a request.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use etio_git::Id;
use etio_record::{FilesWritten, LineCount, Recording, RunMetadata, Steps};
use etio_runs::Runs;
use etio_sandbox::Refusal;
use serde::{Deserialize, Serialize};

use super::diagnostics::Diagnostic;
use crate::answer::{Backport, ResultSummary, StaleArtifact};
use crate::history::Footprint;
use crate::signature::Signature;

/// What one request showed.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Report {
    /// One for each of the request's tests.
    pub(crate) results: Vec<TestResult>,
    /// False if the report comes from the cache.
    #[serde(skip)]
    pub(crate) is_fresh: bool,
    pub(crate) footprint: Footprint,
    /// The user's ignored files that the run read.
    pub(crate) ignored_files: BTreeSet<PathBuf>,
    /// The caches and settings in the user's home directory that the run read.
    #[serde(skip)]
    pub(crate) home_files: BTreeSet<PathBuf>,
    /// The unversioned files that the run wrote, if it was measured but not timed.
    #[serde(skip)]
    pub(crate) written_files: FilesWritten,
    pub(crate) refusals: BTreeSet<Refusal>,
    #[serde(rename = "old_builds")]
    pub(crate) stale_artifacts: Vec<StaleArtifact>,
    /// How much of the current test code compiled at this revision.
    pub(crate) backport: Backport,
    /// The tests only loaded because imports of missing names were stubbed.
    pub(crate) stubs_imports: bool,
    pub(crate) had_full_time: bool,
    /// The tests ran at the project's own path, and not in a copy elsewhere.
    pub(crate) is_at_own_path: bool,
    /// The versions of packages and tools, as far as a probe reported them.
    #[serde(skip)]
    pub(crate) versions: BTreeMap<String, String>,
    /// The errors and warnings at the end of the build output.
    #[serde(skip)]
    pub(crate) diagnostics: Vec<Diagnostic>,
    /// The files and functions that ran, if a test failed.
    #[serde(skip)]
    pub(crate) functions: Arc<Runs>,
    #[serde(skip)]
    pub(crate) measured: Arc<Measurements>,
    #[serde(skip)]
    pub(crate) stepped: Option<Arc<RecordedSteps>>,
}

impl Report {
    /// A report with an infrastructure error is not cached, since the error may be gone next time.
    pub(crate) fn is_worth_keeping(&self) -> bool {
        !self.results.iter().any(|result| result.invalid_reason().is_some())
    }
}

/// The times and call counts of a measured request.
#[derive(Default)]
pub(crate) struct Measurements {
    /// The time of each test, by its id.
    pub(crate) seconds: HashMap<String, f64>,
    /// The time of the whole command. `None` if the tests took several launches.
    pub(crate) command_seconds: Option<f64>,
    pub(crate) runs: Runs,
    pub(crate) line_counts: Vec<LineCount>,
}

impl Measurements {
    pub(super) fn add(&mut self, recording: &Recording) {
        let RunMetadata { net_time, net_times, .. } = &recording.metadata;
        let is_first = self.runs.tests.is_empty();
        self.command_seconds = net_time.filter(|_| is_first).map(|time| time.as_secs_f64());
        for test in &recording.runs.tests {
            let time = net_times.get(&test.id).copied();
            // A time that was rounded down to zero would make every ratio meaningless.
            let time = time.unwrap_or(Duration::from_millis(test.milliseconds.max(1)));
            self.seconds.insert(test.id.clone(), time.as_secs_f64());
        }
        if recording.runs.passing().count() >= self.runs.passing().count() {
            self.runs = recording.runs.clone();
            self.line_counts.clone_from(&recording.metadata.line_counts);
        }
    }
}

/// The calls, lines and values of the first test of a request.
pub(crate) struct RecordedSteps {
    pub(crate) steps: Steps,
    /// The tree that ran: that of the request, or one with less of the current test code.
    pub(crate) tree: Id,
    /// The files in which that tree differs from the request's, by path. Their texts are copied
    /// here because only the worker's repository has the tree.
    pub(crate) backported: HashMap<String, String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum TestResult {
    Passed,
    Failed(Signature),
    /// The revision lacks what the test needs, or the test skips itself there.
    NotRun(String),
    /// An infrastructure error, which says nothing about the revision.
    Invalid(String),
    /// Like `Invalid`, because the test ran code that was not built from the revision.
    RanOtherCode(String),
}

impl TestResult {
    pub(crate) fn is_pass(&self) -> bool {
        matches!(self, Self::Passed)
    }

    pub(crate) fn failure(&self) -> Option<&Signature> {
        match self {
            Self::Failed(signature) => Some(signature),
            _ => None,
        }
    }

    pub(crate) fn has_run(&self) -> bool {
        matches!(self, Self::Passed | Self::Failed(_))
    }

    pub(crate) fn is_time_out(&self) -> bool {
        self.failure().is_some_and(Signature::is_time_out)
    }

    pub(crate) fn invalid_reason(&self) -> Option<&str> {
        match self {
            Self::Invalid(reason) | Self::RanOtherCode(reason) => Some(reason),
            _ => None,
        }
    }

    pub(crate) fn summary(&self) -> ResultSummary {
        match self {
            Self::Passed => ResultSummary::Passes,
            Self::Failed(signature) => ResultSummary::Fails(signature.summary.headline()),
            Self::NotRun(reason) | Self::Invalid(reason) | Self::RanOtherCode(reason) => {
                ResultSummary::CannotRun(reason.clone())
            }
        }
    }
}
