//! Describes a confirmed culprit: the other tests that it broke, its hunks, and the revert patch.

use etio_runs::{Outcome, TestRun};

use super::confirmed::ConfirmedCulprit;
use super::diagnosis::Diagnosis;
use super::kinds::change_kinds;
use super::revert_patch::check_revert_patch;
use super::smallest::{SmallestRevert, find_harmless_revert, find_smallest_revert};
use super::submodules::SubmoduleSearch;
use crate::answer::{Backport, Culprit, Divergence, Hunk, Note};
use crate::divergence::{ComparedStates, divergence_between};
use crate::error::Result;
use crate::events::{KnownCulprit, Update};
use crate::executor::TestResult;
use crate::history::{GitHistory, History};
use crate::investigation::{
    BisectOutcome, Experiments, MinimalChange, MinimizeCost, Reproducer, broken_by,
    failing_ever_since, fixed_by, revert,
};
use crate::project::{Project, Task};
use crate::signature::FailurePattern;
use crate::state::Boundary;

/// Each detail is added to the diagnosis as soon as it is known, so an interruption loses none.
pub(super) fn describe_culprit<'a>(
    confirmed: ConfirmedCulprit<'_, 'a>,
    task: &Task<'_, 'a>,
    project: &Project<'_, 'a>,
    experiments: &mut Experiments<'_, 'a>,
    diagnosis: &mut Diagnosis<'a>,
) -> Result<()> {
    let mut culprit = without_hunks(confirmed, experiments, diagnosis)?;
    experiments.emit(Update::Confirmed(known_culprit(&culprit, task)).into());
    diagnosis.tests.truncate(1);
    let watcher = confirmed.context.watcher;
    match add_hunks_and_patch(confirmed, task, project, experiments, diagnosis, &mut culprit) {
        Ok(change) => match find_divergence(confirmed, change, &culprit.hunks, experiments) {
            Ok(divergence) => culprit.divergence = divergence,
            Err(_) if watcher.check().is_err() => {}
            // The culprit is still confirmed without a divergence.
            Err(error) => diagnosis.notes.push(Note::NoDivergence(error.to_string())),
        },
        Err(error) if watcher.check().is_ok() => return Err(error),
        Err(_) if culprit.is_minimal => diagnosis.notes.push(Note::StoppedBeforePatch),
        Err(_) => diagnosis.notes.push(Note::StoppedBeforeHunks),
    }
    if let Some(divergence) = &culprit.divergence {
        // Among hunks that must be reverted together, the one that raises the failure matters most,
        // followed by the one where the runs diverge.
        let holds = |hunk: &Hunk, file: &str, line| {
            hunk.file == file && (hunk.line..hunk.line + hunk.added.len() as u32).contains(&line)
        };
        let culprit_runs =
            experiments.runs_at(confirmed.evidence.boundary.after, confirmed.reproducer);
        let raised = culprit_runs.first().and_then(|run| run.result().failure()?.stack.last());
        culprit.hunks.sort_by_key(|hunk| {
            let raises = raised.is_some_and(|place| holds(hunk, &place.file, place.line));
            (!raises, !holds(hunk, &divergence.file, divergence.line))
        });
        experiments.emit(Update::Divergence(known_culprit(&culprit, task)).into());
    }
    diagnosis.cause.culprit = Some(culprit);
    Ok(())
}

fn known_culprit(culprit: &Culprit, task: &Task) -> KnownCulprit {
    KnownCulprit { test: task.group[0].id.clone(), culprit: culprit.clone() }
}

/// The details of the culprit that need no further run.
fn without_hunks<'a>(
    ConfirmedCulprit { evidence, reproducer, history, .. }: ConfirmedCulprit<'_, 'a>,
    experiments: &Experiments<'_, 'a>,
    diagnosis: &mut Diagnosis<'a>,
) -> Result<Culprit> {
    let boundary = evidence.boundary;
    for run in experiments.runs_at(boundary.before, reproducer).iter().take(1) {
        diagnosis.notes.extend(run.report.stubs_imports.then_some(Note::StubbedImports));
        let backport = Some(run.report.backport).filter(|&it| it != Backport::Everything);
        diagnosis.notes.extend(backport.map(Note::Backported));
    }
    let summary = |commit| history.revisions.summary(commit);
    diagnosis.culprit_and_merges = history.with_merges(boundary.commit())?;
    let landed = diagnosis.culprit_and_merges.last().copied().unwrap_or(boundary.commit());
    let culprit_runs = experiments.runs_at(boundary.after, reproducer);
    let other_failure = culprit_runs
        .first()
        .filter(|_| evidence.current_failure_since.is_some())
        .and_then(|it| it.result().failure());
    diagnosis.cause.changed_by =
        evidence.current_failure_since.map(|it| summary(it.commit())).transpose()?;
    let collides_with = evidence.collides_with.iter().map(|&it| summary(it));
    let diff = history.diff(whole_commit(boundary, history)?)?;
    Ok(Culprit {
        other_failure: other_failure.map(|failure| failure.summary.clone()),
        applied_to: boundary.is_partial.then(|| boundary.before.commit.to_string()),
        collides_with: collides_with.collect::<Result<_>>()?,
        ..Culprit::new(
            summary(boundary.commit())?,
            summary(landed)?.commit,
            diff.hunk_count(),
            diff.line_count(),
        )
    })
}

