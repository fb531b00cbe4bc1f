//! Times all tests at the good revision and in the working tree, and picks those worth a closer
//! look.
//!
//! Among many tests, some seem slower by chance. So the survey only proposes candidates, and a
//! slowdown is claimed once fresh runs of that test confirm it.
//!
//! With fewer other tests, a test may have to set up shared fixtures and imports itself, which
//! dwarfs its own slowdown. So runs with fewer tests are never enough to clear it.

use etio_runs::TestRun;

use super::sampling::{Comparison, MAX_PAIRS, compare};
use super::statistics::{Judgement, SignTest, TimePair, typical};
use super::stopwatch::{Stopwatch, TimedRun, Workload, tests_of};
use crate::error::Result;
use crate::events::Stage;
use crate::state::TreeState;

/// The evidence needed to propose a test. A sum needs more, so that the tests in it come first.
const EVIDENCE_FOR_A_TEST: f64 = 8.0;
const EVIDENCE_FOR_A_SUM: f64 = 50.0;
/// A test that takes this many times as long among fewer tests is doing set-up that others did
/// before.
const FACTOR_OF_SHARED_COSTS: f64 = 2.0;

#[derive(Clone)]
pub(super) struct Candidate<'a> {
    /// The id of the test, or a label for a sum of tests.
    pub(super) name: String,
    pub(super) workload: Workload<'a>,
    /// The workload includes those of other candidates.
    pub(super) is_sum: bool,
    pairs: Vec<TimePair>,
}

impl<'a> Candidate<'a> {
    pub(super) fn new(name: &str, workload: Workload<'a>, is_sum: bool) -> Self {
        Self { name: name.to_owned(), workload, is_sum, pairs: Vec::new() }
    }

    /// The added time, as far as the survey has measured it.
    pub(super) fn extra_seconds(&self) -> f64 {
        if self.pairs.is_empty() { 0.0 } else { typical(&self.pairs).extra_seconds() }
    }

    /// Whether both sides of the pair take far longer than in the earlier rounds. That suggests
    /// that the test now loads fixtures or imports which other tests loaded for it before.
    fn includes_shared_setup(&self, pair: TimePair, sign_test: SignTest) -> bool {
        if self.pairs.is_empty() {
            return false;
        }
        let usual = typical(&self.pairs).before + sign_test.noticeable.seconds;
        pair.before.min(pair.after) > FACTOR_OF_SHARED_COSTS * usual
    }
}

pub(super) struct Survey<'a> {
    /// The good revision and the working tree.
    states: [TreeState; 2],
    sign_test: SignTest,
    /// The candidates that have been neither cleared nor proposed.
    pub(super) open: Vec<Candidate<'a>>,
    /// The tests that failed in some run.
    pub(super) failed_tests: Vec<String>,
    rounds: usize,
    all_tests: Vec<&'a TestRun>,
    /// Cleared tests keep running, because an open test would otherwise take on their shared
    /// set-up.
    runs_all_tests: bool,
    /// Runs of all tests that played no part in choosing any candidate, so they can judge each one
    /// fairly.
    independent_runs: Vec<[TimedRun; 2]>,
}

impl<'a> Survey<'a> {
    pub(super) fn new(
        states: [TreeState; 2],
        sign_test: SignTest,
        open: Vec<Candidate<'a>>,
    ) -> Self {
        Self {
            states,
            sign_test,
            all_tests: tests_of(open.iter().map(|it| &it.workload)),
            open,
            failed_tests: Vec::new(),
            rounds: 0,
            runs_all_tests: false,
            independent_runs: Vec::new(),
        }
    }

    /// The next candidate to examine. `None` once all are cleared, or the rest remain undecided.
    pub(super) fn nominate(
        &mut self,
        stopwatch: &mut Stopwatch<'a>,
    ) -> Result<Option<Candidate<'a>>> {
        loop {
            let sign_test = self.sign_test;
            self.open.retain(|it| sign_test.judge(&it.pairs) != Judgement::Same);
            if let Some(index) = self.best() {
                return Ok(Some(self.open.remove(index)));
            }
            if self.open.is_empty() || self.rounds == MAX_PAIRS {
                return Ok(None);
            }
            self.rounds += 1;
            let tests = match self.runs_all_tests {
                true => self.all_tests.clone(),
                false => tests_of(self.open.iter().map(|it| &it.workload)),
            };
            let runs = stopwatch.run_both(self.states, &tests, Stage::Time)?;
            let includes_shared_setup = |candidate: &Candidate| {
                candidate
                    .workload
                    .times(&runs)
                    .is_some_and(|pair| candidate.includes_shared_setup(pair, sign_test))
            };
            if tests.len() < self.all_tests.len() && self.open.iter().any(includes_shared_setup) {
                self.runs_all_tests = true;
            } else {
                self.add(&runs);
            }
        }
    }

    /// Whether the candidate is timed with fewer tests than the survey began with.
    pub(super) fn runs_with_fewer_tests(&self, candidate: &Candidate) -> bool {
        !candidate.is_sum && candidate.workload.tests.len() < self.all_tests.len()
    }

    /// Times the candidate among all tests, now and in all its later runs.
    pub(super) fn compare_among_all_tests(
        &mut self,
        candidate: &mut Candidate<'a>,
        sign_test: SignTest,
        stopwatch: &mut Stopwatch<'a>,
    ) -> Result<Comparison> {
        candidate.workload.run_with = Some(self.all_tests.clone());
        let mut used = 0;
        compare(sign_test, || {
            if used == self.independent_runs.len() {
                let runs = stopwatch.run_both(self.states, &self.all_tests, Stage::Time)?;
                self.independent_runs.push(runs);
            }
            used += 1;
            Ok(candidate.workload.times(&self.independent_runs[used - 1]))
        })
    }

    /// The open candidates that a culprit may have slowed down too.
    pub(super) fn seemingly_slower(&self) -> Vec<Candidate<'a>> {
        self.open.iter().filter(|it| self.sign_test.seems_slower(&it.pairs)).cloned().collect()
    }

    fn best(&self) -> Option<usize> {
        let is_ready = |it: &Candidate| {
            let needed = if it.is_sum { EVIDENCE_FOR_A_SUM } else { EVIDENCE_FOR_A_TEST };
            // With only one candidate, there is no need for a survey.
            self.open.len() == 1 && self.rounds == 0
                || self.sign_test.evidence_of_slowdown(&it.pairs) >= needed
        };
        // The narrowest kind of workload comes first.
        let breadth = |candidate: &Candidate| (candidate.is_sum, candidate.workload.is_command);
        let ready = self.open.iter().enumerate().filter(|(_, it)| is_ready(it));
        let best = ready.min_by(|(_, a), (_, b)| {
            breadth(a).cmp(&breadth(b)).then(b.extra_seconds().total_cmp(&a.extra_seconds()))
        });
        best.map(|(index, _)| index)
    }

    fn add(&mut self, runs: &[TimedRun; 2]) {
        for candidate in &mut self.open {
            candidate.pairs.extend(candidate.workload.times(runs));
            let tests = &mut candidate.workload.tests;
            let failed = tests.extract_if(.., |test| !runs.iter().all(|run| run.passes(test)));
            self.failed_tests.extend(failed.map(|test| test.id.clone()));
        }
        self.open.retain(|it| !it.workload.tests.is_empty());
    }
}
