//! Combines the coverage of native tests with the results that their harnesses printed.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use etio_runs::{Failure, Line, Outcome, Span, TestRun};

use super::collector::{HarnessProcess, NativeCollector, StartedTest};
use super::harness_results::{HarnessResult, HarnessResults, last_line};
use super::{NativeTest, Selector, Target};
use crate::aggregator::{Aggregator, Tables};
use crate::exit_status;
use crate::launch::{CommandExit, LaunchContext};
use crate::lock::locked;
use crate::process_coverage::ProcessCoverage;
use crate::runtimes::c::{googletest, launchers};
use crate::runtimes::cargo::libtest;
use crate::watchdog::Timer;

/// Adds all tests to the aggregator, and returns their selectors by test id.
pub(super) fn finish(
    mut collector: NativeCollector,
    exit: CommandExit,
    context: &LaunchContext,
    aggregator: &mut Aggregator,
) -> BTreeMap<String, Selector> {
    let mut found = Vec::new();
    let mut processes = std::mem::take(&mut collector.processes);
    processes.sort_by_key(|process| process.attempt);
    for process in processes {
        let is_retry = process.attempt > 1;
        let tests = tests_of(&mut collector, process, aggregator);
        if is_retry {
            let is_retried = |old: &NativeTest| {
                tests.iter().any(|new| (&new.run.id, &new.scope) == (&old.run.id, &old.scope))
            };
            found.retain(|old| !is_retried(old));
        }
        found.extend(tests);
    }
    launchers::join(&mut collector, exit, context, &mut found, aggregator);
    if found.is_empty() {
        found = unprobed_googletests(exit.printed, context, aggregator);
    }
    found.extend(doctests_in_output(exit.printed));
    for token in Vec::from_iter(collector.buffers.keys().cloned()) {
        let coverage = collector.coverage(&token, &mut aggregator.tables);
        aggregator.add_child_coverage(token, coverage.trace);
    }
    aggregator
        .add_diagnostics(std::mem::take(&mut locked(&collector.resolver.catalog).diagnostics));
    if !found.is_empty() {
        aggregator.tables.mark_tests_by_name();
    }
    let selectors = name_and_add(found, aggregator);
    let is_stepped =
        |token: &str| aggregator.test_with(token).is_some_and(|it| Some(it) == context.stepped());
    let stepped = collector.steps.into_iter().find(|(token, _)| is_stepped(token));
    aggregator.steps = aggregator.steps.take().or(stepped.map(|(_, steps)| steps.finish()));
    selectors
}

