//! From a slowdown to the commits that cause it today.

use etio_git::Id;

use super::answer::{CallGrowth, SlowdownNote};
use super::hunks;
use super::line::{Commits, TimedLine, Trials};
use super::sampling::Slower;
use super::search::{Range, Search, Step};
use super::statistics::Question;
use super::stopwatch::Side;
use crate::error::Result;
use crate::executor::Suite;
use crate::history::{Boundary, History, Overlay};
use crate::{Culprit, Events, KnownCulprit, Note, Options, ResultSummary, Stage, Update, explain};

/// So many later revisions are timed to see whether a culprit's slowdown was gone in between.
const MAX_LATER_REVISIONS: usize = 8;

/// A commit that is slower than its parent.
pub(super) struct Found {
    pub(super) boundary: Boundary,
    pub(super) slower: Slower,
    /// Where it came into the main line.
    pub(super) landed: usize,
    pub(super) culprit: Culprit,
    pub(super) calls: Option<Vec<CallGrowth>>,
    pub(super) notes: Vec<Note>,
}

/// It is filled as the search goes, so an interruption loses nothing.
#[derive(Default)]
pub(super) struct Findings {
    pub(super) culprits: Vec<Found>,
    /// On the parts of the slowdown that have no culprit.
    pub(super) notes: Vec<Note>,
}

#[derive(Clone, Copy)]
pub(super) struct Context<'c, 'a> {
    pub(super) suite: &'a Suite<'a>,
    pub(super) options: &'c Options,
    pub(super) good: Id,
    /// It tells a part of the slowdown from noise.
    pub(super) question: Question,
}

pub(super) fn find<'a>(
    whole: Slower,
    context: Context<'_, 'a>,
    trials: &mut Trials<'_, 'a>,
    findings: &mut Findings,
) -> Result<()> {
    let mut commits = Commits::of(&trials.history.main_line()?);
    let fork = commits.0[0];
    if fork != context.good {
        commits.0.insert(0, context.good);
    }
    let mut search = Search::new(commits.whole(), Some(whole), context.question, Stage::Bisect);
    while let Some(step) = next_step(&mut search, &commits, Stage::Bisect, trials)? {
        if fork != context.good && step.range.old == 0 {
            findings.notes.push(Note::Slowdown(SlowdownNote::QuickOnOtherBranch { fork }));
            continue;
        }
        let first = findings.culprits.len();
        add_step(step, &commits, &[], context, trials, findings)?;
        findings.culprits[first..].iter_mut().for_each(|it| it.landed = step.range.new);

        let mut place = first;
        while let Some(found) = findings.culprits.get_mut(place) {
            let today = hunks::explain(found, context, trials)?;
            let is_tied = matches!(today, hunks::Today::Quicker);
            let quick =
                if is_tied { None } else { later_quick_place(step, found, &commits, trials)? };
            if let Some(old) = quick {
                findings.culprits.truncate(first);
                search.resume_in(Range { old, ..commits.whole() });
            } else if matches!(today, hunks::Today::NoQuicker) {
                let commit = findings.culprits.remove(place).boundary.commit();
                findings.notes.push(Note::Slowdown(SlowdownNote::NoLongerTheCause { commit }));
            } else {
                place += 1;
            }
        }
    }
    if findings.culprits.is_empty() && findings.notes.is_empty() {
        findings.notes.push(Note::Slowdown(SlowdownNote::NoSingleCommit));
    }
    Ok(())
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
    if bounds.len() == 1 {
        for Found { culprit, .. } in &findings.culprits[place..] {
            let known = KnownCulprit { test: trials.name.to_owned(), culprit: culprit.clone() };
            trials.monitor.emit(Update::Confirmed(known).into());
        }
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
        ..Culprit::new(summary, landed_as, history.diff(boundary)?.hunk_count())
    };
    Ok(Found { boundary, slower, landed: usize::MAX, culprit, calls: None, notes: Vec::new() })
}

/// A revision after the step that is as quick as the one before it. Those that edit the culprit's
/// lines are tried first, and then some at even distances.
fn later_quick_place(
    step: Step,
    found: &Found,
    commits: &Commits,
    trials: &mut Trials,
) -> Result<Option<usize>> {
    let history = trials.history;
    let later = step.range.new + 1..commits.whole().new;
    let mut steps = history.main_line()?.steps;
    steps.truncate(later.len() + 1);
    let hunks = Vec::from_iter(0..found.culprit.all_hunks);
    let edits = history.later_edits(found.boundary, &hunks, &steps)?;
    let (editing, others): (Vec<_>, Vec<_>) = later.partition(|&it| edits.contains(&commits.0[it]));
    let spread = |places: Vec<usize>| {
        let distance = places.len().div_ceil(MAX_LATER_REVISIONS).max(1);
        places.into_iter().step_by(distance)
    };
    let stage = Stage::CheckLaterRevisions;
    for new in spread(editing).chain(spread(others)) {
        let Boundary { before, after, .. } =
            commits.boundary(Range { new, ..step.range }, trials)?;
        if !trials.passes(Side::After, after, stage)? {
            continue;
        }
        let mut is_quick = |slower: Slower| {
            slower.shows_in(|| trials.time([before, after], stage)).map(|it| it == Some(false))
        };
        if is_quick(step.slower)? && is_quick(step.slower.with_more_care())? {
            return Ok(Some(new));
        }
    }
    Ok(None)
}
