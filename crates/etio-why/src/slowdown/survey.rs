//! Times all tests at the good revision and today, and picks those that deserve a closer look.
//!
//! Among many tests some seem slower by chance. So the survey only nominates, and a slowdown is
//! claimed once fresh runs of that test alone agree.

use super::sampling::MAX_PAIRS;
use super::statistics::{Judgement, Pair, Question, typical};
use super::stopwatch::{Run, Stopwatch, Workload, tests_of};
use crate::Stage;
use crate::error::Result;
use crate::history::State;

/// The evidence that nominates a test. A sum needs more, so that a test in it comes first.
const EVIDENCE_FOR_A_TEST: f64 = 8.0;
const EVIDENCE_FOR_A_SUM: f64 = 50.0;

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
}

impl<'a> Survey<'a> {
    pub(super) fn new(states: [State; 2], question: Question, open: Vec<Candidate<'a>>) -> Self {
        Self { states, question, open, unsteady: Vec::new(), rounds: 0 }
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
            let tests = tests_of(self.open.iter().map(|it| &it.workload));
            self.add(&stopwatch.run_both(self.states, &tests, Stage::Time)?);
        }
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