fn tests_of(
    collector: &mut NativeCollector,
    mut process: HarnessProcess,
    aggregator: &mut Aggregator,
) -> Vec<NativeTest> {
    let out = String::from_utf8_lossy(&process.out);
    let errors = String::from_utf8_lossy(&process.errors);
    let HarnessResults { tests: harness_results, is_complete } = if process.is_googletest {
        googletest::harness_results(&out)
    } else {
        libtest::harness_results(&out, &errors)
    };
    let last_error = last_line(&errors);
    // Symbols do not show that a name was written as a raw identifier.
    let mut harness_results: BTreeMap<_, _> =
        harness_results.into_iter().map(|it| (it.0.replace("r#", ""), it)).collect();
    let mut tests = std::mem::take(&mut process.tests);
    let crashed_test = crashed_test(collector, &mut tests, &mut aggregator.tables);
    let harness = process.plan.as_ref().and_then(|plan| plan.harness.clone());
    let native_test = |run: TestRun, token: String| {
        let mut selector = Selector::default();
        let invocation = process.invocation.clone();
        if process.is_googletest {
            selector.single_test = invocation.map(|it| googletest::single_test(it, &run.id));
            selector.googletest = Some(run.id.clone());
        } else {
            let target =
                harness.as_ref().map_or(Target::Unknown, |(_, file)| Target::Crate(file.clone()));
            selector.single_test = invocation.map(|it| libtest::single_test(it, &run.id));
            selector.libtest = Some((run.id.clone(), target));
        }
        NativeTest {
            run,
            token,
            within: process.within.clone(),
            scope: harness.clone().map(|it| it.0),
            selector,
        }
    };
    let mut found = Vec::new();
    for (at, test) in tests.into_iter().enumerate() {
        let (Some(name), Some((coverage, milliseconds))) = (test.name, test.ended) else {
            continue;
        };
        let reported_result = harness_results.remove(&name);
        let mut run = TestRun::new(
            reported_result.as_ref().map_or(&name, |reported_result| &reported_result.0),
            Outcome::Passed,
        );
        if crashed_test == Some(at) {
            // Under nextest and CTest, a process may have only this one test, so that no other test
            // is lost.
            if !["running 1 test\n", "Running 1 test from"].iter().any(|it| out.contains(it)) {
                aggregator.record_crash(&run.id);
            }
            run.outcome = test.timer.outcome_without_result();
            let mut failure = crash_failure(&test.timer, &coverage);
            if let Some(line) = last_error.filter(|_| run.outcome == Outcome::Crashed) {
                failure.message += &format!("\n{line}");
            }
            run.failure = Some(failure);
        } else if let Some((_, result)) = reported_result {
            run.outcome = result.outcome;
            run.failure = failure(result, &coverage, &aggregator.tables);
        } else if !is_complete && coverage.has_panicked {
            // The test panicked, but the harness never said whether that was expected.
            continue;
        }
        run.milliseconds = milliseconds;
        run.definition = definition(test.function, &coverage, &mut aggregator.tables);
        run.file = run.definition.map(|span| span.file);
        run.trace = coverage.trace;
        found.push(native_test(run, test.token));
    }
    found.extend(
        harness_results
            .into_values()
            .map(|(name, result)| native_test(unrecorded(&name, result), String::new())),
    );
    found
}

/// Chooses which of the tests that were running when their process died is to blame. The others get
/// no end, as if they had not run.
fn crashed_test(
    collector: &mut NativeCollector,
    tests: &mut [StartedTest],
    tables: &mut Tables,
) -> Option<usize> {
    let running = tests.iter().enumerate().filter(|(_, test)| test.ended.is_none());
    let running: Vec<_> =
        running.map(|(at, test)| (at, collector.coverage(&test.token, tables))).collect();
    let blame = |(at, coverage): &(usize, ProcessCoverage)| {
        let has_timed_out = tests[*at].timer.outcome_without_result() == Outcome::TimedOut;
        (has_timed_out, coverage.signal.is_some(), coverage.has_exited, std::cmp::Reverse(*at))
    };
    let (at, coverage) = running.into_iter().max_by_key(blame)?;
    tests[at].ended = Some((coverage, tests[at].timer.milliseconds()));
    Some(at)
}

/// The span of the test's function. It also marks the file as a test file, except for a Rust test,
/// which may be in a production file.
fn definition(
    function: Option<u32>,
    coverage: &ProcessCoverage,
    tables: &mut Tables,
) -> Option<Span> {
    let mut called = coverage.trace.calls.iter().map(|call| call.function);
    let body = called.find(|&it| tables.runs.function(it).name.ends_with("::TestBody"));
    let span = tables.runs.function(function.or(body)?).span;
    tables.runs.files[span.file as usize].holds_tests |= function.is_none();
    Some(span)
}

/// Doctests run without the probe, so they are known only from the output.
fn doctests_in_output(printed: &str) -> Vec<NativeTest> {
    let mut found = Vec::new();
    for (name, result) in libtest::harness_results(printed, "").tests {
        if name.contains(" (line ") {
            let run = unrecorded(&name, result);
            let libtest = Some((name, Target::Documentation));
            found.push(NativeTest::new(run, Selector { libtest, ..Selector::default() }));
        }
    }
    found
}

