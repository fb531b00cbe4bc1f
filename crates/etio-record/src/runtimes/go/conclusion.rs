//! The outcomes of a test binary that has ended.
//!
//! A test with subtests counts only if it fails by itself or was asked for. Otherwise its code is a
//! fixture of theirs. A step of the package that fails outside any test counts as a test.

use std::collections::BTreeMap;
use std::time::Duration;

use etio_runs::{Failure, Line, Outcome, TestRun};

use super::binary::{Binary, Test};
use super::catalog::Catalog;
use super::events::Exited;
use super::names::{BUILD_STEP, EXIT_STEP, START_STEP, dir_of};
use super::traceback::{Crash, descends_from};
use crate::assembly::Assembly;
use crate::exit_status;
use crate::probe::Ran;

/// testify begins each message with a stack, and ends it with the name of the test.
const REDUNDANT_LABELS: [&str; 2] = ["Error Trace:", "Test:"];

type Verdict = (Outcome, Failure);

pub(super) struct Conclusion<'a> {
    pub(super) binary: &'a Binary,
    pub(super) exited: &'a Exited,
    pub(super) catalog: &'a Catalog,
    pub(super) assembly: &'a mut Assembly,
    pub(super) timeout: Duration,
    /// The ids of the tests that a rerun is for.
    pub(super) asked_for: &'a [&'a str],
    pub(super) fixtures: BTreeMap<Option<usize>, Option<u32>>,
}

