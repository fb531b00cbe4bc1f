//! For a confirmed culprit: the other tests that it broke, its hunks, and the patch that reverts them.

use etio_runs::{Outcome, TestRun};

use super::smallest::{self, Smallest};
use super::{kinds, revert_patch, submodules};
use crate::diagnose::{Diagnosis, Project, Task};
use crate::divergence::{self, Change};
use crate::error::Result;
use crate::executor::{Backport, TestResult};
use crate::history::{Boundary, GitHistory, History};
use crate::investigation::{
    Context, CulpritEvidence, Narrowed, Reproducer, Seen, Spent, Trials, broken_by, fixed_by,
    revert,
};
use crate::{Culprit, Divergence, Hunk, KnownCulprit, Note, Update};

/// More hunks are a rewrite, which is of no one kind.
const MAX_NAMED_HUNKS: usize = 8;

#[derive(Clone, Copy)]
pub(super) struct Subject<'s, 'a> {
    pub(super) evidence: &'s CulpritEvidence,
    pub(super) reproducer: &'s Reproducer<'a>,
    pub(super) history: &'s GitHistory<'s>,
    pub(super) context: Context<'s>,
}

/// Each part goes into the diagnosis as it becomes known, so an interruption loses none.
pub(super) fn describe<'a>(
    subject: Subject<'_, 'a>,
    task: &Task<'_, 'a>,
    project: &Project<'_, 'a>,
    trials: &mut Trials<'_, 'a>,
    diagnosis: &mut Diagnosis<'a>,
) -> Result<()> {
    let mut culprit = without_hunks(subject, trials, diagnosis)?;
    trials.emit(Update::Confirmed(known(&culprit, task)).into());
    diagnosis.tests.truncate(1);
    let watcher = subject.context.watcher;
    match add_hunks_and_patch(subject, task, project, trials, diagnosis, &mut culprit) {
        Ok(change) => match find_divergence(subject, change, &culprit.hunks, trials) {
            Ok(divergence) => culprit.divergence = divergence,
            Err(_) if watcher.check().is_err() => {}
            // The culprit stands without it.
            Err(error) => diagnosis.notes.push(Note::NoDivergence(error.to_string())),
        },
        Err(error) if watcher.check().is_ok() => return Err(error),
        Err(_) if culprit.is_minimal => diagnosis.notes.push(Note::StoppedBeforePatch),
        Err(_) => diagnosis.notes.push(Note::StoppedBeforeHunks),
    }
    if let Some(divergence) = &culprit.divergence {
        // Of hunks that are only reverted together, the one that raises the failure matters most, and
        // then the one where the runs part.
        let holds = |hunk: &Hunk, file: &str, line| {
            hunk.file == file && (hunk.line..hunk.line + hunk.added.len() as u32).contains(&line)
        };
        let there = trials.runs_at(subject.evidence.boundary.after, subject.reproducer);
        let raised = there.first().and_then(|run| run.result().failure()?.stack.last());
        culprit.hunks.sort_by_key(|hunk| {
            let raises = raised.is_some_and(|place| holds(hunk, &place.file, place.line));
            (!raises, !holds(hunk, &divergence.file, divergence.line))
        });
        trials.emit(Update::Divergence(known(&culprit, task)).into());
    }
    diagnosis.cause.culprit = Some(culprit);
    Ok(())
}

fn known(culprit: &Culprit, task: &Task) -> KnownCulprit {
    KnownCulprit { test: task.group[0].id.clone(), culprit: culprit.clone() }
}

/// All that takes no further run.
fn without_hunks<'a>(
    Subject { evidence, reproducer, history, .. }: Subject<'_, 'a>,
    trials: &Trials<'_, 'a>,
    diagnosis: &mut Diagnosis<'a>,
) -> Result<Culprit> {
    let boundary = evidence.boundary;
    for run in trials.runs_at(boundary.before, reproducer).iter().take(1) {
        diagnosis.notes.extend(run.report.stubs_imports.then_some(Note::StubbedImports));
        let backport = Some(run.report.backport).filter(|&it| it != Backport::Everything);
        diagnosis.notes.extend(backport.map(Note::Backported));
    }
    let summary = |commit| history.revisions.summary(commit);
    diagnosis.culprit_and_merges = history.with_merges(boundary.commit())?;
    let landed = diagnosis.culprit_and_merges.last().copied().unwrap_or(boundary.commit());
    let there = trials.runs_at(boundary.after, reproducer);
    let other_failure = there
        .first()
        .filter(|_| evidence.became_todays.is_some())
        .and_then(|it| it.result().failure());
    diagnosis.cause.changed_by =
        evidence.became_todays.map(|it| summary(it.commit())).transpose()?;
    let collides_with = evidence.collides_with.iter().map(|&it| summary(it));
    let diff = history.diff(whole_commit(boundary, history)?)?;
    Ok(Culprit {
        other_failure: other_failure.map(|failure| failure.summary.clone()),
        applied_to: boundary.is_partial.then(|| boundary.before.commit.to_string()),
        collides_with: collides_with.collect::<Result<_>>()?,
        ..Culprit::new(summary(boundary.commit())?, summary(landed)?.commit, &diff)
    })
}

