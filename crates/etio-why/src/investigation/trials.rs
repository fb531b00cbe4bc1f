//! Asks the executor for runs, and keeps their results so that no question is asked twice.

use std::collections::{HashMap, HashSet};
use std::mem::discriminant;
use std::path::PathBuf;
use std::rc::Rc;

use etio_git::Id;
use etio_runs::TestRun;
use etio_secrets::Secrets;

use super::flaky::Tally;
use super::minimize::Narrowed;
use super::search::Seen;
use crate::error::Result;
use crate::executor::{Diagnostic, Executor, Report, Request, TestResult, TimeLimit, are_the_same};
use crate::history::{Boundary, State};
use crate::signature::FailurePattern;
use crate::{Event, Events, Stage};

/// How to make a failure show, and how to know it.
#[derive(Clone)]
pub(crate) struct Reproducer<'a> {
    /// The first is the one that is judged. The others come along.
    pub(crate) tests: Vec<&'a TestRun>,
    /// Failing tests of other groups. They run after these, so they cannot affect them.
    pub(crate) bystanders: Vec<&'a TestRun>,
    /// The tests that a patch must not break, if they are quick enough to be bystanders.
    pub(crate) passing_tests: Rc<[&'a TestRun]>,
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
            bystanders: self.bystanders.len(),
            ..self.request_for([&*self.tests, &self.bystanders].concat(), state, stage)
        }
    }

    /// For other tests, in this one's setting.
    fn request_for(&self, tests: Vec<&'a TestRun>, state: State, stage: Stage) -> Request<'a> {
        Request {
            prerequisites: self.prerequisites.clone(),
            hidden_files: self.hidden_files.clone(),
            ..Request::new(state, tests, stage)
        }
    }

    /// With only the test that is judged.
    pub(crate) fn alone(&self) -> Self {
        Self { tests: self.tests[..1].to_vec(), bystanders: Vec::new(), ..self.clone() }
    }

    /// For a run that also tells of the passing tests, and whether they make a difference.
    pub(super) fn request_in_company(&self, state: State, stage: Stage) -> Request<'a> {
        let mut request = self.request(state, stage);
        if self.rate.is_none() && self.prerequisites.is_empty() {
            request.tests.extend(self.passing_tests.iter());
            request.bystanders += self.passing_tests.len();
            request.is_in_company = true;
        }
        request
    }
}

impl<'a> Request<'a> {
    /// Half a change often loops for ever, and there a wrong time-out only costs a hunk too many.
    pub(crate) fn new(state: State, tests: Vec<&'a TestRun>, stage: Stage) -> Self {
        let time_limit = if stage == Stage::Minimize { TimeLimit::Short } else { TimeLimit::Usual };
        Self {
            state,
            tests,
            bystanders: 0,
            is_in_company: false,
            needs_first_worker: false,
            prerequisites: Vec::new(),
            hidden_files: Vec::new(),
            time_limit,
            // Any other run may have to tell which changes could affect it.
            wants_only_outcomes: stage == Stage::CheckPatch,
            wants_steps: false,
            is_without_probe: false,
            is_measured: false,
            is_timed: false,
            must_be_fresh: true,
            purpose: stage,
        }
    }

    pub(super) fn is_stepped_repeat(&self) -> bool {
        self.wants_steps && self.purpose != Stage::Rerun
    }

    fn without_bystanders(&self) -> &[&'a TestRun] {
        &self.tests[..self.tests.len() - self.bystanders]
    }
}

pub(crate) struct Run<'a> {
    pub(crate) request: Request<'a>,
    pub(crate) report: Report,
}

impl<'a> Run<'a> {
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
        self.request.has_setting_of(wanted)
            && (self.request.time_limit >= wanted.time_limit
                || !self.report.results.iter().any(TestResult::is_time_out))
    }

    /// This run as an answer to `wanted`, if it was made for the same tests.
    fn as_answer_to(self: &Rc<Self>, wanted: &Request<'a>) -> Option<Rc<Self>> {
        if are_the_same(self.request.without_bystanders(), wanted.without_bystanders()) {
            return Some(self.clone());
        }
        // The order of a request is not the one that the tests run in.
        (self.request.tests.len() == wanted.tests.len() && wanted.bystanders > 0)
            .then(|| self.with_tests_of(wanted.clone(), self.report.is_fresh))?
    }

    /// If the wanted tests were its bystanders, the others may have affected them. So such a run
    /// only guides a search, as a remembered one does.
    fn as_hint_for(&self, wanted: &Request<'a>) -> Option<Rc<Self>> {
        let tests = wanted.without_bystanders().to_vec();
        let is_shared = self.request.bystanders > 0 && !self.request.is_in_company;
        is_shared.then(|| {
            self.with_tests_of(Request { tests, bystanders: 0, ..wanted.clone() }, false)
        })?
    }

    fn with_tests_of(&self, wanted: Request<'a>, is_fresh: bool) -> Option<Rc<Self>> {
        let results = wanted.tests.iter().map(|test| self.result_of(test).cloned());
        let results = results.collect::<Option<_>>()?;
        let Request { time_limit, is_in_company, wants_only_outcomes, wants_steps, .. } =
            self.request;
        Some(Rc::new(Self {
            request: Request {
                time_limit,
                is_in_company,
                wants_only_outcomes,
                wants_steps,
                ..wanted
            },
            report: Report { results, is_fresh, ..self.report.clone() },
        }))
    }
}

