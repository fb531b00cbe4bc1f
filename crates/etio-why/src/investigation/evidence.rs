//! What the experiments showed, as plain values.

use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;

use etio_git::Id;
use etio_sandbox::Refusal;

use super::context::{Context, Limits};
use super::experiments::Experiments;
use super::flaky::PairedRuns;
use super::group::FailureGroup;
use super::reproducer::Reproducer;
use super::tally::Tally;
use super::weighted_bisection::BisectOutcome;
use crate::answer::{Doubt, FailureSummary, StaleArtifact, Upgrade};
use crate::dependencies::PackageOutcome;
use crate::error::Result;
use crate::events::Stage;
use crate::executor::TestResult;
use crate::history::{Age, TestEdit};
use crate::state::{Boundary, Overlay, TreeState};

/// Everything that the verdict is based on.
pub(crate) struct Evidence {
    pub(crate) finding: Finding,
    /// For a flaky test: its runs in the working tree.
    pub(crate) rate: Option<Tally>,
    pub(crate) refused_in_working_tree: BTreeSet<Refusal>,
    pub(crate) is_at_own_path: bool,
    pub(crate) is_time_out: bool,
    /// How many other revisions the search of the mainline tried.
    pub(crate) tried: usize,
    /// The result of trying other versions of packages, if that was done.
    pub(crate) packages: Option<PackageOutcome>,
}

/// What the search of the history found.
pub(crate) enum Finding {
    NotReproduced(TestResult),
    /// The test fails too seldom to be bisected.
    TooRare {
        rate: Tally,
    },
    /// The search was stopped. Once some revision has passed, `open` has the remaining candidates.
    Stopped {
        open: Option<Vec<Id>>,
    },
    Culprit(Box<CulpritEvidence>),
    /// The culprit is one of several commits, which runs could not tell apart.
    OneOf(Box<CulpritRange>),
    /// A revision that seemed to hang passes when it gets the full time.
    SlowNotHanging,
    /// The test passes in the working tree whenever its coverage is not recorded.
    OnlyWhenRecorded,
    /// The working tree passes without these ignored files. With them, the test fails since that
    /// commit.
    IgnoredFiles {
        files: Vec<PathBuf>,
        since: Option<Id>,
    },
    GoodFails(GoodFails),
    NoPass(Box<NoPass>),
}

pub(crate) struct CulpritEvidence {
    pub(crate) boundary: Boundary,
    /// The runs around the commit on the searched chain and, if that is a merge, around the
    /// culprit.
    pub(crate) sides: Vec<SideRuns>,
    pub(crate) cause_check: CauseCheck,
    /// How many newer revisions could pass but were not run.
    pub(crate) unchecked: usize,
    /// None of the unchecked revisions edits the hunks that break the test.
    pub(crate) has_checked_its_edits: bool,
    pub(crate) current_failure_since: Option<Boundary>,
    pub(crate) exposed_by: Option<ExposingEditEvidence>,
    pub(crate) is_merge: bool,
    /// For a merge: the commits that wrote the hunks which break the passing side.
    pub(crate) collides_with: Vec<Id>,
    /// Ignored files that the test needs from this commit on.
    pub(crate) ignored_only_after: Vec<PathBuf>,
    /// Unversioned files that the test reads from this commit on, and without which it passes here.
    pub(crate) passes_without: Vec<PathBuf>,
    /// The commit was tested with a newer version of a package that its hunks use.
    pub(crate) later_upgrade: Option<Upgrade>,
    /// Another case of the same parameterized test, which has the current failure before the
    /// commit.
    pub(crate) earlier_sibling_case: Option<String>,
}

/// Whether a regression still causes the failure at a later state.
#[derive(Clone)]
pub(crate) enum CauseCheck {
    Holds,
    /// The change is gone or harmless there, and this other change breaks the test.
    OtherCause(Boundary),
    /// The change is gone or harmless there, but no single commit could be shown to break the test.
    Broken {
        suspects: Vec<Id>,
    },
}

