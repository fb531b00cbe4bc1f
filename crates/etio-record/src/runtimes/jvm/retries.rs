//! Counts a test as passed if its runner retried it and then accepted it.

use etio_runs::{Outcome, Runs, TestRun};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::detail;

/// An id may also appear twice because two tests share it, so a later pass alone does not excuse a
/// failure.
#[derive(Default)]
pub(super) struct Retries {
    /// The process and the outcome of each attempt, by test id.
    attempts: FxHashMap<String, Vec<(String, Outcome)>>,
    /// The tests that passed after an attempt that did not.
    late_passes: Vec<TestRun>,
    /// The processes in which Surefire runs failing tests again.
    retrying: FxHashSet<String>,
}

impl Retries {
    pub(super) fn note_retrying(&mut self, process: &str) {
        self.retrying.insert(process.to_owned());
    }

    pub(super) fn note(&mut self, process: &str, test: &TestRun) {
        let attempts = self.attempts.entry(test.id.clone()).or_default();
        if test.outcome == Outcome::Passed && attempts.iter().any(|it| it.1 != Outcome::Passed) {
            self.late_passes.push(test.clone());
        }
        attempts.push((process.to_owned(), test.outcome));
    }

    /// `accepts_new_processes` says that the runner has succeeded, and is one that retries in a new
    /// JVM.
    pub(super) fn apply(self, runs: &mut Runs, accepts_new_processes: bool) {
        for pass in self.late_passes {
            let attempts = &self.attempts[&pass.id];
            let is_excused = |(index, (process, outcome)): (usize, &(String, Outcome))| {
                let mut passes = attempts[index..].iter().filter(|it| it.1 == Outcome::Passed);
                let is_retry = |(later, _): &(String, Outcome)| match later == process {
                    true => self.retrying.contains(process),
                    false => accepts_new_processes,
                };
                !outcome.is_failure() || *outcome == Outcome::Failed && passes.any(is_retry)
            };
            let test = runs.tests.iter_mut().find(|test| test.id == pass.id);
            if let Some(test) = test.filter(|_| attempts.iter().enumerate().all(is_excused)) {
                test.outcome = Outcome::Passed;
                test.failure = None;
                test.definition = test.definition.or(pass.definition);
                test.trace.join(pass.trace, runs.calls);
                detail::reduce(&mut test.trace, runs.calls);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use Outcome::{Failed, Passed, Skipped};

    use super::*;

    #[test]
    fn only_a_retry_excuses_a_failure() {
        for (attempts, accepts_new_processes, expected) in [
            (
                &[("retrying", Failed), ("retrying", Failed), ("retrying", Passed)][..],
                false,
                Passed,
            ),
            (&[("plain", Failed), ("plain", Passed)], true, Failed),
            (&[("retrying", Failed), ("plain", Passed)], false, Failed),
            (&[("plain", Failed), ("other", Passed)], true, Passed),
            (&[("plain", Failed), ("other", Passed), ("third", Failed)], true, Failed),
            (&[("plain", Skipped), ("plain", Passed)], false, Passed),
        ] {
            let mut retries = Retries::default();
            retries.note_retrying("retrying");
            for &(process, outcome) in attempts {
                retries.note(process, &TestRun::new("T#t", outcome));
            }
            let mut runs =
                Runs { tests: vec![TestRun::new("T#t", attempts[0].1)], ..Runs::default() };
            retries.apply(&mut runs, accepts_new_processes);
            assert_eq!(runs.tests[0].outcome, expected, "{attempts:?}");
        }
    }
}
