//! Combines the events of all processes of a launch into one [`Recording`].
//!
//! A *token* identifies one execution of a test. Child processes inherit it in `ETIO_TEST`, so that
//! their coverage can be credited to that test.

mod tables;

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use etio_core::counted;
use etio_process::Ended;
use etio_runs::{CallForm, Failure, Function, Outcome, Setup, SetupKind, TestRun, Trace};
use rustc_hash::{FxHashMap, FxHashSet};

use self::tables::Numbering;
pub(crate) use self::tables::Tables;
use crate::detail;
use crate::events::{Event, EventReader, ReportedFailure, TestEnd, TestStart};
use crate::journal::Journal;
use crate::mutation::MutantReport;
use crate::recording::{LineCount, OutcomeSource, Recording, RunMetadata};
use crate::registry::Registry;
use crate::runtime_info::RuntimeInfo;
use crate::runtime_state::RuntimeState;
use crate::sources::Diagnostics;
use crate::steps::Steps;

const NOT_RUN: &str = "did not run";
const LATER_NOT_RUN: &str = ", so later tests did not run";

#[derive(Default)]
pub(crate) struct Aggregator {
    registry: Registry,
    pub(crate) tables: Tables,
    processes: BTreeMap<String, Process>,
    pub(crate) selected: FxHashSet<String>,
    tests_by_id: FxHashMap<String, usize>,
    tests_by_token: FxHashMap<String, usize>,
    loads_by_file: FxHashMap<u32, usize>,
    child_coverage: Vec<(String, Trace)>,
    /// Each count comes with the token of its test, which may not have ended yet.
    line_counts: Vec<(String, LineCount)>,
    /// The runtimes whose test runners were seen.
    runtimes: Vec<&'static RuntimeInfo>,
    pub(crate) runtime_state: RuntimeState,
    /// As in [`Recording::was_probed`].
    pub(crate) was_probed: bool,
    case_keys: BTreeMap<String, String>,
    external_code: BTreeSet<String>,
    pub(crate) mutant_results: Vec<MutantReport>,
    pub(crate) steps: Option<Steps>,
    metadata: RunMetadata,
    /// Whether a process died during a test, or a runner aborted.
    has_crash: bool,
    has_unknown_lines: bool,
    /// The number of tests carried over from earlier launches. These come first in the runs.
    carried: usize,
    planned: u64,
    last_event: Option<Instant>,
}

/// What is known about one process of the launch.
#[derive(Default)]
struct Process {
    functions: Numbering,
    fixtures: FxHashMap<u32, u32>,
    /// The process id, which is known only for a test runner.
    pid: Option<i32>,
    test: Option<Running>,
    /// The ids of the tests that the process has finished, in order.
    test_order: Vec<String>,
    ran_for_test: bool,
    /// Whether the process has coverage that it has not yet reported.
    is_tracing: bool,
    /// Project files of which the process imported an outdated installed copy, each with advice.
    stale_copies: Vec<(String, String)>,
}

/// A test that has begun and not yet ended.
pub(crate) struct Running {
    pub(crate) start: TestStart,
    pub(crate) began: Instant,
    /// The time limit that the test exceeded, once it has been asked to stop.
    pub(crate) asked_to_stop: Option<Duration>,
}

