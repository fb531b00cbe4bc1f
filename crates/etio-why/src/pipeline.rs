//! The entry points that lead from a test command to an answer, stage by stage.
//!
//! ```text
//! record -> group -> reproduce -> bisect -> confirm -> minimize -> check the revert -> explain
//! ```

use std::collections::HashSet;

use etio_core::Watcher;
use etio_git::{GitError, Id, Repository, WorkTree};
use etio_locate::Locator;
use etio_record::{Recording, TestCommand};
use etio_runs::TestRun;

use crate::answer::{Answer, FailureSummary, Note, Totals, Verdict};
use crate::dependencies::PassHistory;
use crate::diagnose::diagnose_all;
use crate::divergence::is_cheap_to_step;
use crate::error::{Result, WhyError};
use crate::events::{Event, Events, FailingTest, Stage, Update};
use crate::executor::{
    CachedExecutor, Executor, Request, ResultCache, Suite, TestWorkspace, WorkerPool,
};
use crate::explain::{Diagnosis, DraftCause, complete_causes};
use crate::first_run::{FirstRun, first_run};
use crate::history::{
    HistorySource, ReadAhead, Revisions, Suspiciousness, Timeline, WatchedFiles, add_function_ages,
};
use crate::investigation::{Experiments, Reruns, RunLog, rerun};
use crate::monitor::Monitor;
use crate::mutants::run_mutants;
use crate::options::Options;
use crate::project::{Inputs, Project};

/// Scales the time limit of a command with no known runner, which may have to build the whole
/// project in a fresh checkout within that limit.
const WHOLE_COMMAND_FACTOR: u32 = 5;
/// How many suspects are reported for each group as soon as the tests have run.
const EARLY_SUSPECTS: usize = 5;

/// Finds out why the command's tests fail. Without a repository, it only ranks functions. If the
/// watcher interrupts it or the budget is spent, the answer contains what is known so far.
pub fn why(
    command: &TestCommand,
    tree: std::result::Result<WorkTree, GitError>,
    options: &Options,
    watcher: &dyn Watcher,
    events: &dyn Events,
) -> Result<Answer> {
    let monitor = Monitor::new(watcher, events, options.budget);
    let mut command = command.clone();
    let good = match (&options.good, &tree) {
        (Some(good), Ok(tree)) => Some(tree.resolve(good)?),
        _ => None,
    };
    let commit = tree.as_ref().ok().and_then(WorkTree::clean_head);
    let first = record_first(&mut command, tree, options, &monitor)?;
    save_passes(&first.recording, commit, &command, options, watcher);
    analyse_recording(&command, first, good, options, &monitor)
}

/// Records the command's tests, and runs mutants of the lines that are suspicious for the failures.
pub fn record(
    command: &TestCommand,
    tree: std::result::Result<WorkTree, GitError>,
    options: &Options,
    watcher: &dyn Watcher,
    events: &dyn Events,
) -> Result<Recording> {
    let commit = tree.as_ref().ok().and_then(WorkTree::clean_head);
    let mut recording = record_with_mutants(command, tree, options, watcher, events)?;
    save_passes(&recording, commit, command, options, watcher);
    recording.runs.commit = commit.map(|commit| commit.to_string());
    Ok(recording)
}

/// Stores the package versions with which tests passed. An error is only logged, since it merely
/// makes a later answer less precise.
fn save_passes(
    recording: &Recording,
    commit: Option<Id>,
    command: &TestCommand,
    options: &Options,
    watcher: &dyn Watcher,
) {
    let passes = options.passes.as_ref().map(|dir| PassHistory::of_project(command.root(), dir));
    if let Some(Err(error)) = passes.map(|it| it.remember(&recording.runs, command, commit)) {
        watcher.detail(&format!("the package versions of this run cannot be saved: {error}"));
    }
}

fn record_with_mutants(
    command: &TestCommand,
    tree: std::result::Result<WorkTree, GitError>,
    options: &Options,
    watcher: &dyn Watcher,
    events: &dyn Events,
) -> Result<Recording> {
    let may_record_again = command.report.is_some()
        || command.may_build_with_probe()
        || command.may_have_own_coverage();
    if options.max_lines == 0 && !may_record_again {
        let mut recording = command.record(watcher)?;
        add_ages(&mut recording, command, watcher);
        return Ok(recording);
    }
    let monitor = Monitor::new(watcher, events, None);
    let FirstRun { mut recording, workspace, .. } =
        first_run(command, tree, false, options, &monitor)?;
    watcher.check()?;
    add_ages(&mut recording, command, watcher);
    match workspace {
        Ok(workspace) => {
            let failing = options.focus.failing(&recording.runs, &mut Vec::new());
            if let Some(failing) = failing.ok().filter(|failing| !failing.is_empty()) {
                let chosen = failing.iter().map(|test| test.id.clone()).collect();
                run_mutants(&chosen, workspace, command, &mut recording, options, &monitor);
            }
        }
        // Ranking needs no repository, so a missing one deserves no warning.
        Err(error) => watcher.detail(&format!("no mutant can be run: {error}")),
    }
    watcher.check()?;
    Ok(recording)
}

