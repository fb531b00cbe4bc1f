//! Mutants of suspect lines: does a small change there fix the failing test, and break no other?

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use etio_core::Watcher;
use etio_locate::Locator;
use etio_record::{Recording, Rerun, Sign, TestCommand, Trial, Tried};
use etio_runs::{Line, MutantOutcome, MutantResult, Outcome, Runs, TestRun};

use crate::error::{Result, WhyError};
use crate::executor::{Sandboxed, Suite, Testbed};
use crate::history::State;
use crate::monitor::Monitor;
use crate::signature::without_varying_parts;
use crate::{Event, Events, Options, Stage};

const MAX_GROUPS: usize = 3;
/// So many of the mutants that fix a test are tried on passing tests.
const MAX_FIXES: usize = 24;
/// A fix must work so many times more, or the test passes by chance.
const REPEATS: usize = 3;
const MAX_WITNESSES: usize = 6;
/// What the probes take at most for the trials of one test, with some to spare.
const TRIAL_TIME: Duration = Duration::from_secs(45);

/// Adds experiments for the `chosen` tests to the runs, or a warning if they cannot be made.
pub(crate) fn run(
    chosen: &HashSet<String>,
    testbed: Testbed,
    command: &TestCommand,
    recording: &mut Recording,
    options: &Options,
    monitor: &Monitor,
) -> Testbed {
    let is_wanted = |test: &&TestRun| can_try(test) && chosen.contains(&test.id);
    let failing = Vec::from_iter(recording.runs.failing().filter(is_wanted));
    if options.max_lines == 0 || !recording.allows_trials() || failing.is_empty() {
        return testbed;
    }
    let suite = Suite::new(command, recording, options, monitor);
    let mut worker = Sandboxed::new(&suite, testbed);
    let experiments = experiments(&failing, &suite, &mut worker, options);
    let testbed = worker.testbed;
    match experiments {
        Ok(experiments) => recording.runs.mutants = experiments,
        Err(_) if monitor.check().is_err() => {}
        Err(error @ WhyError::NoSandbox(_)) => recording.runs.warnings.push(error.to_string()),
        Err(error) => recording.runs.warnings.push(format!("no line was tried: {error}")),
    }
    testbed
}

fn experiments<'a>(
    failing: &[&'a TestRun],
    suite: &Suite<'a>,
    worker: &mut Sandboxed,
    options: &Options,
) -> Result<Vec<MutantResult>> {
    let runs = &suite.recording.runs;
    let locator = Locator::new(runs, options.focus.ranking.clone());
    let mut lines = Vec::new();
    for group in locator.groups(failing).iter().take(MAX_GROUPS) {
        let own = locator.lines_to_mutate(group).into_iter().take(options.max_lines);
        lines.extend(own.map(|line| (group[0], line, None)));
    }
    let mut results = try_out(Stage::Mutants, suite, worker, &lines)?;
    // The sandbox may itself fail a test, which then tells nothing of the bug.
    results.retain(|result| {
        let failure = runs.test(&result.tried.test).and_then(|test| test.failure.as_ref());
        failure.zip(result.usual.as_ref()).is_some_and(|(own, it)| it.text.contains(&own.kind))
    });

    let fixes = results.iter().filter(|it| it.tried.failure.is_none()).take(MAX_FIXES);
    let checks = fixes.flat_map(|fix| {
        let again = runs.test(&fix.tried.test).into_iter().cycle().take(REPEATS);
        again.chain(witnesses(runs, fix.line)).map(|test| (test, fix.line, Some(fix.tried.change)))
    });
    let checks = try_out(Stage::CheckMutants, suite, worker, &Vec::from_iter(checks))?;
    let is_flaky = |test: &str| {
        let mut repeats = checks.iter().filter(|check| check.tried.test == test);
        repeats.any(|it| it.tried.failure.is_some() || it.usual.is_none())
    };
    results.retain(|result| !is_flaky(&result.tried.test));
    Ok(results.iter().filter_map(|result| result.experiment(runs, &checks)).collect())
}

/// One that hangs or crashes would do so for nearly every change.
fn can_try(test: &TestRun) -> bool {
    test.outcome == Outcome::Failed && test.definition.is_some()
}

