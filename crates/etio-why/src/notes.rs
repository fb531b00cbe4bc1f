//! What qualifies a verdict, as data. `etio-report` puts it into words.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use etio_git::Id;
use etio_sandbox::Refusal;

use crate::{Backport, CommitSummary, Miss, OldBuild, ResultSummary, SlowdownNote, Upgrade};

#[derive(Clone, Debug, Default)]
pub struct Notes {
    pub notes: Vec<Note>,
    /// All that the notes name.
    pub commits: BTreeMap<Id, CommitSummary>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Note {
    // Why no experiment was made.
    OnlyRanked,
    NoHistory(String),
    NoSandbox(String),
    TooManyCauses(usize),
    BrokeOff(String),
    PassedOnRerun,

    // How the failure shows.
    NotReproduced(ResultSummary),
    Refused(BTreeSet<Refusal>),
    InstalledCopy(String),
    BuildHint(BuildHint),
    Seed {
        option: String,
        value: String,
    },
    FailureRate {
        failures: usize,
        runs: usize,
    },
    NeverFailsAgain {
        runs: usize,
    },
    TooRareToSearch,
    NeverLessFlaky {
        tried: usize,
    },
    NotFlakierFor {
        commit: Id,
    },

    // Why the search names no commit.
    SearchStopped {
        tried: usize,
        /// First-parent commits.
        open: Option<Vec<Id>>,
        /// The commit that the search had settled on.
        suspect: Option<Id>,
    },
    /// The newest first.
    OneOf {
        commits: Vec<Id>,
        between: ResultSummary,
    },
    OnlySlow,
    FailsOnlyWhenRecorded,
    /// The runs that should confirm a culprit did not all agree.
    Inconsistent {
        commit: Id,
    },
    RefusedSince {
        commit: Id,
        refusals: BTreeSet<Refusal>,
    },
    StaleSince {
        commit: Id,
        build: OldBuild,
    },
    UpgradedSince {
        commit: Id,
        upgrade: Upgrade,
    },
    /// Before the commit, this other test fails in the same way.
    NamesakeFailedBefore {
        commit: Id,
        test: String,
    },
    /// It failed in all these runs today, but both passed and failed at another revision.
    UnsteadyElsewhere {
        runs: usize,
    },
    /// The commit broke the test, but its change is not what breaks it today.
    NoLongerTheCause {
        commit: Id,
        suspects: Vec<Id>,
    },
    NeedsIgnoredFiles {
        commit: Option<Id>,
        files: Vec<PathBuf>,
    },

    // What lies outside the repository.
    PassesWithoutIgnoredFiles {
        files: Vec<PathBuf>,
        since: Option<Id>,
    },
    CannotImportProject(String),
    FailsAtGood {
        good: Id,
        /// By the user. Otherwise an earlier call saw the test pass there.
        is_given: bool,
        versions: VersionCheck,
    },
    DoubtfulAtGood {
        good: Id,
        doubt: Doubt,
    },
    FailsAtOwnCommit {
        commit: Id,
    },
    /// It passes at no revision from this one on, and that is weeks of commits.
    RedSince {
        commit: Id,
    },
    UnheededLockFile {
        path: PathBuf,
        install: String,
    },

    // On other versions of packages.
    DependenciesOffered,
    NoPackageConfirmed(Miss),
    /// The package was confirmed with this commit's code, since today's passes with none of its versions.
    PinIsNoFix {
        commit: Id,
    },
    /// The first bad release fails in another way than today's does.
    OtherFailureWith {
        package: String,
        release: String,
    },
    SkippedReleases {
        package: String,
        releases: Vec<String>,
    },
    /// It moved the package to a bad release, though the test does not pass before it and fail with it.
    LockedBy {
        commit: Id,
        file: PathBuf,
    },

    // What is known when no revision passes.
    NoPassSeen(Doubt),
    NoPassSinceGood(Id),
    PassesOnOtherBranch {
        good: Id,
        fork: Id,
    },
    NoOlderCode,
    NoPassAnywhere {
        tried: usize,
    },
    NoPassInSample {
        revisions: usize,
        tried: usize,
    },
    CannotRunAt {
        commit: Id,
        count: usize,
        result: ResultSummary,
    },
    CannotRunAtOwnCommit {
        commit: Id,
    },
    /// It fails at the commit that wrote it, which is recent and yet many commits back.
    RedOrEnvironment {
        commit: Id,
    },
    OlderSuspects,
    /// The commit that wrote the test changed this file too, and older revisions ran with their own.
    CameWithSettings {
        commit: Id,
        path: PathBuf,
    },
    FailsEarlierAt {
        commit: Id,
        headline: String,
    },

    // What a reader should know of a culprit.
    WholeMerge,
    OwnTests,
    LaterRevisionsLeftOut(usize),
    StubbedImports,
    Backported(Backport),
    FixedByTheSameRevert {
        test: String,
        others: usize,
    },
    /// Later changes are in the way.
    RevertConflicts,
    StoppedBeforeHunks,
    StoppedBeforePatch,
    /// With the error that kept the test from being traced.
    NoDivergence(String),
    PatchOnRequest,
    PatchBreaks {
        test: String,
        count: usize,
    },

    /// The next call with this budget takes this one's results from the cache, and gets further.
    CanResume,

    Slowdown(SlowdownNote),

    // On finding the instruction.
    IsolationOffered,
    UnfitToIsolate,
    NothingIsolated(Option<String>),
}

impl Note {
    pub(crate) const STOPPED_AT_ONCE: Self =
        Self::SearchStopped { tried: 0, open: None, suspect: None };

    pub(crate) fn commits(&self) -> Vec<Id> {
        match self {
            Self::SearchStopped { suspect, .. } => Vec::from_iter(*suspect),
            Self::OneOf { commits, .. } => commits.clone(),
            Self::NoLongerTheCause { commit, suspects } => [&[*commit], &**suspects].concat(),
            Self::NeedsIgnoredFiles { commit, .. }
            | Self::PassesWithoutIgnoredFiles { since: commit, .. } => Vec::from_iter(*commit),
            Self::NotFlakierFor { commit }
            | Self::Inconsistent { commit }
            | Self::RefusedSince { commit, .. }
            | Self::StaleSince { commit, .. }
            | Self::CameWithSettings { commit, .. }
            | Self::UpgradedSince { commit, .. }
            | Self::NamesakeFailedBefore { commit, .. }
            | Self::FailsAtOwnCommit { commit }
            | Self::PinIsNoFix { commit }
            | Self::LockedBy { commit, .. }
            | Self::CannotRunAtOwnCommit { commit }
            | Self::RedOrEnvironment { commit }
            | Self::RedSince { commit }
            | Self::CannotRunAt { commit, .. }
            | Self::FailsEarlierAt { commit, .. }
            | Self::NoPassSeen(Doubt::Invalid { commit, .. }) => vec![*commit],
            _ => Vec::new(),
        }
    }
}

/// Why a failure at another revision proves nothing.
#[derive(Clone, Debug, PartialEq)]
pub enum Doubt {
    Invalid { commit: Id, reason: String },
    Refused(BTreeSet<Refusal>),
    OldBuild(OldBuild),
    Shallow,
    NoProjectCode,
    Container,
    Daemon,
    TimesOut { had_full_time: bool },
}

/// How each revision could be built before its tests run.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct BuildHint {
    pub has_setup: bool,
    pub command: Option<String>,
}

/// Of the packages and tools that a saved record names, against today's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum VersionCheck {
    #[default]
    NoRecord,
    Same,
    Differ,
}
