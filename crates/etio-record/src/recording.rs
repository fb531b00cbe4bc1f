//! The result of one run of the test command.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::PathBuf;
use std::time::Duration;

use etio_process::Ended;
use etio_runs::{Outcome, Runs, TestRun, Trace};
use etio_sandbox::Observed;
use serde::Deserialize;

use crate::exit_status;
use crate::mutation::MutantReport;
use crate::runtime_info::RuntimeInfo;
use crate::runtime_state::RuntimeState;
use crate::steps::{Stepping, Steps};

/// A test that is faster than this is unlikely to fail because the probe slows it down.
const MIN_MEASURED_MILLISECONDS: u64 = 20;

/// The tests of one run of the command, with their outcomes and coverage.
#[derive(Debug)]
pub struct Recording {
    pub runs: Runs,
    /// False if a runner died or was killed, so that later tests may not have run.
    pub is_complete: bool,
    /// The requested tests that a rerun did not try, because they need another launch.
    pub deferred: Vec<String>,
    /// Project code that ran from outside the checkout. Each entry is a phrase that follows "it
    /// ran".
    pub external_code: Vec<String>,
    /// For each test whose id does not identify what it checks, a key that does.
    pub case_keys: BTreeMap<String, String>,
    pub ended: Ended,
    pub mutant_results: Vec<MutantReport>,
    /// The steps of the test that [`Rerun::stepped`](crate::Rerun::stepped) names, if its probe
    /// could record them.
    pub steps: Option<Steps>,
    pub(crate) source: OutcomeSource,
    /// The runtimes whose test runners were seen.
    pub(crate) runtimes: Vec<&'static RuntimeInfo>,
    /// Whether some process had a probe that could record compiled code.
    pub(crate) was_probed: bool,
    pub(crate) runtime_state: RuntimeState,
    /// The coverage that belongs to no test.
    pub(crate) outside: Trace,
    /// Whether a process ended before it could report its lines. Its functions are still known.
    pub(crate) has_lost_lines: bool,
    /// Whether a probe could not instrument some of the project's code at all.
    pub(crate) has_unknown_lines: bool,
    pub metadata: RunMetadata,
}

/// What is needed to repeat a run, and to judge whether its result can be trusted.
#[derive(Debug, Default)]
pub struct RunMetadata {
    /// The project's compiled libraries that an interpreter loaded in a checkout, by absolute path.
    pub compiled: BTreeSet<PathBuf>,
    /// The seeds of the plugins that shuffled the tests, by option name.
    pub seeds: BTreeMap<String, String>,
    /// The directories and jars from which a JVM loaded the project's classes.
    pub class_path: BTreeSet<PathBuf>,
    /// A project file in whose place the tests imported an installed copy with different content.
    pub stale_copy: Option<String>,
    /// What the sandbox observed of the command.
    pub observed: Observed,
    /// The wall-clock time of the whole command.
    pub duration: Duration,
    /// In a timed rerun, the duration without the time spent waiting for a core.
    pub net_time: Option<Duration>,
    /// The net time of each test whose probe can measure it.
    pub net_times: HashMap<String, Duration>,
    /// Filled only in a rerun that counts lines.
    pub line_counts: Vec<LineCount>,
    /// The user's template for one test ran in place of the command.
    pub is_by_template: bool,
    /// Whether the user's build has no probe, so that each checkout gets an instrumented build.
    pub has_probe_build: bool,
    /// Whether the command measures its own coverage, so that the probe left the code
    /// uninstrumented.
    pub has_own_coverage: bool,
    /// For each failing test, the files outside the project that its stack passes through below the
    /// project's first frame. The outermost come first.
    pub library_frames: BTreeMap<String, Vec<PathBuf>>,
    /// In a rerun, the errors that each test expected, if its probe reports them.
    pub expected_errors: HashMap<String, Vec<ExpectedError>>,
    pub(crate) interpreter: Option<PathBuf>,
    /// The directories from which the interpreter imports.
    pub(crate) import_dirs: Vec<PathBuf>,
    /// For each process, the ids of its tests in order. This is empty if the probe does not
    /// distinguish processes.
    pub(crate) test_orders: Vec<Vec<String>>,
    /// The ids of tests that ended their process, although their outcome is a plain failure.
    pub(crate) fatal_failures: BTreeSet<String>,
}

