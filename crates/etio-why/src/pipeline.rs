//! From a test command to an answer, stage by stage.
//!
//! ```text
//! record -> group -> reproduce -> bisect -> confirm -> minimize -> check the revert -> explain
//! ```

use std::path::PathBuf;
use std::time::{Duration, Instant};

use etio_core::Watcher;
use etio_git::{GitError, Id, WorkTree};
use etio_locate::Locator;
use etio_record::{Recording, TestCommand};
use etio_runs::TestRun;

use crate::diagnose::{Diagnosis, Project, diagnose_all};
use crate::error::{Result, WhyError};
use crate::executor::{Budgeted, Cached, Parallel, ResultCache, Sandboxed, Suite, Testbed};
use crate::explain::causes;
use crate::first_run::{MaybeTestbed, first_run};
use crate::history::{Overlay, Revisions, Timeline, Watched};
use crate::investigation::{RunLog, Trials, set_flaky_apart};
use crate::{Answer, Event, Events, Note, Options, Stage, Totals, mutants};

/// A command with no runner may have to build everything in a checkout, within its time limit.
const WHOLE_COMMAND_FACTOR: u32 = 5;
/// A larger ignored file is told from another by its size.
const MAX_HASHED_BYTES: u64 = 1 << 20;

/// What the experiments of one call have to go on.
#[derive(Default)]
pub(crate) struct Resources {
    pub(crate) cache: ResultCache,
    pub(crate) deadline: Option<Instant>,
    pub(crate) good: Option<Id>,
}

/// Finds out why the command's tests fail. Without a work tree, functions are still ranked.
pub fn why(
    command: &TestCommand,
    tree: std::result::Result<WorkTree, GitError>,
    options: &Options,
    watcher: &dyn Watcher,
    events: &dyn Events,
) -> Result<Answer> {
    let mut command = command.clone();
    let deadline = options.budget.map(|budget| Instant::now() + budget);
    let good = match (&options.good, &tree) {
        (Some(good), Ok(tree)) => Some(tree.resolve(good)?),
        _ => None,
    };
    let (mut recording, mut testbed) = record_first(&mut command, tree, options, watcher)?;
    let mut cache = ResultCache::default();
    if options.confirms
        && let Ok(fresh) = testbed
    {
        cache = open_cache(&command, &mut recording, &fresh, options);
        // A budget is better spent on the commit.
        testbed = Ok(match deadline {
            None => mutants::run(fresh, &command, &mut recording, options, watcher, events)?,
            Some(_) => fresh,
        });
    }
    let suite = Suite::new(&command, &recording, options, watcher);
    answer(&suite, testbed, Resources { cache, deadline, good }, options, events)
}

/// Records the command's tests, and tries mutants at the suspect lines of those that fail.
pub fn record(
    command: &TestCommand,
    tree: std::result::Result<WorkTree, GitError>,
    options: &Options,
    watcher: &dyn Watcher,
    events: &dyn Events,
) -> Result<Recording> {
    if options.max_lines == 0 && command.report.is_none() {
        return Ok(command.record(watcher)?);
    }
    let (mut recording, testbed) = first_run(command, tree, options, watcher)?;
    match testbed {
        Ok(testbed) => {
            drop(mutants::run(testbed, command, &mut recording, options, watcher, events)?)
        }
        // Ranking needs no repository, so its absence is nothing to warn of.
        Err(error) => watcher.detail(&format!("no experiments on lines: {error}")),
    }
    Ok(recording)
}

/// Runs the command as it is, and suits it to what that shows.
pub(crate) fn record_first(
    command: &mut TestCommand,
    tree: std::result::Result<WorkTree, GitError>,
    options: &Options,
    watcher: &dyn Watcher,
) -> Result<(Recording, MaybeTestbed)> {
    command.may_go_unrecorded = true;
    let (recording, testbed) = first_run(command, tree, options, watcher)?;
    if recording.has_no_runner() && !command.is_timeout_given {
        let today = Duration::from_millis(recording.runs.tests[0].milliseconds);
        command.timeout = (command.timeout + today) * WHOLE_COMMAND_FACTOR;
    }
    Ok((recording, testbed))
}

