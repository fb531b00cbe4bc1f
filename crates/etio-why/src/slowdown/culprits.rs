//! From a slowdown to the commits that cause it today.

use etio_git::Id;

use super::answer::{CallGrowth, LineGrowth, SlowdownNote};
use super::hunks::{self, Today};
use super::later;
use super::line::{Commits, TimedLine, Trials};
use super::sampling::Slower;
use super::search::{Range, Search, Step};
use super::statistics::Question;
use crate::error::Result;
use crate::executor::Suite;
use crate::history::{Boundary, History, Overlay};
use crate::{Culprit, Events, KnownCulprit, Note, Options, ResultSummary, Stage, Update, explain};

/// A commit that is slower than its parent.
pub(super) struct Found {
    pub(super) boundary: Boundary,
    pub(super) slower: Slower,
    /// Where it came into the main line.
    pub(super) landed: usize,
    pub(super) culprit: Culprit,
    /// The numbers of the hunks that it was narrowed to.
    pub(super) needed: Vec<usize>,
    pub(super) today: Today,
    pub(super) calls: Option<Vec<CallGrowth>>,
    pub(super) lines: Option<Vec<LineGrowth>>,
    pub(super) notes: Vec<Note>,
}

/// It is filled as the search goes, so an interruption loses nothing.
#[derive(Default)]
pub(super) struct Findings {
    pub(super) culprits: Vec<Found>,
    /// On the parts of the slowdown that have no culprit.
    pub(super) notes: Vec<Note>,
    /// A culprit may then have been timed on top of a slowdown that is gone today.
    pub(super) has_undone_step: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Context<'c, 'a> {
    pub(super) suite: &'a Suite<'a>,
    pub(super) options: &'c Options,
    pub(super) good: Id,
    /// From the good revision to today.
    pub(super) whole: Slower,
    /// It tells a part of the slowdown from noise.
    pub(super) question: Question,
}

pub(super) fn find<'a>(
    context: Context<'_, 'a>,
    trials: &mut Trials<'_, 'a>,
    findings: &mut Findings,
) -> Result<()> {
    let mut commits = Commits::of(&trials.history.main_line()?);
    let fork = commits.0[0];
    if fork != context.good {
        commits.0.insert(0, context.good);
    }
    let mut search =
        Search::new(commits.whole(), Some(context.whole), context.question, Stage::Bisect);
    while let Some(step) = next_step(&mut search, &commits, Stage::Bisect, trials)? {
        if fork != context.good && step.range.old == 0 {
            findings.notes.push(Note::Slowdown(SlowdownNote::QuickOnOtherBranch { fork }));
            continue;
        }
        let first = findings.culprits.len();
        add_step(step, &commits, &[], context, trials, findings)?;
        findings.culprits[first..].iter_mut().for_each(|it| it.landed = step.range.new);

        let mut standing = findings.culprits.split_off(first);
        let mut sifter = Sifter { step, commits: &commits, context, search: &mut search };
        let outcome = sifter.sift(&mut standing, &mut findings.notes, trials);
        findings.has_undone_step = search.is_reopened;
        // Even after an interruption, none is kept whose revert gained nothing.
        standing.retain(|it| !matches!(it.today, Today::NoQuicker));
        findings.culprits.extend(standing);
        outcome?;
        for found in &mut findings.culprits[first..] {
            let known =
                KnownCulprit { test: trials.name.to_owned(), culprit: found.culprit.clone() };
            trials.monitor.emit(Update::Confirmed(known.clone()).into());
            trials.monitor.emit(Update::Hunks(known).into());
            if let Today::Quicker(reverted) = found.today {
                hunks::add_patch(reverted, found, context, trials)?;
            }
        }
    }
    if findings.culprits.is_empty() && findings.notes.is_empty() {
        findings.notes.push(Note::Slowdown(SlowdownNote::NoSingleCommit));
    }
    Ok(())
}

/// Tells which commits of one step still cost time today.
struct Sifter<'s, 'c, 'a> {
    step: Step,
    commits: &'s Commits,
    context: Context<'c, 'a>,
    search: &'s mut Search,
}

