//! Notes that qualify a verdict, as data. `etio-report` turns them into sentences.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use etio_git::Id;
use etio_sandbox::Refusal;
use serde::{Deserialize, Serialize};

use super::commits::CommitSummary;
use super::packages::{NoPackageReason, Upgrade};
use super::results::ResultSummary;
use super::slowdown::SlowdownNote;

#[derive(Clone, Debug, Default)]
pub struct Notes {
    pub notes: Vec<Note>,
    /// Every commit that the notes refer to.
    pub commits: BTreeMap<Id, CommitSummary>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Note {
    // Why no experiment ran.
    OnlyRanked,
    NoHistory(String),
    NoSandbox(String),
    TooManyCauses(usize),
    BrokeOff(String),
    PassedOnRerun,

    // What happened when the failure was reproduced.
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
        /// The mainline commits that have not been ruled out.
        open: Option<Vec<Id>>,
        /// The commit that the search suspected when it was stopped.
        suspect: Option<Id>,
    },
    /// The culprit is one of these commits, which are listed newest first.
    OneOf {
        commits: Vec<Id>,
        between: ResultSummary,
    },
    OnlySlow,
    FailsOnlyWhenRecorded,
    /// The runs that should have confirmed this commit disagreed with each other.
    Inconsistent {
        commit: Id,
    },
    RefusedSince {
        commit: Id,
        refusals: BTreeSet<Refusal>,
    },
    StaleSince {
        commit: Id,
        build: StaleArtifact,
    },
    UpgradedSince {
        commit: Id,
        upgrade: Upgrade,
    },
    /// Before the commit, another case of the same parameterized test fails in the same way.
    SiblingCaseFailedBefore {
        commit: Id,
        test: String,
    },
    /// The test failed in all these runs of the working tree, but was flaky at another revision.
    UnsteadyElsewhere {
        runs: usize,
    },
    /// The commit broke the test at the time, but its change does not cause the current failure.
    NoLongerTheCause {
        commit: Id,
        suspects: Vec<Id>,
    },
    /// At this commit the test begins to read these files, and passes without them.
    PassesWithoutCache {
        commit: Id,
        files: Vec<PathBuf>,
    },
    NeedsIgnoredFiles {
        commit: Option<Id>,
        files: Vec<PathBuf>,
    },

    // Causes outside the repository.
    PassesWithoutIgnoredFiles {
        files: Vec<PathBuf>,
        since: Option<Id>,
    },
    CannotImportProject(String),
    FailsAtGood {
        good: Id,
        /// The user named the revision as good. Otherwise an earlier invocation saw the test pass
        /// there.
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
    /// The test passes at no revision since this commit, which is weeks of development ago.
    RedSince {
        commit: Id,
    },
    UnheededLockFile {
        path: PathBuf,
        install: String,
    },

    // The results of trying other versions of packages.
    DependenciesOffered,
    NoPackageConfirmed(NoPackageReason),
    /// The package was confirmed with this commit's code, because the working tree fails with every
    /// version of it.
    PinIsNoFix {
        commit: Id,
    },
    /// With the first bad release, the test fails in another way than the current failure.
    OtherFailureWith {
        package: String,
        release: String,
    },
    SkippedReleases {
        package: String,
        releases: Vec<String>,
    },
    /// This commit pinned a bad release, but runs did not confirm that it breaks the test.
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
        /// The command may be a script of the project, which differs between revisions.
        may_be_script: bool,
    },
    CannotRunAtOwnCommit {
        commit: Id,
    },
    /// The test fails at the commit that wrote it. Either it was committed failing, or the
    /// environment has changed since.
    RedOrEnvironment {
        commit: Id,
    },
    OlderSuspects,
    /// The commit that wrote the test also changed this configuration file, and older revisions ran
    /// with their own version of the file.
    CameWithSettings {
        commit: Id,
        path: PathBuf,
    },
    FailsEarlierAt {
        commit: Id,
        headline: String,
    },

    // Details about a culprit.
    WholeMerge,
    OwnTests,
    LaterRevisionsLeftOut(usize),
    StubbedImports,
    Backported(Backport),
    FixedByTheSameRevert {
        test: String,
        others: usize,
    },
    /// Reverting the hunks conflicts with later changes.
    RevertConflicts,
    StoppedBeforeHunks,
    StoppedBeforePatch,
    /// Holds the error that kept the test from being traced.
    NoDivergence(String),
    PatchOnRequest,
    PatchBreaks {
        test: String,
        count: usize,
    },

    /// The next invocation with this budget will resume from the cached results, and get further.
    CanResume,

    Slowdown(SlowdownNote),

    // The search for the faulty machine instruction.
    IsolationOffered,
    UnfitToIsolate,
    NothingIsolated(Option<String>),
}

impl Note {
    /// The note for a search that was stopped before its first run.
    pub(crate) const STOPPED_AT_ONCE: Self =
        Self::SearchStopped { tried: 0, open: None, suspect: None };

