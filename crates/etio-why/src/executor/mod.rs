//! Runs tests on any state of the project: requests go in, and reports come out.
//!
//! [`Sandboxed`] does the work. A [`Pool`] has several of them work at once, and [`Cached`] wraps it.

mod backport;
mod backport_dirs;
mod cache;
mod diagnostics;
mod installer;
mod pool;
mod rerun;
mod sandboxed;
mod stale;
mod testbed;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use etio_git::Id;
use etio_record::{FilesWritten, LineCount, Recording, RunMetadata, Steps};
use etio_runs::{Runs, TestRun};
use etio_sandbox::Refusal;
use serde::{Deserialize, Serialize};

pub use self::backport::Backport;
pub(crate) use self::backport::Backporter;
pub(crate) use self::cache::{Cached, ResultCache};
pub(crate) use self::diagnostics::Diagnostic;
pub(crate) use self::installer::Installer;
pub(crate) use self::pool::Pool;
pub(crate) use self::rerun::Suite;
pub(crate) use self::sandboxed::Sandboxed;
pub use self::stale::OldBuild;
pub(crate) use self::testbed::{Testbed, TestbedTemplate};
use crate::error::Result;
use crate::history::{Footprint, State};
use crate::signature::Signature;
use crate::{ResultSummary, Stage};

pub(crate) trait Executor<'a> {
    fn execute(&mut self, request: &Request<'a>) -> Result<Report>;

    /// Tells of the requests that will probably come, the likeliest first, in place of any earlier
    /// list. They may be started ahead of time. That changes no report, only when it is ready.
    fn anticipate(&mut self, _requests: Vec<Request<'a>>) {}
}

#[derive(Clone)]
pub(crate) struct Request<'a> {
    pub(crate) state: State,
    /// The first must run if it can. The others come along.
    pub(crate) tests: Vec<&'a TestRun>,
    /// So many at the end of `tests` only run to spare a later question its launch.
    pub(crate) bystanders: usize,
    /// It is like the user's own run: the passing tests are among the bystanders if they are quick,
    /// and the runner finds its tests as it usually does.
    pub(crate) is_in_company: bool,
    /// Tests that run too, because the others depend on them. Their results are not reported.
    pub(crate) prerequisites: Vec<&'a TestRun>,
    /// Ignored files of the user's that this run must do without.
    pub(crate) hidden_files: Vec<PathBuf>,
    pub(crate) time_limit: TimeLimit,
    /// The probe then leaves the code as it is, if it can, and records no lines.
    pub(crate) wants_only_outcomes: bool,
    /// The probe also records the steps of the first test, if it can.
    pub(crate) wants_steps: bool,
    /// For a probe that cannot do that. The request has one test, which passes or tells nothing.
    pub(crate) is_without_probe: bool,
    /// The report then has what was [`Measured`].
    pub(crate) is_measured: bool,
    /// Its times are exact, and it has no footprint.
    pub(crate) is_timed: bool,
    /// A result of an earlier call will not do.
    pub(crate) must_be_fresh: bool,
    /// All such requests run in one checkout.
    pub(crate) needs_first_worker: bool,
    pub(crate) purpose: Stage,
}

impl Request<'_> {
    /// Whether one run could answer either.
    pub(crate) fn is_like(&self, other: &Self) -> bool {
        self.has_setting_of(other)
            && self.state.tree == other.state.tree
            && self.time_limit == other.time_limit
            && self.wants_only_outcomes == other.wants_only_outcomes
            && self.wants_steps == other.wants_steps
            && self.is_in_company == other.is_in_company
            && self.needs_first_worker == other.needs_first_worker
            && are_the_same(&self.tests, &other.tests)
    }

    /// Whether their tests find the same around them, but for the tree.
    pub(crate) fn has_setting_of(&self, other: &Self) -> bool {
        self.state.backports_tests == other.state.backports_tests
            && self.hidden_files == other.hidden_files
            && self.is_without_probe == other.is_without_probe
            && are_the_same(&self.prerequisites, &other.prerequisites)
    }
}

