//! From a test command to an answer, stage by stage.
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

use crate::dependencies::Passes;
use crate::diagnose::{Diagnosis, Project, diagnose_all};
use crate::divergence::is_cheap_to_step;
use crate::error::{Result, WhyError};
use crate::executor::{Cached, Executor, Pool, Request, ResultCache, Suite, Testbed};
use crate::explain::{Draft, causes};
use crate::first_run::{FirstRun, first_run};
use crate::history::{
    Heat, HistorySource, ReadAhead, Revisions, Timeline, Watched, add_function_ages,
};
use crate::investigation::{Reruns, RunLog, Trials, rerun};
use crate::monitor::Monitor;
use crate::{
    Answer, Event, Events, FailingTest, FailureSummary, Note, Options, Stage, Totals, Update,
    Verdict, mutants,
};

/// A command with no runner may have to build everything in a checkout, within its time limit.
const WHOLE_COMMAND_FACTOR: u32 = 5;
/// For each group, as soon as the tests have run.
const EARLY_SUSPECTS: usize = 5;

/// Finds out why the command's tests fail. Without a work tree, functions are still ranked. Once the
/// watcher says stop, or the budget ends, the answer has all that is known by then.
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
    remember_passes(&first.recording, commit, &command, options, watcher);
    answer(&command, first, good, options, &monitor)
}

/// Records the command's tests, and tries mutants at the suspect lines of those that fail.
pub fn record(
    command: &TestCommand,
    tree: std::result::Result<WorkTree, GitError>,
    options: &Options,
    watcher: &dyn Watcher,
    events: &dyn Events,
) -> Result<Recording> {
    let commit = tree.as_ref().ok().and_then(WorkTree::clean_head);
    let mut recording = record_with_mutants(command, tree, options, watcher, events)?;
    // A `--test` that matches nothing is an error even if no mutants run. In an incomplete
    // recording, the test may just not have been reached.
    if recording.is_complete {
        options.focus.chosen(&recording.runs)?;
    }
    remember_passes(&recording, commit, command, options, watcher);
    recording.runs.commit = commit.map(|commit| commit.to_string());
    Ok(recording)
}