    /// The commits whose summaries are needed to put this note into words.
    pub(crate) fn commits(&self) -> Vec<Id> {
        match self {
            Self::SearchStopped { suspect, .. } => Vec::from_iter(*suspect),
            Self::OneOf { commits, .. } => commits.clone(),
            Self::NoLongerTheCause { commit, suspects } => [&[*commit], &**suspects].concat(),
            Self::NeedsIgnoredFiles { commit, .. }
            | Self::PassesWithoutIgnoredFiles { since: commit, .. } => Vec::from_iter(*commit),
            Self::NotFlakierFor { commit }
            | Self::PassesWithoutCache { commit, .. }
            | Self::Inconsistent { commit }
            | Self::RefusedSince { commit, .. }
            | Self::StaleSince { commit, .. }
            | Self::CameWithSettings { commit, .. }
            | Self::UpgradedSince { commit, .. }
            | Self::SiblingCaseFailedBefore { commit, .. }
            | Self::FailsAtOwnCommit { commit }
            | Self::PinIsNoFix { commit }
            | Self::LockedBy { commit, .. }
            | Self::CannotRunAtOwnCommit { commit }
            | Self::RedOrEnvironment { commit }
            | Self::RedSince { commit }
            | Self::CannotRunAt { commit, .. }
            | Self::FailsEarlierAt { commit, .. }
            | Self::NoPassSeen(Doubt::Invalid { commit, .. }) => vec![*commit],
            Self::OnlyRanked
            | Self::NoHistory(_)
            | Self::NoSandbox(_)
            | Self::TooManyCauses(_)
            | Self::BrokeOff(_)
            | Self::PassedOnRerun
            | Self::NotReproduced(_)
            | Self::Refused(_)
            | Self::InstalledCopy(_)
            | Self::BuildHint(_)
            | Self::Seed { .. }
            | Self::FailureRate { .. }
            | Self::NeverFailsAgain { .. }
            | Self::TooRareToSearch
            | Self::NeverLessFlaky { .. }
            | Self::OnlySlow
            | Self::FailsOnlyWhenRecorded
            | Self::UnsteadyElsewhere { .. }
            | Self::CannotImportProject(_)
            | Self::FailsAtGood { .. }
            | Self::DoubtfulAtGood { .. }
            | Self::UnheededLockFile { .. }
            | Self::DependenciesOffered
            | Self::NoPackageConfirmed(_)
            | Self::OtherFailureWith { .. }
            | Self::SkippedReleases { .. }
            | Self::NoPassSeen(_)
            | Self::NoPassSinceGood(_)
            | Self::PassesOnOtherBranch { .. }
            | Self::NoOlderCode
            | Self::NoPassAnywhere { .. }
            | Self::NoPassInSample { .. }
            | Self::OlderSuspects
            | Self::WholeMerge
            | Self::OwnTests
            | Self::LaterRevisionsLeftOut(_)
            | Self::StubbedImports
            | Self::Backported(_)
            | Self::FixedByTheSameRevert { .. }
            | Self::RevertConflicts
            | Self::StoppedBeforeHunks
            | Self::StoppedBeforePatch
            | Self::NoDivergence(_)
            | Self::PatchOnRequest
            | Self::PatchBreaks { .. }
            | Self::CanResume
            | Self::Slowdown(_)
            | Self::IsolationOffered
            | Self::UnfitToIsolate
            | Self::NothingIsolated(_) => Vec::new(),
        }
    }
}

/// Why a failure at another revision proves nothing.
#[derive(Clone, Debug, PartialEq)]
pub enum Doubt {
    Invalid { commit: Id, reason: String },
    Refused(BTreeSet<Refusal>),
    OldBuild(StaleArtifact),
    Shallow,
    NoProjectCode,
    Container,
    Daemon,
    TimesOut { had_full_time: bool },
}

/// Tells the user how each revision could be built before its tests run.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct BuildHint {
    pub has_setup: bool,
    pub command: Option<String>,
}

/// How the saved versions of packages and tools compare with the installed ones.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum VersionCheck {
    #[default]
    NoRecord,
    Same,
    Differ,
}

/// A file from the user's own build that a run at another revision used.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StaleArtifact {
    /// Relative to the project's root, if the file is inside the project.
    pub path: PathBuf,
    /// A likely source of the artifact that differs between the tested tree and the working tree.
    pub changed_source: Option<PathBuf>,
}

/// How much of the current test code a revision gets.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Backport {
    /// All test files, and the modules of failing tests that are defined inside product files.
    #[default]
    Everything,
    /// Test data, and the files of test code that the failing tests run.
    Files,
    /// Test data, and the functions of the failing tests.
    Functions,
    /// Like `Functions`, but of the tests that are newer than the revision only those that must
    /// run.
    OlderFunctions,
}

impl Backport {
    pub(crate) const ALL: [Self; 4] =
        [Self::Everything, Self::Files, Self::Functions, Self::OlderFunctions];
}