pub(crate) fn are_the_same(some: &[&TestRun], others: &[&TestRun]) -> bool {
    some.iter().map(|test| &test.id).eq(others.iter().map(|test| &test.id))
}

/// A search must not sit out the full limit at every revision that hangs. So a test counts as hanging
/// once it takes some multiple of its longest finished run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum TimeLimit {
    Short,
    Usual,
    /// All the time that the user allows a test.
    Full,
}

/// What one request showed.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Report {
    /// One for each of the request's tests.
    pub(crate) results: Vec<TestResult>,
    /// False if it is remembered from an earlier call.
    #[serde(skip)]
    pub(crate) is_fresh: bool,
    pub(crate) footprint: Footprint,
    /// The user's ignored files that the run read.
    pub(crate) ignored_files: BTreeSet<PathBuf>,
    /// The unversioned files that the run wrote, if it was measured and not timed.
    #[serde(skip)]
    pub(crate) written_files: FilesWritten,
    pub(crate) refusals: BTreeSet<Refusal>,
    pub(crate) old_builds: Vec<OldBuild>,
    /// How much of today's test code compiled there.
    pub(crate) backport: Backport,
    /// The tests only loaded because imports of missing names were let pass.
    pub(crate) stubs_imports: bool,
    pub(crate) had_full_time: bool,
    /// It ran at the project's own path, and not in a copy.
    pub(crate) is_at_own_path: bool,
    /// Of the packages and tools, as far as a probe has told them.
    #[serde(skip)]
    pub(crate) versions: BTreeMap<String, String>,
    /// The last that its build printed.
    #[serde(skip)]
    pub(crate) diagnostics: Vec<Diagnostic>,
    /// The files and functions that ran, if a test failed.
    #[serde(skip)]
    pub(crate) functions: Arc<Runs>,
    #[serde(skip)]
    pub(crate) measured: Arc<Measured>,
    #[serde(skip)]
    pub(crate) stepped: Option<Arc<Stepped>>,
}

/// The times and calls of a request that is measured.
#[derive(Default)]
pub(crate) struct Measured {
    /// Of each test, by its id.
    pub(crate) seconds: HashMap<String, f64>,
    /// `None` if the tests took several launches.
    pub(crate) command_seconds: Option<f64>,
    pub(crate) runs: Runs,
    pub(crate) line_counts: Vec<LineCount>,
}

impl Measured {
    fn add(&mut self, recording: &Recording) {
        let RunMetadata { net_time, net_times, .. } = &recording.metadata;
        let is_first = self.runs.tests.is_empty();
        self.command_seconds = net_time.filter(|_| is_first).map(|time| time.as_secs_f64());
        for test in &recording.runs.tests {
            let time = net_times.get(&test.id).copied();
            // A ratio to a time that was rounded down to zero would mean nothing.
            let time = time.unwrap_or(Duration::from_millis(test.milliseconds.max(1)));
            self.seconds.insert(test.id.clone(), time.as_secs_f64());
        }
        if recording.runs.passing().count() >= self.runs.passing().count() {
            self.runs = recording.runs.clone();
            self.line_counts.clone_from(&recording.metadata.line_counts);
        }
    }
}

/// What the first test of a request did.
pub(crate) struct Stepped {
    pub(crate) steps: Steps,
    /// That of the request, or one with less of today's test code.
    pub(crate) tree: Id,
    /// The texts in which it differs from the request's, by their paths. Only its worker has that tree.
    pub(crate) backported: HashMap<String, String>,
}

impl Report {
    /// An infrastructure error may be gone by the next call.
    pub(crate) fn is_worth_keeping(&self) -> bool {
        !self.results.iter().any(|result| result.invalid_reason().is_some())
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum TestResult {
    Passed,
    Failed(Signature),
    /// The revision lacks what the test needs, or the test skips itself there.
    NotRun(String),
    /// The experiment went wrong, so it says nothing of the revision.
    Invalid(String),
    /// As `Invalid`, because code ran that was not built from the revision.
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
