//! Asks the executor for runs, and keeps their results so that no run is repeated needlessly.

use std::collections::{HashMap, HashSet};
use std::mem::discriminant;
use std::rc::Rc;

use etio_git::Id;
use etio_runs::TestRun;
use etio_secrets::Secrets;

use super::minimal_change::MinimalChange;
use super::reproducer::Reproducer;
use super::run::Run;
use super::weighted_bisection::BisectOutcome;
use crate::error::Result;
use crate::events::{Event, Events, Stage};
use crate::executor::{Diagnostic, Executor, Request, TestResult};
use crate::state::{Boundary, TreeState};

/// All runs of an invocation, by tree.
#[derive(Default)]
pub(crate) struct RunLog<'a>(HashMap<Id, Vec<Rc<Run<'a>>>>);

/// Runs tests for one investigation, and remembers the results.
pub(crate) struct Experiments<'t, 'a> {
    executor: &'t mut dyn Executor<'a>,
    log: &'t mut RunLog<'a>,
    events: &'t dyn Events,
    stage: Option<Stage>,
    /// The commits that already had runs when this investigation began.
    inherited: HashSet<Id>,
    /// Requests that a later stage will almost certainly make. They keep idle workers busy.
    backlog: Vec<Request<'a>>,
    /// A new result was cached, so a later invocation can get further.
    has_advanced: bool,
    accepts_cached: bool,
    has_used_cached: bool,
    /// The outcomes that stages have asked for, in order.
    observations: Vec<Observation>,
    /// Keyed by the trees of the two sides.
    minimized: HashMap<(Id, Id), Rc<MinimalChange>>,
}

/// The outcome of the first test at one state, and the stage that asked for it.
#[derive(Clone, Copy)]
pub(crate) struct Observation {
    pub(crate) state: TreeState,
    pub(crate) stage: Stage,
    pub(crate) outcome: BisectOutcome,
}

impl<'t, 'a> Experiments<'t, 'a> {
    pub(crate) fn new(
        executor: &'t mut dyn Executor<'a>,
        log: &'t mut RunLog<'a>,
        events: &'t dyn Events,
    ) -> Self {
        Self {
            inherited: log.0.values().flatten().map(|run| run.request.state.commit).collect(),
            executor,
            log,
            backlog: Vec::new(),
            has_advanced: false,
            events,
            stage: None,
            accepts_cached: false,
            has_used_cached: false,
            observations: Vec::new(),
            minimized: HashMap::new(),
        }
    }

    pub(crate) fn emit(&self, event: Event) {
        self.events.emit(event);
    }

    pub(crate) fn secrets(&self) -> Option<&Secrets> {
        self.events.secrets()
    }

    pub(crate) fn observations(&self) -> &[Observation] {
        &self.observations
    }

    pub(super) fn take_observations_from(&mut self, index: usize) -> Vec<Observation> {
        self.observations.split_off(index)
    }

    /// The trees that bisection ran, apart from the working tree.
    pub(super) fn searched_trees(&self, working_tree: TreeState) -> HashSet<Id> {
        let is_searched = |observation: &&Observation| {
            matches!(observation.stage, Stage::Bisect | Stage::BisectBranch)
        };
        let trees =
            self.observations.iter().filter(is_searched).map(|observation| observation.state.tree);
        trees.filter(|&tree| tree != working_tree.tree).collect()
    }

    /// Sets whether cached results of earlier invocations are accepted from now on.
    pub(crate) fn accept_cached(&mut self, accepts: bool) {
        self.accepts_cached = accepts;
    }

    /// Forgets all conclusions, but keeps the runs.
    pub(super) fn start_again(&mut self) {
        self.observations.clear();
        self.minimized.clear();
    }

    pub(crate) fn has_used_cached(&self) -> bool {
        self.has_used_cached
    }

    pub(crate) fn has_advanced(&self) -> bool {
        self.has_advanced
    }

    /// Whether an earlier investigation of this invocation may have left a result at this commit.
    pub(super) fn is_inherited(&self, commit: Id) -> bool {
        self.inherited.contains(&commit)
    }

    /// Lets idle workers start on these requests, in order.
    pub(crate) fn prefetch_runs(&mut self, mut requests: Vec<Request<'a>>) {
        requests.iter_mut().for_each(|request| request.must_be_fresh = !self.accepts_cached);
        requests.extend(self.backlog.iter().cloned());
        self.executor.prefetch(requests);
    }

    /// Prefetches a run at each of the states that has no result yet.
    pub(crate) fn prefetch(
        &mut self,
        states: &[TreeState],
        reproducer: &Reproducer<'a>,
        stage: Stage,
    ) {
        let mut requests = Vec::from_iter(states.iter().map(|&it| reproducer.request(it, stage)));
        requests.retain(|request| !self.has_run(request));
        self.prefetch_runs(requests);
    }

    /// Replaces the backlog, and drops the requests that were waiting to be prefetched.
    pub(super) fn set_backlog(&mut self, requests: Vec<Request<'a>>) {
        self.backlog = requests;
        self.prefetch_runs(Vec::new());
    }