fn unprobed_googletests(
    printed: &str,
    context: &LaunchContext,
    aggregator: &mut Aggregator,
) -> Vec<NativeTest> {
    let mut found = Vec::new();
    for (name, result) in googletest::unprobed_results(printed, context) {
        if result.outcome == Outcome::Crashed {
            aggregator.record_crash(&name);
        }
        let run = unrecorded(&name, result);
        found
            .push(NativeTest::new(run, Selector { googletest: Some(name), ..Selector::default() }));
    }
    found
}

/// Gives each test its final id, and adds it. A name that several crates share is followed by the
/// crate. A doctest's line differs between revisions, so a selected doctest keeps the id by which
/// it was selected.
fn name_and_add(
    mut found: Vec<NativeTest>,
    aggregator: &mut Aggregator,
) -> BTreeMap<String, Selector> {
    // The order in which threads and processes finish is random, and the result must not depend on
    // it.
    found.sort_by(|a, b| (&a.run.id, &a.scope).cmp(&(&b.run.id, &b.scope)));
    let mut selectors = BTreeMap::new();
    let scopes: BTreeSet<_> =
        found.iter().map(|it| (it.run.id.clone(), it.scope.clone())).collect();
    let item = |id: &str| id.rsplit_once(" (line ").map(|it| it.0.to_owned());
    for NativeTest { mut run, token, scope, selector, .. } in found {
        let mut same_named = scopes.range((run.id.clone(), None)..).take_while(|it| it.0 == run.id);
        let longer = format!("{} ({})", run.id, scope.unwrap_or_default());
        if aggregator.selected.contains(&longer)
            || same_named.nth(1).is_some() && !aggregator.selected.contains(&run.id)
        {
            run.id = longer;
        } else if let Some(doctest_item) =
            item(&run.id).filter(|_| !aggregator.selected.contains(&run.id))
        {
            let asked = aggregator
                .selected
                .iter()
                .filter(|id| item(id).as_ref() == Some(&doctest_item))
                .min();
            run.id = asked.cloned().unwrap_or(run.id);
        }
        selectors.insert(run.id.clone(), selector);
        aggregator.add_finished(run, token);
    }
    selectors
}

fn unrecorded(name: &str, result: HarnessResult) -> TestRun {
    let HarnessResult { outcome, kind, message, .. } = result;
    let failure =
        outcome.is_failure().then(|| Failure { kind: kind.to_owned(), message, stack: Vec::new() });
    TestRun { failure, ..TestRun::new(name, outcome) }
}

fn crash_failure(timer: &Timer, coverage: &ProcessCoverage) -> Failure {
    match (timer.outcome_without_result(), coverage.signal) {
        (Outcome::TimedOut, _) => timer.failure(coverage.stack.clone()),
        (_, Some(signal)) => {
            Failure::crash(&exit_status::signal_name(signal), coverage.stack.clone())
        }
        (_, None) => Failure::crash("the process ended during the test", coverage.stack.clone()),
    }
}

fn failure(result: HarnessResult, coverage: &ProcessCoverage, tables: &Tables) -> Option<Failure> {
    let stack = match &result.location {
        Some(_) if coverage.has_panicked => coverage.stack.clone(),
        Some((file, line)) => Vec::from_iter(line_in(coverage, file.as_ref(), *line, tables)),
        None => Vec::new(),
    };
    result.outcome.is_failure().then(|| Failure {
        kind: result.kind.to_owned(),
        message: result.message,
        stack,
    })
}

/// The covered line nearest to a failed check. Only file names are compared, since the compiler may
/// have been given the file from any directory.
fn line_in(coverage: &ProcessCoverage, file: &Path, line: u32, tables: &Tables) -> Option<Line> {
    let is_in_file = |it: &&Line| {
        Path::new(&tables.runs.file_of(it.function).path).file_name() == file.file_name()
    };
    // A check that spans several lines may be reported at one that has no code.
    coverage.trace.lines.iter().filter(is_in_file).min_by_key(|it| it.line.abs_diff(line)).copied()
}
