//! For a confirmed culprit: the other tests that it broke, its hunks, and the patch that reverts them.

use etio_git::Id;
use etio_runs::{Outcome, TestRun};

use super::{kinds, revert_patch};
use crate::diagnose::{Diagnosis, Project, Task};
use crate::error::{Result, WhyError};
use crate::executor::{Backport, TestResult};
use crate::history::{Boundary, GitHistory, History, State};
use crate::investigation::{
    Context, CulpritEvidence, Reproducer, Seen, Trials, broken_by, fixed_by, minimize_for_all,
};
use crate::{ChangeKind, Culprit, Hunk, Note, Stage};

/// More hunks are a rewrite, which is of no one kind.
const MAX_NAMED_HUNKS: usize = 8;

#[derive(Clone, Copy)]
pub(super) struct Subject<'s, 'a> {
    pub(super) evidence: &'s CulpritEvidence,
    pub(super) reproducer: &'s Reproducer<'a>,
    pub(super) history: &'s GitHistory<'s>,
    pub(super) context: Context<'s>,
}

/// The culprit is confirmed, so the answer must not be lost for want of time.
fn in_time<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(WhyError::OutOfTime) => Ok(None),
        result => result.map(Some),
    }
}

pub(super) fn describe<'a>(
    subject: Subject<'_, 'a>,
    task: &Task<'_, 'a>,
    project: &Project<'_, 'a>,
    trials: &mut Trials<'_, 'a>,
    diagnosis: &mut Diagnosis<'a>,
) -> Result<()> {
    let Subject { evidence, reproducer, history, context } = subject;
    let (boundary, today) = (evidence.boundary, history.today());
    // Where tests fail by chance, one run of another says nothing.
    let mut candidates = Vec::from_iter(task.group[1..].iter().chain(&task.others).copied());
    candidates.retain(|test| {
        reproducer.rate.is_none() && test.outcome != Outcome::TimedOut
            || reproducer.tests[1..].iter().any(|it| it.id == test.id)
    });
    let mut others =
        in_time(also_broken(subject, &candidates, task, project, trials))?.unwrap_or_default();

    let (needed, was_cut_short) = minimize_for_all(
        boundary,
        &others,
        project.subject.options.budget.is_some(),
        reproducer,
        context,
        trials,
    )?;
    let reverted = history.revert(boundary, &needed.items, today)?;
    let passes =
        |state| trials.outcome(state, reproducer, Stage::CheckRevert).map(|it| it == Seen::Passes);
    let fixes_today = in_time(reverted.map(passes).transpose())?.flatten();

    // The later revisions were checked for this group. A test of another may have been fixed and
    // broken again, unless the lines stand as the culprit wrote them.
    let is_member = |test: &&TestRun| task.group.iter().any(|member| member.id == test.id);
    if !others.iter().all(is_member)
        && boundary.after.tree != today.tree
        && (fixes_today != Some(true)
            || !history
                .authors(boundary, &needed.items, boundary.commit(), today.commit)?
                .is_empty())
    {
        return describe(
            subject,
            &Task { others: Vec::new(), ..*task },
            project,
            trials,
            diagnosis,
        );
    }

    let mut patch = None;
    if let Some(reverted) = reverted.filter(|_| fixes_today == Some(true)) {
        // A test that still fails has a further cause. One that is too new to run before the culprit
        // would find no pass in a search of its own.
        let cannot_run = |test: &&TestRun| {
            matches!(trials.recall(boundary.before, test, reproducer), Some(TestResult::NotRun(_)))
        };
        let newer = Vec::from_iter(candidates.into_iter().filter(cannot_run));
        let mut fixed = |tests| in_time(fixed_by([today, reverted], tests, reproducer, trials));
        others = fixed(others.clone())?.unwrap_or(others);
        let newer = fixed(newer)?.unwrap_or_default();
        diagnosis.notes.extend(newer.first().map(|first| Note::FixedByTheSameRevert {
            test: first.id.clone(),
            others: newer.len() - 1,
        }));
        others.extend(newer);
        // To take a new test or example out again is no fix.
        let deletes_tests = evidence
            .exposed_by
            .is_some_and(|it| it.commit == boundary.commit() && it.kind.only_adds);
        // The tests in a file that does not load are not known, so no part of the commit is seen to do.
        let only_loads = task.group[0].definition.is_none()
            && !project.subject.suite.recording.may_be_compiled()
            && needed.items.len() < history.diff(boundary)?.hunk_count();
        if !deletes_tests && !only_loads {
            let checked = revert_patch::check(reverted, reproducer, project, trials);
            match in_time(checked)?.unwrap_or(Err(Some(Note::PatchOutOfTime))) {
                Ok(checked) => patch = Some(checked),
                Err(note) => diagnosis.notes.extend(note),
            }
        }
    }
    diagnosis.tests = [&task.group[..1], &others].concat();
    diagnosis.notes.extend(
        was_cut_short.then_some(Note::MinimizingCutShort { can_resume: project.can_resume }),
    );
    for run in trials.runs_at(boundary.before, reproducer).iter().take(1) {
        diagnosis.notes.extend(run.report.stubs_imports.then_some(Note::StubbedImports));
        let backport = Some(run.report.backport).filter(|&it| it != Backport::Everything);
        diagnosis.notes.extend(backport.map(Note::Backported));
    }

    let summary = |commit| history.revisions.summary(commit);
    let (hunks, changes) = hunks_and_kinds(subject, &needed.items, project, trials)?;
    diagnosis.culprit_and_merges = with_merges(boundary.commit(), history)?;
    let landed = diagnosis.culprit_and_merges.last().copied().unwrap_or(boundary.commit());
    let there = trials.runs_at(boundary.after, reproducer);
    let other_failure = there
        .first()
        .filter(|_| evidence.became_todays.is_some())
        .and_then(|it| it.result().failure());
    diagnosis.cause.changed_by =
        evidence.became_todays.map(|it| summary(it.commit())).transpose()?;
    diagnosis.cause.culprit = Some(Culprit {
        summary: summary(boundary.commit())?,
        landed_as: summary(landed)?.commit,
        pull_request: None,
        other_failure: other_failure.map(|failure| failure.summary.clone()),
        applied_to: boundary.is_partial.then(|| boundary.before.commit.to_string()),
        collides_with: evidence
            .collides_with
            .iter()
            .map(|&it| summary(it))
            .collect::<Result<_>>()?,
        hunks,
        all_hunks: history.diff(whole_commit(boundary, history)?)?.hunk_count(),
        is_minimal: needed.is_minimal,
        mends_today: fixes_today,
        changes,
        patch,
        untested_callers: Vec::new(),
    });
    Ok(())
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

fn hunks_and_kinds<'a>(
    Subject { evidence, reproducer, history, .. }: Subject<'_, 'a>,
    needed: &[usize],
    project: &Project,
    trials: &Trials<'_, 'a>,
) -> Result<(Vec<Hunk>, Vec<ChangeKind>)> {
    let boundary = evidence.boundary;
    let diff = history.diff(boundary)?;
    let mut hunks = diff.describe(history.repository(), needed, history.today().tree)?;
    let there = trials.runs_at(boundary.after, reproducer);
    for hunk in &mut hunks {
        // As the run at the culprit showed it, or else today's.
        let then =
            there.iter().find_map(|run| run.report.functions.function_at(&hunk.file, hunk.line));
        let runs = &project.subject.suite.recording.runs;
        let now = hunk.today.as_ref().and_then(|today| runs.function_at(&today.file, today.line));
        hunk.function = then.or(now).map(|function| function.name.clone());
    }
    if hunks.len() > MAX_NAMED_HUNKS {
        // A reader will only look at the first few.
        let heat = history.heat.at(history.revisions, boundary.commit())?;
        let mut by_heat =
            Vec::from_iter(needed.iter().map(|&it| diff.heat_of(it, &heat)).zip(hunks));
        by_heat.sort_by(|a, b| b.0.total_cmp(&a.0));
        return Ok((by_heat.into_iter().map(|(_, hunk)| hunk).collect(), Vec::new()));
    }
    let reverted = history.revert(boundary, needed, boundary.after)?;
    let kinds =
        |reverted: State| kinds::between(history.repository(), reverted.tree, boundary.after.tree);
    Ok((hunks, reverted.map(kinds).transpose()?.unwrap_or_default()))
}

fn whole_commit(boundary: Boundary, history: &GitHistory) -> Result<Boundary> {
    if !boundary.is_partial {
        return Ok(boundary);
    }
    let state = |commit| history.state(commit, boundary.before.overlay);
    Ok(Boundary::new(state(history.parents(boundary.commit())?[0])?, state(boundary.commit())?))
}

/// The commit, and then each merge on its way to the main line.
fn with_merges(commit: Id, history: &GitHistory) -> Result<Vec<Id>> {
    let mut commits = vec![commit];
    for pair in history.path_to(commit)?.unwrap_or_default().windows(2).rev() {
        if history.parents(pair[0])?[0] != pair[1] {
            commits.push(pair[0]);
        }
    }
    Ok(commits)
}
