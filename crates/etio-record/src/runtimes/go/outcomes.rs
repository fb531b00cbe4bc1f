//! Decides the outcomes of a test binary that has ended.
//!
//! A test with subtests is recorded only if it fails by itself or was requested. Otherwise its code
//! counts as a fixture of its subtests. If a phase of the package (its build, start or exit) fails
//! outside any test, that phase is recorded as a test.

use std::collections::BTreeMap;
use std::time::Duration;

use etio_runs::{Failure, Line, Outcome, TestRun};

use super::binary::{GoTest, TestBinary};
use super::catalog::SourceCatalog;
use super::events::Exited;
use super::names::{BUILD_PHASE, EXIT_PHASE, START_PHASE, dir_of};
use super::traceback::{CrashReport, descends_from};
use crate::aggregator::Aggregator;
use crate::exit_status;
use crate::process_coverage::ProcessCoverage;

/// testify begins each message with a stack, and ends it with the name of the test.
const REDUNDANT_LABELS: [&str; 2] = ["Error Trace:", "Test:"];

type FailedOutcome = (Outcome, Failure);

pub(super) struct OutcomeBuilder<'a> {
    pub(super) binary: &'a TestBinary,
    pub(super) exited: &'a Exited,
    pub(super) catalog: &'a SourceCatalog,
    pub(super) aggregator: &'a mut Aggregator,
    pub(super) timeout: Duration,
    /// The ids of the tests that a rerun asked for.
    pub(super) requested: &'a [&'a str],
    pub(super) fixtures: BTreeMap<Option<usize>, Option<u32>>,
}

