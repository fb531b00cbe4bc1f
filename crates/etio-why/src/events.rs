//! What `why` tells its caller as it happens.

use etio_core::Suspect;
use etio_secrets::Secrets;
use serde::{Deserialize, Serialize};

use crate::{CommitSummary, Culprit, FailureSummary, Totals, Verdict};

/// Takes the events in their order. Those of launches may come from any thread.
pub trait Events: Sync {
    fn emit(&self, event: Event);

    /// What the receiver masks in events, if that is more than the options' secrets. A text that is
    /// cut or quoted on its way there must be masked first.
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
    /// The runs of the current stage. The total is an estimate.
    Progress {
        done: usize,
        total: usize,
    },
    /// A line that the launch with this number printed. A set-up or a build has no number.
    Output {
        launch: Option<usize>,
        line: &'a str,
    },
    Update(Box<Update>),
}

/// Something that has become known. The fields are the keys of its JSON line.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "kebab-case")]
pub enum Update {
    Run(Launch),
    Failures {
        totals: Totals,
        failures: Vec<FailingTest>,
    },
    /// The first few, for one group of failures.
    Suspects {
        tests: Vec<String>,
        suspects: Vec<Suspect>,
    },
    /// The search has settled on this commit, which is yet to be confirmed. It may settle again.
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

/// The culprit of a test, as far as it is known.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct KnownCulprit {
    pub test: String,
    #[serde(flatten)]
    pub culprit: Culprit,
}

/// One start of the user's command, once it has ended.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Launch {
    /// From 1, in the order of their starts.
    pub number: usize,
    pub purpose: Stage,
    /// The revision that the files are based on. `None` stands for the working tree.
    pub commit: Option<String>,
    /// The test whose result this is. `None` stands for all that ran.
    pub test: Option<String>,
    pub result: LaunchResult,
    /// How it failed, or why it could not run.
    pub message: Option<String>,
    pub seconds: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum LaunchResult {
    Passes,
    Fails,
    CannotRun,
    /// It was ended early, or its result was no longer needed.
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

/// How one run of a test ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ResultSummary {
    Passes,
    /// With the failure's headline.
    Fails(String),
    /// With the reason.
    CannotRun(String),
}
