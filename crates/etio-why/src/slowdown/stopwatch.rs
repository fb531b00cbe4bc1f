//! Times two states in turn, each in a checkout of its own, and never both at once.
//!
//! A state's first run in a checkout builds it and fills its caches, so that one is not timed. Timed
//! runs record no lines or calls.
//!
//! Each run starts from the user's ignored files, home directory and so on. If the sides write different
//! files there, one of them may have found a cache that the other lacks. From then on, each keeps what
//! its runs leave.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use etio_core::Watcher;
use etio_git::{Id, Scratch};
use etio_runs::TestRun;

use super::statistics::Pair;
use crate::Stage;
use crate::error::Result;
use crate::executor::{Measured, Report, Request, Sandboxed, Suite, Testbed, TimeLimit};
use crate::history::State;

/// What is timed.
#[derive(Clone)]
pub(super) struct Workload<'a> {
    pub(super) tests: Vec<&'a TestRun>,
    /// The time is that of the command which runs these tests, and not the sum of their own.
    pub(super) is_command: bool,
    /// All tests of a timed run, if others must run too.
    pub(super) company: Option<Vec<&'a TestRun>>,
}

#[derive(Clone, Copy)]
pub(super) enum Side {
    Before,
    After,
}

pub(super) struct Stopwatch<'a> {
    suite: &'a Suite<'a>,
    /// By side. The second is made once today's tree has run in the first.
    workers: Vec<Worker<'a>>,
    is_swapped: bool,
    /// Whether timed runs have the probe in them, although it then records nothing.
    pub(super) keeps_probe: bool,
    /// A file that one side of a pair wrote and the other did not, and that may be of a cache.
    pub(super) uneven_file: Option<PathBuf>,
    /// Whether timed runs find what earlier ones left. `None` until there is a need to try that.
    keeps_leftovers: Option<bool>,
    random: fastrand::Rng,
}

struct Worker<'a> {
    executor: Sandboxed<'a>,
    /// The tree that is ready to be timed.
    warm: Option<Id>,
    /// What the first run of that tree wrote among the user's ignored files.
    written: BTreeSet<PathBuf>,
    /// What it wrote outside the project.
    outside: BTreeSet<PathBuf>,
    /// Those of the latter that a second run reads, once that has been tried.
    reused: Option<BTreeSet<PathBuf>>,
}

impl<'a> Worker<'a> {
    fn new(executor: Sandboxed<'a>) -> Self {
        Self {
            executor,
            warm: None,
            written: BTreeSet::new(),
            outside: BTreeSet::new(),
            reused: None,
        }
    }
}

/// What one run showed.
pub(super) struct Run {
    pub(super) report: Report,
    /// The seconds of each test that passed.
    passed: HashMap<String, f64>,
}

impl Run {
    fn new(report: Report, tests: &[&TestRun]) -> Self {
        let seconds = |id: &String| report.measured.seconds.get(id).copied().unwrap_or_default();
        let passed = tests.iter().zip(&report.results).filter(|(_, result)| result.is_pass());
        let passed = passed.map(|(test, _)| (test.id.clone(), seconds(&test.id))).collect();
        Self { report, passed }
    }

    pub(super) fn measured(&self) -> Arc<Measured> {
        self.report.measured.clone()
    }

    pub(super) fn passes(&self, test: &TestRun) -> bool {
        self.passed.contains_key(&test.id)
    }

    pub(super) fn passes_all(&self, tests: &[&TestRun]) -> bool {
        tests.iter().all(|test| self.passes(test))
    }
}

impl Workload<'_> {
    /// `None` unless all its tests pass on both sides.
    pub(super) fn times(&self, [before, after]: &[Run; 2]) -> Option<Pair> {
        let seconds = |run: &Run| {
            let sum: Option<f64> = self.tests.iter().map(|test| run.passed.get(&test.id)).sum();
            if self.is_command { sum.and(run.report.measured.command_seconds) } else { sum }
        };
        Some(Pair { before: seconds(before)?, after: seconds(after)? })
    }
}

/// Each once, in their order.
pub(super) fn tests_of<'w, 'a: 'w>(
    workloads: impl Iterator<Item = &'w Workload<'a>>,
) -> Vec<&'a TestRun> {
    let mut seen = HashSet::new();
    workloads.flat_map(|it| &it.tests).copied().filter(|test| seen.insert(&test.id)).collect()
}