impl<'a> Sifter<'_, '_, 'a> {
    /// Takes out the others, and has the search look for the time that they seemed to explain.
    fn sift(
        &mut self,
        culprits: &mut Vec<Found>,
        notes: &mut Vec<Note>,
        trials: &mut Trials<'_, 'a>,
    ) -> Result<()> {
        let Self { step, commits, context, .. } = *self;
        let mut place = 0;
        while let Some(found) = culprits.get_mut(place) {
            let commit = found.boundary.commit();
            if hunks::changes_no_code(found, trials)? {
                culprits.remove(place);
                notes.push(Note::Slowdown(SlowdownNote::ChangesNoCode { commit }));
                continue;
            }
            hunks::explain(found, context, trials)?;
            if matches!(found.today, Today::Quicker(_)) {
                place += 1;
            } else if let Some(old) = later::quick_place(step, found, commits, trials)? {
                culprits.clear();
                self.search.resume_in(Range { old, ..commits.whole() });
            } else if matches!(found.today, Today::NoQuicker) {
                let found = culprits.remove(place);
                notes.push(Note::Slowdown(SlowdownNote::NoLongerTheCause { commit }));
                self.search.reopen(later::gain(step, &found, commits, context.question, trials)?);
            } else if let Some(fix) = later::fix(step, found, commits, context.question, trials)? {
                culprits.remove(place);
                self.search.reopen(Some(fix));
            } else if !later::keeps_its_work(found, trials)?
                && let Some(gain) = later::gain(step, found, commits, context.question, trials)?
            {
                culprits.remove(place);
                let by = commits.0[gain.new];
                notes.push(Note::Slowdown(SlowdownNote::WonBack { commit, by }));
                self.search.reopen(Some(gain));
            } else {
                place += 1;
            }
        }
        Ok(())
    }
}

fn next_step(
    search: &mut Search,
    commits: &Commits,
    stage: Stage,
    trials: &mut Trials,
) -> Result<Option<Step>> {
    let step = search.next(&mut TimedLine { commits, trials, stage })?;
    trials.suspect = None;
    Ok(step)
}

/// For a merge, it adds the commits of its branch if those explain most of the step. `bounds` are the
/// quick sides of the merges around it.
fn add_step(
    step: Step,
    commits: &Commits,
    bounds: &[Id],
    context: Context,
    trials: &mut Trials,
    findings: &mut Findings,
) -> Result<()> {
    let Range { old, new } = step.range;
    if new - old > 1 {
        let commits = commits.0[old + 1..=new].iter().rev().copied().collect();
        let unknown = ResultSummary::CannotRun("it does not pass in every run".to_owned());
        findings
            .notes
            .push(Note::OneOf { commits, between: trials.obstacle.clone().unwrap_or(unknown) });
        return Ok(());
    }
    let boundary = commits.boundary(step.range, trials)?;
    let place = findings.culprits.len();
    findings.culprits.push(describe(boundary, step.slower, trials)?);

    let parents = trials.history.parents(boundary.commit())?;
    let bounds = [bounds, &parents[..1]].concat();
    let mut inner = Findings::default();
    for &tip in &parents[1..] {
        let branch =
            Commits::of(&trials.history.branch(tip, &bounds, Overlay::TestsAndUntracked)?);
        let stage = Stage::BisectBranch;
        let mut search = Search::new(branch.whole(), None, context.question, stage);
        while let Some(step) = next_step(&mut search, &branch, stage, trials)? {
            add_step(step, &branch, &bounds, context, trials, &mut inner)?;
        }
    }
    if inner.culprits.iter().map(|it| it.slower.gap()).sum::<f64>() > step.slower.gap() / 2.0 {
        findings.culprits.splice(place.., inner.culprits);
    } else if parents.len() > 1 {
        findings.culprits[place].notes.push(Note::Slowdown(SlowdownNote::WholeMerge));
    }
    Ok(())
}

/// All that takes no further run.
fn describe(boundary: Boundary, slower: Slower, trials: &Trials) -> Result<Found> {
    let history = trials.history;
    let with_merges = history.with_merges(boundary.commit())?;
    let landed = with_merges.last().copied().unwrap_or(boundary.commit());
    let summary = history.revisions.summary(boundary.commit())?;
    let landed_as = history.revisions.summary(landed)?.commit;
    let culprit = Culprit {
        pull_request: explain::pull_request(&with_merges, trials.stopwatch.scratch()),
        ..Culprit::new(summary, landed_as, &*history.diff(boundary)?)
    };
    Ok(Found {
        boundary,
        slower,
        landed: usize::MAX,
        culprit,
        needed: Vec::new(),
        today: Today::Unknown,
        calls: None,
        lines: None,
        notes: Vec::new(),
    })
}