/// An error that a test expected, and that was raised in the test's own code.
#[derive(Clone, Debug, Deserialize)]
pub struct ExpectedError {
    pub kind: String,
    pub message: String,
    pub file: String,
    /// The line that expects the error, and the line that raised it.
    pub lines: Vec<u32>,
}

/// How often a line ran in one part of a run. A line may have several counts.
#[derive(Clone, Debug)]
pub struct LineCount {
    /// The id of the test for which the line ran.
    pub test: Option<String>,
    pub file: String,
    pub function: String,
    pub line: u32,
    pub count: u64,
}

/// Where the list of tests and their outcomes came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum OutcomeSource {
    Runners,
    /// The command's [`Cases`](crate::Cases).
    Cases,
    /// No runner was seen, but an [`OutcomeReader`](crate::reader::OutcomeReader) found a report.
    Reports,
    /// No runner was seen, or no failing test explains why the command failed. The first test then
    /// stands for the whole command.
    ExitStatus,
}

/// The ways to run a test without coverage.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unrecorded {
    /// See [`Rerun::is_without_probe`](crate::Rerun::is_without_probe).
    OnlyOutcomes,
    /// See [`Rerun::is_without_probe`].
    WithoutProbe,
}

impl Recording {
    /// All tests in the order in which they ran, one process after the other.
    pub fn in_order(&self) -> Vec<&TestRun> {
        let positions: HashMap<_, _> =
            self.metadata.test_orders.iter().flatten().zip(0..).collect();
        let mut tests = Vec::from_iter(&self.runs.tests);
        tests.sort_by_key(|test| positions.get(&test.id));
        tests
    }

    /// The tests that ran before this one, within its own process if that is known. The list is
    /// empty if those tests could not be selected for a rerun.
    pub fn before(&self, id: &str) -> Vec<&TestRun> {
        if self.is_from_reports() {
            return Vec::new();
        }
        let test_order = self
            .metadata
            .test_orders
            .iter()
            .find(|test_order| test_order.iter().any(|it| it == id));
        let test_order = test_order.map(BTreeSet::from_iter);
        let earlier = self.in_order().into_iter().take_while(|test| test.id != id);
        earlier
            .filter(|test| {
                test_order.as_ref().is_none_or(|test_order| test_order.contains(&test.id))
            })
            .collect()
    }

    /// The covered lines of the project, by file, or `None` if the probe may have lost some. A
    /// called function counts as wholly covered if a process was killed, and also in compiled code,
    /// where the compiler may merge lines.
    pub fn lines_run(&self) -> Option<BTreeMap<PathBuf, BTreeSet<u32>>> {
        let is_lost = |test: &TestRun| match test.outcome {
            // A probe that could report before the crash has reported calls as well.
            Outcome::Crashed => test.trace.calls.is_empty(),
            Outcome::TimedOut => !self.may_be_compiled() || test.trace.calls.is_empty(),
            Outcome::Passed | Outcome::Skipped | Outcome::Failed => false,
        };
        // The command may fail because of a linter, which reads code without running it.
        let may_only_read =
            self.fails_after_its_tests() || self.has_no_runner() && !self.was_probed;
        if may_only_read
            || self.is_from_reports()
            || self.has_unknown_lines
            || self.runs.tests.iter().any(is_lost)
        {
            return None;
        }
        let tests = self.runs.tests.iter().map(|test| &test.trace);
        let traces = tests.chain(self.runs.setups.iter().map(|setup| &setup.trace));
        let mut by_function: HashMap<u32, BTreeSet<u32>> = HashMap::new();
        for trace in traces.chain([&self.outside]) {
            for line in &trace.lines {
                by_function.entry(line.function).or_default().insert(line.line);
            }
            for call in &trace.calls {
                by_function.entry(call.function).or_default();
            }
        }
        if self.has_lost_lines {
            for (function, _) in (0..).zip(&self.runs.functions) {
                by_function.entry(function).or_default();
            }
        }
        let mut by_file: BTreeMap<PathBuf, BTreeSet<u32>> = BTreeMap::new();
        for (function, mut lines) in by_function {
            let is_in_doubt = self.has_lost_lines && !self.runs.function(function).is_initializer;
            if self.may_be_compiled() || lines.is_empty() || is_in_doubt {
                let span = self.runs.function(function).span;
                lines.extend(span.first..=span.last);
            }
            by_file
                .entry(self.runs.file_of(function).path.clone().into())
                .or_default()
                .extend(lines);
        }
        Some(by_file)
    }

