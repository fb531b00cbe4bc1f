//! Puts the events of many processes together into runs.

mod tables;

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use etio_core::counted;
use etio_process::Ended;
use etio_runs::{CallForm, Failure, Function, Outcome, Setup, SetupKind, TestRun, Trace};
use rustc_hash::{FxHashMap, FxHashSet};

use self::tables::Numbering;
pub(crate) use self::tables::Tables;
use crate::events::{Beginning, Ending, Event, Inbox, ReportedFailure};
use crate::journal::Journal;
use crate::memory::Memory;
use crate::recording::{Circumstances, Recording, Source};
use crate::runtime::Runtime;
use crate::runtimes::runtimes;
use crate::sources::Remarks;
use crate::{LineCount, Steps, Tried, detail};

const NOT_RUN: &str = "did not run";
const LATER_NOT_RUN: &str = ", so later tests did not run";

#[derive(Default)]
pub(crate) struct Assembly {
    pub(crate) tables: Tables,
    processes: BTreeMap<String, Process>,
    pub(crate) selected: FxHashSet<String>,
    tests_by_id: FxHashMap<String, usize>,
    tests_by_token: FxHashMap<String, usize>,
    loads_by_file: FxHashMap<u32, usize>,
    help: Vec<(String, Trace)>,
    /// Each with the token of its test, which may not have ended yet.
    line_counts: Vec<(String, LineCount)>,
    /// Those whose runners were seen.
    runtimes: Vec<&'static dyn Runtime>,
    pub(crate) memory: Memory,
    /// As in [`Recording::was_probed`].
    pub(crate) was_probed: bool,
    cases: BTreeMap<String, String>,
    strays: BTreeSet<String>,
    pub(crate) tried: Vec<Tried>,
    pub(crate) steps: Option<Steps>,
    circumstances: Circumstances,
    /// A process of a compiled runtime died in a test.
    has_casualty: bool,
    has_unknown_lines: bool,
    /// How many tests are from earlier launches. They come first.
    carried: usize,
    planned: u64,
    last_event: Option<Instant>,
}

#[derive(Default)]
struct Process {
    functions: Numbering,
    setups: FxHashMap<u32, u32>,
    /// Known once it has been a runner.
    pid: Option<i32>,
    test: Option<Running>,
    /// The tests that it has finished.
    lane: Vec<String>,
    has_helped: bool,
    /// It holds lines that it has not reported.
    is_tracing: bool,
    /// Each with advice.
    stale_copies: Vec<(String, String)>,
}

pub(crate) struct Running {
    pub(crate) beginning: Beginning,
    pub(crate) began: Instant,
    /// The limit that it ran past.
    pub(crate) asked_to_stop: Option<Duration>,
}

