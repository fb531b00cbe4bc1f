//! Mutation-based fault localization. Each suspicious line is mutated, to see whether a mutant
//! makes the failing test pass without breaking other tests.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use etio_core::Watcher;
use etio_locate::Locator;
use etio_record::{FailureSignature, MutantReport, MutantRequest, Recording, Rerun, TestCommand};
use etio_runs::{Line, MutantOutcome, MutantResult, Outcome, Runs, TestRun};

use crate::error::{Result, WhyError};
use crate::events::{Event, Events, Stage};
use crate::executor::{Suite, TestWorkspace, Worker};
use crate::monitor::Monitor;
use crate::options::Options;
use crate::signature::without_varying_parts;

const MAX_GROUPS: usize = 3;
/// At most this many of the mutants that make a test pass are checked against passing tests.
const MAX_FIXES: usize = 24;
/// A mutant must make the test pass this many more times. Otherwise the test counts as flaky.
const REPEATS: usize = 3;
const MAX_COVERING_TESTS: usize = 6;
/// An upper bound on the time that a probe spends on the mutants of one test.
const MUTANT_TIME: Duration = Duration::from_secs(45);

/// Adds the results of mutants for the `chosen` tests to the runs, or a warning if they cannot run.
pub(crate) fn run_mutants(
    chosen: &HashSet<String>,
    workspace: TestWorkspace,
    command: &TestCommand,
    recording: &mut Recording,
    options: &Options,
    monitor: &Monitor,
) -> TestWorkspace {
    let is_wanted = |test: &&TestRun| can_mutate(test) && chosen.contains(&test.id);
    let failing = Vec::from_iter(recording.runs.failing().filter(is_wanted));
    if options.max_lines == 0 || !recording.supports_mutation() || failing.is_empty() {
        return workspace;
    }
    let suite = Suite::new(command, recording, options, monitor);
    let mut worker = Worker::new(&suite, workspace);
    let experiments = test_mutants(&failing, &suite, &mut worker, options);
    let workspace = worker.workspace;
    match experiments {
        Ok(experiments) => recording.runs.mutants = experiments,
        Err(_) if monitor.check().is_err() => {}
        Err(error @ WhyError::NoSandbox(_)) => recording.runs.warnings.push(error.to_string()),
        Err(error) => recording.runs.warnings.push(format!("no mutant could be run: {error}")),
    }
    workspace
}

fn test_mutants<'a>(
    failing: &[&'a TestRun],
    suite: &Suite<'a>,
    worker: &mut Worker,
    options: &Options,
) -> Result<Vec<MutantResult>> {
    let runs = &suite.recording.runs;
    let locator = Locator::new(runs, options.focus.ranking.clone());
    let mut lines = Vec::new();
    for group in locator.groups(failing).iter().take(MAX_GROUPS) {
        let own = locator.lines_to_mutate(group).into_iter().take(options.max_lines);
        lines.extend(own.map(|line| (group[0], line, None)));
    }
    let mut results = launch_mutants(Stage::Mutants, suite, worker, &lines)?;
    // A test that fails differently in the sandbox says nothing about the bug.
    results.retain(|result| {
        let failure = runs.test(&result.mutated.test).and_then(|test| test.failure.as_ref());
        failure.zip(result.usual.as_ref()).is_some_and(|(own, it)| it.text.contains(&own.kind))
    });

    let fixes = results.iter().filter(|it| it.mutated.failure.is_none()).take(MAX_FIXES);
    let checks = fixes.flat_map(|fix| {
        let again = runs.test(&fix.mutated.test).into_iter().cycle().take(REPEATS);
        again
            .chain(covering_tests(runs, fix.line))
            .map(|test| (test, fix.line, Some(fix.mutated.mutation)))
    });
    let checks = launch_mutants(Stage::CheckMutants, suite, worker, &Vec::from_iter(checks))?;
    let is_flaky = |test: &str| {
        let mut repeats = checks.iter().filter(|check| check.mutated.test == test);
        repeats.any(|it| it.mutated.failure.is_some() || it.usual.is_none())
    };
    results.retain(|result| !is_flaky(&result.mutated.test));
    Ok(results.iter().filter_map(|result| result.experiment(runs, &checks)).collect())
}

/// A test that hangs or crashes would do so with almost every mutant, so it is left out.
fn can_mutate(test: &TestRun) -> bool {
    test.outcome == Outcome::Failed && test.definition.is_some()
}

/// An evenly spread sample of the passing tests that run the line.
fn covering_tests(runs: &Runs, line: Line) -> impl Iterator<Item = &TestRun> {
    let runs_it = |test: &&TestRun| test.trace.lines.binary_search(&line).is_ok();
    let all = Vec::from_iter(runs.passing().filter(runs_it));
    let step = all.len().div_ceil(MAX_COVERING_TESTS).max(1);
    all.into_iter().step_by(step)
}