    pub(super) fn has_run(&self, request: &Request<'a>) -> bool {
        !self.runs_of(request).is_empty()
    }

    /// Makes a new run, even if an equal one exists.
    pub(crate) fn run(&mut self, mut request: Request<'a>) -> Result<Rc<Run<'a>>> {
        if self.stage.replace(request.purpose) != Some(request.purpose) {
            self.emit(Event::Stage(request.purpose));
        }
        if let Some(index) = self.backlog.iter().position(|it| it.is_like(&request)) {
            self.backlog.remove(index);
        }
        request.must_be_fresh = !self.accepts_cached;
        let report = self.executor.execute(&request)?;
        self.has_used_cached |= !report.is_fresh;
        self.has_advanced |= report.is_fresh && !request.must_be_fresh && report.is_worth_keeping();
        let run = Rc::new(Run { request, report });
        self.log.0.entry(run.request.state.tree).or_default().push(run.clone());
        Ok(run)
    }

    /// The outcome of the reproducer's first test in a new run.
    pub(super) fn run_again(
        &mut self,
        request: Request<'a>,
        reproducer: &Reproducer,
    ) -> Result<BisectOutcome> {
        Ok(reproducer.classify(self.run(request)?.result()))
    }

    fn logged<'l>(&'l self, wanted: &'l Request) -> impl Iterator<Item = &'l Rc<Run<'a>>> {
        let runs = self.log.0.get(&wanted.state.tree).into_iter().flatten();
        runs.filter(|run| {
            (run.report.is_fresh || self.accepts_cached) && run.has_conditions_of(wanted)
        })
    }

    /// The earlier runs that answer this request.
    fn runs_of(&self, wanted: &Request<'a>) -> Vec<Rc<Run<'a>>> {
        let answer = |run: &Rc<Run<'a>>| {
            let hint = || run.as_hint_for(wanted).filter(|_| self.accepts_cached);
            run.as_answer_to(wanted).or_else(hint)
        };
        let mut runs = Vec::from_iter(self.logged(wanted).filter_map(answer));
        // A run with the passing tests only counts if it ended like a plain run, or passed if there
        // is none.
        let plain = runs.iter().find(|run| !run.request.includes_passing_tests);
        let usual = discriminant(plain.map_or(&TestResult::Passed, |run| run.result()));
        // Tracing slows a test down, so the same rule applies to a repeat that records steps.
        let is_plain =
            |run: &Run| !run.request.includes_passing_tests && !run.request.is_stepped_repeat();
        runs.retain(|run| is_plain(run) || discriminant(run.result()) == usual);
        runs
    }

    /// The first test's outcome in every run with the passing tests at this state, even those that
    /// do not count.
    pub(super) fn outcomes_with_passing_tests(
        &self,
        state: TreeState,
        reproducer: &Reproducer<'a>,
    ) -> Vec<BisectOutcome> {
        let wanted = reproducer.request(state, Stage::Confirm);
        let runs = self.logged(&wanted).filter_map(|run| run.as_answer_to(&wanted));
        let runs = runs.filter(|run| run.request.includes_passing_tests);
        runs.map(|run| reproducer.classify(run.result())).collect()
    }

    /// Like [`Self::outcome`], for the state that a patch leads to. The passing tests run too.
    pub(crate) fn outcome_of_patch(
        &mut self,
        state: TreeState,
        reproducer: &Reproducer<'a>,
    ) -> Result<BisectOutcome> {
        let request = reproducer.request_with_passing_tests(state, Stage::CheckRevert);
        let is_new = !self.has_run(&request)
            && self.outcomes_with_passing_tests(state, reproducer).is_empty();
        if is_new && request.includes_passing_tests && !reproducer.passing_tests.is_empty() {
            self.run(request)?;
        }
        self.outcome(state, reproducer, Stage::CheckRevert)
    }