impl Assembly {
    pub(crate) fn new<'a>(selected: impl Iterator<Item = &'a str>, form: CallForm) -> Self {
        let mut tables = Tables::default();
        tables.runs.calls = form;
        Self { selected: selected.map(str::to_owned).collect(), tables, ..Self::default() }
    }

    /// For a launch that runs the tests which a crash kept out of `earlier`.
    pub(crate) fn continuing(earlier: &Recording) -> Self {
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
            memory: earlier.memory.clone(),
            was_probed: earlier.was_probed,
            cases: earlier.cases.clone(),
            circumstances: Circumstances {
                seeds: earlier.circumstances.seeds.clone(),
                class_path: earlier.circumstances.class_path.clone(),
                lanes: earlier.circumstances.lanes.clone(),
                fatal_failures: earlier.circumstances.fatal_failures.clone(),
                ..Circumstances::default()
            },
            tables: Tables::of(runs),
            ..Self::default()
        }
    }

    /// In this launch.
    pub(crate) fn finished(&self) -> u64 {
        (self.tables.runs.tests.len() - self.carried) as u64
    }

    pub(crate) fn planned(&self) -> Option<u64> {
        (self.planned > 0).then(|| self.planned.max(self.finished()))
    }

    pub(crate) fn running(&mut self) -> impl Iterator<Item = (i32, &mut Running)> {
        self.processes.values_mut().filter_map(|process| process.pid.zip(process.test.as_mut()))
    }

    /// Whether a runner lives and has said nothing for this long.
    pub(crate) fn is_silent_for(&self, time: Duration, is_alive: impl Fn(i32) -> bool) -> bool {
        self.last_event.is_some_and(|last| last.elapsed() > time)
            && self.processes.values().filter_map(|process| process.pid).any(is_alive)
    }

    pub(crate) fn warn(&mut self, text: String) {
        self.tables.warn(text);
    }

    pub(crate) fn note_runner(&mut self, runtime: &'static dyn Runtime) {
        if !self.runtimes.contains(&runtime) {
            self.runtimes.push(runtime);
        }
    }

    pub(crate) fn saw_runner(&self) -> bool {
        !self.runtimes.is_empty()
    }

    /// Whether a runner was seen that tells its child processes which test they work for.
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

    pub(crate) fn heed(&mut self, remarks: Remarks) {
        remarks.warnings.into_iter().for_each(|text| self.warn(text));
        self.strays.extend(remarks.strays);
        self.circumstances.class_path.extend(remarks.class_path);
    }

    /// The functions of this trace and the next three have the shared numbers.
    pub(crate) fn add_fixture(&mut self, name: String, trace: Trace) -> u32 {
        self.tables.runs.setups.push(Setup { kind: SetupKind::Fixture(name), trace });
        self.tables.runs.setups.len() as u32 - 1
    }

    pub(crate) fn add_help(&mut self, token: String, trace: Trace) {
        self.help.push((token, trace));
    }

    pub(crate) fn add_finished(&mut self, mut test: TestRun, token: String) {
        test.trace.add_lines(test.stack().to_vec());
        self.add_test(test, token);
    }

    /// Whatever the process would have run next did not run.
    pub(crate) fn note_death(&mut self, id: &str) {
        self.warn_of_death(id);
        self.has_casualty = true;
    }

    /// For a test that failed in a usual way, and took its process with it.
    pub(crate) fn note_fatal_failure(&mut self, id: &str) {
        self.note_death(id);
        self.circumstances.fatal_failures.insert(id.to_owned());
    }

    /// The tests that one process ran, in their order.
    pub(crate) fn add_lane(&mut self, ids: Vec<String>) {
        self.circumstances.lanes.push(ids);
    }

    fn warn_of_death(&mut self, id: &str) {
        self.warn(format!("the process died in {id}; the tests that finished before are kept"));
    }

    pub(crate) fn take(&mut self, name: &str, event: Event) {
        self.last_event = Some(Instant::now());
        let (name, mut process) = self.processes.remove_entry(name).unwrap_or_else(|| {
            (name.to_owned(), Process { functions: self.inherited_by(name), ..Process::default() })
        });
        self.apply(&mut process, event);
        self.processes.insert(name, process);
    }

    /// A fork goes on with the numbers of its nearest ancestor that reported any.
    fn inherited_by(&self, name: &str) -> Numbering {
        let mut ancestors = name.rmatch_indices('+').map(|(end, _)| &name[..end]);
        let parent = ancestors.find_map(|ancestor| self.processes.get(ancestor));
        parent.map(|parent| parent.functions.clone()).unwrap_or_default()
    }

    fn apply(&mut self, process: &mut Process, event: Event) {
        match event {
            Event::RunnerBegan { pid, runtime } => {
                process.pid = Some(pid);
                runtimes()
                    .filter(|it| it.facts().name == runtime)
                    .for_each(|it| self.note_runner(it));
            }
            Event::RunnerFailed { error } => {
                self.warn(format!("the runner broke off{LATER_NOT_RUN}: {error}"));
                self.has_casualty = true;
            }
            // Each worker of a parallel run plans the whole suite.
            Event::Planned { tests } => self.planned = self.planned.max(tests),
            Event::TestFile { path } => drop(self.tables.test_file(path)),
            Event::TestBegan(beginning) => {
                process.test =
                    Some(Running { beginning, began: Instant::now(), asked_to_stop: None });
            }
            Event::TestEnded(ending) => self.end_test(process, ending),
            Event::Function { number, name, span, is_initializer } => {
                let function =
                    Function { is_initializer, ..Function::new(name, self.tables.span(span)) };
                process.functions.0.insert(number, self.tables.function(function));
            }
            Event::Setup { number, name, trace } if !trace.lines.is_empty() => {
                let setup = self.add_fixture(name, process.functions.trace(trace));
                process.setups.insert(number, setup);
            }
            Event::Setup { .. } => {}
            Event::Loaded { loads } => {
                for (function, trace) in loads {
                    if let Some(function) = process.functions.function(function) {
                        self.add_load(function, process.functions.trace(trace));
                    }
                }
            }
            Event::TracingBegan {} => process.is_tracing = true,
            Event::OwnCoverage {} => self.circumstances.has_own_coverage = true,
            Event::LinesUnknown {} => self.has_unknown_lines = true,
            Event::Helped { token, trace } => {
                process.has_helped |= !token.is_empty();
                process.is_tracing = false;
                self.add_help(token, process.functions.trace(trace));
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
            Event::Case { id, text } => drop(self.cases.insert(id, text)),
            Event::Stray { path } => drop(self.strays.insert(format!("{path} from your own tree"))),
            Event::StaleCopy { path, advice } => process.stale_copies.push((path, advice)),
            Event::Compiled { path } => drop(self.circumstances.compiled.insert(path)),
            Event::Versions { versions } => self.tables.runs.versions.extend(versions),
            Event::Interpreter { program, directories } => {
                self.circumstances.interpreter = Some(program);
                self.circumstances.import_dirs = directories;
            }
            Event::Seed { option, value } => drop(self.circumstances.seeds.insert(option, value)),
            Event::Tried(tried) => self.tried.push(tried),
            // A runner may also begin the test's id for what it does around the test.
            Event::Stepped(steps) => {
                let both =
                    self.steps.take().into_iter().chain(steps.is_well_formed().then_some(steps));
                self.steps = both.max_by_key(|it| it.steps.len());
            }
            Event::Warning { text } => self.warn(text),
        }
    }

    /// Every process loads a file anew, but its calls count once. Each class of a file loads apart.
    pub(crate) fn add_load(&mut self, initializer: u32, trace: Trace) {
        let file = self.tables.runs.function(initializer).span.file;
        let (form, setups) = (self.tables.runs.calls, &mut self.tables.runs.setups);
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

    fn end_test(&mut self, process: &mut Process, ending: Ending) {
        let Some(Running { beginning, began, asked_to_stop }) = process.test.take() else { return };
        let was_asked_for =
            ending.outcome == Outcome::Passed && self.selected.contains(&beginning.id);
        if beginning.is_loading && !ending.outcome.is_failure() && !was_asked_for {
            if process.is_tracing {
                self.add_help(String::new(), process.functions.trace(ending.trace));
            }
            return;
        }
        process.lane.push(beginning.id.clone());
        let mut test = TestRun::new(&beginning.id, ending.outcome);
        test.milliseconds = began.elapsed().as_millis() as u64;
        if let Some(nanoseconds) = ending.nanoseconds {
            let time = self.circumstances.net_times.entry(test.id.clone()).or_default();
            *time += Duration::from_nanos(nanoseconds);
        }
        test.setups =
            ending.setups.iter().filter_map(|own| process.setups.get(own)).copied().collect();
        test.setups.sort_unstable();
        test.trace = process.functions.trace(ending.trace);
        if let Some(ReportedFailure { failure, libraries }) = ending.failure {
            self.circumstances.library_frames.insert(beginning.id.clone(), libraries);
            test.failure =
                Some(Failure { stack: process.functions.lines(failure.stack), ..failure });
        }
        if test.outcome == Outcome::TimedOut {
            let limit = asked_to_stop.unwrap_or_default();
            test.failure = Some(Failure::timeout(limit, test.stack().to_vec()));
        }
        // A shared fixture or an import may have run these lines on the test's behalf.
        test.trace.add_lines(test.stack().to_vec());
        test.definition = beginning.definition.map(|place| self.tables.span(place));
        test.file =
            beginning.file.filter(|path| !path.is_empty()).map(|path| self.tables.file(path));
        if test.file.is_none() {
            self.mark_unloadable_test_file(&test);
        }
        self.add_test(test, beginning.token);
    }

    /// A runner that fails to load its tests may not say from where. The stack's first frame does.
    fn mark_unloadable_test_file(&mut self, test: &TestRun) {
        if let Some(frame) = test.stack().first() {
            let file = self.tables.runs.function(frame.function).span.file;
            let file = &mut self.tables.runs.files[file as usize];
            file.holds_tests |= file.path.contains("test");
        }
    }

    /// An id comes twice when each worker fails to load the same file, and when a
    /// tear-down fails after its test. A failure is what stands.
    fn add_test(&mut self, mut test: TestRun, token: String) {
        let (form, tests) = (self.tables.runs.calls, &mut self.tables.runs.tests);
        detail::reduce(&mut test.trace, form);
        let index = *self.tests_by_id.entry(test.id.clone()).or_insert(tests.len());
        match tests.get_mut(index) {
            None => tests.push(test),
            Some(_) if index < self.carried => return,
            Some(earlier) if test.outcome.is_failure() && !earlier.outcome.is_failure() => {
                earlier.trace.join(test.trace, form);
                (earlier.outcome, earlier.failure) = (test.outcome, test.failure);
            }
            // A runner may run one test in several settings, and each may run other lines.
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

    /// Ends each test whose process died, and tells whether all that were planned have run.
    fn end_unfinished(
        &mut self,
        processes: &mut BTreeMap<String, Process>,
        inbox: &Inbox,
        ended: &Ended,
    ) -> bool {
        let mut is_whole = true;
        for (name, process) in processes {
            let Some(running) = &process.test else { continue };
            let ending = ending_after_death(running, Journal::read(&inbox.journal(name)), ended);
            let id = running.beginning.id.clone();
            self.end_test(process, ending);
            self.warn_of_death(&id);
            is_whole &= self.finished() >= self.planned;
        }
        if !is_whole {
            let missed = counted((self.planned - self.finished()) as usize, "test");
            self.warn(format!("{missed} {NOT_RUN}"));
        }
        is_whole
    }

    /// A wrapper may import an installed release of the project for itself. So may the runner,
    /// while the tests use the project's own.
    fn warn_of_stale_copy(&mut self, processes: &BTreeMap<String, Process>) {
        let runs = &mut self.tables.runs;
        let in_tests = processes.values().filter(|it| it.pid.is_some() || it.has_helped);
        let is_unused =
            |(path, _): &&(String, String)| !runs.files.iter().any(|file| file.path == *path);
        if let Some((path, advice)) = in_tests.flat_map(|it| &it.stale_copies).find(is_unused) {
            let copy = format!("an installed copy of {path} that is out of date");
            runs.warnings.push(format!("the tests import {copy}, which is not recorded; {advice}"));
            self.strays.insert(copy);
            self.circumstances.stale_copy = Some(path.clone());
        }
    }

    /// Gives each test what other processes ran for it, and returns what ran for none.
    fn join_help(&mut self) -> Trace {
        let (runs, mut outside) = (&mut self.tables.runs, Trace::default());
        for (token, trace) in self.help.drain(..) {
            match self.tests_by_token.get(&token) {
                Some(&test) => runs.tests[test].trace.join(trace, runs.calls),
                None => outside.join(trace, runs.calls),
            }
        }
        for (token, counted) in self.line_counts.drain(..) {
            let test = self.tests_by_token.get(&token).map(|&test| runs.tests[test].id.clone());
            self.circumstances.line_counts.push(LineCount { test, ..counted });
        }
        let (tests, setups) = (runs.tests.iter_mut(), runs.setups.iter_mut());
        for trace in tests.map(|it| &mut it.trace).chain(setups.map(|it| &mut it.trace)) {
            detail::reduce(trace, runs.calls);
        }
        detail::reduce(&mut outside, runs.calls);
        outside
    }

    pub(crate) fn finish(mut self, inbox: &Inbox, ended: Ended, most_contexts: usize) -> Recording {
        let mut processes = std::mem::take(&mut self.processes);
        let is_whole = self.end_unfinished(&mut processes, inbox, &ended);
        let outside = self.join_help();
        let runs = &mut self.tables.runs;
        if processes.values().filter(|process| process.pid.is_some()).count() > 1 {
            // Which worker finished first is chance.
            runs.tests.sort_by(|a, b| a.id.cmp(&b.id));
        }
        runs.warnings.extend(detail::warning(runs, most_contexts));
        self.warn_of_stale_copy(&processes);
        let has_lost_lines = processes.values().any(|process| process.is_tracing);
        let lanes = processes.into_values().map(|process| process.lane);
        self.circumstances.lanes.extend(lanes.filter(|lane| !lane.is_empty()));
        Recording {
            runs: self.tables.runs,
            is_whole: is_whole && !self.has_casualty,
            deferred: Vec::new(),
            strays: self.strays.into_iter().collect(),
            cases: self.cases,
            ended,
            source: Source::Runners,
            runtimes: self.runtimes,
            was_probed: self.was_probed,
            memory: self.memory,
            tried: self.tried,
            steps: self.steps,
            outside,
            has_lost_lines,
            has_unknown_lines: self.has_unknown_lines,
            circumstances: self.circumstances,
        }
    }
}

/// The ending that a test could not report, because its process died.
fn ending_after_death(test: &Running, journal: Journal, ended: &Ended) -> Ending {
    let outcome = if test.asked_to_stop.is_some() { Outcome::TimedOut } else { Outcome::Crashed };
    let message = format!("the process died, and the command ended with {}", ended.status);
    let failure = Failure::crash(&message, Vec::from_iter(journal.last));
    let trace = Trace { lines: journal.lines, calls: Vec::new() };
    let failure = ReportedFailure { failure, libraries: Vec::new() };
    Ending { outcome, failure: Some(failure), setups: Vec::new(), nanoseconds: None, trace }
}