/// Minimizes the culprit and checks its revert patch. Returns the smallest change.
fn add_hunks_and_patch<'a>(
    confirmed: ConfirmedCulprit<'_, 'a>,
    task: &Task<'_, 'a>,
    project: &Project<'_, 'a>,
    experiments: &mut Experiments<'_, 'a>,
    diagnosis: &mut Diagnosis<'a>,
    culprit: &mut Culprit,
) -> Result<Boundary> {
    let ConfirmedCulprit { evidence, reproducer, history, context } = confirmed;
    let boundary = evidence.boundary;
    let working_tree = history.working_tree();
    let is_member = |test: &&TestRun| task.group.iter().any(|member| member.id == test.id);
    // With a flaky test, a single run of another test proves nothing.
    let mut candidates = Vec::from_iter(task.group[1..].iter().chain(&task.others).copied());
    candidates.retain(|test| {
        reproducer.rate.is_none() && test.outcome != Outcome::TimedOut
            || reproducer.tests[1..].iter().any(|it| it.id == test.id)
    });
    let mut others = also_broken(confirmed, &candidates, task, project, experiments)?;
    diagnosis.tests =
        [task.group[0]].into_iter().chain(others.iter().copied().filter(is_member)).collect();

    let has_budget = project.inputs.options.budget.is_some();
    // If a test file fails to load, its tests are unknown, so no partial revert can be shown to fix
    // them.
    let lacks_test_definition =
        task.group[0].definition.is_none() && !project.inputs.suite.recording.may_be_compiled();
    let is_load_error = lacks_test_definition && !project.inputs.suite.recording.has_no_runner();
    let may_refine = reproducer.rate.is_none() && !is_load_error;
    let mut needed = find_smallest_revert(
        confirmed,
        &others,
        has_budget,
        may_refine,
        MinimizeCost::default(),
        experiments,
    )?;
    publish_hunks(&needed, confirmed, task, project, experiments, culprit)?;
    if !culprit.is_minimal {
        context.watcher.check()?;
    }
    let runs = &project.inputs.suite.recording.runs;
    if may_refine
        && let Some(harmless) =
            find_harmless_revert(confirmed, &needed, &others, runs, experiments)?
    {
        needed = harmless;
        publish_hunks(&needed, confirmed, task, project, experiments, culprit)?;
    }
    let MinimalChange { change, hunks, .. } = needed.minimal;
    if reproducer.rate.is_none() {
        let mut search = SubmoduleSearch { reproducer, history, context, experiments };
        culprit.submodules = search.commits(boundary, &hunks)?;
    }
    let reverted = revert(change, working_tree, history)?;
    culprit.fixes_working_tree = None;
    if let Some(state) = reverted {
        culprit.fixes_working_tree =
            Some(experiments.outcome_of_patch(state, reproducer)? == BisectOutcome::Passes);
    }
    let reverted = reverted.filter(|_| culprit.fixes_working_tree == Some(true));

    // The later revisions were only checked for this group. A test of another group may have been
    // fixed and broken again, unless the culprit's lines are unchanged.
    if !others.iter().all(is_member)
        && boundary.after.tree != working_tree.tree
        && (reverted.is_none()
            || !history
                .authors(
                    change,
                    &history.hunks(change)?.concat(),
                    boundary.commit(),
                    working_tree.commit,
                )?
                .is_empty())
    {
        let task = &Task { others: Vec::new(), ..*task };
        return add_hunks_and_patch(confirmed, task, project, experiments, diagnosis, culprit);
    }
    let Some(reverted) = reverted else {
        diagnosis.tests = [&task.group[..1], &others].concat();
        diagnosis
            .notes
            .extend(culprit.fixes_working_tree.is_none().then_some(Note::RevertConflicts));
        return Ok(change);
    };

    // A test that still fails after the revert has a second cause. A test that is too new to run
    // before the culprit is included if the revert fixes it and it has never passed.
    let cannot_run = |test: &&TestRun| match experiments.recall(boundary.before, test, reproducer) {
        Some(TestResult::NotRun(_)) => true,
        Some(TestResult::Failed(failure)) => failure.is_build_or_import_error,
        _ => false,
    };
    let newer = Vec::from_iter(candidates.into_iter().filter(cannot_run));
    others = fixed_by([working_tree, reverted], others, reproducer, experiments)?;
    let mut newer = fixed_by([working_tree, reverted], newer, reproducer, experiments)?;
    if let Some(&first) = newer.first() {
        let pattern = FailurePattern::new(project.inputs.suite.signature(first), false);
        let of_newer = Reproducer { tests: newer, pattern, ..reproducer.alone() };
        let landed = diagnosis.culprit_and_merges.last().copied().unwrap_or(boundary.commit());
        newer = failing_ever_since(landed, &of_newer, context, experiments)?;
    }
    culprit.newer_tests = newer.iter().map(|test| test.id.clone()).collect();
    diagnosis.notes.extend(newer.first().map(|first| Note::FixedByTheSameRevert {
        test: first.id.clone(),
        others: newer.len() - 1,
    }));
    diagnosis.tests = [&task.group[..1], &others, &newer].concat();

    // Deleting a new test or example is not a fix.
    let deletes_tests =
        evidence.exposed_by.is_some_and(|it| it.commit == boundary.commit() && it.kind.only_adds);
    // For such a test, a partial revert only shows that the file loads again.
    let only_fixes_loading =
        lacks_test_definition && hunks.len() < history.diff(boundary)?.hunk_count();
    if !deletes_tests && !only_fixes_loading {
        match check_revert_patch(reverted, reproducer, project, experiments)? {
            Ok(patch) => {
                culprit.patch = Some(patch);
                experiments.emit(Update::Patch(known_culprit(culprit, task)).into());
            }
            Err(note) => diagnosis.notes.extend(note),
        }
    }
    Ok(change)
}