struct MutantRun {
    line: Line,
    mutated: MutantReport,
    /// How the test fails in the sandbox without a mutation.
    usual: Option<FailureSignature>,
}

/// Runs mutants in one launch. Each entry of `lines` has a test, the line to mutate, and the number
/// of one mutation, or `None` for all mutations of that line.
fn launch_mutants(
    stage: Stage,
    suite: &Suite,
    worker: &mut Worker,
    lines: &[(&TestRun, Line, Option<u32>)],
) -> Result<Vec<MutantRun>> {
    if lines.is_empty() {
        return Ok(Vec::new());
    }
    suite.monitor.emit(Event::Stage(stage));
    let working_tree = suite.working_tree_state(worker.workspace.scratch.working_tree());
    if let Err(reason) = worker.set_up(working_tree)? {
        return Err(WhyError::Unprepared(format!("cannot run: {reason}")));
    }
    let Suite { command, recording: earlier, monitor, .. } = *suite;
    let file = |line: Line| &*earlier.runs.file_of(line.function).path;
    let trials: Vec<_> = (lines.iter())
        .map(|&(test, line, change)| MutantRequest {
            test: &test.id,
            file: file(line),
            line: line.line,
            mutation: change,
        })
        .collect();
    let mut tests = Vec::from_iter(lines.iter().map(|it| it.0));
    tests.sort_by_key(|test| &test.id);
    tests.dedup_by_key(|test| &test.id);
    let checkout = worker.workspace.checkout()?;
    let timeout = command.timeout + MUTANT_TIME;
    let rerun = Rerun { mutants: &trials, ..Rerun::new(earlier, &tests, checkout, timeout) };
    let tried =
        monitor.launch_all(stage, None, |watcher| command.rerun(rerun, watcher))?.mutant_results;
    let (unchanged, changed): (Vec<_>, _) = tried.into_iter().partition(|it| it.file.is_empty());
    let usual: HashMap<_, _> = unchanged.into_iter().map(|it| (it.test, it.failure)).collect();
    let places: HashMap<_, _> = lines.iter().map(|it| ((file(it.1), it.1.line), it.1)).collect();
    let result = |mutated: MutantReport| {
        let line = *places.get(&(&*mutated.file, mutated.line))?;
        Some(MutantRun { line, usual: usual.get(&mutated.test)?.clone(), mutated })
    };
    Ok(changed.into_iter().filter_map(result).collect())
}

impl MutantRun {
    /// Returns `None` if the mutant makes the test pass but was not checked.
    fn experiment(&self, runs: &Runs, checks: &[Self]) -> Option<MutantResult> {
        let effect = match (&self.mutated.failure, self.usual.as_ref()?) {
            (Some(sign), usual) if sign.line != usual.line => MutantOutcome::FailsElsewhere,
            (Some(sign), usual) if is_same_text(&sign.text, &usual.text) => {
                MutantOutcome::SameFailure
            }
            (Some(_), _) => MutantOutcome::DifferentMessage,
            (None, _) => {
                let is_own = |other: &&Self| {
                    (other.line, other.mutated.mutation) == (self.line, self.mutated.mutation)
                };
                let own = checks.iter().filter(is_own).filter(|check| check.usual.is_none());
                let tried = own.clone().count() as u32;
                let is_repeated = checks.iter().filter(is_own).any(|it| it.usual.is_some());
                if !is_repeated || tried == 0 && covering_tests(runs, self.line).next().is_some() {
                    return None;
                }
                let broken = own.filter(|check| check.mutated.failure.is_some()).count() as u32;
                MutantOutcome::Passes { tried, broken }
            }
        };
        let MutantReport { test, description, .. } = self.mutated.clone();
        let failures = self.mutated.failure.as_ref().zip(self.usual.as_ref());
        let gets_further = failures.is_some_and(|(mutated, usual)| is_further(mutated, usual));
        Some(MutantResult {
            test,
            line: self.line,
            change: description,
            outcome: effect,
            gets_further,
        })
    }
}

/// Whether the test gets further with the mutant. The kind of error must stay the same, because a
/// mutant may also crash on a later line of the same statement.
fn is_further(mutated: &FailureSignature, usual: &FailureSignature) -> bool {
    let [kind, usual_kind] = [mutated, usual].map(|it| it.text.split(':').next());
    usual.line > 0 && mutated.line > usual.line && kind == usual_kind
}

fn is_same_text(one: &str, other: &str) -> bool {
    without_varying_parts(one) == without_varying_parts(other)
}