impl Aggregator {
    pub(crate) fn new<'a>(
        selected: impl Iterator<Item = &'a str>,
        form: CallForm,
        registry: Registry,
    ) -> Self {
        let mut tables = Tables::default();
        tables.runs.calls = form;
        Self {
            selected: selected.map(str::to_owned).collect(),
            tables,
            registry,
            ..Self::default()
        }
    }

    /// Starts from `earlier`, for a launch that runs the tests which a crash kept from running.
    pub(crate) fn resuming(earlier: &Recording, registry: Registry) -> Self {
        let mut runs = earlier.runs.clone();
        runs.warnings.retain(|text| !text.ends_with(NOT_RUN));
        runs.warnings.iter_mut().for_each(|text| *text = text.replace(LATER_NOT_RUN, ""));
        let loads = runs.setups.iter().zip(0..).filter_map(|(setup, index)| match setup.kind {
            SetupKind::Load(file) => Some((file, index)),
            SetupKind::Fixture(_) => None,
        });
        Self {
            loads_by_file: loads.collect(),
            tests_by_id: runs.tests.iter().map(|test| test.id.clone()).zip(0..).collect(),
            carried: runs.tests.len(),
            runtimes: earlier.runtimes.clone(),
            runtime_state: earlier.runtime_state.clone(),
            was_probed: earlier.was_probed,
            case_keys: earlier.case_keys.clone(),
            metadata: RunMetadata {
                seeds: earlier.metadata.seeds.clone(),
                class_path: earlier.metadata.class_path.clone(),
                test_orders: earlier.metadata.test_orders.clone(),
                fatal_failures: earlier.metadata.fatal_failures.clone(),
                ..RunMetadata::default()
            },
            tables: Tables::of(runs),
            registry,
            ..Self::default()
        }
    }

    /// The number of tests that have finished in this launch.
    pub(crate) fn finished(&self) -> u64 {
        (self.tables.runs.tests.len() - self.carried) as u64
    }

    pub(crate) fn planned(&self) -> Option<u64> {
        (self.planned > 0).then(|| self.planned.max(self.finished()))
    }

    pub(crate) fn running(&mut self) -> impl Iterator<Item = (i32, &mut Running)> {
        self.processes.values_mut().filter_map(|process| process.pid.zip(process.test.as_mut()))
    }

    /// Whether a runner is alive, and no event has arrived for this long.
    pub(crate) fn is_silent_for(&self, time: Duration, is_alive: impl Fn(i32) -> bool) -> bool {
        self.last_event.is_some_and(|last| last.elapsed() > time)
            && self.processes.values().filter_map(|process| process.pid).any(is_alive)
    }

    pub(crate) fn warn(&mut self, text: String) {
        self.tables.warn(text);
    }

    pub(crate) fn record_runner(&mut self, runtime: &'static RuntimeInfo) {
        if !self.runtimes.contains(&runtime) {
            self.runtimes.push(runtime);
        }
    }

    pub(crate) fn saw_runner(&self) -> bool {
        !self.runtimes.is_empty()
    }

    /// Whether a runner was seen that passes test tokens to its child processes.
    pub(crate) fn saw_runner_with_tokens(&self) -> bool {
        self.processes.values().any(|process| process.pid.is_some())
    }

    /// The id of the finished test that had this token.
    pub(crate) fn test_with(&self, token: &str) -> Option<&str> {
        Some(&self.tables.runs.tests[*self.tests_by_token.get(token)?].id)
    }

    pub(crate) fn has_timed_out(&self) -> bool {
        self.tables.runs.tests.iter().any(|test| test.outcome == Outcome::TimedOut)
    }

    pub(crate) fn add_diagnostics(&mut self, diagnostics: Diagnostics) {
        diagnostics.warnings.into_iter().for_each(|text| self.warn(text));
        self.external_code.extend(diagnostics.external_code);
        self.metadata.class_path.extend(diagnostics.class_path);
    }

    /// Adds a fixture and returns its index. Here and in the next two methods, the trace must
    /// already use the function numbers of [`Self::tables`].
    pub(crate) fn add_fixture(&mut self, name: String, trace: Trace) -> u32 {
        self.tables.runs.setups.push(Setup { kind: SetupKind::Fixture(name), trace });
        self.tables.runs.setups.len() as u32 - 1
    }

    pub(crate) fn add_child_coverage(&mut self, token: String, trace: Trace) {
        self.child_coverage.push((token, trace));
    }

    pub(crate) fn add_finished(&mut self, mut test: TestRun, token: String) {
        test.trace.add_lines(test.stack().to_vec());
        self.add_test(test, token);
    }

    /// Records that a process died in this test, so that its later tests did not run.
    pub(crate) fn record_crash(&mut self, id: &str) {
        self.warn_of_crash(id);
        self.has_crash = true;
    }

    /// Records a test that failed in an ordinary way, but also ended its process.
    pub(crate) fn record_fatal_failure(&mut self, id: &str) {
        self.record_crash(id);
        self.metadata.fatal_failures.insert(id.to_owned());
    }

    /// Records the order in which one process ran its tests.
    pub(crate) fn add_test_order(&mut self, ids: Vec<String>) {
        self.metadata.test_orders.push(ids);
    }

    fn warn_of_crash(&mut self, id: &str) {
        self.warn(format!("the process died in {id}; the tests that finished before are kept"));
    }

    pub(crate) fn handle_event(&mut self, name: &str, event: Event) {
        self.last_event = Some(Instant::now());
        let (name, mut process) = self.processes.remove_entry(name).unwrap_or_else(|| {
            (name.to_owned(), Process { functions: self.inherited_by(name), ..Process::default() })
        });
        self.apply(&mut process, event);
        self.processes.insert(name, process);
    }

    /// A forked process keeps the function numbers of its nearest ancestor that has reported any.
    fn inherited_by(&self, name: &str) -> Numbering {
        let mut ancestors = name.rmatch_indices('+').map(|(end, _)| &name[..end]);
        let parent = ancestors.find_map(|ancestor| self.processes.get(ancestor));
        parent.map(|parent| parent.functions.clone()).unwrap_or_default()
    }

    fn apply(&mut self, process: &mut Process, event: Event) {
        match event {
            Event::RunnerBegan { pid, runtime } => {
                process.pid = Some(pid);
                let known = self.registry.infos().filter(|info| info.name == runtime);
                known.for_each(|info| self.record_runner(info));
            }
            Event::RunnerFailed { error } => {
                self.warn(format!("the test runner aborted{LATER_NOT_RUN}: {error}"));
                self.has_crash = true;
            }
            // Each worker of a parallel run plans the whole suite.
            Event::Planned { tests } => self.planned = self.planned.max(tests),
            Event::TestFile { path } => drop(self.tables.test_file(path)),
            Event::TestBegan(start) => {
                process.test = Some(Running { start, began: Instant::now(), asked_to_stop: None });
            }
            Event::TestEnded(end) => self.end_test(process, end),
            Event::Function { number, name, span, is_initializer } => {
                let function =
                    Function { is_initializer, ..Function::new(name, self.tables.span(span)) };
                process.functions.0.insert(number, self.tables.function(function));
            }
            Event::Fixture { number, name, trace } if !trace.lines.is_empty() => {
                let setup = self.add_fixture(name, process.functions.trace(trace));
                process.fixtures.insert(number, setup);
            }
            Event::Fixture { .. } => {}
            Event::Loaded { loads } => {
                for (function, trace) in loads {
                    if let Some(function) = process.functions.function(function) {
                        self.add_load(function, process.functions.trace(trace));
                    }
                }
            }
            Event::TracingBegan {} => process.is_tracing = true,
            Event::OwnCoverage {} => self.metadata.has_own_coverage = true,
            Event::LinesUnknown {} => self.has_unknown_lines = true,
            Event::ChildCoverage { token, trace } => {
                process.ran_for_test |= !token.is_empty();
                process.is_tracing = false;
                self.add_child_coverage(token, process.functions.trace(trace));
            }
            Event::Counted { token, lines } => {
                for (function, line, count) in lines {
                    let Some(function) = process.functions.function(function) else { continue };
                    let runs = &self.tables.runs;
                    let file = runs.file_of(function).path.clone();
                    let function = runs.function(function).name.clone();
                    let counted = LineCount { test: None, file, function, line, count };
                    self.line_counts.push((token.clone(), counted));
                }
            }
            Event::Case { id, text } => drop(self.case_keys.insert(id, text)),
            Event::ExternalCode { path } => {
                self.external_code.insert(format!("{path} from your working tree"));
            }
            Event::StaleCopy { path, advice } => process.stale_copies.push((path, advice)),
            Event::Compiled { path } => drop(self.metadata.compiled.insert(path)),
            Event::Versions { versions } => self.tables.runs.versions.extend(versions),
            Event::Interpreter { program, directories } => {
                self.metadata.interpreter = Some(program);
                self.metadata.import_dirs = directories;
            }
            Event::Seed { option, value } => drop(self.metadata.seeds.insert(option, value)),
            Event::MutantReport(mutant_results) => self.mutant_results.push(mutant_results),
            // A runner may report steps twice under one id, once for its own work around the test.
            // The longer list is the test's.
            Event::Stepped(steps) => {
                let both =
                    self.steps.take().into_iter().chain(steps.is_well_formed().then_some(steps));
                self.steps = both.max_by_key(|it| it.steps.len());
            }
            Event::Warning { text } => self.warn(text),
        }
    }

    /// Records what ran while a file was loaded. Every process loads the file again, but its calls
    /// count only once. On the JVM, each class of a file is loaded separately.
    pub(crate) fn add_load(&mut self, initializer: u32, trace: Trace) {
        let file = self.tables.runs.function(initializer).span.file;
        let form = self.tables.runs.calls;
        let setups = &mut self.tables.runs.setups;
        match self.loads_by_file.get(&file) {
            Some(&setup)
                if setups[setup].trace.calls.iter().any(|it| it.function == initializer) =>
            {
                setups[setup].trace.add_lines(trace.lines);
            }
            Some(&setup) => setups[setup].trace.join(trace, form),
            None => {
                self.loads_by_file.insert(file, setups.len());
                setups.push(Setup { kind: SetupKind::Load(file), trace });
            }
        }
    }

    fn end_test(&mut self, process: &mut Process, end: TestEnd) {
        let Some(Running { start, began, asked_to_stop }) = process.test.take() else { return };
        let was_selected = end.outcome == Outcome::Passed && self.selected.contains(&start.id);
        if start.is_loading && !end.outcome.is_failure() && !was_selected {
            if process.is_tracing {
                self.add_child_coverage(String::new(), process.functions.trace(end.trace));
            }
            return;
        }
        process.test_order.push(start.id.clone());
        let mut test = TestRun::new(&start.id, end.outcome);
        test.milliseconds = began.elapsed().as_millis() as u64;
        if let Some(nanoseconds) = end.nanoseconds {
            let time = self.metadata.net_times.entry(test.id.clone()).or_default();
            *time += Duration::from_nanos(nanoseconds);
        }
        test.setups = end
            .fixtures
            .iter()
            .filter_map(|number| process.fixtures.get(number))
            .copied()
            .collect();
        test.setups.sort_unstable();
        test.trace = process.functions.trace(end.trace);
        if !end.expected_errors.is_empty() {
            self.metadata.expected_errors.insert(start.id.clone(), end.expected_errors);
        }
        if let Some(ReportedFailure { failure, libraries }) = end.failure {
            self.metadata.library_frames.insert(start.id.clone(), libraries);
            test.failure =
                Some(Failure { stack: process.functions.lines(failure.stack), ..failure });
        }
        if test.outcome == Outcome::TimedOut {
            let limit = asked_to_stop.unwrap_or_default();
            test.failure = Some(Failure::timeout(limit, test.stack().to_vec()));
        }
        // A shared fixture or an import may have run these lines on the test's behalf.
        test.trace.add_lines(test.stack().to_vec());
        test.definition = start.definition.map(|range| self.tables.span(range));
        test.file = start.file.filter(|path| !path.is_empty()).map(|path| self.tables.file(path));
        if test.file.is_none() {
            self.mark_unloadable_test_file(&test);
        }
        self.add_test(test, start.token);
    }

    /// A runner that fails to load a test file may not name the file, so it is taken from the first
    /// frame of the stack.
    fn mark_unloadable_test_file(&mut self, test: &TestRun) {
        if let Some(frame) = test.stack().first() {
            let file = self.tables.runs.function(frame.function).span.file;
            let file = &mut self.tables.runs.files[file as usize];
            // This rule is wider than `Purpose::Test`, because a runner has tried to load the file,
            // and names such as `conftest.py` and `testcart.py` must count.
            file.holds_tests |= file.path.contains("test");
        }
    }

    /// Adds a test, or merges it with an earlier one of the same id, in which case a failure wins.
    /// An id comes twice when several workers fail to load the same file, or when a teardown fails
    /// after its test.
    fn add_test(&mut self, mut test: TestRun, token: String) {
        let form = self.tables.runs.calls;
        let tests = &mut self.tables.runs.tests;
        detail::reduce(&mut test.trace, form);
        let index = *self.tests_by_id.entry(test.id.clone()).or_insert(tests.len());
        match tests.get_mut(index) {
            None => tests.push(test),
            Some(_) if index < self.carried => return,
            Some(earlier) if test.outcome.is_failure() && !earlier.outcome.is_failure() => {
                earlier.trace.join(test.trace, form);
                earlier.outcome = test.outcome;
                earlier.failure = test.failure;
            }
            // A runner may run one test in several configurations, which cover different lines.
            Some(earlier) => {
                earlier.trace.add_lines(test.trace.lines);
                if earlier.outcome == Outcome::Skipped {
                    earlier.outcome = test.outcome;
                }
            }
        }
        if !token.is_empty() {
            self.tests_by_token.insert(token, index);
        }
    }

    /// Ends each test whose process died. Returns whether all planned tests have run.
    fn end_unfinished(
        &mut self,
        processes: &mut BTreeMap<String, Process>,
        event_reader: &EventReader,
        ended: &Ended,
    ) -> bool {
        let mut is_complete = true;
        for (name, process) in processes {
            let Some(running) = &process.test else { continue };
            let end = end_after_crash(running, Journal::read(&event_reader.journal(name)), ended);
            let id = running.start.id.clone();
            self.end_test(process, end);
            self.warn_of_crash(&id);
            is_complete &= self.finished() >= self.planned;
        }
        if !is_complete {
            let missed = counted((self.planned - self.finished()) as usize, "test");
            self.warn(format!("{missed} {NOT_RUN}"));
        }
        is_complete
    }

    /// Warns if the tests imported an outdated installed copy of a project file. A wrapper or the
    /// runner may import such a copy for its own use, so it counts only in a test process, and only
    /// if the project's own file did not run.
    fn warn_of_stale_copy(&mut self, processes: &BTreeMap<String, Process>) {
        let runs = &mut self.tables.runs;
        let in_tests = processes.values().filter(|it| it.pid.is_some() || it.ran_for_test);
        let is_unused =
            |(path, _): &&(String, String)| !runs.files.iter().any(|file| file.path == *path);
        if let Some((path, advice)) = in_tests.flat_map(|it| &it.stale_copies).find(is_unused) {
            let copy = format!("an installed copy of {path} that is out of date");
            runs.warnings.push(format!("the tests import {copy}, which is not recorded; {advice}"));
            self.external_code.insert(copy);
            self.metadata.stale_copy = Some(path.clone());
        }
    }

    /// Adds the coverage of child processes to their tests. Returns the coverage that belongs to no
    /// test.
    fn merge_child_coverage(&mut self) -> Trace {
        let runs = &mut self.tables.runs;
        let mut outside = Trace::default();
        for (token, trace) in self.child_coverage.drain(..) {
            match self.tests_by_token.get(&token) {
                Some(&test) => runs.tests[test].trace.join(trace, runs.calls),
                None => outside.join(trace, runs.calls),
            }
        }
        for (token, counted) in self.line_counts.drain(..) {
            let test = self.tests_by_token.get(&token).map(|&test| runs.tests[test].id.clone());
            self.metadata.line_counts.push(LineCount { test, ..counted });
        }
        let tests = runs.tests.iter_mut();
        let setups = runs.setups.iter_mut();
        for trace in tests.map(|it| &mut it.trace).chain(setups.map(|it| &mut it.trace)) {
            detail::reduce(trace, runs.calls);
        }
        detail::reduce(&mut outside, runs.calls);
        outside
    }

    pub(crate) fn finish(
        mut self,
        event_reader: &EventReader,
        ended: Ended,
        max_contexts: usize,
    ) -> Recording {
        let mut processes = std::mem::take(&mut self.processes);
        let is_complete = self.end_unfinished(&mut processes, event_reader, &ended);
        let outside = self.merge_child_coverage();
        let runs = &mut self.tables.runs;
        if processes.values().filter(|process| process.pid.is_some()).count() > 1 {
            // The order in which workers finish is random, and the result must not depend on it.
            runs.tests.sort_by(|a, b| a.id.cmp(&b.id));
        }
        runs.warnings.extend(detail::warning(runs, max_contexts));
        self.warn_of_stale_copy(&processes);
        let has_lost_lines = processes.values().any(|process| process.is_tracing);
        let test_orders = processes.into_values().map(|process| process.test_order);
        self.metadata.test_orders.extend(test_orders.filter(|test_order| !test_order.is_empty()));
        Recording {
            runs: self.tables.runs,
            is_complete: is_complete && !self.has_crash,
            deferred: Vec::new(),
            external_code: self.external_code.into_iter().collect(),
            case_keys: self.case_keys,
            ended,
            source: OutcomeSource::Runners,
            runtimes: self.runtimes,
            was_probed: self.was_probed,
            runtime_state: self.runtime_state,
            mutant_results: self.mutant_results,
            steps: self.steps,
            outside,
            has_lost_lines,
            has_unknown_lines: self.has_unknown_lines,
            metadata: self.metadata,
        }
    }
}

/// Makes up the end event that a test could not report, because its process died.
fn end_after_crash(test: &Running, journal: Journal, ended: &Ended) -> TestEnd {
    let outcome = if test.asked_to_stop.is_some() { Outcome::TimedOut } else { Outcome::Crashed };
    let message = format!("the process died, and the command ended with {}", ended.status);
    let failure = Failure::crash(&message, Vec::from_iter(journal.last));
    let trace = Trace { lines: journal.lines, calls: Vec::new() };
    let failure = ReportedFailure { failure, libraries: Vec::new() };
    TestEnd {
        outcome,
        failure: Some(failure),
        expected_errors: Vec::new(),
        fixtures: Vec::new(),
        nanoseconds: None,
        trace,
    }
}
