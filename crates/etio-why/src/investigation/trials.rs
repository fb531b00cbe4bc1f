//! Asks the executor for runs, and keeps their results so that no question is asked twice.

use std::collections::HashMap;
use std::path::PathBuf;
use std::rc::Rc;

use etio_core::Minimized;
use etio_git::Id;
use etio_runs::TestRun;

use super::flaky::Tally;
use super::search::Seen;
use crate::error::Result;
use crate::executor::{Executor, Report, Request, TestResult, TimeLimit};
use crate::history::{Boundary, State};
use crate::signature::FailurePattern;
use crate::{Event, Events, Stage};

/// How to make a failure show, and how to know it.
#[derive(Clone)]
pub(crate) struct Reproducer<'a> {
    /// The first is the one that is judged. The others come along.
    pub(crate) tests: Vec<&'a TestRun>,
    pub(crate) prerequisites: Vec<&'a TestRun>,
    pub(crate) hidden_files: Vec<PathBuf>,
    pub(crate) pattern: FailurePattern,
    /// For a failure that comes by chance: its runs on today's tree.
    pub(crate) rate: Option<Tally>,
}

impl<'a> Reproducer<'a> {
    /// A failure that is today's counts as that, even if it is a build error.
    pub(crate) fn classify(&self, result: &TestResult) -> Seen {
        match result {
            TestResult::Passed => Seen::Passes,
            TestResult::Failed(signature) if self.pattern.matches(signature) => Seen::Fails,
            TestResult::Failed(signature) if !signature.is_obstacle => Seen::FailsOtherwise,
            _ => Seen::CannotRun,
        }
    }

    pub(crate) fn request(&self, state: State, stage: Stage) -> Request<'a> {
        Request {
            prerequisites: self.prerequisites.clone(),
            hidden_files: self.hidden_files.clone(),
            ..Request::new(state, self.tests.clone(), stage)
        }
    }
}

impl<'a> Request<'a> {
    /// Half a change often loops for ever, and there a wrong time-out only costs a hunk too many.
    pub(crate) fn new(state: State, tests: Vec<&'a TestRun>, stage: Stage) -> Self {
        let time_limit = if stage == Stage::Minimize { TimeLimit::Short } else { TimeLimit::Usual };
        let (prerequisites, hidden_files) = Default::default();
        Self { state, tests, prerequisites, hidden_files, time_limit, must_be_fresh: true }
    }
}

pub(crate) struct Run<'a> {
    pub(crate) request: Request<'a>,
    pub(crate) report: Report,
}

impl Run<'_> {
    pub(crate) fn result_of(&self, test: &TestRun) -> Option<&TestResult> {
        let place = self.request.tests.iter().position(|it| it.id == test.id)?;
        self.report.results.get(place)
    }

    /// Of the request's first test.
    pub(crate) fn result(&self) -> &TestResult {
        &self.report.results[0]
    }

    /// Whether it had the files and the earlier tests that `wanted` asks for, and time enough.
    fn has_setting_of(&self, wanted: &Request) -> bool {
        let own = &self.request;
        own.state.backports_tests == wanted.state.backports_tests
            && own.hidden_files == wanted.hidden_files
            && are_the_same(&own.prerequisites, &wanted.prerequisites)
            && (own.time_limit >= wanted.time_limit
                || !self.report.results.iter().any(TestResult::is_time_out))
    }
}

fn are_the_same(some: &[&TestRun], others: &[&TestRun]) -> bool {
    some.len() == others.len() && some.iter().zip(others).all(|(one, other)| one.id == other.id)
}

/// All runs of a call, by their trees.
#[derive(Default)]
pub(crate) struct RunLog<'a>(HashMap<Id, Vec<Rc<Run<'a>>>>);

/// The runs of one investigation.
pub(crate) struct Trials<'t, 'a> {
    executor: &'t mut dyn Executor,
    log: &'t mut RunLog<'a>,
    events: &'t dyn Events,
    stage: Option<Stage>,
    accepts_remembered: bool,
    has_used_remembered: bool,
    /// Each state whose outcome was asked for, in that order.
    visits: Vec<Visit>,
    /// By the trees of the two sides.
    minimized: HashMap<(Id, Id), Rc<Minimized<usize>>>,
}

