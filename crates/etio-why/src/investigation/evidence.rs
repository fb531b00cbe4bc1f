//! What the experiments showed, as plain values.

use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;

use etio_git::Id;
use etio_sandbox::Refusal;

use super::attribution::Tie;
use super::flaky::{Tally, Turns};
use super::{Context, Group, Limits, Reproducer, Seen, Trials};
use crate::error::Result;
use crate::executor::TestResult;
use crate::history::{Age, Boundary, Overlay, State, TestEdit};
use crate::{Doubt, FailureSummary, OldBuild, Stage, Upgrade, dependencies};

pub(crate) struct Evidence {
    pub(crate) finding: Finding,
    /// For a failure that comes by chance: its runs on today's tree.
    pub(crate) rate: Option<Tally>,
    pub(crate) refused_today: BTreeSet<Refusal>,
    pub(crate) is_at_own_path: bool,
    pub(crate) is_time_out: bool,
    /// How many other revisions the search of the main line tried.
    pub(crate) tried: usize,
    /// If the finding left room for a package as the cause, and other versions were tried.
    pub(crate) packages: Option<dependencies::Outcome>,
}

pub(crate) enum Finding {
    NotReproduced(TestResult),
    /// It fails too seldom for a search.
    TooRare {
        today: Tally,
    },
    /// With the commits that are still in question, once some revision has passed.
    Stopped {
        open: Option<Vec<Id>>,
    },
    Culprit(Box<Culprit>),
    Among(Box<Among>),
    /// A revision that seemed to hang passes when it gets the full time.
    OnlySlow,
    /// The test passes today whenever its lines are not recorded.
    OnlyWhenRecorded,
    /// Today's tree passes without these files. With them, it fails since that commit.
    IgnoredFiles {
        files: Vec<PathBuf>,
        since: Option<Id>,
    },
    GoodFails(GoodFails),
    NoPass(Box<NoPass>),
}

pub(crate) struct Culprit {
    pub(crate) boundary: Boundary,
    /// Of the commit that landed on the searched line and, if that is a merge, of the culprit.
    pub(crate) sides: Vec<Sides>,
    pub(crate) tie: Tie,
    /// Newer revisions that could pass, and were not run.
    pub(crate) unchecked: usize,
    /// None of those edits the hunks that break the test.
    pub(crate) has_checked_its_edits: bool,
    pub(crate) became_todays: Option<Boundary>,
    pub(crate) exposed_by: Option<ExposingEdit>,
    pub(crate) is_merge: bool,
    /// For a merge: the commits that wrote the hunks which break the side that passes.
    pub(crate) collides_with: Vec<Id>,
    /// Ignored files that the test needs from this commit on.
    pub(crate) ignored_only_after: Vec<PathBuf>,
    /// The commit ran with a later version of a package that its hunks use.
    pub(crate) later_upgrade: Option<Upgrade>,
    /// Before the commit, this namesake of the test fails as the test does today.
    pub(crate) earlier_namesake: Option<String>,
}

/// The fresh runs on both sides of a commit.
pub(crate) struct Sides {
    pub(crate) boundary: Boundary,
    pub(crate) before: Tally,
    pub(crate) after: Tally,
    /// How many runs on each side are enough for a failure that does not come by chance.
    pub(crate) needed: usize,
    /// With the commit, the test has passed in the company of the others.
    pub(crate) passes_in_company: bool,
    /// For a failure that comes by chance.
    pub(crate) turns: Option<Turns>,
    pub(crate) refused_only_after: BTreeSet<Refusal>,
    /// A part of today's build that ran on either side, although its source differs there.
    pub(crate) stale_build: Option<OldBuild>,
}

#[derive(Clone, Copy)]
pub(crate) struct ExposingEdit {
    pub(crate) commit: Id,
    pub(crate) kind: TestEdit,
}

/// The culprit is one of some commits, between which the test cannot run.
pub(crate) struct Among {
    pub(crate) commits: Vec<Id>,
    pub(crate) between: TestResult,
    /// The pass before them and the failure after.
    pub(crate) ends: Boundary,
    /// Once those have been run again.
    pub(crate) sides: Option<Sides>,
}

/// The revision given as good fails, with its own tests.
pub(crate) struct GoodFails {
    pub(crate) good: Id,
    pub(crate) doubt: Option<Doubt>,
}