/// The fresh runs on both sides of a commit.
pub(crate) struct SideRuns {
    pub(crate) boundary: Boundary,
    pub(crate) before: Tally,
    pub(crate) after: Tally,
    /// How many runs each side needs if the test is not flaky.
    pub(crate) needed: usize,
    /// At the commit, the test passed at least once when the other tests ran too.
    pub(crate) passes_with_other_tests: bool,
    /// For a flaky test: the paired runs of both sides.
    pub(crate) pairs: Option<PairedRuns>,
    pub(crate) refused_only_after: BTreeSet<Refusal>,
    /// An artifact of the user's build that ran on either side, although its source differs there.
    pub(crate) stale_artifact: Option<StaleArtifact>,
}

#[derive(Clone, Copy)]
pub(crate) struct ExposingEditEvidence {
    pub(crate) commit: Id,
    pub(crate) kind: TestEdit,
}

/// The culprit is one of several commits, between which the test cannot run.
pub(crate) struct CulpritRange {
    pub(crate) commits: Vec<Id>,
    pub(crate) between: TestResult,
    /// The pass before those commits, and the failure after them.
    pub(crate) ends: Boundary,
    /// Set once both ends have been run again.
    pub(crate) sides: Option<SideRuns>,
}

/// The test fails at the revision given as good, with that revision's own tests.
pub(crate) struct GoodFails {
    pub(crate) good: Id,
    pub(crate) doubt: Option<Doubt>,
}

/// No revision passes with the current tests.
#[derive(Default)]
pub(crate) struct NoPass {
    /// How many older revisions there are.
    pub(crate) revisions: usize,
    /// How many of the revisions that may be able to run the test have no outcome.
    pub(crate) unknown: usize,
    /// The oldest commit that can run the test, if there are older ones.
    pub(crate) runs_since: Option<Id>,
    /// The most suspicious lines are older than `runs_since`, as happens after a rename.
    pub(crate) has_older_suspects: bool,
    /// The commit that wrote the test, and a configuration file that it also changed.
    pub(crate) changed_settings: Option<(Id, PathBuf)>,
    pub(crate) has_run_elsewhere: bool,
    /// The revisions that could not run the test, the newest first.
    pub(crate) unrunnable: Vec<(Id, TestResult)>,
    /// A revision whose run had an infrastructure error.
    pub(crate) invalid: Option<(Id, TestResult)>,
    /// A revision at which the test fails before it reaches the current failure, with the headline.
    pub(crate) fails_earlier: Option<(Id, String)>,
    pub(crate) stale_artifact: Option<StaleArtifact>,
    pub(crate) needed_ignored_files: Vec<PathBuf>,
    pub(crate) had_full_time: bool,
    pub(crate) is_shallow: bool,
    pub(crate) good: Option<Id>,
    /// Set if the good revision passes but is not on the mainline: the commit at which its branch
    /// left the mainline.
    pub(crate) good_branch_fork: Option<Id>,
    pub(crate) own_commit: Option<OwnCommit>,
    /// Only computed if `own_commit` is old.
    pub(crate) points_to_package: bool,
    /// A commit from weeks ago, since which every revision has an outcome and none passes.
    pub(crate) failing_since: Option<Id>,
    /// Older revisions were skipped, because the failure points to a package.
    pub(crate) is_cut_short: bool,
    pub(crate) exposed_by: Option<ExposingEditEvidence>,
    pub(crate) changed_failure: Option<ChangedFailure>,
}

/// A commit at which the test does not pass with the commit's own version of the tests.
#[derive(Clone, Copy)]
pub(crate) struct OwnCommit {
    pub(crate) state: TreeState,
    /// It is also `Fails` if the message differs from the current failure only in numbers.
    pub(crate) outcome: BisectOutcome,
    pub(crate) age: Age,
}

pub(crate) struct ChangedFailure {
    pub(crate) commit: Id,
    /// How the test failed before the commit.
    pub(crate) earlier: FailureSummary,
}