impl<'a> Stopwatch<'a> {
    /// The first run must be one of today's tree, on the side [`Side::After`].
    pub(super) fn new(suite: &'a Suite<'a>, testbed: Testbed) -> Self {
        let workers = vec![Worker::new(Sandboxed::new(suite, testbed))];
        let keeps_probe = suite.recording.can_time_tests();
        Self {
            suite,
            workers,
            is_swapped: false,
            keeps_probe,
            uneven_file: None,
            keeps_leftovers: None,
            random: fastrand::Rng::with_seed(1),
        }
    }

    pub(super) fn testbed(&self) -> &Testbed {
        &self.workers[0].executor.testbed
    }

    pub(super) fn scratch(&self) -> &Scratch {
        &self.testbed().scratch
    }

    /// With the sides in each other's checkouts, a difference between those cannot pass for a slowdown
    /// a second time.
    pub(super) fn set_swapped(&mut self, is_swapped: bool) {
        self.is_swapped = is_swapped;
    }

    /// What the runs so far suggest is then tried with each side in the other checkout.
    pub(super) fn swap(&mut self) {
        self.is_swapped = !self.is_swapped;
    }

    /// A run under the probe, which tells each test's result and its calls.
    pub(super) fn count(
        &mut self,
        side: Side,
        state: State,
        tests: &[&'a TestRun],
        stage: Stage,
    ) -> Result<Run> {
        self.run_with_probe(side, &request(state, tests, stage))
    }

    /// The same, with all the time that the user allows a test.
    pub(super) fn count_patiently(
        &mut self,
        side: Side,
        state: State,
        tests: &[&'a TestRun],
        stage: Stage,
    ) -> Result<Run> {
        let request = Request { time_limit: TimeLimit::Full, ..request(state, tests, stage) };
        self.run_with_probe(side, &request)
    }

    fn run_with_probe(&mut self, side: Side, request: &Request<'a>) -> Result<Run> {
        let run = self.run(side, request)?;
        if self.suite.recording.has_compiled_probe() {
            // A timed run needs another build.
            self.worker(side)?.warm = None;
        }
        Ok(run)
    }

    /// A run that makes the state ready to be timed.
    pub(super) fn warm_up(
        &mut self,
        side: Side,
        state: State,
        tests: &[&'a TestRun],
        stage: Stage,
    ) -> Result<Run> {
        self.run(side, &self.at_full_speed(request(state, tests, stage)))
    }

    /// A run without these ignored files of the user's, in a checkout of its own.
    pub(super) fn run_without(
        &mut self,
        hidden_files: &[PathBuf],
        state: State,
        tests: &[&'a TestRun],
    ) -> Result<Run> {
        let hidden_files = hidden_files.to_vec();
        let request = Request { hidden_files, ..request(state, tests, Stage::Time) };
        let request = self.at_full_speed(request);
        Ok(Run::new(self.workers[0].executor.run(&request)?, tests))
    }

    fn at_full_speed(&self, request: Request<'a>) -> Request<'a> {
        Request { wants_only_outcomes: true, is_without_probe: !self.keeps_probe, ..request }
    }

    /// One run of the state before and one of that after, in random order.
    pub(super) fn run_both(
        &mut self,
        [before, after]: [State; 2],
        tests: &[&'a TestRun],
        stage: Stage,
    ) -> Result<[Run; 2]> {
        let turns = [(Side::Before, before), (Side::After, after)];
        for (side, state) in turns {
            if self.worker(side)?.warm != Some(state.tree) {
                self.warm_up(side, state, tests, stage)?;
            }
        }
        if self.keeps_leftovers.is_none() {
            let (one, other) = (&self.workers[0].written, &self.workers[1].written);
            self.uneven_file = one.symmetric_difference(other).next().cloned();
            let mut is_uneven = self.uneven_file.is_some();
            if !is_uneven {
                let [before, after] = self.caches_outside(turns, tests, stage)?;
                // With as many on each side, both have started cold.
                is_uneven = before.len() != after.len();
                // If it is the newer side that was warm, the user's own runs are spared that work too.
                self.uneven_file = after.into_iter().next().filter(|_| before.is_empty());
            }
            if is_uneven {
                self.keeps_leftovers = Some(true);
                let runs = self.run_in_turn(turns, tests, stage)?;
                if runs.iter().all(|run| run.passes_all(tests)) {
                    return Ok(runs);
                }
                // The command may not bear its own leftovers.
                self.keeps_leftovers = Some(false);
            }
        }
        self.run_in_turn(turns, tests, stage)
    }

    /// For each side: the files outside the project that it alone wrote, and that its next run would
    /// read. Any others are logs or scratch files.
    fn caches_outside(
        &mut self,
        turns: [(Side, State); 2],
        tests: &[&'a TestRun],
        stage: Stage,
    ) -> Result<[Vec<PathBuf>; 2]> {
        let mut caches = [Vec::new(), Vec::new()];
        for (place, (side, state)) in turns.into_iter().enumerate() {
            let of_other = self.worker(turns[1 - place].0)?.outside.clone();
            let again = self.at_full_speed(request(state, tests, stage));
            let worker = self.worker(side)?;
            let is_log = |path: &&PathBuf| path.extension() == Some("log".as_ref());
            if worker.reused.is_none()
                && !worker.outside.difference(&of_other).all(|it| is_log(&it))
            {
                worker.executor.keeps_leftovers = true;
                worker.reused = Some(worker.executor.run(&again)?.written_files.reused);
            }
            caches[place]
                .extend(worker.reused.iter().flat_map(|it| it.difference(&of_other)).cloned());
        }
        Ok(caches)
    }

    fn run_in_turn(
        &mut self,
        mut turns: [(Side, State); 2],
        tests: &[&'a TestRun],
        stage: Stage,
    ) -> Result<[Run; 2]> {
        let is_reversed = self.random.bool();
        if is_reversed {
            turns.reverse();
        }
        let mut run = |(side, state)| {
            let timed = Request { is_timed: true, ..request(state, tests, stage) };
            self.run(side, &self.at_full_speed(timed))
        };
        let (first, second) = (run(turns[0])?, run(turns[1])?);
        Ok(if is_reversed { [second, first] } else { [first, second] })
    }

    pub(super) fn time(
        &mut self,
        states: [State; 2],
        workload: &Workload<'a>,
        stage: Stage,
    ) -> Result<Option<Pair>> {
        Ok(self.time_with_command(states, workload, stage)?[0])
    }

    /// The times of the workload, and those of the whole command that ran it.
    pub(super) fn time_with_command(
        &mut self,
        states: [State; 2],
        workload: &Workload<'a>,
        stage: Stage,
    ) -> Result<[Option<Pair>; 2]> {
        let tests = workload.company.as_ref().unwrap_or(&workload.tests);
        let runs = self.run_both(states, tests, stage)?;
        let times = workload.times(&runs);
        if let Some(Pair { before, after }) = times {
            self.suite.monitor.detail(&format!("timed: {before:.4} s before, {after:.4} s after"));
        }
        Ok([times, Workload { is_command: true, ..workload.clone() }.times(&runs)])
    }

    fn run(&mut self, side: Side, request: &Request<'a>) -> Result<Run> {
        let keeps_leftovers = request.is_timed && self.keeps_leftovers == Some(true);
        let worker = self.worker(side)?;
        worker.executor.keeps_leftovers = keeps_leftovers;
        let report = worker.executor.run(request)?;
        if !request.is_timed {
            let state = &worker.executor.testbed.initial_state;
            let is_among_ignored =
                |path: &&PathBuf| path.ancestors().any(|dir| state.supplies(dir));
            worker.written =
                report.written_files.inside.iter().filter(is_among_ignored).cloned().collect();
            (worker.outside, worker.reused) = (report.written_files.outside.clone(), None);
        }
        worker.warm = Some(request.state.tree);
        Ok(Run::new(report, &request.tests))
    }

    fn worker(&mut self, side: Side) -> Result<&mut Worker<'a>> {
        let place = usize::from(matches!(side, Side::Before) != self.is_swapped);
        if place == self.workers.len() {
            let executor = self.workers[0].executor.sibling()?;
            self.workers.push(Worker::new(executor));
        }
        Ok(&mut self.workers[place])
    }
}

fn request<'a>(state: State, tests: &[&'a TestRun], stage: Stage) -> Request<'a> {
    let usual = Request::new(state, tests.to_vec(), stage);
    Request { is_measured: true, time_limit: TimeLimit::Usual, ..usual }
}
