//! Times two states alternately, each in its own checkout, and never both at once.
//!
//! A state's first run in a checkout builds it and fills its caches, so that run is not timed.
//! Timed runs record no coverage.
//!
//! Each run starts from the user's ignored files, home directory and so on. If the sides write
//! different files there, one of them may have found a cache that the other lacks. From then on,
//! each side keeps the files that its runs write.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use etio_core::Watcher;
use etio_git::{Id, Scratch};
use etio_runs::TestRun;

use super::statistics::TimePair;
use crate::error::Result;
use crate::events::Stage;
use crate::executor::{Measurements, Report, Request, Suite, TestWorkspace, TimeLimit, Worker};
use crate::side::Side;
use crate::state::TreeState;

/// What is timed.
#[derive(Clone)]
pub(super) struct Workload<'a> {
    pub(super) tests: Vec<&'a TestRun>,
    /// The time is that of the whole command that runs these tests, and not the sum of their own
    /// times.
    pub(super) is_command: bool,
    /// All tests of a timed run, if other tests must run too.
    pub(super) run_with: Option<Vec<&'a TestRun>>,
}

pub(super) struct Stopwatch<'a> {
    suite: &'a Suite<'a>,
    /// One worker for each side. The second is created once the working tree has run in the first.
    workers: Vec<TimedWorker<'a>>,
    is_swapped: bool,
    /// Whether the probe is loaded in timed runs, although it then records nothing.
    pub(super) keeps_probe: bool,
    /// A file that only one side of a pair wrote, and that may belong to a cache.
    pub(super) uneven_file: Option<PathBuf>,
    /// Whether timed runs see the files that earlier runs wrote. `None` until that needs to be
    /// decided.
    keeps_written_files: Option<bool>,
    random: fastrand::Rng,
}

struct TimedWorker<'a> {
    executor: Worker<'a>,
    /// The tree that is ready to be timed.
    warm: Option<Id>,
    /// What the first run of that tree wrote among the user's ignored files.
    written: BTreeSet<PathBuf>,
    /// What that run wrote outside the project.
    outside: BTreeSet<PathBuf>,
    /// The files in `outside` that a second run reads, once that has been tested.
    reused: Option<BTreeSet<PathBuf>>,
}

impl<'a> TimedWorker<'a> {
    fn new(executor: Worker<'a>) -> Self {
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
pub(super) struct TimedRun {
    pub(super) report: Report,
    /// The seconds of each test that passed.
    passed: HashMap<String, f64>,
}

impl TimedRun {
    fn new(report: Report, tests: &[&TestRun]) -> Self {
        let seconds = |id: &String| report.measured.seconds.get(id).copied().unwrap_or_default();
        let passed = tests.iter().zip(&report.results).filter(|(_, result)| result.is_pass());
        let passed = passed.map(|(test, _)| (test.id.clone(), seconds(&test.id))).collect();
        Self { report, passed }
    }

    pub(super) fn measured(&self) -> Arc<Measurements> {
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
    pub(super) fn times(&self, [before, after]: &[TimedRun; 2]) -> Option<TimePair> {
        let seconds = |run: &TimedRun| {
            let sum: Option<f64> = self.tests.iter().map(|test| run.passed.get(&test.id)).sum();
            if self.is_command { sum.and(run.report.measured.command_seconds) } else { sum }
        };
        Some(TimePair { before: seconds(before)?, after: seconds(after)? })
    }
}

/// The tests of all workloads, in order and without duplicates.
pub(super) fn tests_of<'w, 'a: 'w>(
    workloads: impl Iterator<Item = &'w Workload<'a>>,
) -> Vec<&'a TestRun> {
    let mut seen = HashSet::new();
    workloads.flat_map(|it| &it.tests).copied().filter(|test| seen.insert(&test.id)).collect()
}

impl<'a> Stopwatch<'a> {
    /// The first run must be of the working tree, on the side [`Side::After`].
    pub(super) fn new(suite: &'a Suite<'a>, workspace: TestWorkspace) -> Self {
        let workers = vec![TimedWorker::new(Worker::new(suite, workspace))];
        let keeps_probe = suite.recording.can_time_tests();
        Self {
            suite,
            workers,
            is_swapped: false,
            keeps_probe,
            uneven_file: None,
            keeps_written_files: None,
            random: fastrand::Rng::with_seed(1),
        }
    }