/// All runs of a call, by their trees.
#[derive(Default)]
pub(crate) struct RunLog<'a>(HashMap<Id, Vec<Rc<Run<'a>>>>);

/// The runs of one investigation.
pub(crate) struct Trials<'t, 'a> {
    executor: &'t mut dyn Executor<'a>,
    log: &'t mut RunLog<'a>,
    events: &'t dyn Events,
    stage: Option<Stage>,
    /// The commits that had runs before this investigation began.
    inherited: HashSet<Id>,
    /// Requests that a later stage is all but sure to make. They keep idle workers busy.
    backlog: Vec<Request<'a>>,
    /// It has a result that a later call can take from the cache.
    has_advanced: bool,
    accepts_remembered: bool,
    has_used_remembered: bool,
    /// Each state whose outcome was asked for, in that order.
    visits: Vec<Visit>,
    /// By the trees of the two sides.
    minimized: HashMap<(Id, Id), Rc<Narrowed>>,
}

#[derive(Clone, Copy)]
pub(crate) struct Visit {
    pub(crate) state: State,
    pub(crate) stage: Stage,
    pub(crate) seen: Seen,
}

impl<'t, 'a> Trials<'t, 'a> {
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
            accepts_remembered: false,
            has_used_remembered: false,
            visits: Vec::new(),
            minimized: HashMap::new(),
        }
    }

    pub(crate) fn emit(&self, event: Event) {
        self.events.emit(event);
    }

    pub(crate) fn secrets(&self) -> Option<&Secrets> {
        self.events.secrets()
    }

    pub(crate) fn visits(&self) -> &[Visit] {
        &self.visits
    }

    /// The trees that the searches ran, but for today's.
    pub(super) fn searched_trees(&self, today: State) -> HashSet<Id> {
        let is_searched = |it: &&Visit| matches!(it.stage, Stage::Bisect | Stage::BisectBranch);
        let trees = self.visits.iter().filter(is_searched).map(|visit| visit.state.tree);
        trees.filter(|&tree| tree != today.tree).collect()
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

    pub(crate) fn has_advanced(&self) -> bool {
        self.has_advanced
    }

    /// Whether an earlier investigation of this call may have left a result at this commit.
    pub(super) fn is_inherited(&self, commit: Id) -> bool {
        self.inherited.contains(&commit)
    }

    /// The next runs will probably be these, in this order.
    pub(crate) fn anticipate_runs(&mut self, mut requests: Vec<Request<'a>>) {
        requests.iter_mut().for_each(|request| request.must_be_fresh = !self.accepts_remembered);
        requests.extend(self.backlog.iter().cloned());
        self.executor.anticipate(requests);
    }

    /// The same, for those of the states that have no result yet.
    pub(crate) fn anticipate(
        &mut self,
        states: &[State],
        reproducer: &Reproducer<'a>,
        stage: Stage,
    ) {
        let mut requests = Vec::from_iter(states.iter().map(|&it| reproducer.request(it, stage)));
        requests.retain(|request| !self.has_run(request));
        self.anticipate_runs(requests);
    }

    /// It takes the place of the last one, and of the runs that were anticipated.
    pub(super) fn set_backlog(&mut self, requests: Vec<Request<'a>>) {
        self.backlog = requests;
        self.anticipate_runs(Vec::new());
    }

    pub(super) fn has_run(&self, request: &Request<'a>) -> bool {
        !self.runs_of(request).is_empty()
    }

    /// A new run.
    pub(crate) fn run(&mut self, mut request: Request<'a>) -> Result<Rc<Run<'a>>> {
        if self.stage.replace(request.purpose) != Some(request.purpose) {
            self.emit(Event::Stage(request.purpose));
        }
        if let Some(place) = self.backlog.iter().position(|it| it.is_like(&request)) {
            self.backlog.remove(place);
        }
        request.must_be_fresh = !self.accepts_remembered;
        let report = self.executor.execute(&request)?;
        self.has_used_remembered |= !report.is_fresh;
        self.has_advanced |= report.is_fresh && !request.must_be_fresh && report.is_worth_keeping();
        let run = Rc::new(Run { request, report });
        self.log.0.entry(run.request.state.tree).or_default().push(run.clone());
        Ok(run)
    }

    /// How the reproducer's first test does in a new run.
    pub(super) fn run_again(
        &mut self,
        request: Request<'a>,
        reproducer: &Reproducer,
    ) -> Result<Seen> {
        Ok(reproducer.classify(self.run(request)?.result()))
    }

    fn logged<'l>(&'l self, wanted: &'l Request) -> impl Iterator<Item = &'l Rc<Run<'a>>> {
        let runs = self.log.0.get(&wanted.state.tree).into_iter().flatten();
        runs.filter(|run| {
            (run.report.is_fresh || self.accepts_remembered) && run.has_setting_of(wanted)
        })
    }

    /// The runs so far of just this request.
    fn runs_of(&self, wanted: &Request<'a>) -> Vec<Rc<Run<'a>>> {
        let answer = |run: &Rc<Run<'a>>| {
            let hint = || run.as_hint_for(wanted).filter(|_| self.accepts_remembered);
            run.as_answer_to(wanted).or_else(hint)
        };
        let mut runs = Vec::from_iter(self.logged(wanted).filter_map(answer));
        // A run in company counts if it ended as a plain one did, or else if it passed.
        let plain = runs.iter().find(|run| !run.request.is_in_company);
        let usual = discriminant(plain.map_or(&TestResult::Passed, |run| run.result()));
        // Steps take time, so the same holds for a repeat that records them.
        let is_plain = |run: &Run| !run.request.is_in_company && !run.request.is_stepped_repeat();
        runs.retain(|run| is_plain(run) || discriminant(run.result()) == usual);
        runs
    }

    /// How the first test did in each run in company at this state, whether or not those count.
    pub(super) fn seen_in_company(&self, state: State, reproducer: &Reproducer<'a>) -> Vec<Seen> {
        let wanted = reproducer.request(state, Stage::Confirm);
        let runs = self.logged(&wanted).filter_map(|run| run.as_answer_to(&wanted));
        let runs = runs.filter(|run| run.request.is_in_company);
        runs.map(|run| reproducer.classify(run.result())).collect()
    }

    /// As [`Self::outcome`], at the state that a patch would lead to. The passing tests come along.
    pub(crate) fn outcome_of_patch(
        &mut self,
        state: State,
        reproducer: &Reproducer<'a>,
    ) -> Result<Seen> {
        let request = reproducer.request_in_company(state, Stage::CheckRevert);
        let is_new = !self.has_run(&request) && self.seen_in_company(state, reproducer).is_empty();
        if is_new && request.is_in_company && !reproducer.passing_tests.is_empty() {
            self.run(request)?;
        }
        self.outcome(state, reproducer, Stage::CheckRevert)
    }

    pub(crate) fn runs_at(&self, state: State, reproducer: &Reproducer<'a>) -> Vec<Rc<Run<'a>>> {
        self.runs_of(&reproducer.request(state, Stage::Bisect))
    }

    /// All runs of this call that had the test, whatever ran with it.
    pub(crate) fn runs_with(&self, state: State, test: &TestRun) -> Vec<Rc<Run<'a>>> {
        let runs = self.log.0.get(&state.tree).into_iter().flatten();
        let is_usual = |run: &&Rc<Run>| {
            let Request { hidden_files, is_without_probe, .. } = &run.request;
            run.report.is_fresh && hidden_files.is_empty() && !is_without_probe
        };
        runs.filter(is_usual).filter(|run| run.result_of(test).is_some()).cloned().collect()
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
        if count > runs.len() + 1 {
            self.anticipate_runs(vec![request.clone(); count - runs.len()]);
        }
        while runs.len() < count {
            runs.push(self.run(request.clone())?);
        }
        Ok(runs)
    }

    /// The first run at a state, which is made if there is none.
    pub(crate) fn first_run(
        &mut self,
        state: State,
        reproducer: &Reproducer<'a>,
        stage: Stage,
    ) -> Result<Rc<Run<'a>>> {
        Ok(self.sample(state, 1, reproducer, stage)?.swap_remove(0))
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
                None => {
                    let request = reproducer.request(state, stage);
                    self.anticipate_runs(vec![request.clone(); 2]);
                    runs.push(self.run(request)?);
                }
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
            let run = self.run(reproducer.request_for(tests, state, stage))?;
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

    /// Whether the compiler has said the same of a whole revision, at whatever line.
    pub(super) fn is_usual(&self, diagnostic: &Diagnostic) -> bool {
        let is_of_revision = |run: &&Rc<Run>| {
            !matches!(run.request.purpose, Stage::Minimize | Stage::CheckRevert | Stage::CheckPatch)
        };
        let runs = self.log.0.values().flatten().filter(is_of_revision);
        runs.flat_map(|run| &run.report.diagnostics).any(|it| it.message == diagnostic.message)
    }

    /// For when a test turns out to be slow, and not to hang.
    pub(crate) fn discard_time_outs(&mut self) {
        for runs in self.log.0.values_mut() {
            runs.retain(|run| run.report.had_full_time || !run.result().is_time_out());
        }
    }

    pub(super) fn minimized(&self, boundary: Boundary) -> Option<Rc<Narrowed>> {
        self.minimized.get(&(boundary.before.tree, boundary.after.tree)).cloned()
    }

    pub(super) fn keep_minimized(&mut self, boundary: Boundary, narrowed: Rc<Narrowed>) {
        self.minimized.insert((boundary.before.tree, boundary.after.tree), narrowed);
    }
}