    pub(crate) fn runs_at(
        &self,
        state: TreeState,
        reproducer: &Reproducer<'a>,
    ) -> Vec<Rc<Run<'a>>> {
        self.runs_of(&reproducer.request(state, Stage::Bisect))
    }

    /// All runs of this invocation that included the test, whatever else ran with it.
    pub(crate) fn runs_with(&self, state: TreeState, test: &TestRun) -> Vec<Rc<Run<'a>>> {
        let runs = self.log.0.get(&state.tree).into_iter().flatten();
        let is_usual = |run: &&Rc<Run>| {
            let Request { hidden_files, is_without_probe, .. } = &run.request;
            run.report.is_fresh && hidden_files.is_empty() && !is_without_probe
        };
        runs.filter(is_usual).filter(|run| run.result_of(test).is_some()).cloned().collect()
    }

    /// The runs at a state. New ones are made until there are at least `count`.
    pub(crate) fn sample(
        &mut self,
        state: TreeState,
        count: usize,
        reproducer: &Reproducer<'a>,
        stage: Stage,
    ) -> Result<Vec<Rc<Run<'a>>>> {
        let request = reproducer.request(state, stage);
        let mut runs = self.runs_of(&request);
        self.has_used_cached |= runs.iter().any(|run| !run.report.is_fresh);
        if count > runs.len() + 1 {
            self.prefetch_runs(vec![request.clone(); count - runs.len()]);
        }
        while runs.len() < count {
            runs.push(self.run(request.clone())?);
        }
        Ok(runs)
    }

    /// The first run at a state, which is made if there is none.
    pub(crate) fn first_run(
        &mut self,
        state: TreeState,
        reproducer: &Reproducer<'a>,
        stage: Stage,
    ) -> Result<Rc<Run<'a>>> {
        Ok(self.sample(state, 1, reproducer, stage)?.swap_remove(0))
    }

    /// The outcome of the reproducer's first test at a state. A flaky test runs as often as it
    /// takes to tell the working tree's failure rate from a much lower one.
    pub(crate) fn outcome(
        &mut self,
        state: TreeState,
        reproducer: &Reproducer<'a>,
        stage: Stage,
    ) -> Result<BisectOutcome> {
        let mut runs = self.sample(state, 1, reproducer, stage)?;
        let is_bad = loop {
            let tally = reproducer.tally(&runs);
            let decision = match reproducer.rate {
                Some(rate) if tally.runs() > 0 => rate.is_as_bad_as(tally, stage),
                _ => Some(tally.failures > 0),
            };
            match decision.or((tally.cannot_run > tally.runs()).then_some(tally.failures > 0)) {
                Some(is_bad) => break is_bad,
                None => {
                    let request = reproducer.request(state, stage);
                    self.prefetch_runs(vec![request.clone(); 2]);
                    runs.push(self.run(request)?);
                }
            }
        };
        let has = |outcome| runs.iter().any(|run| reproducer.classify(run.result()) == outcome);
        let outcome = match is_bad {
            true if has(BisectOutcome::Fails) => BisectOutcome::Fails,
            true => BisectOutcome::FailsOtherwise,
            false if has(BisectOutcome::Passes) => BisectOutcome::Passes,
            false => BisectOutcome::CannotRun,
        };
        self.observations.push(Observation { state, stage, outcome });
        Ok(outcome)
    }

    /// The latest result of a test at this state, whichever other tests ran with it.
    pub(crate) fn recall(
        &self,
        state: TreeState,
        test: &TestRun,
        reproducer: &Reproducer<'a>,
    ) -> Option<TestResult> {
        let request = reproducer.request(state, Stage::Bisect);
        self.logged(&request).filter_map(|run| run.result_of(test)).last().cloned()
    }

    /// A result for each of the tests. Those that have none yet run together in one request.
    pub(crate) fn results(
        &mut self,
        state: TreeState,
        tests: &[&'a TestRun],
        reproducer: &Reproducer<'a>,
        stage: Stage,
    ) -> Result<Vec<TestResult>> {
        let mut results = Vec::from_iter(tests.iter().map(|it| self.recall(state, it, reproducer)));
        let unknown = Vec::from_iter((0..tests.len()).filter(|&at| results[at].is_none()));
        if !unknown.is_empty() {
            let tests = unknown.iter().map(|&at| tests[at]).collect();
            let run = self.run(reproducer.request_for(tests, state, stage))?;
            for (at, result) in unknown.into_iter().zip(&run.report.results) {
                results[at] = Some(result.clone());
            }
        }
        Ok(results.into_iter().flatten().collect())
    }

    /// Whether the first test both passed and failed on the same files.
    pub(crate) fn has_both_passed_and_failed(&self, reproducer: &Reproducer<'a>) -> bool {
        self.observations.iter().any(|observation| {
            let tally = reproducer.tally(&self.runs_at(observation.state, reproducer));
            tally.passes > 0 && tally.failures > 0
        })
    }

    /// Whether the compiler printed the same message, at any line, for an unmodified revision.
    pub(super) fn is_usual(&self, diagnostic: &Diagnostic) -> bool {
        let is_of_revision = |run: &&Rc<Run>| {
            !matches!(run.request.purpose, Stage::Minimize | Stage::CheckRevert | Stage::CheckPatch)
        };
        let runs = self.log.0.values().flatten().filter(is_of_revision);
        runs.flat_map(|run| &run.report.diagnostics).any(|it| it.message == diagnostic.message)
    }

    /// Forgets the runs that hit a shortened time limit, once a test turns out to be merely slow.
    pub(crate) fn discard_time_outs(&mut self) {
        for runs in self.log.0.values_mut() {
            runs.retain(|run| run.report.had_full_time || !run.result().is_time_out());
        }
    }

    pub(super) fn minimized(&self, boundary: Boundary) -> Option<Rc<MinimalChange>> {
        self.minimized.get(&(boundary.before.tree, boundary.after.tree)).cloned()
    }

    pub(super) fn keep_minimized(&mut self, boundary: Boundary, minimal: Rc<MinimalChange>) {
        self.minimized.insert((boundary.before.tree, boundary.after.tree), minimal);
    }
}
