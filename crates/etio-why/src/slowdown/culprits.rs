//! Finds the commits that cause a slowdown in the working tree.

use etio_git::Id;

use super::experiments::{Commits, TimedCommits, TimingExperiments};
use super::hunks;
use super::later_commits::{
    added_work_remains, find_fast_revision, find_later_fix, find_later_speedup,
};
use super::sampling::Slower;
use super::search::{RevisionRange, SlowStep, SlowdownBisection};
use super::slow_commit::{RevertEffect, SlowCommit, SlowdownContext};
use crate::answer::{Culprit, Note, ResultSummary, SlowdownNote};
use crate::error::Result;
use crate::events::{Events, KnownCulprit, Stage, Update};
use crate::explain;
use crate::history::History;
use crate::state::{Boundary, Overlay};

/// Filled in as the search proceeds, so that an interruption loses nothing.
#[derive(Default)]
pub(super) struct SearchFindings {
    pub(super) culprits: Vec<SlowCommit>,
    /// Notes on the parts of the slowdown that have no culprit.
    pub(super) notes: Vec<Note>,
    /// A later commit cancelled one slowdown, so a culprit may have been timed on top of that one.
    pub(super) has_cancelled_step: bool,
}

pub(super) fn find<'a>(
    context: SlowdownContext<'_, 'a>,
    experiments: &mut TimingExperiments<'_, 'a>,
    findings: &mut SearchFindings,
) -> Result<()> {
    let mut commits = Commits::of(&experiments.history.mainline()?);
    let fork = commits.0[0];
    if fork != context.good {
        commits.0.insert(0, context.good);
    }
    let mut search = SlowdownBisection::new(
        commits.whole(),
        Some(context.whole),
        context.sign_test,
        Stage::Bisect,
    );
    while let Some(step) = next_step(&mut search, &commits, Stage::Bisect, experiments)? {
        if fork != context.good && step.range.old == 0 {
            findings.notes.push(Note::Slowdown(SlowdownNote::QuickOnOtherBranch { fork }));
            continue;
        }
        let first = findings.culprits.len();
        add_step(step, &commits, &[], context, experiments, findings)?;
        findings.culprits[first..].iter_mut().for_each(|it| it.landed = step.range.new);

        let mut standing = findings.culprits.split_off(first);
        let mut filter = CulpritFilter { step, commits: &commits, context, search: &mut search };
        let outcome = filter.keep_costly(&mut standing, &mut findings.notes, experiments);
        findings.has_cancelled_step = search.is_reopened;
        // Drop any commit whose revert gained nothing, even after an interruption.
        standing.retain(|it| !matches!(it.revert_effect, RevertEffect::NoFaster));
        findings.culprits.extend(standing);
        outcome?;
        for slow_commit in &mut findings.culprits[first..] {
            let known = KnownCulprit {
                test: experiments.name.to_owned(),
                culprit: slow_commit.culprit.clone(),
            };
            experiments.monitor.emit(Update::Confirmed(known.clone()).into());
            experiments.monitor.emit(Update::Hunks(known).into());
            if let RevertEffect::Faster(reverted) = slow_commit.revert_effect {
                hunks::add_patch(reverted, slow_commit, context, experiments)?;
            }
        }
    }
    if findings.culprits.is_empty() && findings.notes.is_empty() {
        findings.notes.push(Note::Slowdown(SlowdownNote::NoSingleCommit));
    }
    Ok(())
}

/// Decides which commits of one step still cost time in the working tree.
struct CulpritFilter<'s, 'c, 'a> {
    step: SlowStep,
    commits: &'s Commits,
    context: SlowdownContext<'c, 'a>,
    search: &'s mut SlowdownBisection,
}