/// It gives the smallest change.
fn add_hunks_and_patch<'a>(
    subject: Subject<'_, 'a>,
    task: &Task<'_, 'a>,
    project: &Project<'_, 'a>,
    trials: &mut Trials<'_, 'a>,
    diagnosis: &mut Diagnosis<'a>,
    culprit: &mut Culprit,
) -> Result<Boundary> {
    let Subject { evidence, reproducer, history, context } = subject;
    let (boundary, today) = (evidence.boundary, history.today());
    let is_member = |test: &&TestRun| task.group.iter().any(|member| member.id == test.id);
    // Where tests fail by chance, one run of another says nothing.
    let mut candidates = Vec::from_iter(task.group[1..].iter().chain(&task.others).copied());
    candidates.retain(|test| {
        reproducer.rate.is_none() && test.outcome != Outcome::TimedOut
            || reproducer.tests[1..].iter().any(|it| it.id == test.id)
    });
    let mut others = also_broken(subject, &candidates, task, project, trials)?;
    diagnosis.tests =
        [task.group[0]].into_iter().chain(others.iter().copied().filter(is_member)).collect();

    let has_budget = project.subject.options.budget.is_some();
    // The tests in a file that does not load are not known, so no part of the commit is seen to fix them.
    let only_loads =
        task.group[0].definition.is_none() && !project.subject.suite.recording.may_be_compiled();
    let is_load_error = only_loads && !project.subject.suite.recording.has_no_runner();
    let may_refine = reproducer.rate.is_none() && !is_load_error;
    let mut needed =
        smallest::find(subject, &others, has_budget, may_refine, Spent::default(), trials)?;
    show(&needed, subject, task, project, trials, culprit)?;
    if !culprit.is_minimal {
        context.watcher.check()?;
    }
    let runs = &project.subject.suite.recording.runs;
    if may_refine
        && let Some(harmless) = smallest::harmless(subject, &needed, &others, runs, trials)?
    {
        needed = harmless;
        show(&needed, subject, task, project, trials, culprit)?;
    }
    let Narrowed { change, hunks, .. } = needed.narrowed;
    if reproducer.rate.is_none() {
        let mut descent = submodules::Descent { reproducer, history, context, trials };
        culprit.submodules = descent.commits(boundary, &hunks)?;
    }
    let reverted = revert(change, today, history)?;
    culprit.mends_today = None;
    if let Some(state) = reverted {
        culprit.mends_today = Some(trials.outcome_of_patch(state, reproducer)? == Seen::Passes);
    }
    let reverted = reverted.filter(|_| culprit.mends_today == Some(true));

    // The later revisions were checked for this group. A test of another may have been fixed and
    // broken again, unless the lines stand as the culprit wrote them.
    if !others.iter().all(is_member)
        && boundary.after.tree != today.tree
        && (reverted.is_none()
            || !history
                .authors(change, &history.hunks(change)?.concat(), boundary.commit(), today.commit)?
                .is_empty())
    {
        let task = &Task { others: Vec::new(), ..*task };
        return add_hunks_and_patch(subject, task, project, trials, diagnosis, culprit);
    }
    let Some(reverted) = reverted else {
        diagnosis.tests = [&task.group[..1], &others].concat();
        diagnosis.notes.extend(culprit.mends_today.is_none().then_some(Note::RevertConflicts));
        return Ok(change);
    };

    // A test that still fails has a further cause. One that is too new to run before the culprit
    // would find no pass in a search of its own.
    let cannot_run = |test: &&TestRun| {
        matches!(trials.recall(boundary.before, test, reproducer), Some(TestResult::NotRun(_)))
    };
    let newer = Vec::from_iter(candidates.into_iter().filter(cannot_run));
    others = fixed_by([today, reverted], others, reproducer, trials)?;
    let newer = fixed_by([today, reverted], newer, reproducer, trials)?;
    diagnosis.notes.extend(newer.first().map(|first| Note::FixedByTheSameRevert {
        test: first.id.clone(),
        others: newer.len() - 1,
    }));
    diagnosis.tests = [&task.group[..1], &others, &newer].concat();

    // To take a new test or example out again is no fix.
    let deletes_tests =
        evidence.exposed_by.is_some_and(|it| it.commit == boundary.commit() && it.kind.only_adds);
    let only_loads = only_loads && hunks.len() < history.diff(boundary)?.hunk_count();
    if !deletes_tests && !only_loads {
        match revert_patch::check(reverted, reproducer, project, trials)? {
            Ok(patch) => {
                culprit.patch = Some(patch);
                trials.emit(Update::Patch(known(culprit, task)).into());
            }
            Err(note) => diagnosis.notes.extend(note),
        }
    }
    Ok(change)
}