impl OutcomeBuilder<'_> {
    /// Returns the tests in order, and whether the process died before the rest could run.
    pub(super) fn tests(mut self) -> (Vec<TestRun>, bool) {
        let binary = self.binary;
        let mut failures = self.crashed_tests();
        let has_crashed = !failures.is_empty();
        for (&number, (outcome, _)) in &failures {
            match outcome {
                Outcome::Failed => self.aggregator.record_fatal_failure(&self.id(number)),
                _ => self.aggregator.record_crash(&self.id(number)),
            }
        }
        for (number, test) in binary.tests.iter().enumerate() {
            if !test.messages.is_empty() && !failures.contains_key(&number) {
                failures.insert(number, (Outcome::Failed, self.own_failure(test)));
            }
        }
        for (number, failed_outcome) in failures.clone() {
            for parent in binary.ancestors(number).filter(|&it| self.is_requested(it)) {
                failures.entry(parent).or_insert_with(|| failed_outcome.clone());
            }
        }
        let has_failure = !failures.is_empty();
        let numbers = 0..binary.tests.len();
        let mut tests =
            Vec::from_iter(numbers.filter_map(|it| self.test(it, failures.remove(&it))));
        tests.extend(self.phases(has_failure));
        self.aggregator.add_child_coverage(String::new(), binary.outside.trace());
        (tests, has_crashed)
    }

    fn id(&self, test: usize) -> String {
        format!("{}{}", self.binary.prefix, self.binary.tests[test].name)
    }

    fn is_requested(&self, test: usize) -> bool {
        self.requested.contains(&&*self.id(test))
    }

    fn stack(&mut self, traceback: &str) -> Vec<Line> {
        self.catalog.stack(traceback, &mut self.aggregator.tables)
    }

    fn own_failure(&mut self, test: &GoTest) -> Failure {
        let messages = test.messages.iter().map(|message| tidy_testify_message(message));
        let message = Vec::from_iter(messages.filter(|it| !it.is_empty())).join("\n");
        Failure { kind: "Assertion".to_owned(), message, stack: self.stack(&test.failed_at) }
    }

    /// The tests in which the process died.
    fn crashed_tests(&mut self) -> BTreeMap<usize, FailedOutcome> {
        let binary = self.binary;
        let crash = CrashReport(&self.exited.crash);
        if let Some((test, traceback)) = &binary.timed_out {
            let failure = Failure::timeout(self.timeout, self.stack(traceback));
            return [(*test, (Outcome::TimedOut, failure))].into();
        }
        let cause = crash.cause().or(binary.exiting.as_deref());
        let is_cause = |&test: &usize| {
            cause.is_none_or(|cause| descends_from(cause, binary.tests[test].goroutine))
        };
        let aborted = (0..binary.tests.len()).filter(|&it| binary.tests[it].aborted_at.is_some());
        if let Some(test) = aborted.rev().find(is_cause)
            && let Some(failure) = self.panic_of(&binary.tests[test])
        {
            return [(test, (Outcome::Failed, failure))].into();
        }
        let mut running = binary.running();
        if running.iter().any(is_cause) {
            running.retain(is_cause);
        }
        let crash_outcome = |test: usize| {
            let traceback = crash.goroutine(binary.tests[test].goroutine);
            (test, self.crash_outcome(cause.or(traceback).unwrap_or_default()))
        };
        running.into_iter().map(crash_outcome).collect()
    }

    /// A panic is often only the consequence of a failure that the test has reported before.
    fn panic_of(&mut self, test: &GoTest) -> Option<Failure> {
        let (kind, message) = CrashReport(&self.exited.crash).kind_and_message()?;
        if test.messages.is_empty() {
            let stack = self.stack(test.aborted_at.as_deref()?);
            return Some(Failure { kind: kind.to_owned(), message, stack });
        }
        let mut failure = self.own_failure(test);
        failure.message += &format!("\n{kind}: {message}");
        Some(failure)
    }

    fn crash_outcome(&mut self, traceback: &str) -> FailedOutcome {
        let crash = CrashReport(&self.exited.crash);
        let stack = self.stack(traceback);
        if self.binary.idle_timer.outcome_without_result() == Outcome::TimedOut {
            return (Outcome::TimedOut, Failure::timeout(self.timeout, stack));
        }
        match crash.kind_and_message() {
            Some((_, message)) if crash.is_timeout() => {
                (Outcome::TimedOut, Failure { message, ..Failure::timeout(self.timeout, stack) })
            }
            Some((kind, message)) => {
                (Outcome::Crashed, Failure { kind: kind.to_owned(), message, stack })
            }
            None => {
                let Exited { status, output, .. } = self.exited;
                let last_line = output.lines().next_back().unwrap_or_default();
                let message = format!("the process ended with {status}\n{last_line}");
                (Outcome::Crashed, Failure::crash(message.trim_end(), stack))
            }
        }
    }

    fn test(&mut self, number: usize, failed_outcome: Option<FailedOutcome>) -> Option<TestRun> {
        let go_test = &self.binary.tests[number];
        let (outcome, failure) = match failed_outcome {
            // `TestMain` decides the exit status, and has ignored the failure.
            Some((Outcome::Failed, _)) if self.exited.is_success => (Outcome::Skipped, None),
            Some((outcome, failure)) => (outcome, Some(failure)),
            None if go_test.has_subtests && !self.is_requested(number) => return None,
            None => (go_test.outcome.filter(|outcome| !outcome.is_failure())?, None),
        };
        let mut test = TestRun::new(&self.id(number), outcome);
        let function = go_test.name.split('/').next().unwrap_or_default();
        let dir = dir_of(&self.binary.prefix);
        test.definition = self.catalog.definition(dir, function, &mut self.aggregator.tables);
        test.file = test.definition.map(|span| span.file);
        test.failure = failure;
        test.milliseconds = go_test.milliseconds;
        test.trace = go_test.coverage.trace();
        let has_all_counts = self.binary.exiting.is_some() || self.binary.timed_out.is_some();
        if go_test.outcome.is_none() && !has_all_counts {
            // Clearing the calls signals to `Recording::lines_run` that lines may be missing.
            test.trace.calls.clear();
        }
        let owners = self.binary.ancestors(number).map(Some).chain([None]);
        test.setups = owners.filter_map(|owner| self.fixture(owner)).collect();
        test.setups.sort_unstable();
        Some(test)
    }

    /// The fixture with the coverage of a parent test, or of `TestMain` if there is no parent.
    fn fixture(&mut self, parent: Option<usize>) -> Option<u32> {
        let binary = self.binary;
        *self.fixtures.entry(parent).or_insert_with(|| {
            let (name, coverage) = match parent.map(|parent| &binary.tests[parent]) {
                Some(parent) => (&*parent.name, &parent.coverage),
                None => ("TestMain", &binary.setup),
            };
            let trace = Some(coverage.trace()).filter(|trace| !trace.lines.is_empty())?;
            Some(self.aggregator.add_fixture(format!("{}{name}", binary.prefix), trace))
        })
    }

    /// The package's phases to record as tests: the one that failed if no test did, and any
    /// requested ones that are known to pass.
    fn phases(&mut self, has_failing_test: bool) -> Vec<TestRun> {
        let binary = self.binary;
        let is_success = self.exited.is_success;
        let id = |phase: &str| format!("{}{phase}", binary.prefix);
        let results = [
            (BUILD_PHASE, true),
            (START_PHASE, is_success || binary.has_started),
            (EXIT_PHASE, is_success),
        ];
        let passed = results.iter().filter(|(_, has_passed)| *has_passed).map(|it| id(it.0));
        let requested = passed.filter(|id| self.requested.contains(&&**id));
        let mut phases = Vec::from_iter(requested.map(|id| TestRun::new(&id, Outcome::Passed)));
        if let Some((phase, _)) = results.iter().find(|it| !it.1 && !has_failing_test) {
            phases.push(self.failed_phase(&id(phase)));
        }
        phases
    }

    fn failed_phase(&mut self, id: &str) -> TestRun {
        let binary = self.binary;
        let exited = self.exited;
        let cause = CrashReport(&exited.crash).cause().or(binary.exiting.as_deref());
        let (outcome, mut failure) = self.crash_outcome(cause.unwrap_or_default());
        if outcome == Outcome::Crashed && exited.crash.is_empty() {
            let from_output =
                exit_status::failure(&exited.status, &exited.output, &ProcessCoverage::default());
            failure = Failure { stack: failure.stack, ..from_output };
        }
        let outcome = if outcome == Outcome::TimedOut { outcome } else { Outcome::Failed };
        let mut total = binary.setup.clone();
        total.add(&binary.outside);
        binary.tests.iter().for_each(|test| total.add(&test.coverage));
        TestRun { failure: Some(failure), trace: total.trace(), ..TestRun::new(id, outcome) }
    }
}

/// Removes the layout and the redundant parts from a message of testify.
fn tidy_testify_message(message: &str) -> String {
    if !message.trim_start().starts_with(REDUNDANT_LABELS[0]) {
        return message.trim().to_owned();
    }
    let mut is_redundant = false;
    let mut lines = Vec::new();
    for line in message.lines() {
        let line = line.strip_prefix('\t').unwrap_or(line);
        let Some((label, text)) = line.split_once('\t') else { continue };
        if !label.trim().is_empty() {
            is_redundant = REDUNDANT_LABELS.contains(&label.trim());
        }
        lines.extend((!is_redundant).then(|| text.trim_end()));
    }
    lines.join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_message_of_testify_begins_with_what_went_wrong() {
        let message = "\n\tError Trace:\t/src/a_test.go:9\n\t            \t\t/src/b_test.go:4\n\
            \tError:      \tNot equal: \n\t            \texpected: 6\n\t            \tactual  : 5\n\
            \tTest:       \tTestSum\n\tMessages:   \twith tax\n";
        assert_eq!(tidy_testify_message(message), "Not equal:\nexpected: 6\nactual  : 5\nwith tax");
        assert_eq!(tidy_testify_message("got 5,\twant 6\n"), "got 5,\twant 6");
    }
}