/// Adds the age of each function. Ages only help to rank functions for a failure, and are optional.
fn add_ages(recording: &mut Recording, command: &TestCommand, watcher: &dyn Watcher) {
    if recording.runs.failing().next().is_some()
        && let Ok(repository) = Repository::discover(command.root())
    {
        add_function_ages(&mut recording.runs, &repository, watcher);
    }
}

/// Runs the command for the first time, and adjusts its time limit to what that run shows.
pub(crate) fn record_first(
    command: &mut TestCommand,
    tree: std::result::Result<WorkTree, GitError>,
    options: &Options,
    monitor: &Monitor,
) -> Result<FirstRun> {
    command.may_go_unrecorded = true;
    let first = first_run(command, tree, true, options, monitor)?;
    // If a test runner was detected, the user's limit was meant for one test.
    let is_limit_for_all = command.is_timeout_given && !first.recording.fails_after_its_tests();
    if first.recording.lacks_per_test_data() && !is_limit_for_all {
        let duration = first.recording.metadata.duration;
        command.timeout = (command.timeout + duration) * WHOLE_COMMAND_FACTOR;
    }
    Ok(first)
}

/// Runs all stages that follow the recording.
pub(crate) fn analyse_recording(
    command: &TestCommand,
    FirstRun { mut recording, workspace, read_ahead }: FirstRun,
    good: Option<Id>,
    options: &Options,
    monitor: &Monitor,
) -> Result<Answer> {
    let cache = match &workspace {
        Ok(workspace) if options.confirms => {
            ResultCache::of_call(command, &mut recording, workspace, options)
        }
        _ => ResultCache::default(),
    };
    let mut answer = Answer {
        totals: Totals::of(&recording.runs),
        failures: Vec::new(),
        warnings: std::mem::take(&mut recording.runs.warnings),
        is_complete: false,
        has_failed_items: !recording.is_complete,
        stopped_by: None,
        launches: 0,
        sandbox: None,
        timing: None,
    };
    let suite = Suite::new(command, &recording, options, monitor);
    let resources = Resources { cache, read_ahead, good };
    let (drafts, mut workspace) =
        diagnose_failures(&suite, workspace, resources, options, &mut answer)?;

    // Where hunks were confirmed, or the cause lies in a package, mutants would add nothing.
    let lacks_hunks = |DraftCause { cause, .. }: &&DraftCause| {
        let lies_in_package =
            cause.verdict == Verdict::Environment && !cause.differences.is_empty();
        !lies_in_package && cause.culprit.as_ref().is_none_or(|it| it.hunks.is_empty())
    };
    let unexplained = drafts.iter().filter(lacks_hunks).flat_map(|draft| draft.cause.tests.clone());
    let unexplained = HashSet::from_iter(unexplained);
    if !unexplained.is_empty() && monitor.stop().is_none() {
        add_ages(&mut recording, command, monitor);
    }
    if options.confirms && monitor.stop().is_none() {
        workspace = workspace.map(|workspace| match workspace.sandbox() {
            Ok(_) => {
                run_mutants(&unexplained, workspace, command, &mut recording, options, monitor)
            }
            Err(_) => workspace,
        });
        answer.warnings.append(&mut recording.runs.warnings);
    }
    answer.sandbox = workspace.as_ref().and_then(TestWorkspace::tier);
    answer
        .warnings
        .extend(workspace.as_ref().and_then(TestWorkspace::fallback_reason).map(|fallback_reason| {
        format!(
            "the sandbox used a copy of the project at another path, and not namespaces: {fallback_reason}"
        )
    }));
    if !drafts.is_empty() {
        let suite = Suite::new(command, &recording, options, monitor);
        let locator = Locator::new(&recording.runs, options.focus.ranking.clone());
        let scratch = workspace.as_ref().map(|workspace| &workspace.scratch);
        answer.failures =
            complete_causes(drafts, &suite, &locator, scratch, options, &mut answer.warnings)?;
    }
    answer.launches = monitor.launches();
    answer.stopped_by = monitor.stop();
    answer.is_complete = !answer.has_failed_items && answer.stopped_by.is_none();
    Ok(answer)
}

/// The further inputs of the experiments.
struct Resources {
    cache: ResultCache,
    read_ahead: ReadAhead,
    good: Option<Id>,
}