    /// Whether a build may stand between the sources and the tests. Such a build is worth keeping
    /// from one revision to the next, and one test that does not compile stops all of them.
    pub fn may_be_compiled(&self) -> bool {
        !self.has_probed_runner()
            || self.runtimes.iter().any(|runtime| (runtime.is_compiled)(&self.runtime_state))
    }

    /// How many tests have ended the process that they ran in.
    pub fn crashes(&self) -> usize {
        let crashed = self.runs.tests.iter().filter(|test| test.outcome == Outcome::Crashed);
        crashed.count() + self.metadata.fatal_failures.len()
    }

    /// How to check whether this test fails only because of instrumentation. Returns `None` if that
    /// is impossible or not worth checking.
    pub fn way_to_run_unrecorded(&self, test: &TestRun) -> Option<Unrecorded> {
        if !self.has_probed_runner() {
            return None;
        }
        if self.runtimes.iter().all(|runtime| runtime.can_run_unrecorded) {
            return Some(Unrecorded::OnlyOutcomes);
        }
        // A compiled-in probe only costs time and stack space, and a run without it may need a new
        // build. If the instrumented build is etio's own, the user's run has already failed without
        // it.
        let may_be_affected = match test.outcome {
            Outcome::Crashed => true,
            Outcome::Failed => test.milliseconds >= MIN_MEASURED_MILLISECONDS,
            Outcome::Passed | Outcome::Skipped | Outcome::TimedOut => false,
        };
        (may_be_affected && self.was_probed && !self.metadata.has_probe_build)
            .then_some(Unrecorded::WithoutProbe)
    }

    /// Whether a run at full speed can measure the time of each test.
    pub fn can_time_tests(&self) -> bool {
        let can_run_unrecorded = self.runtimes.iter().all(|it| it.can_run_unrecorded);
        self.has_probed_runner() && can_run_unrecorded || self.source == OutcomeSource::Cases
    }

    /// Whether a run with coverage needs a different build from a run without.
    pub fn has_compiled_probe(&self) -> bool {
        self.was_probed || self.has_probed_runner() && self.may_be_compiled()
    }

    /// Whether the probe reports a program that is older than its sources.
    pub fn knows_stale_programs(&self) -> bool {
        !self.has_probed_runner() || self.runtimes.iter().any(|it| it.knows_stale_programs)
    }

    /// Whether the probe can run mutants.
    pub fn supports_mutation(&self) -> bool {
        self.has_probed_runner() && self.runtimes.iter().any(|it| it.supports_mutation)
    }

    /// How the probe can record the steps of a test.
    pub fn stepping(&self) -> Stepping {
        let runtimes = self.runtimes.iter().filter(|_| self.has_probed_runner());
        runtimes.map(|runtime| runtime.stepping).max().unwrap_or(Stepping::Never)
    }

    /// Whether the whole command counts as the first test, judged by its exit status.
    pub fn has_no_runner(&self) -> bool {
        self.source == OutcomeSource::ExitStatus
    }

    /// Whether a runner was seen and none of its tests failed, but the command still did.
    pub fn fails_after_its_tests(&self) -> bool {
        self.has_no_runner() && !self.runtimes.is_empty()
    }

    /// Whether the outcomes come from the command's own report, so that no test has coverage.
    pub fn is_from_reports(&self) -> bool {
        self.source == OutcomeSource::Reports
    }

    /// Whether no probe sees the individual tests. The files read, the builds and the time are then
    /// known only for the whole launch.
    pub fn lacks_per_test_data(&self) -> bool {
        self.has_no_runner() || self.is_from_reports()
    }

    /// This happens if the command checks more than its runner's tests, or has tests that no probe
    /// sees.
    pub(crate) fn fails_with_no_failing_test(&self) -> bool {
        exit_status::outcome(self.ended.status).is_failure()
            && !self.runs.tests.is_empty()
            && self.runs.failing().next().is_none()
    }

    pub(crate) fn has_runner_of(&self, runtime: &RuntimeInfo) -> bool {
        self.runtimes.contains(&runtime)
    }

    pub(crate) fn has_probed_runner(&self) -> bool {
        self.source == OutcomeSource::Runners && !self.runtimes.is_empty()
    }
}