/// The runs that confirmed a small commit may already show the divergence. Otherwise new runs are
/// made, with and without the smallest `change`.
fn find_divergence<'a>(
    ConfirmedCulprit { evidence, reproducer, history, .. }: ConfirmedCulprit<'_, 'a>,
    change: Boundary,
    hunks: &[Hunk],
    experiments: &mut Experiments<'_, 'a>,
) -> Result<Option<Divergence>> {
    let Boundary { before, after, .. } = evidence.boundary;
    let minimal = Some(change.before).filter(|it| it.tree != before.tree);
    // If only a part of a line was reverted, the commit's own sides also differ in the rest of that
    // line.
    let is_whole_lines = history.diff(evidence.boundary)?.had_lines_of(hunks);
    let mut between = |before, may_run| {
        let change = ComparedStates { before, after, hunks, may_run };
        divergence_between(change, reproducer, history.revisions, experiments)
    };
    let is_applicable = minimal.is_none() || is_whole_lines;
    let of_commit = if is_applicable { between(before, minimal.is_none())? } else { None };
    match (of_commit, minimal) {
        (None, Some(minimal)) => between(minimal, true),
        (found, _) => Ok(found),
    }
}

/// The candidates that the culprit also broke. A test of another group must show its current
/// failure there, or it may have been fixed and broken again since.
fn also_broken<'a>(
    confirmed: ConfirmedCulprit<'_, 'a>,
    candidates: &[&'a TestRun],
    task: &Task<'_, 'a>,
    project: &Project<'_, 'a>,
    experiments: &mut Experiments<'_, 'a>,
) -> Result<Vec<&'a TestRun>> {
    let is_their_failure = |test: &TestRun, result: &TestResult| {
        result.failure().is_some_and(|failure| {
            let current = project.inputs.suite.signature(test);
            let is_member = task.group.iter().any(|member| member.id == test.id);
            current.resembles(failure) && (is_member || current.words == failure.words)
                || is_member && confirmed.evidence.current_failure_since.is_some()
        })
    };
    let boundaries = Vec::from_iter(confirmed.evidence.sides.iter().map(|sides| sides.boundary));
    broken_by(&boundaries, candidates.to_vec(), is_their_failure, confirmed.reproducer, experiments)
}

/// Stores the hunks in the culprit, and reports them as an event.
fn publish_hunks<'a>(
    smallest: &SmallestRevert,
    confirmed: ConfirmedCulprit<'_, 'a>,
    task: &Task,
    project: &Project,
    experiments: &Experiments<'_, 'a>,
    culprit: &mut Culprit,
) -> Result<()> {
    let ConfirmedCulprit { evidence, reproducer, history, .. } = confirmed;
    let boundary = evidence.boundary;
    let mut hunks = smallest.hunks(confirmed)?;
    let culprit_runs = experiments.runs_at(boundary.after, reproducer);
    for hunk in &mut hunks {
        // Take the function's name from the run at the culprit, or else from the working tree.
        let at_culprit = culprit_runs
            .iter()
            .find_map(|run| run.report.functions.function_at(&hunk.file, hunk.line));
        let runs = &project.inputs.suite.recording.runs;
        let in_working_tree = hunk
            .working_tree
            .as_ref()
            .and_then(|working_tree| runs.function_at(&working_tree.file, working_tree.line));
        hunk.function = at_culprit.or(in_working_tree).map(|function| function.name.clone());
    }
    let MinimalChange { change, is_minimal, .. } = smallest.minimal;
    culprit.changes =
        change_kinds(history.repository(), &hunks, change.before.tree, change.after.tree)?;
    culprit.hunks = hunks;
    culprit.is_minimal = is_minimal;
    experiments.emit(Update::Hunks(known_culprit(culprit, task)).into());
    Ok(())
}

fn whole_commit(boundary: Boundary, history: &GitHistory) -> Result<Boundary> {
    if !boundary.is_partial {
        return Ok(boundary);
    }
    let state = |commit| history.state(commit, boundary.before.overlay);
    Ok(Boundary::new(state(history.parents(boundary.commit())?[0])?, state(boundary.commit())?))
}