impl Conclusion<'_> {
    /// The tests in their order, and whether the process died before the rest could run.
    pub(super) fn tests(mut self) -> (Vec<TestRun>, bool) {
        let binary = self.binary;
        let mut failures = self.casualties();
        let has_died = !failures.is_empty();
        for (&number, (outcome, _)) in &failures {
            match outcome {
                Outcome::Failed => self.assembly.note_fatal_failure(&self.id(number)),
                _ => self.assembly.note_death(&self.id(number)),
            }
        }
        for (number, test) in binary.tests.iter().enumerate() {
            if !test.messages.is_empty() && !failures.contains_key(&number) {
                failures.insert(number, (Outcome::Failed, self.own_failure(test)));
            }
        }
        for (number, verdict) in failures.clone() {
            for parent in binary.ancestors(number).filter(|&it| self.is_asked_for(it)) {
                failures.entry(parent).or_insert_with(|| verdict.clone());
            }
        }
        let has_failure = !failures.is_empty();
        let numbers = 0..binary.tests.len();
        let mut tests =
            Vec::from_iter(numbers.filter_map(|it| self.test(it, failures.remove(&it))));
        tests.extend(self.steps(has_failure));
        self.assembly.add_help(String::new(), binary.outside.trace());
        (tests, has_died)
    }

    fn id(&self, test: usize) -> String {
        format!("{}{}", self.binary.prefix, self.binary.tests[test].name)
    }

    fn is_asked_for(&self, test: usize) -> bool {
        self.asked_for.contains(&&*self.id(test))
    }

    fn stack(&mut self, traceback: &str) -> Vec<Line> {
        self.catalog.stack(traceback, &mut self.assembly.tables)
    }

    fn own_failure(&mut self, test: &Test) -> Failure {
        let messages = test.messages.iter().map(|message| tidied(message));
        let message = Vec::from_iter(messages.filter(|it| !it.is_empty())).join("\n");
        Failure { kind: "Assertion".to_owned(), message, stack: self.stack(&test.failed_at) }
    }

    /// The tests that the process died in.
    fn casualties(&mut self) -> BTreeMap<usize, Verdict> {
        let (binary, crash) = (self.binary, Crash(&self.exited.crash));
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
        let death = |test: usize| {
            let own = crash.goroutine(binary.tests[test].goroutine);
            (test, self.death(cause.or(own).unwrap_or_default()))
        };
        running.into_iter().map(death).collect()
    }

    /// A panic is often only the consequence of a failure that the test has reported before.
    fn panic_of(&mut self, test: &Test) -> Option<Failure> {
        let (kind, message) = Crash(&self.exited.crash).kind_and_message()?;
        if test.messages.is_empty() {
            let stack = self.stack(test.aborted_at.as_deref()?);
            return Some(Failure { kind: kind.to_owned(), message, stack });
        }
        let mut failure = self.own_failure(test);
        failure.message += &format!("\n{kind}: {message}");
        Some(failure)
    }

    fn death(&mut self, traceback: &str) -> Verdict {
        let (crash, stack) = (Crash(&self.exited.crash), self.stack(traceback));
        if self.binary.silence.outcome_of_death() == Outcome::TimedOut {
            return (Outcome::TimedOut, Failure::timeout(self.timeout, stack));
        }
        match crash.kind_and_message() {
            Some((_, message)) if crash.is_time_out() => {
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

    fn test(&mut self, number: usize, verdict: Option<Verdict>) -> Option<TestRun> {
        let own = &self.binary.tests[number];
        let (outcome, failure) = match verdict {
            // `TestMain` has the last word, and has let the failure pass.
            Some((Outcome::Failed, _)) if self.exited.is_success => (Outcome::Skipped, None),
            Some((outcome, failure)) => (outcome, Some(failure)),
            None if own.has_subtests && !self.is_asked_for(number) => return None,
            None => (own.outcome.filter(|outcome| !outcome.is_failure())?, None),
        };
        let mut test = TestRun::new(&self.id(number), outcome);
        let function = own.name.split('/').next().unwrap_or_default();
        let dir = dir_of(&self.binary.prefix);
        test.definition = self.catalog.definition(dir, function, &mut self.assembly.tables);
        test.file = test.definition.map(|span| span.file);
        test.failure = failure;
        test.milliseconds = own.milliseconds;
        test.trace = own.tally.trace();
        let has_all_counts = self.binary.exiting.is_some() || self.binary.timed_out.is_some();
        if own.outcome.is_none() && !has_all_counts {
            // A trace without calls is known to lack lines.
            test.trace.calls.clear();
        }
        let owners = self.binary.ancestors(number).map(Some).chain([None]);
        test.setups = owners.filter_map(|owner| self.fixture(owner)).collect();
        test.setups.sort_unstable();
        Some(test)
    }

    /// What a parent ran, or with none what `TestMain` did.
    fn fixture(&mut self, parent: Option<usize>) -> Option<u32> {
        let binary = self.binary;
        *self.fixtures.entry(parent).or_insert_with(|| {
            let (name, tally) = match parent.map(|parent| &binary.tests[parent]) {
                Some(parent) => (&*parent.name, &parent.tally),
                None => ("TestMain", &binary.setup),
            };
            let trace = Some(tally.trace()).filter(|trace| !trace.lines.is_empty())?;
            Some(self.assembly.add_fixture(format!("{}{name}", binary.prefix), trace))
        })
    }

    /// The one that failed if no test did, and those that were asked for and are known to pass.
    fn steps(&mut self, has_failing_test: bool) -> Vec<TestRun> {
        let (binary, is_success) = (self.binary, self.exited.is_success);
        let id = |step: &str| format!("{}{step}", binary.prefix);
        let results = [
            (BUILD_STEP, true),
            (START_STEP, is_success || binary.has_started),
            (EXIT_STEP, is_success),
        ];
        let passed = results.iter().filter(|(_, has_passed)| *has_passed).map(|it| id(it.0));
        let asked_for = passed.filter(|id| self.asked_for.contains(&&**id));
        let mut steps = Vec::from_iter(asked_for.map(|id| TestRun::new(&id, Outcome::Passed)));
        if let Some((step, _)) = results.iter().find(|it| !it.1 && !has_failing_test) {
            steps.push(self.failed_step(&id(step)));
        }
        steps
    }

    fn failed_step(&mut self, id: &str) -> TestRun {
        let (binary, exited) = (self.binary, self.exited);
        let cause = Crash(&exited.crash).cause().or(binary.exiting.as_deref());
        let (outcome, mut failure) = self.death(cause.unwrap_or_default());
        if outcome == Outcome::Crashed && exited.crash.is_empty() {
            let told = exit_status::failure(&exited.status, &exited.output, &Ran::default());
            failure = Failure { stack: failure.stack, ..told };
        }
        let outcome = if outcome == Outcome::TimedOut { outcome } else { Outcome::Failed };
        let mut ran = binary.setup.clone();
        ran.add(&binary.outside);
        binary.tests.iter().for_each(|test| ran.add(&test.tally));
        TestRun { failure: Some(failure), trace: ran.trace(), ..TestRun::new(id, outcome) }
    }
}

/// Without the layout and the redundant parts of a message of testify's.
fn tidied(message: &str) -> String {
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
        assert_eq!(tidied(message), "Not equal:\nexpected: 6\nactual  : 5\nwith tax");
        assert_eq!(tidied("got 5,\twant 6\n"), "got 5,\twant 6");
    }
}