impl Evidence {
    pub(super) fn new<'a>(
        finding: Finding,
        group: &FailureGroup<'a>,
        reproducer: Option<&Reproducer<'a>>,
        context: Context,
        experiments: &Experiments<'_, 'a>,
    ) -> Self {
        let working_tree = context.history.working_tree();
        let runs = experiments.runs_with(working_tree, group.tests[0]);
        let searched = experiments
            .observations()
            .iter()
            .filter(|observation| observation.stage == Stage::Bisect);
        let mut trees: HashSet<Id> = searched.map(|observation| observation.state.tree).collect();
        trees.remove(&working_tree.tree);
        Self {
            rate: match finding {
                Finding::TooRare { rate } => Some(rate),
                _ => reproducer.and_then(|it| it.rate),
            },
            finding,
            refused_in_working_tree: runs
                .iter()
                .flat_map(|run| run.report.refusals.clone())
                .collect(),
            is_at_own_path: runs.iter().all(|run| run.report.is_at_own_path),
            is_time_out: group.signature.is_time_out(),
            tried: trees.len(),
            packages: None,
        }
    }
}

impl Finding {
    /// Whether there is a culprit whose failure no package upgrade could explain instead.
    pub(crate) fn has_undoubted_culprit(&self) -> bool {
        matches!(self, Self::Culprit(culprit) if culprit.later_upgrade.is_none())
    }

    /// The failing side of a regression, if the test passed there when the other tests ran too.
    pub(super) fn state_passing_with_other_tests(&self) -> Option<TreeState> {
        let all_sides = match self {
            Self::Culprit(culprit) => culprit.sides.as_slice(),
            Self::OneOf(range) => range.sides.as_slice(),
            _ => return None,
        };
        Some(
            all_sides
                .iter()
                .find(|it| it.pairs.is_none() && it.passes_with_other_tests)?
                .boundary
                .after,
        )
    }

    /// Whether the confirming runs contradicted the finding in a way that a new search could
    /// correct.
    pub(super) fn is_refuted(&self, limits: &Limits) -> bool {
        let is_by_luck = |sides: &SideRuns| sides.pairs.is_some() && !sides.hold(limits.confidence);
        match self {
            Self::SlowNotHanging => true,
            Self::Culprit(culprit) => culprit.sides.iter().any(is_by_luck),
            Self::OneOf(range) => range.sides.iter().any(is_by_luck),
            _ => false,
        }
    }
}

impl CulpritEvidence {
    pub(super) fn sides_agree(&self, limits: &Limits) -> bool {
        self.sides.iter().all(|sides| sides.hold(limits.confidence))
    }
}

impl SideRuns {
    /// Whether the test passes before the commit and fails with it.
    pub(super) fn hold(&self, confidence: f64) -> bool {
        match self.pairs {
            Some(pairs) => pairs.are_conclusive(confidence),
            None => {
                self.before.passes.min(self.after.failures) >= self.needed
                    && self.before.failures + self.after.passes == 0
                    && !self.passes_with_other_tests
            }
        }
    }
}

/// The finding of a search that was stopped: the commits that its runs have not ruled out.
pub(super) fn finding_after_stop(context: Context, experiments: &Experiments) -> Result<Finding> {
    let chain = context.history.mainline()?;
    let seen_at = |revision| {
        let commit = chain.revision(revision);
        let mut observations = experiments.observations().iter().filter(|observation| {
            let is_of_a_revision =
                matches!(observation.stage, Stage::Bisect | Stage::CheckLaterRevisions);
            is_of_a_revision && observation.state.overlay == Overlay::TestsAndUntracked
        });
        observations
            .rfind(|observation| observation.state.commit == commit)
            .map(|observation| observation.outcome)
    };
    let pass = (1..=chain.steps.len()).find(|&it| seen_at(it) == Some(BisectOutcome::Passes));
    let open = pass.map(|pass| {
        let failing = (0..pass).rfind(|&it| seen_at(it).is_some_and(BisectOutcome::is_failure));
        (failing.unwrap_or(0)..pass).map(|step| chain.revision(step)).collect()
    });
    Ok(Finding::Stopped { open })
}