#[derive(Clone, Copy)]
pub(crate) struct Visit {
    pub(crate) state: State,
    pub(crate) stage: Stage,
    pub(crate) seen: Seen,
}

impl<'t, 'a> Trials<'t, 'a> {
    pub(crate) fn new(
        executor: &'t mut dyn Executor,
        log: &'t mut RunLog<'a>,
        events: &'t dyn Events,
    ) -> Self {
        Self {
            executor,
            log,
            events,
            stage: None,
            accepts_remembered: false,
            has_used_remembered: false,
            visits: Vec::new(),
            minimized: HashMap::new(),
        }
    }

    pub(crate) fn emit(&self, event: Event) {
        self.events.emit(event);
    }

    pub(crate) fn visits(&self) -> &[Visit] {
        &self.visits
    }

    /// Whether results of earlier calls count from now on.
    pub(crate) fn accept_remembered(&mut self, accepts: bool) {
        self.accepts_remembered = accepts;
    }

    /// Forgets all that was concluded so far. The runs stay.
    pub(super) fn start_again(&mut self) {
        self.visits.clear();
        self.minimized.clear();
    }

    pub(crate) fn has_used_remembered(&self) -> bool {
        self.has_used_remembered
    }

    /// New runs, side by side.
    pub(crate) fn run_all(
        &mut self,
        mut requests: Vec<Request<'a>>,
        stage: Stage,
    ) -> Result<Vec<Rc<Run<'a>>>> {
        if self.stage.replace(stage) != Some(stage) {
            self.emit(Event::Stage(stage));
        }
        requests.iter_mut().for_each(|request| request.must_be_fresh = !self.accepts_remembered);
        let reports = self.executor.execute(&requests)?;
        let mut runs = Vec::new();
        for (request, report) in requests.into_iter().zip(reports) {
            self.has_used_remembered |= !report.is_fresh;
            let run = Rc::new(Run { request, report });
            let (commit, test) = (run.request.state.commit, run.request.tests[0].id.clone());
            self.emit(Event::Run { stage, commit, test, result: run.result().summary() });
            self.log.0.entry(run.request.state.tree).or_default().push(run.clone());
            runs.push(run);
        }
        Ok(runs)
    }

    pub(crate) fn run(&mut self, request: Request<'a>, stage: Stage) -> Result<Rc<Run<'a>>> {
        Ok(self.run_all(vec![request], stage)?.swap_remove(0))
    }

    fn logged<'l>(&'l self, wanted: &'l Request) -> impl Iterator<Item = &'l Rc<Run<'a>>> {
        let runs = self.log.0.get(&wanted.state.tree).into_iter().flatten();
        runs.filter(|run| {
            (run.report.is_fresh || self.accepts_remembered) && run.has_setting_of(wanted)
        })
    }

    /// The runs so far of just this request.
    fn runs_of(&self, wanted: &Request) -> Vec<Rc<Run<'a>>> {
        let is_alike = |run: &&Rc<Run>| are_the_same(&run.request.tests, &wanted.tests);
        self.logged(wanted).filter(is_alike).cloned().collect()
    }

    pub(crate) fn runs_at(&self, state: State, reproducer: &Reproducer<'a>) -> Vec<Rc<Run<'a>>> {
        self.runs_of(&reproducer.request(state, Stage::Bisect))
    }

    /// All runs of this call in which the test came first, whatever ran with it.
    pub(crate) fn runs_with(&self, state: State, test: &TestRun) -> Vec<Rc<Run<'a>>> {
        let runs = self.log.0.get(&state.tree).into_iter().flatten();
        let is_usual = |run: &&Rc<Run>| run.report.is_fresh && run.request.hidden_files.is_empty();
        runs.filter(is_usual).filter(|run| run.request.tests[0].id == test.id).cloned().collect()
    }

    /// The runs at a state, of which there are then at least `count`.
    pub(crate) fn sample(
        &mut self,
        state: State,
        count: usize,
        reproducer: &Reproducer<'a>,
        stage: Stage,
    ) -> Result<Vec<Rc<Run<'a>>>> {
        let request = reproducer.request(state, stage);
        let mut runs = self.runs_of(&request);
        self.has_used_remembered |= runs.iter().any(|run| !run.report.is_fresh);
        while runs.len() < count {
            runs.push(self.run(request.clone(), stage)?);
        }
        Ok(runs)
    }

    /// Runs those of the states that have no result yet, side by side.
    pub(crate) fn prefetch(
        &mut self,
        states: &[State],
        reproducer: &Reproducer<'a>,
        stage: Stage,
    ) -> Result<()> {
        let mut requests = Vec::from_iter(states.iter().map(|&it| reproducer.request(it, stage)));
        requests.retain(|request| self.runs_of(request).is_empty());
        if requests.len() > 1 {
            self.run_all(requests, stage)?;
        }
        Ok(())
    }

    /// How the reproducer's first test does at a state. Under a failure that comes by chance, that
    /// takes as many runs as tell today's rate from a much lower one.
    pub(crate) fn outcome(
        &mut self,
        state: State,
        reproducer: &Reproducer<'a>,
        stage: Stage,
    ) -> Result<Seen> {
        let mut runs = self.sample(state, 1, reproducer, stage)?;
        let is_bad = loop {
            let tally = Tally::of(&runs, reproducer);
            let decision = match reproducer.rate {
                Some(today) if tally.runs() > 0 => today.is_as_bad_as(tally, stage),
                _ => Some(tally.failures > 0),
            };
            match decision.or((tally.cannot_run > tally.runs()).then_some(tally.failures > 0)) {
                Some(is_bad) => break is_bad,
                None => runs.push(self.run(reproducer.request(state, stage), stage)?),
            }
        };
        let has = |seen| runs.iter().any(|run| reproducer.classify(run.result()) == seen);
        let seen = match is_bad {
            true if has(Seen::Fails) => Seen::Fails,
            true => Seen::FailsOtherwise,
            false if has(Seen::Passes) => Seen::Passes,
            false => Seen::CannotRun,
        };
        self.visits.push(Visit { state, stage, seen });
        Ok(seen)
    }

    /// The result of a test in whatever company it ran, if it did.
    pub(crate) fn recall(
        &self,
        state: State,
        test: &TestRun,
        reproducer: &Reproducer<'a>,
    ) -> Option<TestResult> {
        let request = reproducer.request(state, Stage::Bisect);
        self.logged(&request).filter_map(|run| run.result_of(test)).last().cloned()
    }

    /// A result for each of the tests. Those that have none yet run together.
    pub(crate) fn results(
        &mut self,
        state: State,
        tests: &[&'a TestRun],
        reproducer: &Reproducer<'a>,
        stage: Stage,
    ) -> Result<Vec<TestResult>> {
        let mut results = Vec::from_iter(tests.iter().map(|it| self.recall(state, it, reproducer)));
        let unknown = Vec::from_iter((0..tests.len()).filter(|&at| results[at].is_none()));
        if !unknown.is_empty() {
            let tests = unknown.iter().map(|&at| tests[at]).collect();
            let run = self.run(Request { tests, ..reproducer.request(state, stage) }, stage)?;
            for (at, result) in unknown.into_iter().zip(&run.report.results) {
                results[at] = Some(result.clone());
            }
        }
        Ok(results.into_iter().flatten().collect())
    }

    /// Whether the first test both passed and failed on the same files.
    pub(crate) fn has_seen_both_results(&self, reproducer: &Reproducer<'a>) -> bool {
        self.visits.iter().any(|visit| {
            let tally = Tally::of(&self.runs_at(visit.state, reproducer), reproducer);
            tally.passes > 0 && tally.failures > 0
        })
    }

    /// For when a test turns out to be slow, and not to hang.
    pub(crate) fn discard_time_outs(&mut self) {
        for runs in self.log.0.values_mut() {
            runs.retain(|run| run.report.had_full_time || !run.result().is_time_out());
        }
    }

    pub(super) fn minimized(&self, boundary: Boundary) -> Option<Rc<Minimized<usize>>> {
        self.minimized.get(&(boundary.before.tree, boundary.after.tree)).cloned()
    }

    pub(super) fn keep_minimized(&mut self, boundary: Boundary, hunks: Rc<Minimized<usize>>) {
        self.minimized.insert((boundary.before.tree, boundary.after.tree), hunks);
    }
}
