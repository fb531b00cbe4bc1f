//! Turns a verdict into a cause that a reader can act on.

mod callers;
mod causes;
mod confirmed;
mod culprit;
mod diagnosis;
mod instructions;
mod kinds;
mod packages;
mod revert_patch;
mod smallest;
mod submodules;
mod tested_revisions;

use std::collections::HashSet;

use etio_git::{Id, Lineage};
use etio_runs::TestRun;

pub(crate) use self::causes::{complete_causes, notes_with_commits, pull_request};
use self::confirmed::ConfirmedCulprit;
use self::culprit::describe_culprit;
pub(crate) use self::diagnosis::{Diagnosis, DraftCause};
pub(crate) use self::kinds::change_kinds;
pub(crate) use self::packages::describe_packages;
use self::tested_revisions::list_tested_revisions;
use crate::answer::{ExposingEdit, Note, Verdict};
use crate::dependencies::PackageOutcome;
use crate::error::Result;
use crate::history::GitHistory;
use crate::investigation::{
    Conclusion, Context, Evidence, Experiments, ExposingEditEvidence, Finding, NoPass, Reproducer,
    never_passing,
};
use crate::project::{Project, Task};
use crate::state::Overlay;

/// The result of an investigation.
pub(crate) struct InvestigationResult<'a> {
    pub(crate) evidence: Evidence,
    pub(crate) conclusion: Conclusion,
    pub(crate) reproducer: Option<Reproducer<'a>>,
}

/// Adds the details that belong to the verdict, and decides which tests share it.
pub(crate) fn build_diagnosis<'a>(
    InvestigationResult { evidence, conclusion, reproducer }: &InvestigationResult<'a>,
    task: &Task<'_, 'a>,
    project: &Project<'_, 'a>,
    history: &GitHistory,
    context: Context,
    experiments: &mut Experiments<'_, 'a>,
) -> Result<Diagnosis<'a>> {
    let suite = project.inputs.suite;
    let options = project.inputs.options;
    let recording = suite.recording;
    let verdict = conclusion.verdict;
    let notes = conclusion.notes.clone();
    let mut diagnosis = Diagnosis::new(task.group.to_vec(), verdict, notes, &recording.runs);
    let cause = &mut diagnosis.cause;
    cause.search_runs = evidence.tried;
    cause.failure_rate = evidence.rate.map(|rate| rate.rate());
    let overlay = match &evidence.finding {
        Finding::Culprit(culprit) if culprit.boundary.after.overlay == Overlay::OwnTests => {
            Overlay::OwnTests
        }
        _ => Overlay::TestsAndUntracked,
    };
    cause.history = list_tested_revisions(experiments.observations(), overlay, project.revisions)?;

    if let Some(reproducer) = reproducer {
        let needed: HashSet<_> = reproducer.prerequisites.iter().map(|test| &test.id).collect();
        let in_order = recording.in_order().into_iter().map(|test| &test.id);
        cause.needs_tests = in_order.filter(|id| needed.contains(id)).cloned().collect();
        let alike = never_passing(task.separates_unrunnable, reproducer, experiments);
        let with_those_alike = [&task.group[..1], &alike].concat();
        match &evidence.finding {
            _ if matches!(evidence.packages, Some(PackageOutcome::Found(_))) => {}
            Finding::Culprit(culprit) if verdict.has_culprit() => {
                cause.exposed_by = exposing_edit(culprit.exposed_by, history)?;
                cause.confidence = evidence.rate.map(|_| options.confidence);
                let subject = ConfirmedCulprit { evidence: culprit, reproducer, history, context };
                describe_culprit(subject, task, project, experiments, &mut diagnosis)?;
            }
            Finding::NoPass(no_pass) => {
                diagnosis.tests = with_those_alike;
                describe_no_pass(no_pass, task, project, history, &mut diagnosis)?;
            }
            Finding::GoodFails(_) if verdict == Verdict::Environment => {
                diagnosis.tests = with_those_alike;
            }
            Finding::IgnoredFiles { files, since } => {
                cause.changed_by = since.map(|it| history.revisions.summary(it)).transpose()?;
                cause.ignored_files =
                    files.iter().map(|it| it.to_string_lossy().into_owned()).collect();
                let without = Reproducer { hidden_files: files.clone(), ..reproducer.clone() };
                let working_tree = context.history.working_tree();
                diagnosis.tests.retain(|test| {
                    test.id == task.group[0].id
                        || experiments
                            .recall(working_tree, test, &without)
                            .is_some_and(|it| it.is_pass())
                });
            }
            Finding::OnlyWhenRecorded => diagnosis.tests.retain(|test| {
                let runs = experiments.runs_with(context.history.working_tree(), test);
                test.id == task.group[0].id
                    || runs.iter().any(|run| run.result_of(test).is_some_and(|it| it.is_pass()))
            }),
            Finding::Stopped { .. } => {}
            _ if reproducer.rate.is_some() || !reproducer.prerequisites.is_empty() => {
                diagnosis.tests.truncate(1)
            }
            _ => {}
        }
    } else if let Finding::NotReproduced(_) = evidence.finding {
        // Any test of the group whose failure was reproduced gets a search of its own.
        let runs = experiments.runs_with(context.history.working_tree(), task.group[0]);
        let is_reproduced = |test: &TestRun| {
            let mut failures = runs.iter().filter_map(|run| run.result_of(test)?.failure());
            failures.any(|failure| suite.signature(test).resembles(failure))
        };
        diagnosis.tests.retain(|test| test.id == task.group[0].id || !is_reproduced(test));
    } else if let Finding::TooRare { .. } = evidence.finding {
        diagnosis.tests.truncate(1);
    }
    let seeds = recording.metadata.seeds.iter();
    diagnosis.notes.extend(
        seeds.map(|(option, value)| Note::Seed { option: option.clone(), value: value.clone() }),
    );
    Ok(diagnosis)
}