    pub(super) fn workspace(&self) -> &TestWorkspace {
        &self.workers[0].executor.workspace
    }

    pub(super) fn scratch(&self) -> &Scratch {
        &self.workspace().scratch
    }

    /// Sets whether the sides use each other's checkouts. After a swap, a difference between the
    /// checkouts cannot look like a slowdown a second time.
    pub(super) fn set_swapped(&mut self, is_swapped: bool) {
        self.is_swapped = is_swapped;
    }

    /// Swaps the checkouts, so that what the runs so far suggest is checked the other way round.
    pub(super) fn swap(&mut self) {
        self.is_swapped = !self.is_swapped;
    }

    /// An instrumented run, which reports each test's result and counts its calls.
    pub(super) fn count(
        &mut self,
        side: Side,
        state: TreeState,
        tests: &[&'a TestRun],
        stage: Stage,
    ) -> Result<TimedRun> {
        self.run_with_probe(side, &request(state, tests, stage))
    }

    /// Like [`Self::count`], with the whole time that the user allows for a test.
    pub(super) fn count_with_full_time(
        &mut self,
        side: Side,
        state: TreeState,
        tests: &[&'a TestRun],
        stage: Stage,
    ) -> Result<TimedRun> {
        let request = Request { time_limit: TimeLimit::Full, ..request(state, tests, stage) };
        self.run_with_probe(side, &request)
    }

    fn run_with_probe(&mut self, side: Side, request: &Request<'a>) -> Result<TimedRun> {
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
        state: TreeState,
        tests: &[&'a TestRun],
        stage: Stage,
    ) -> Result<TimedRun> {
        self.run(side, &self.at_full_speed(request(state, tests, stage)))
    }

    /// A run without these ignored files, in a separate checkout.
    pub(super) fn run_without(
        &mut self,
        hidden_files: &[PathBuf],
        state: TreeState,
        tests: &[&'a TestRun],
    ) -> Result<TimedRun> {
        let hidden_files = hidden_files.to_vec();
        let request = Request { hidden_files, ..request(state, tests, Stage::Time) };
        let request = self.at_full_speed(request);
        Ok(TimedRun::new(self.workers[0].executor.run(&request)?, tests))
    }

    fn at_full_speed(&self, request: Request<'a>) -> Request<'a> {
        Request { wants_only_outcomes: true, is_without_probe: !self.keeps_probe, ..request }
    }

    /// One run of each state, in random order.
    pub(super) fn run_both(
        &mut self,
        [before, after]: [TreeState; 2],
        tests: &[&'a TestRun],
        stage: Stage,
    ) -> Result<[TimedRun; 2]> {
        let turns = [(Side::Before, before), (Side::After, after)];
        for (side, state) in turns {
            if self.worker(side)?.warm != Some(state.tree) {
                self.warm_up(side, state, tests, stage)?;
            }
        }
        if self.keeps_written_files.is_none() {
            let one = &self.workers[0].written;
            let other = &self.workers[1].written;
            self.uneven_file = one.symmetric_difference(other).next().cloned();
            let mut is_uneven = self.uneven_file.is_some();
            if !is_uneven {
                let [before, after] = self.caches_outside(turns, tests, stage)?;
                // If both sides wrote equally many, both started with a cold cache.
                is_uneven = before.len() != after.len();
                // If only the newer side had a warm cache, the user's own runs skip that work too.
                self.uneven_file = after.into_iter().next().filter(|_| before.is_empty());
            }
            if is_uneven {
                self.keeps_written_files = Some(true);
                let runs = self.run_in_turn(turns, tests, stage)?;
                if runs.iter().all(|run| run.passes_all(tests)) {
                    return Ok(runs);
                }
                // The command may fail on the files that its own earlier runs left.
                self.keeps_written_files = Some(false);
            }
        }
        self.run_in_turn(turns, tests, stage)
    }

    /// For each side: the files outside the project that only it wrote, and that its next run would
    /// read. All other files are logs or temporary files.
    fn caches_outside(
        &mut self,
        turns: [(Side, TreeState); 2],
        tests: &[&'a TestRun],
        stage: Stage,
    ) -> Result<[Vec<PathBuf>; 2]> {
        let mut caches = [Vec::new(), Vec::new()];
        for (index, (side, state)) in turns.into_iter().enumerate() {
            let of_other = self.worker(turns[1 - index].0)?.outside.clone();
            let again = self.at_full_speed(request(state, tests, stage));
            let worker = self.worker(side)?;
            let is_log = |path: &&PathBuf| path.extension() == Some("log".as_ref());
            if worker.reused.is_none()
                && !worker.outside.difference(&of_other).all(|it| is_log(&it))
            {
                worker.executor.keeps_written_files = true;
                worker.reused = Some(worker.executor.run(&again)?.written_files.reused);
            }
            caches[index]
                .extend(worker.reused.iter().flat_map(|it| it.difference(&of_other)).cloned());
        }
        Ok(caches)
    }

    fn run_in_turn(
        &mut self,
        mut turns: [(Side, TreeState); 2],
        tests: &[&'a TestRun],
        stage: Stage,
    ) -> Result<[TimedRun; 2]> {
        let is_reversed = self.random.bool();
        if is_reversed {
            turns.reverse();
        }
        let mut run = |(side, state)| {
            let timed = Request { is_timed: true, ..request(state, tests, stage) };
            self.run(side, &self.at_full_speed(timed))
        };
        let first = run(turns[0])?;
        let second = run(turns[1])?;
        Ok(if is_reversed { [second, first] } else { [first, second] })
    }

    pub(super) fn time(
        &mut self,
        states: [TreeState; 2],
        workload: &Workload<'a>,
        stage: Stage,
    ) -> Result<Option<TimePair>> {
        Ok(self.time_with_command(states, workload, stage)?[0])
    }

    /// The times of the workload, and those of the whole command that ran it.
    pub(super) fn time_with_command(
        &mut self,
        states: [TreeState; 2],
        workload: &Workload<'a>,
        stage: Stage,
    ) -> Result<[Option<TimePair>; 2]> {
        let tests = workload.run_with.as_ref().unwrap_or(&workload.tests);
        let runs = self.run_both(states, tests, stage)?;
        let times = workload.times(&runs);
        if let Some(TimePair { before, after }) = times {
            self.suite.monitor.detail(&format!("timed: {before:.4} s before, {after:.4} s after"));
        }
        Ok([times, Workload { is_command: true, ..workload.clone() }.times(&runs)])
    }

    fn run(&mut self, side: Side, request: &Request<'a>) -> Result<TimedRun> {
        let keeps_written_files = request.is_timed && self.keeps_written_files == Some(true);
        let worker = self.worker(side)?;
        worker.executor.keeps_written_files = keeps_written_files;
        let report = worker.executor.run(request)?;
        if !request.is_timed {
            let state = &worker.executor.workspace.initial_state;
            let is_among_ignored =
                |path: &&PathBuf| path.ancestors().any(|dir| state.supplies(dir));
            worker.written =
                report.written_files.inside.iter().filter(is_among_ignored).cloned().collect();
            worker.outside = report.written_files.outside.clone();
            worker.reused = None;
        }
        worker.warm = Some(request.state.tree);
        Ok(TimedRun::new(report, &request.tests))
    }

    fn worker(&mut self, side: Side) -> Result<&mut TimedWorker<'a>> {
        let index = usize::from(matches!(side, Side::Before) != self.is_swapped);
        if index == self.workers.len() {
            let executor = self.workers[0].executor.sibling()?;
            self.workers.push(TimedWorker::new(executor));
        }
        Ok(&mut self.workers[index])
    }
}

fn request<'a>(state: TreeState, tests: &[&'a TestRun], stage: Stage) -> Request<'a> {
    let usual = Request::new(state, tests.to_vec(), stage);
    Request { is_measured: true, time_limit: TimeLimit::Usual, ..usual }
}
