//! Times all tests at the good revision and today, and picks those that deserve a closer look.
//!
//! Among many tests some seem slower by chance. So the survey only nominates, and a slowdown is
//! claimed once fresh runs of that test agree.
//!
//! With fewer tests around it, a test may pay for shared fixtures and imports, beside which its own
//! slowdown is small. So such runs alone never clear it.

use etio_runs::TestRun;

use super::sampling::{Comparison, MAX_PAIRS, compare};
use super::statistics::{Judgement, Pair, Question, typical};
use super::stopwatch::{Run, Stopwatch, Workload, tests_of};
use crate::Stage;
use crate::error::Result;
use crate::history::State;

/// The evidence that nominates a test. A sum needs more, so that a test in it comes first.
const EVIDENCE_FOR_A_TEST: f64 = 8.0;
const EVIDENCE_FOR_A_SUM: f64 = 50.0;
/// A test that takes so many times as long among fewer tests pays for something that others did.
const FACTOR_OF_SHARED_COSTS: f64 = 2.0;

#[derive(Clone)]
pub(super) struct Candidate<'a> {
    /// The id of its test, or words for a sum.
    pub(super) name: String,
    pub(super) workload: Workload<'a>,
    /// It holds other candidates.
    pub(super) is_sum: bool,
    pairs: Vec<Pair>,
}

impl<'a> Candidate<'a> {
    pub(super) fn new(name: &str, workload: Workload<'a>, is_sum: bool) -> Self {
        Self { name: name.to_owned(), workload, is_sum, pairs: Vec::new() }
    }

    /// As far as the survey has seen.
    pub(super) fn extra_seconds(&self) -> f64 {
        if self.pairs.is_empty() { 0.0 } else { typical(&self.pairs).extra_seconds() }
    }

    /// Whether both sides of the pair take far longer than in the rounds before.
    fn pays_for_others_in(&self, pair: Pair, question: Question) -> bool {
        if self.pairs.is_empty() {
            return false;
        }
        let usual = typical(&self.pairs).before + question.noticeable.seconds;
        pair.before.min(pair.after) > FACTOR_OF_SHARED_COSTS * usual
    }
}

pub(super) struct Survey<'a> {
    /// The good revision and today.
    states: [State; 2],
    question: Question,
    /// Those that are neither cleared nor nominated.
    pub(super) open: Vec<Candidate<'a>>,
    /// The tests that failed in some run.
    pub(super) unsteady: Vec<String>,
    rounds: usize,
    all_tests: Vec<&'a TestRun>,
    /// Cleared tests go on running, since an open one would otherwise pay their shared costs.
    keeps_company: bool,
    /// Runs of all tests that have no part in any nomination, so that each can be judged by them.
    second_opinions: Vec<[Run; 2]>,
}

impl<'a> Survey<'a> {
    pub(super) fn new(states: [State; 2], question: Question, open: Vec<Candidate<'a>>) -> Self {
        Self {
            states,
            question,
            all_tests: tests_of(open.iter().map(|it| &it.workload)),
            open,
            unsteady: Vec::new(),
            rounds: 0,
            keeps_company: false,
            second_opinions: Vec::new(),
        }
    }

    /// `None` once all are cleared, or those that are left stay unsure.
    pub(super) fn nominate(
        &mut self,
        stopwatch: &mut Stopwatch<'a>,
    ) -> Result<Option<Candidate<'a>>> {
        loop {
            let question = self.question;
            self.open.retain(|it| question.judge(&it.pairs) != Judgement::Same);
            if let Some(place) = self.best() {
                return Ok(Some(self.open.remove(place)));
            }
            if self.open.is_empty() || self.rounds == MAX_PAIRS {
                return Ok(None);
            }
            self.rounds += 1;
            let tests = match self.keeps_company {
                true => self.all_tests.clone(),
                false => tests_of(self.open.iter().map(|it| &it.workload)),
            };
            let runs = stopwatch.run_both(self.states, &tests, Stage::Time)?;
            let pays_for_others = |it: &Candidate| {
                it.workload.times(&runs).is_some_and(|pair| it.pays_for_others_in(pair, question))
            };
            if tests.len() < self.all_tests.len() && self.open.iter().any(pays_for_others) {
                self.keeps_company = true;
            } else {
                self.add(&runs);
            }
        }
    }

    /// Whether it is timed with fewer tests than the survey began with.
    pub(super) fn lacks_company(&self, candidate: &Candidate) -> bool {
        !candidate.is_sum && candidate.workload.tests.len() < self.all_tests.len()
    }

    /// Times it among all tests, now and from now on.
    pub(super) fn compare_in_company(
        &mut self,
        candidate: &mut Candidate<'a>,
        question: Question,
        stopwatch: &mut Stopwatch<'a>,
    ) -> Result<Comparison> {
        candidate.workload.company = Some(self.all_tests.clone());
        let mut used = 0;
        compare(question, || {
            if used == self.second_opinions.len() {
                let runs = stopwatch.run_both(self.states, &self.all_tests, Stage::Time)?;
                self.second_opinions.push(runs);
            }
            used += 1;
            Ok(candidate.workload.times(&self.second_opinions[used - 1]))
        })
    }

    /// The open ones that a culprit may have slowed down too.
    pub(super) fn seemingly_slower(&self) -> Vec<Candidate<'a>> {
        self.open.iter().filter(|it| self.question.seems_slower(&it.pairs)).cloned().collect()
    }

    fn best(&self) -> Option<usize> {
        let is_ready = |it: &Candidate| {
            let needed = if it.is_sum { EVIDENCE_FOR_A_SUM } else { EVIDENCE_FOR_A_TEST };
            // With no choice to make, the closer look may as well begin at once.
            self.open.len() == 1 && self.rounds == 0
                || self.question.evidence_of_slowdown(&it.pairs) >= needed
        };
        // The narrowest kind of workload comes first.
        let breadth = |it: &Candidate| (it.is_sum, it.workload.is_command);
        let ready = self.open.iter().enumerate().filter(|(_, it)| is_ready(it));
        let best = ready.min_by(|(_, a), (_, b)| {
            breadth(a).cmp(&breadth(b)).then(b.extra_seconds().total_cmp(&a.extra_seconds()))
        });
        best.map(|(place, _)| place)
    }

    fn add(&mut self, runs: &[Run; 2]) {
        for candidate in &mut self.open {
            candidate.pairs.extend(candidate.workload.times(runs));
            let tests = &mut candidate.workload.tests;
            let failed = tests.extract_if(.., |test| !runs.iter().all(|run| run.passes(test)));
            self.unsteady.extend(failed.map(|test| test.id.clone()));
        }
        self.open.retain(|it| !it.workload.tests.is_empty());
    }
}