fn exposing_edit(
    edit: Option<ExposingEditEvidence>,
    history: &GitHistory,
) -> Result<Option<ExposingEdit>> {
    let describe = |edit: ExposingEditEvidence| {
        Ok(ExposingEdit {
            summary: history.revisions.summary(edit.commit)?,
            only_adds: edit.kind.only_adds,
        })
    };
    edit.map(describe).transpose()
}

fn describe_no_pass<'a>(
    no_pass: &NoPass,
    task: &Task<'_, 'a>,
    project: &Project<'_, 'a>,
    history: &GitHistory,
    diagnosis: &mut Diagnosis<'a>,
) -> Result<()> {
    let suite = project.inputs.suite;
    let cause = &mut diagnosis.cause;
    let summary = |commit: Option<Id>| commit.map(|it| history.revisions.summary(it)).transpose();
    cause.exposed_by = exposing_edit(no_pass.exposed_by, history)?;
    cause.runs_since = summary(no_pass.runs_since)?;
    cause.searched_since = summary(no_pass.good)?;
    if diagnosis.notes.iter().any(|note| matches!(note, Note::CannotImportProject(_))) {
        let message = &suite.signature(task.group[0]).summary.message;
        let lacks_the_same = |test: &&&TestRun| suite.signature(test).summary.message == *message;
        diagnosis.tests =
            task.group.iter().chain(task.others.iter().filter(lacks_the_same)).copied().collect();
        cause.runs_since = None;
        return Ok(());
    }
    match (cause.verdict, &no_pass.changed_failure) {
        (Verdict::ChangedFailure, Some(changed)) => {
            cause.changed_by = summary(Some(changed.commit))?;
            cause.earlier_failure = Some(changed.earlier.clone());
            diagnosis.tests.truncate(1);
        }
        (Verdict::NeverPassed | Verdict::Environment, _) => {
            // The verdict rests on the commit that wrote the test, so tests from other commits are
            // diagnosed separately.
            let written = history.last_change_of(task.group[0], Lineage::All)?;
            let is_as_old = |test: &&TestRun| {
                (test.definition, test.file) == (task.group[0].definition, task.group[0].file)
                    || history.last_change_of(test, Lineage::All).is_ok_and(|it| it == written)
            };
            diagnosis.tests.retain(is_as_old);
            cause.test_changed_by =
                summary(written.or(no_pass.own_commit.map(|own| own.state.commit)))?;
        }
        _ => {}
    }
    Ok(())
}
