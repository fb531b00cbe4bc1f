//! What `why` tells its caller as it happens.

use etio_git::Id;

/// Takes the events in their order.
pub trait Events {
    fn emit(&self, event: Event);
}

/// For a caller that only wants the result.
impl Events for etio_core::Unwatched {
    fn emit(&self, _: Event) {}
}

#[derive(Clone, Debug)]
pub enum Event {
    Stage(Stage),
    /// The runs of the current stage. The total is an estimate.
    Progress {
        done: usize,
        total: usize,
    },
    Run {
        stage: Stage,
        commit: Id,
        test: String,
        result: ResultSummary,
    },
    /// The search has settled on this commit, which is yet to be confirmed.
    Culprit {
        commit: Id,
    },
}

/// What etio is doing, and so what a run is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    Mutants,
    CheckMutants,
    Rerun,
    ReadHistory,
    Reproduce,
    FindPrerequisites,
    MeasureRate,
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