/// All that follows the recording.
pub(crate) fn answer<'a>(
    suite: &'a Suite<'a>,
    testbed: MaybeTestbed,
    resources: Resources,
    options: &'a Options,
    events: &dyn Events,
) -> Result<Answer> {
    let runs = &suite.recording.runs;
    let mut answer = Answer {
        totals: Totals::of(runs),
        failures: Vec::new(),
        warnings: runs.warnings.clone(),
        is_complete: suite.recording.is_whole,
        sandbox: None,
    };
    let failing = options.focus.failing(runs, &mut answer.warnings)?;
    if failing.is_empty() {
        return Ok(answer);
    }
    let locator = Locator::new(runs, options.focus.ranking.clone());
    let without_history = |error: WhyError, answer: &mut Answer| {
        answer.warnings.push(format!("no commit can be named: {error}"));
        let untried = |group: Vec<_>| {
            Diagnosis::untried(group, false, Note::NoHistory(error.to_string()), runs)
        };
        Vec::from_iter(locator.groups(&failing).into_iter().map(untried))
    };
    let mut workers = None;
    let diagnoses = match testbed {
        Err(error) => without_history(error.into(), &mut answer),
        Ok(testbed) => {
            let workers = workers.insert(Parallel::new(Sandboxed::new(suite, testbed)));
            let subject = Subject { suite, locator: &locator, options, events };
            match experiment(subject, failing.clone(), workers, resources, &mut answer) {
                Err(error @ WhyError::Git(_)) => without_history(error, &mut answer),
                diagnoses => diagnoses?,
            }
        }
    };
    suite.watcher.check()?;
    let testbed = workers.as_ref().map(|workers| &workers.first_worker.testbed);
    answer.sandbox = testbed.and_then(Testbed::tier);
    answer.warnings.extend(testbed.and_then(Testbed::obstacle).map(|obstacle| {
        format!("experiments ran in a copy at another path, and not in namespaces: {obstacle}")
    }));
    let scratch = testbed.map(|testbed| &testbed.scratch);
    answer.failures = causes(diagnoses, suite, &locator, scratch, options, &mut answer.warnings)?;
    Ok(answer)
}

#[derive(Clone, Copy)]
pub(crate) struct Subject<'s, 'a> {
    pub(crate) suite: &'a Suite<'a>,
    pub(crate) locator: &'s Locator<'a>,
    pub(crate) options: &'a Options,
    pub(crate) events: &'s dyn Events,
}

/// Groups the failing tests, and diagnoses each group.
fn experiment<'a>(
    subject: Subject<'_, 'a>,
    failing: Vec<&'a TestRun>,
    workers: &mut Parallel<'a>,
    Resources { cache, deadline, good }: Resources,
    answer: &mut Answer,
) -> Result<Vec<Diagnosis<'a>>> {
    let Subject { suite, options, events, .. } = subject;
    let testbed = &workers.first_worker.testbed;
    let revisions = Revisions::new(&testbed.scratch, suite)?;
    let no_sandbox = testbed.sandbox().err().map(|error| error.to_string());
    let can_resume = cache.is_stored();
    let mut executor = Cached::new(Budgeted::new(workers, deadline), cache);
    let mut log = RunLog::default();

    let mut trials = Trials::new(&mut executor, &mut log, events);
    let (steady, flaky) =
        set_flaky_apart(failing, options.reruns, revisions.today_state(), &mut trials)?;

    events.emit(Event::Stage(Stage::ReadHistory));
    let files = suite.recording.runs.files.iter();
    let watched = Watched(files.map(|file| file.path.clone().into()).collect());
    let (today, bounds) = (revisions.today.id, Vec::from_iter(good));
    let timeline = Timeline::read(&revisions, today, &bounds, Overlay::TestsAndUntracked, watched)?;
    if timeline.floor.is_boundary {
        let warning = "this clone is shallow, so older commits are out of sight; \
                       `git fetch --unshallow` brings them";
        answer.warnings.push(warning.to_owned());
    }
    let project = Project {
        subject,
        revisions: &revisions,
        timeline: &timeline,
        good,
        no_sandbox,
        can_resume,
    };
    diagnose_all([steady, flaky], &project, &mut executor, &mut log, answer)
}

fn open_cache(
    command: &TestCommand,
    recording: &mut Recording,
    testbed: &Testbed,
    options: &Options,
) -> ResultCache {
    let has_failure = recording.runs.failing().next().is_some();
    let Some(folder) = options.cache.as_ref().filter(|_| has_failure) else {
        return ResultCache::default();
    };
    let key = cache_key(command, recording, testbed, options);
    let seeds = &mut recording.circumstances.seeds;
    ResultCache::open(folder, &key, seeds, options.budget.is_some()).unwrap_or_else(|error| {
        let warning = format!("results cannot be kept in {}: {error}", folder.display());
        recording.runs.warnings.push(warning);
        ResultCache::default()
    })
}

/// A text that changes with what is likely to change a result, but for the tracked files.
fn cache_key(
    command: &TestCommand,
    recording: &Recording,
    testbed: &Testbed,
    options: &Options,
) -> String {
    let stamp = |path: &PathBuf| {
        // What the shell has just opened for etio's output is no input.
        let file = path.metadata().ok().filter(|file| file.len() > 0)?;
        let is_input = !options.own_files.iter().any(|it| path.starts_with(it));
        let content = || Id::of_content(&std::fs::read(path).ok()?);
        is_input.then(|| (path.clone(), file.len(), (file.len() <= MAX_HASHED_BYTES).then(content)))
    };
    let stamps = Vec::from_iter(testbed.initial_state.inputs().iter().filter_map(stamp));
    format!("{:?}", (command.fingerprint(recording), &options.setup, &options.sandbox, stamps))
}