/// Passing tests that run the line, from all over the suite.
fn witnesses(runs: &Runs, line: Line) -> impl Iterator<Item = &TestRun> {
    let runs_it = |test: &&TestRun| test.trace.lines.binary_search(&line).is_ok();
    let all = Vec::from_iter(runs.passing().filter(runs_it));
    let step = all.len().div_ceil(MAX_WITNESSES).max(1);
    all.into_iter().step_by(step)
}

struct TrialResult {
    line: Line,
    tried: Tried,
    /// How the test fails there with no change.
    usual: Option<Sign>,
}

fn try_out(
    stage: Stage,
    suite: &Suite,
    worker: &mut Sandboxed,
    lines: &[(&TestRun, Line, Option<u32>)],
) -> Result<Vec<TrialResult>> {
    if lines.is_empty() {
        return Ok(Vec::new());
    }
    suite.monitor.emit(Event::Stage(stage));
    let today = State::of_working_tree(worker.testbed.scratch.working_tree(), suite);
    if let Err(reason) = worker.set_up(today)? {
        return Err(WhyError::Unprepared(format!("cannot run: {reason}")));
    }
    let Suite { command, recording: earlier, monitor, .. } = *suite;
    let file = |line: Line| &*earlier.runs.file_of(line.function).path;
    let trials: Vec<_> = (lines.iter())
        .map(|&(test, line, change)| Trial {
            test: &test.id,
            file: file(line),
            line: line.line,
            change,
        })
        .collect();
    let mut tests = Vec::from_iter(lines.iter().map(|it| it.0));
    tests.sort_by_key(|test| &test.id);
    tests.dedup_by_key(|test| &test.id);
    let (checkout, timeout) = (worker.testbed.checkout()?, command.timeout + TRIAL_TIME);
    let rerun = Rerun { trials: &trials, ..Rerun::new(earlier, &tests, checkout, timeout) };
    let tried = monitor.launch_all(stage, None, |watcher| command.rerun(rerun, watcher))?.tried;
    let (unchanged, changed): (Vec<_>, _) = tried.into_iter().partition(|it| it.file.is_empty());
    let usual: HashMap<_, _> = unchanged.into_iter().map(|it| (it.test, it.failure)).collect();
    let places: HashMap<_, _> = lines.iter().map(|it| ((file(it.1), it.1.line), it.1)).collect();
    let result = |tried: Tried| {
        let line = *places.get(&(&*tried.file, tried.line))?;
        Some(TrialResult { line, usual: usual.get(&tried.test)?.clone(), tried })
    };
    Ok(changed.into_iter().filter_map(result).collect())
}

impl TrialResult {
    /// `None` for a fix that was not checked.
    fn experiment(&self, runs: &Runs, checks: &[Self]) -> Option<MutantResult> {
        let effect = match (&self.tried.failure, self.usual.as_ref()?) {
            (Some(sign), usual) if sign.line != usual.line => MutantOutcome::FailsElsewhere,
            (Some(sign), usual) if is_same_text(&sign.text, &usual.text) => {
                MutantOutcome::SameFailure
            }
            (Some(_), _) => MutantOutcome::DifferentMessage,
            (None, _) => {
                let is_own =
                    |it: &&Self| (it.line, it.tried.change) == (self.line, self.tried.change);
                let own = checks.iter().filter(is_own).filter(|check| check.usual.is_none());
                let tried = own.clone().count() as u32;
                let is_repeated = checks.iter().filter(is_own).any(|it| it.usual.is_some());
                if !is_repeated || tried == 0 && witnesses(runs, self.line).next().is_some() {
                    return None;
                }
                let broken = own.filter(|check| check.tried.failure.is_some()).count() as u32;
                MutantOutcome::Passes { tried, broken }
            }
        };
        let Tried { test, description, .. } = self.tried.clone();
        let failures = self.tried.failure.as_ref().zip(self.usual.as_ref());
        let gets_further = failures.is_some_and(|(now, usual)| is_further(now, usual));
        Some(MutantResult {
            test,
            line: self.line,
            change: description,
            outcome: effect,
            gets_further,
        })
    }
}

/// A mutant that crashes may do so on a later line of the same statement, but with another kind of error.
fn is_further(now: &Sign, usual: &Sign) -> bool {
    let [kind, usual_kind] = [now, usual].map(|it| it.text.split(':').next());
    usual.line > 0 && now.line > usual.line && kind == usual_kind
}

fn is_same_text(one: &str, other: &str) -> bool {
    without_varying_parts(one) == without_varying_parts(other)
}