/// Returns a draft for each cause, and hands back the workspace if there is one.
fn diagnose_failures<'a>(
    suite: &'a Suite<'a>,
    workspace: std::result::Result<TestWorkspace, GitError>,
    Resources { cache, read_ahead, good }: Resources,
    options: &'a Options,
    answer: &mut Answer,
) -> Result<(Vec<DraftCause>, Option<TestWorkspace>)> {
    let runs = &suite.recording.runs;
    let monitor = suite.monitor;
    let failing = match options.focus.failing(runs, &mut answer.warnings) {
        // The run was stopped, possibly before it reached the selected test.
        Err(WhyError::NoMatch { .. }) if monitor.stop().is_some() => Vec::new(),
        failing => failing?,
    };
    if failing.is_empty() {
        monitor.emit(Update::Failures { totals: answer.totals, failures: Vec::new() }.into());
        return Ok((Vec::new(), workspace.ok()));
    }
    let locator = Locator::new(runs, options.focus.ranking.clone());
    let inputs = Inputs { suite, locator: &locator, options };
    let (diagnoses, workspace) = match workspace {
        Err(error) => {
            report_failures(&failing, inputs);
            (Err(error.into()), None)
        }
        Ok(workspace) => {
            let revisions = Revisions::new(&workspace.scratch, read_ahead, suite)?;
            let no_sandbox = workspace.sandbox().err().map(|error| error.to_string());
            let template = workspace.template();
            let (diagnoses, workspace) = WorkerPool::with(suite, workspace, options, |pool| {
                let has_cache = cache.is_stored();
                let executor = &mut CachedExecutor::new(pool, cache);
                let (timeline, reruns, mut log) =
                    rerun_and_read_history(&failing, inputs, &revisions, good, executor)?;
                if timeline.oldest.is_boundary {
                    let warning = "this clone is shallow, so older commits cannot be searched; \
                                   `git fetch --unshallow` fetches them";
                    answer.warnings.push(warning.to_owned());
                }
                let revisions = &revisions;
                let timeline = &timeline;
                let project = Project {
                    inputs,
                    revisions,
                    timeline,
                    good,
                    no_sandbox,
                    has_cache,
                    workspace: template,
                };
                Ok(diagnose_all(reruns, &project, executor, &mut log, answer))
            });
            (diagnoses, Some(workspace))
        }
    };
    let diagnoses = match diagnoses {
        Err(error @ WhyError::Git(_)) => {
            let mut note = Note::STOPPED_AT_ONCE;
            if monitor.check().is_ok() {
                answer.warnings.push(format!("no commit can be named: {error}"));
                note = Note::NoHistory(error.to_string());
            }
            let untried = |group| Diagnosis::untried(group, false, note.clone(), runs);
            locator.groups(&failing).into_iter().map(untried).collect()
        }
        diagnoses => diagnoses?,
    };
    Ok((diagnoses.into_iter().map(DraftCause::from).collect(), workspace))
}

/// Reports the failures and their top suspects as events.
fn report_failures<'a>(
    failing: &[&'a TestRun],
    Inputs { suite, locator, options }: Inputs<'_, 'a>,
) {
    let runs = &suite.recording.runs;
    let describe = |test: &&TestRun| FailingTest {
        test: test.id.clone(),
        failure: FailureSummary::of(test, runs),
    };
    let failures = failing.iter().map(describe).collect();
    suite.monitor.emit(Update::Failures { totals: Totals::of(runs), failures }.into());
    for group in locator.groups(failing).iter().take(options.max_causes) {
        let tests = group.iter().map(|test| test.id.clone()).collect();
        let mut suspects = locator.suspects(group);
        suspects.truncate(EARLY_SUSPECTS);
        suite.monitor.emit(Update::Suspects { tests, suspects }.into());
    }
}

/// Reruns the failing tests. While they run, it reports the failures and reads the history.
fn rerun_and_read_history<'a>(
    failing: &[&'a TestRun],
    inputs: Inputs<'_, 'a>,
    revisions: &Revisions<'a>,
    good: Option<Id>,
    executor: &mut dyn Executor<'a>,
) -> Result<(Timeline, Reruns<'a>, RunLog<'a>)> {
    let Inputs { suite, locator, options } = inputs;
    let working_tree = revisions.working_tree_state();
    // If uncommitted changes turn out to be the culprit, this rerun is the only run of them in
    // which the steps can be recorded at no extra cost.
    let wants_steps = options.confirms
        && is_cheap_to_step(failing[0], suite.recording)
        && revisions.has_uncommitted_edit_of(failing[0])?;
    let first =
        Request { wants_steps, ..Request::new(working_tree, failing.to_vec(), Stage::Rerun) };
    if options.reruns > 0 {
        executor.prefetch(vec![first.clone()]);
    }
    report_failures(failing, inputs);

    suite.monitor.emit(Event::Stage(Stage::ReadHistory));
    let files = suite.recording.runs.files.iter();
    let watched = WatchedFiles(files.map(|file| file.path.clone().into()).collect());
    let bounds = Vec::from_iter(good);
    let timeline =
        Timeline::read(revisions, working_tree.commit, &bounds, working_tree.overlay, watched)?;
    // Computing the weights parses the likeliest commits. The timeline caches that, so it is done
    // now while the tests run.
    timeline.weights(
        &Suspiciousness::of(failing, &suite.recording.runs, locator),
        revisions.repository(),
    );

    let mut log = RunLog::default();
    let mut experiments = Experiments::new(executor, &mut log, suite.monitor);
    let reruns = rerun(first, options.reruns, &mut experiments);
    Ok((timeline, reruns, log))
}
