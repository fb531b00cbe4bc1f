//! The events through which `why` reports its progress.

use etio_core::Suspect;
use etio_secrets::Secrets;
use serde::{Deserialize, Serialize};

use crate::answer::{CommitSummary, Culprit, FailureSummary, Totals, Verdict};

/// Receives events in order. Events about launches may come from any thread.
pub trait Events: Sync {
    fn emit(&self, event: Event);

    /// The secrets that the receiver masks in events, if they go beyond those in the options. Text
    /// that is shortened or quoted before it is sent must be masked first.
    fn secrets(&self) -> Option<&Secrets> {
        None
    }
}

/// For a caller that only wants the result.
impl Events for etio_core::Unwatched {
    fn emit(&self, _: Event) {}
}

#[derive(Clone, Debug)]
pub enum Event<'a> {
    Stage(Stage),
    /// How many runs of the current stage are done. The total is an estimate.
    Progress {
        done: usize,
        total: usize,
    },
    /// A line of output from the launch with this number. A set-up command or a build has no
    /// number.
    Output {
        launch: Option<usize>,
        line: &'a str,
    },
    Update(Box<Update>),
}

/// A partial result. Its fields are the keys of a line of JSON output.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "kebab-case")]
pub enum Update {
    Run(Launch),
    Failures {
        totals: Totals,
        failures: Vec<FailingTest>,
    },
    /// The top suspect functions for one group of failures.
    Suspects {
        tests: Vec<String>,
        suspects: Vec<Suspect>,
    },
    /// The search suspects this commit, which is not confirmed yet. A later event may name another.
    Culprit {
        test: String,
        #[serde(flatten)]
        summary: CommitSummary,
        landed_as: Option<String>,
    },
    Confirmed(KnownCulprit),
    Hunks(KnownCulprit),
    Patch(KnownCulprit),
    Divergence(KnownCulprit),
    /// The experiments for these tests have ended.
    Verdict {
        tests: Vec<String>,
        verdict: Verdict,
    },
}

impl From<Update> for Event<'_> {
    fn from(update: Update) -> Self {
        Self::Update(Box::new(update))
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FailingTest {
    pub test: String,
    pub failure: FailureSummary,
}

/// The culprit of a test, with the details that are known so far.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct KnownCulprit {
    pub test: String,
    #[serde(flatten)]
    pub culprit: Culprit,
}

/// One finished start of the user's command.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Launch {
    /// Launches are numbered from 1, in the order in which they started.
    pub number: usize,
    pub purpose: Stage,
    /// The revision that the files are based on. `None` stands for the working tree.
    pub commit: Option<String>,
    /// The test that the result refers to. `None` stands for all tests that ran.
    pub test: Option<String>,
    pub result: LaunchResult,
    /// How the test failed, or why it could not run.
    pub message: Option<String>,
    pub seconds: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum LaunchResult {
    Passes,
    Fails,
    CannotRun,
    /// The launch was ended early, or its result was no longer needed.
    Stopped,
}

/// What etio is doing, and so what a run is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Stage {
    Record,
    Rerun,
    ReadHistory,
    Reproduce,
    FindPrerequisites,
    MeasureRate,
    Time,
    Bisect,
    BisectBranch,
    CheckLaterRevisions,
    CheckOwnTests,
    Confirm,
    Minimize,
    CheckRevert,
    CheckIgnoredFiles,
    CheckOtherTests,
    CheckPatch,
    Trace,
    BisectSubmodule,
    TryOlderPackages,
    NarrowPackages,
    BisectReleases,
    Mutants,
    CheckMutants,
    RecordFix,
    RecordParent,
}