impl<'a> CulpritFilter<'_, '_, 'a> {
    /// Removes the other commits, and makes the search look for the time that they seemed to
    /// explain.
    fn keep_costly(
        &mut self,
        culprits: &mut Vec<SlowCommit>,
        notes: &mut Vec<Note>,
        experiments: &mut TimingExperiments<'_, 'a>,
    ) -> Result<()> {
        let Self { step, commits, context, .. } = *self;
        let mut index = 0;
        while let Some(slow_commit) = culprits.get_mut(index) {
            let commit = slow_commit.boundary.commit();
            if hunks::changes_no_code(slow_commit, experiments)? {
                culprits.remove(index);
                notes.push(Note::Slowdown(SlowdownNote::ChangesNoCode { commit }));
                continue;
            }
            hunks::explain(slow_commit, context, experiments)?;
            if matches!(slow_commit.revert_effect, RevertEffect::Faster(_)) {
                index += 1;
            } else if let Some(old) = find_fast_revision(step, slow_commit, commits, experiments)? {
                culprits.clear();
                self.search.resume_in(RevisionRange { old, ..commits.whole() });
            } else if matches!(slow_commit.revert_effect, RevertEffect::NoFaster) {
                let slow_commit = culprits.remove(index);
                notes.push(Note::Slowdown(SlowdownNote::NoLongerTheCause { commit }));
                self.search.reopen(find_later_speedup(
                    step,
                    &slow_commit,
                    commits,
                    context.sign_test,
                    experiments,
                )?);
            } else if let Some(fix) =
                find_later_fix(step, slow_commit, commits, context.sign_test, experiments)?
            {
                culprits.remove(index);
                self.search.reopen(Some(fix));
            } else if !added_work_remains(slow_commit, experiments)?
                && let Some(gain) =
                    find_later_speedup(step, slow_commit, commits, context.sign_test, experiments)?
            {
                culprits.remove(index);
                let by = commits.0[gain.new];
                notes.push(Note::Slowdown(SlowdownNote::WonBack { commit, by }));
                self.search.reopen(Some(gain));
            } else {
                index += 1;
            }
        }
        Ok(())
    }
}

fn next_step(
    search: &mut SlowdownBisection,
    commits: &Commits,
    stage: Stage,
    experiments: &mut TimingExperiments,
) -> Result<Option<SlowStep>> {
    let step = search.next(&mut TimedCommits { commits, experiments, stage })?;
    experiments.suspect = None;
    Ok(step)
}

/// Adds the commit of a step. For a merge, it adds the commits of the merged branch instead, if
/// those explain most of the step. `bounds` are the fast sides of the enclosing merges.
fn add_step(
    step: SlowStep,
    commits: &Commits,
    bounds: &[Id],
    context: SlowdownContext,
    experiments: &mut TimingExperiments,
    findings: &mut SearchFindings,
) -> Result<()> {
    let RevisionRange { old, new } = step.range;
    if new - old > 1 {
        let commits = commits.0[old + 1..=new].iter().rev().copied().collect();
        let unknown = ResultSummary::CannotRun("it does not pass in every run".to_owned());
        findings.notes.push(Note::OneOf {
            commits,
            between: experiments.obstacle.clone().unwrap_or(unknown),
        });
        return Ok(());
    }
    let boundary = commits.boundary(step.range, experiments)?;
    let index = findings.culprits.len();
    findings.culprits.push(describe(boundary, step.slower, experiments)?);

    let parents = experiments.history.parents(boundary.commit())?;
    let bounds = [bounds, &parents[..1]].concat();
    let mut inner = SearchFindings::default();
    for &tip in &parents[1..] {
        let branch =
            Commits::of(&experiments.history.branch(tip, &bounds, Overlay::TestsAndUntracked)?);
        let stage = Stage::BisectBranch;
        let mut search = SlowdownBisection::new(branch.whole(), None, context.sign_test, stage);
        while let Some(step) = next_step(&mut search, &branch, stage, experiments)? {
            add_step(step, &branch, &bounds, context, experiments, &mut inner)?;
        }
    }
    if inner.culprits.iter().map(|it| it.slower.gap()).sum::<f64>() > step.slower.gap() / 2.0 {
        findings.culprits.splice(index.., inner.culprits);
    } else if parents.len() > 1 {
        findings.culprits[index].notes.push(Note::Slowdown(SlowdownNote::WholeMerge));
    }
    Ok(())
}

/// The details of a slow commit that need no further run.
fn describe(
    boundary: Boundary,
    slower: Slower,
    experiments: &TimingExperiments,
) -> Result<SlowCommit> {
    let history = experiments.history;
    let with_merges = history.with_merges(boundary.commit())?;
    let landed = with_merges.last().copied().unwrap_or(boundary.commit());
    let summary = history.revisions.summary(boundary.commit())?;
    let landed_as = history.revisions.summary(landed)?.commit;
    let diff = history.diff(boundary)?;
    let culprit = Culprit {
        pull_request: explain::pull_request(&with_merges, experiments.stopwatch.scratch()),
        ..Culprit::new(summary, landed_as, diff.hunk_count(), diff.line_count())
    };
    Ok(SlowCommit {
        boundary,
        slower,
        landed: usize::MAX,
        culprit,
        needed: Vec::new(),
        revert_effect: RevertEffect::Unknown,
        calls: None,
        lines: None,
        notes: Vec::new(),
    })
}