/// The runs that confirmed a small commit may show it. Otherwise new ones are made, with and without
/// the smallest `change`.
fn find_divergence<'a>(
    Subject { evidence, reproducer, history, .. }: Subject<'_, 'a>,
    change: Boundary,
    hunks: &[Hunk],
    trials: &mut Trials<'_, 'a>,
) -> Result<Option<Divergence>> {
    let Boundary { before, after, .. } = evidence.boundary;
    let narrowed = Some(change.before).filter(|it| it.tree != before.tree);
    // If only a part of a line was reverted, the commit's own sides also differ in the rest.
    let is_whole_lines = history.diff(evidence.boundary)?.had_lines_of(hunks);
    let mut between = |before, may_run| {
        let change = Change { before, after, hunks, may_run };
        divergence::between(change, reproducer, history.revisions, trials)
    };
    let is_of_use = narrowed.is_none() || is_whole_lines;
    let of_commit = if is_of_use { between(before, narrowed.is_none())? } else { None };
    match (of_commit, narrowed) {
        (None, Some(narrowed)) => between(narrowed, true),
        (found, _) => Ok(found),
    }
}

/// A test of another group must fail as it does today, or it may have been fixed and broken since.
fn also_broken<'a>(
    subject: Subject<'_, 'a>,
    candidates: &[&'a TestRun],
    task: &Task<'_, 'a>,
    project: &Project<'_, 'a>,
    trials: &mut Trials<'_, 'a>,
) -> Result<Vec<&'a TestRun>> {
    let is_their_failure = |test: &TestRun, result: &TestResult| {
        result.failure().is_some_and(|failure| {
            let today = project.subject.suite.signature(test);
            let is_member = task.group.iter().any(|member| member.id == test.id);
            today.resembles(failure) && (is_member || today.words == failure.words)
                || is_member && subject.evidence.became_todays.is_some()
        })
    };
    let boundaries = Vec::from_iter(subject.evidence.sides.iter().map(|sides| sides.boundary));
    broken_by(&boundaries, candidates.to_vec(), is_their_failure, subject.reproducer, trials)
}

fn show<'a>(
    smallest: &Smallest,
    subject: Subject<'_, 'a>,
    task: &Task,
    project: &Project,
    trials: &Trials<'_, 'a>,
    culprit: &mut Culprit,
) -> Result<()> {
    let Subject { evidence, reproducer, history, .. } = subject;
    let boundary = evidence.boundary;
    let mut hunks = smallest.hunks(subject)?;
    let there = trials.runs_at(boundary.after, reproducer);
    for hunk in &mut hunks {
        // As the run at the culprit showed it, or else today's.
        let then =
            there.iter().find_map(|run| run.report.functions.function_at(&hunk.file, hunk.line));
        let runs = &project.subject.suite.recording.runs;
        let now = hunk.today.as_ref().and_then(|today| runs.function_at(&today.file, today.line));
        hunk.function = then.or(now).map(|function| function.name.clone());
    }
    let Narrowed { change, is_minimal, .. } = smallest.narrowed;
    culprit.changes = match hunks.len() {
        ..=MAX_NAMED_HUNKS => {
            kinds::between(history.repository(), change.before.tree, change.after.tree)?
        }
        _ => Vec::new(),
    };
    (culprit.hunks, culprit.is_minimal) = (hunks, is_minimal);
    trials.emit(Update::Hunks(known(culprit, task)).into());
    Ok(())
}

fn whole_commit(boundary: Boundary, history: &GitHistory) -> Result<Boundary> {
    if !boundary.is_partial {
        return Ok(boundary);
    }
    let state = |commit| history.state(commit, boundary.before.overlay);
    Ok(Boundary::new(state(history.parents(boundary.commit())?[0])?, state(boundary.commit())?))
}