/// A run that is not remembered only makes a later answer less exact.
fn remember_passes(
    recording: &Recording,
    commit: Option<Id>,
    command: &TestCommand,
    options: &Options,
    watcher: &dyn Watcher,
) {
    let passes = options.passes.as_ref().map(|dir| Passes::of_project(command.root(), dir));
    if let Some(Err(error)) = passes.map(|it| it.remember(&recording.runs, command, commit)) {
        watcher.detail(&format!("the versions of this run cannot be kept: {error}"));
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
    let FirstRun { mut recording, testbed, .. } =
        first_run(command, tree, false, options, &monitor)?;
    watcher.check()?;
    add_ages(&mut recording, command, watcher);
    match testbed {
        Ok(testbed) if recording.runs.failing().next().is_some() => {
            let failing = options.focus.failing(&recording.runs, &mut Vec::new())?;
            let chosen = failing.iter().map(|test| test.id.clone()).collect();
            mutants::run(&chosen, testbed, command, &mut recording, options, &monitor);
        }
        Ok(_) => {}
        // Ranking needs no repository, so its absence is nothing to warn of.
        Err(error) => watcher.detail(&format!("no experiments on lines: {error}")),
    }
    watcher.check()?;
    Ok(recording)
}

/// Only the ranking for a failure needs them, and it can do without.
fn add_ages(recording: &mut Recording, command: &TestCommand, watcher: &dyn Watcher) {
    if recording.runs.failing().next().is_some()
        && let Ok(repository) = Repository::discover(command.root())
    {
        add_function_ages(&mut recording.runs, &repository, watcher);
    }
}

/// Runs the command as it is, and suits it to what that shows.
pub(crate) fn record_first(
    command: &mut TestCommand,
    tree: std::result::Result<WorkTree, GitError>,
    options: &Options,
    monitor: &Monitor,
) -> Result<FirstRun> {
    command.may_go_unrecorded = true;
    let first = first_run(command, tree, true, options, monitor)?;
    // Where a runner was seen, the user's limit was meant for one test.
    let is_limit_for_all = command.is_timeout_given && !first.recording.fails_after_its_tests();
    if first.recording.lacks_per_test_data() && !is_limit_for_all {
        let today = first.recording.metadata.duration;
        command.timeout = (command.timeout + today) * WHOLE_COMMAND_FACTOR;
    }
    Ok(first)
}

/// All that follows the recording.
pub(crate) fn answer(
    command: &TestCommand,
    FirstRun { mut recording, testbed, read_ahead }: FirstRun,
    good: Option<Id>,
    options: &Options,
    monitor: &Monitor,
) -> Result<Answer> {
    let cache = match &testbed {
        Ok(testbed) if options.confirms => {
            ResultCache::of_call(command, &mut recording, testbed, options)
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
    let (drafts, mut testbed) = diagnose(&suite, testbed, resources, options, &mut answer)?;

    // Where hunks were confirmed, or the cause lies in a package, mutants would add nothing.
    let lacks_hunks = |Draft { cause, .. }: &&Draft| {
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
        testbed = testbed.map(|testbed| match testbed.sandbox() {
            Ok(_) => mutants::run(&unexplained, testbed, command, &mut recording, options, monitor),
            Err(_) => testbed,
        });
        answer.warnings.append(&mut recording.runs.warnings);
    }
    answer.sandbox = testbed.as_ref().and_then(Testbed::tier);
    answer.warnings.extend(testbed.as_ref().and_then(Testbed::obstacle).map(|obstacle| {
        format!("experiments ran in a copy at another path, and not in namespaces: {obstacle}")
    }));
    if !drafts.is_empty() {
        let suite = Suite::new(command, &recording, options, monitor);
        let locator = Locator::new(&recording.runs, options.focus.ranking.clone());
        let scratch = testbed.as_ref().map(|testbed| &testbed.scratch);
        answer.failures = causes(drafts, &suite, &locator, scratch, options, &mut answer.warnings)?;
    }
    answer.launches = monitor.launches();
    answer.stopped_by = monitor.stop();
    answer.is_complete = !answer.has_failed_items && answer.stopped_by.is_none();
    Ok(answer)
}

/// What the experiments of one call have to go on.
struct Resources {
    cache: ResultCache,
    read_ahead: ReadAhead,
    good: Option<Id>,
}

#[derive(Clone, Copy)]
pub(crate) struct Subject<'s, 'a> {
    pub(crate) suite: &'a Suite<'a>,
    pub(crate) locator: &'s Locator<'a>,
    pub(crate) options: &'a Options,
}

/// A draft for each cause, and the testbed if there is one.
fn diagnose<'a>(
    suite: &'a Suite<'a>,
    testbed: std::result::Result<Testbed, GitError>,
    Resources { cache, read_ahead, good }: Resources,
    options: &'a Options,
    answer: &mut Answer,
) -> Result<(Vec<Draft>, Option<Testbed>)> {
    let (runs, monitor) = (&suite.recording.runs, suite.monitor);
    let failing = match options.focus.failing(runs, &mut answer.warnings) {
        // The chosen test may not have had its turn.
        Err(WhyError::NoMatch { .. }) if monitor.stop().is_some() => Vec::new(),
        failing => failing?,
    };
    if failing.is_empty() {
        monitor.emit(Update::Failures { totals: answer.totals, failures: Vec::new() }.into());
        return Ok((Vec::new(), testbed.ok()));
    }
    let locator = Locator::new(runs, options.focus.ranking.clone());
    let subject = Subject { suite, locator: &locator, options };
    let (diagnoses, testbed) = match testbed {
        Err(error) => {
            announce(&failing, subject);
            (Err(error.into()), None)
        }
        Ok(testbed) => {
            let revisions = Revisions::new(&testbed.scratch, read_ahead, suite)?;
            let no_sandbox = testbed.sandbox().err().map(|error| error.to_string());
            let template = testbed.template();
            let (diagnoses, testbed) = Pool::with(suite, testbed, options, |pool| {
                let has_cache = cache.is_stored();
                let executor = &mut Cached::new(pool, cache);
                let (timeline, reruns, mut log) =
                    rerun_and_read_history(&failing, subject, &revisions, good, executor)?;
                if timeline.floor.is_boundary {
                    let warning = "this clone is shallow, so older commits are out of sight; \
                                   `git fetch --unshallow` brings them";
                    answer.warnings.push(warning.to_owned());
                }
                let (revisions, timeline) = (&revisions, &timeline);
                let project = Project {
                    subject,
                    revisions,
                    timeline,
                    good,
                    no_sandbox,
                    has_cache,
                    testbed: template,
                };
                Ok(diagnose_all(reruns, &project, executor, &mut log, answer))
            });
            (diagnoses, Some(testbed))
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
    Ok((diagnoses.into_iter().map(Draft::from).collect(), testbed))
}

/// Tells of the failures and of their first suspects.
fn announce<'a>(failing: &[&'a TestRun], Subject { suite, locator, options }: Subject<'_, 'a>) {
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

/// While the failing tests run again, the caller hears of them and the history is read.
fn rerun_and_read_history<'a>(
    failing: &[&'a TestRun],
    subject: Subject<'_, 'a>,
    revisions: &Revisions<'a>,
    good: Option<Id>,
    executor: &mut dyn Executor<'a>,
) -> Result<(Timeline, Reruns<'a>, RunLog<'a>)> {
    let Subject { suite, locator, options } = subject;
    let today = revisions.today_state();
    // If uncommitted changes are the culprit, no later run of them could record the steps.
    let wants_steps = options.confirms
        && is_cheap_to_step(failing[0], suite.recording)
        && revisions.has_uncommitted_edit_of(failing[0])?;
    let first = Request { wants_steps, ..Request::new(today, failing.to_vec(), Stage::Rerun) };
    if options.reruns > 0 {
        executor.anticipate(vec![first.clone()]);
    }
    announce(failing, subject);

    suite.monitor.emit(Event::Stage(Stage::ReadHistory));
    let files = suite.recording.runs.files.iter();
    let watched = Watched(files.map(|file| file.path.clone().into()).collect());
    let bounds = Vec::from_iter(good);
    let timeline = Timeline::read(revisions, today.commit, &bounds, today.overlay, watched)?;
    // Weighing parses the heaviest commits, which the timeline then remembers.
    timeline.weights(&Heat::of(failing, &suite.recording.runs, locator), revisions.repository());

    let mut log = RunLog::default();
    let mut trials = Trials::new(executor, &mut log, suite.monitor);
    let reruns = rerun(first, options.reruns, &mut trials);
    Ok((timeline, reruns, log))
}