/// No revision passes under today's tests.
#[derive(Default)]
pub(crate) struct NoPass {
    /// How many older revisions there are.
    pub(crate) revisions: usize,
    /// How many of those that may be able to run the test have no result.
    pub(crate) unknown: usize,
    /// The oldest commit that can run it, if there are older ones.
    pub(crate) runs_since: Option<Id>,
    /// The most suspect lines are older than that commit, as after a rename.
    pub(crate) has_older_suspects: bool,
    /// The commit that wrote the test, and a file of settings that it changed too.
    pub(crate) changed_settings: Option<(Id, PathBuf)>,
    pub(crate) has_run_elsewhere: bool,
    /// The revisions that could not run it, the newest first.
    pub(crate) unrunnable: Vec<(Id, TestResult)>,
    /// A revision whose experiment went wrong.
    pub(crate) invalid: Option<(Id, TestResult)>,
    /// A revision at which it fails before it gets to today's failure, with that headline.
    pub(crate) fails_earlier: Option<(Id, String)>,
    pub(crate) old_build: Option<OldBuild>,
    pub(crate) needed_ignored_files: Vec<PathBuf>,
    pub(crate) had_full_time: bool,
    pub(crate) is_shallow: bool,
    pub(crate) good: Option<Id>,
    /// The good revision passes, but lies on a branch that left the main line at this commit.
    pub(crate) passes_beside: Option<Id>,
    pub(crate) own_commit: Option<OwnCommit>,
    /// It is only asked if that commit is old.
    pub(crate) points_to_package: bool,
    /// A commit of weeks ago, from which on every revision has a result.
    pub(crate) red_since: Option<Id>,
    /// The older ones were left out, since the failure points to a package.
    pub(crate) is_cut_short: bool,
    pub(crate) exposed_by: Option<ExposingEdit>,
    pub(crate) changed_failure: Option<ChangedFailure>,
}

/// A commit with the tests of its own day, of which this one does not pass.
#[derive(Clone, Copy)]
pub(crate) struct OwnCommit {
    pub(crate) state: State,
    /// `Fails` also if only numbers in the message differ from today's.
    pub(crate) seen: Seen,
    pub(crate) age: Age,
}

pub(crate) struct ChangedFailure {
    pub(crate) commit: Id,
    /// How the test failed before it.
    pub(crate) earlier: FailureSummary,
}

impl Evidence {
    pub(super) fn new<'a>(
        finding: Finding,
        group: &Group<'a>,
        reproducer: Option<&Reproducer<'a>>,
        context: Context,
        trials: &Trials<'_, 'a>,
    ) -> Self {
        let today = context.history.today();
        let runs = trials.runs_with(today, group.tests[0]);
        let searched = trials.visits().iter().filter(|visit| visit.stage == Stage::Bisect);
        let mut trees: HashSet<Id> = searched.map(|visit| visit.state.tree).collect();
        trees.remove(&today.tree);
        Self {
            rate: match finding {
                Finding::TooRare { today } => Some(today),
                _ => reproducer.and_then(|it| it.rate),
            },
            finding,
            refused_today: runs.iter().flat_map(|run| run.report.refusals.clone()).collect(),
            is_at_own_path: runs.iter().all(|run| run.report.is_at_own_path),
            is_time_out: group.signature.is_time_out(),
            tried: trees.len(),
            packages: None,
        }
    }
}

impl Finding {
    /// Whether it has a commit that no upgrade of a package could stand in for.
    pub(crate) fn has_undoubted_culprit(&self) -> bool {
        matches!(self, Self::Culprit(culprit) if culprit.later_upgrade.is_none())
    }

    /// The failing side of a break, if the test passed there in the company of the others.
    pub(super) fn passing_in_company(&self) -> Option<State> {
        let all_sides = match self {
            Self::Culprit(culprit) => culprit.sides.as_slice(),
            Self::Among(among) => among.sides.as_slice(),
            _ => return None,
        };
        Some(all_sides.iter().find(|it| it.turns.is_none() && it.passes_in_company)?.boundary.after)
    }

    /// Whether the runs that should have confirmed it have given the search something to correct.
    pub(super) fn is_refuted(&self, limits: &Limits) -> bool {
        let is_by_luck = |sides: &Sides| sides.turns.is_some() && !sides.hold(limits.confidence);
        match self {
            Self::OnlySlow => true,
            Self::Culprit(culprit) => culprit.sides.iter().any(is_by_luck),
            Self::Among(among) => among.sides.iter().any(is_by_luck),
            _ => false,
        }
    }
}

impl Culprit {
    pub(super) fn sides_hold(&self, limits: &Limits) -> bool {
        self.sides.iter().all(|sides| sides.hold(limits.confidence))
    }
}

impl Sides {
    /// Whether the test passes before the commit and fails with it.
    pub(super) fn hold(&self, confidence: f64) -> bool {
        match self.turns {
            Some(turns) => turns.are_conclusive(confidence),
            None => {
                self.before.passes.min(self.after.failures) >= self.needed
                    && self.before.failures + self.after.passes == 0
                    && !self.passes_in_company
            }
        }
    }
}

/// What the runs so far leave in question.
pub(super) fn stopped(context: Context, trials: &Trials) -> Result<Finding> {
    let line = context.history.main_line()?;
    let seen_at = |revision| {
        let commit = line.revision(revision);
        let mut visits = trials.visits().iter().filter(|visit| {
            let is_of_a_revision =
                matches!(visit.stage, Stage::Bisect | Stage::CheckLaterRevisions);
            is_of_a_revision && visit.state.overlay == Overlay::TestsAndUntracked
        });
        visits.rfind(|visit| visit.state.commit == commit).map(|visit| visit.seen)
    };
    let pass = (1..=line.steps.len()).find(|&it| seen_at(it) == Some(Seen::Passes));
    let open = pass.map(|pass| {
        let failing = (0..pass).rfind(|&it| seen_at(it).is_some_and(Seen::is_failure));
        (failing.unwrap_or(0)..pass).map(|step| line.revision(step)).collect()
    });
    Ok(Finding::Stopped { open })
}
