//! What one run of the command showed, and a request to run some of it again.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::PathBuf;
use std::time::Duration;

use etio_process::Ended;
use etio_runs::{Outcome, Runs, TestRun, Trace};
use etio_sandbox::Observed;

use crate::memory::Memory;
use crate::runtime::Runtime;
use crate::runtimes::runtimes;
use crate::{Checkout, Stepping, Steps, Trial, Tried, exit_status};

/// A test that is quicker than this hardly fails for the time that it takes.
const MIN_MEASURED_MILLISECONDS: u64 = 20;

#[derive(Debug)]
pub struct Recording {
    pub runs: Runs,
    /// False if a runner died or was killed, so that later tests may not have run.
    pub is_whole: bool,
    /// The tests of a rerun that it did not try, since they need another launch.
    pub deferred: Vec<String>,
    /// The project's code that ran from outside its root, each as words to follow "it ran".
    pub strays: Vec<String>,
    /// For a test whose id does not say what it checks, a text that is equal if that is.
    pub cases: BTreeMap<String, String>,
    pub ended: Ended,
    pub tried: Vec<Tried>,
    /// Of the test that [`Rerun::stepped`] names, if its probe could record them.
    pub steps: Option<Steps>,
    pub(crate) source: Source,
    /// Those whose runners were seen.
    pub(crate) runtimes: Vec<&'static dyn Runtime>,
    /// Some process had a probe in it that could have recorded compiled code.
    pub(crate) was_probed: bool,
    pub(crate) memory: Memory,
    /// What ran for no test.
    pub(crate) outside: Trace,
    /// A process ended before it could tell which lines it ran. Its functions are known all the same.
    pub(crate) has_lost_lines: bool,
    /// A probe could not follow some of the project's code at all.
    pub(crate) has_unknown_lines: bool,
    pub circumstances: Circumstances,
}

/// What it takes to repeat a run, and to trust it.
#[derive(Debug, Default)]
pub struct Circumstances {
    /// The project's compiled libraries that an interpreter loaded in a checkout, by absolute path.
    pub compiled: BTreeSet<PathBuf>,
    /// Of the plugins that shuffled the tests, by the names of their options.
    pub seeds: BTreeMap<String, String>,
    /// The directories and jars from which a JVM took the project's classes.
    pub class_path: BTreeSet<PathBuf>,
    /// A file of the project, in whose place the tests imported an installed copy that differs.
    pub stale_copy: Option<String>,
    /// What a sandbox saw the command try.
    pub observed: Observed,
    /// From the start of the command to its end.
    pub duration: Duration,
    /// For a timed rerun: the same, less the time in which it only waited for a core.
    pub net_time: Option<Duration>,
    /// The like for each test whose probe has a clock.
    pub net_times: HashMap<String, Duration>,
    /// For a rerun that counts lines.
    pub line_counts: Vec<LineCount>,
    /// The user's template for one test ran in place of the command.
    pub is_by_template: bool,
    /// The user's build has no probe in it, so each checkout gets a build that has.
    pub has_probe_build: bool,
    /// The command measures its own coverage, so the probe has left the code as it is.
    pub has_own_coverage: bool,
    /// For each failing test: the files outside the project that its stack has, below the project's
    /// first frame. The outermost come first.
    pub library_frames: BTreeMap<String, Vec<PathBuf>>,
    pub(crate) interpreter: Option<PathBuf>,
    /// Those that the interpreter imports from.
    pub(crate) import_dirs: Vec<PathBuf>,
    /// For each process, the ids of its tests in their order. Empty where processes are not told apart.
    pub(crate) lanes: Vec<Vec<String>>,
    /// The ids of tests that ended their process, although their outcome is a plain failure.
    pub(crate) fatal_failures: BTreeSet<String>,
}

/// How often a line ran in some part of a run. A line may have several of these.
#[derive(Clone, Debug)]
pub struct LineCount {
    /// The id of the test that it ran for.
    pub test: Option<String>,
    pub file: String,
    pub function: String,
    pub line: u32,
    pub count: u64,
}

/// Who told what the tests are, and how they ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Source {
    Runners,
    /// The command's [`Driver`](crate::command::Driver).
    Driver,
    /// No runner was seen, but a [`Reader`](crate::reader::Reader) found its report.
    Reports,
    /// No runner was seen, or none explained why the command failed. So the first test is the whole
    /// command.
    ExitStatus,
}

/// The ways to run a test with no recording of its lines.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unrecorded {
    /// See [`Rerun::wants_only_outcomes`].
    OnlyOutcomes,
    /// See [`Rerun::is_without_probe`].
    WithoutProbe,
}

/// Some tests of an earlier recording, to be run again.
#[derive(Clone, Copy)]
pub struct Rerun<'a> {
    pub earlier: &'a Recording,
    /// They run in the order in which they were recorded, as far as the runner allows.
    pub tests: &'a [&'a TestRun],
    pub checkout: &'a Checkout,
    /// Whether a file of tests may load although some names that it imports are absent.
    pub is_lenient: bool,
    /// A probe may then record no lines, which lets the tests run at their full speed.
    pub wants_only_outcomes: bool,
    /// The tests are built and run with no probe at all, and the exit status stands for them.
    pub is_without_probe: bool,
    /// A runner that searches for its tests then loads all their files, as in the user's own run.
    pub finds_all_tests: bool,
    /// The first test is the one that decides, so it should run alike whichever others come with it.
    pub first_test_leads: bool,
    /// The user's template for one test is not to be used.
    pub runs_whole_command: bool,
    /// It runs the tests that `earlier` lacks, and its recording has those of `earlier` too.
    pub continues: bool,
    /// Its recording has the command's [net time](Circumstances::net_time), and not the files read.
    pub is_timed: bool,
    /// A probe that can then tells [how often each line ran](Circumstances::line_counts).
    pub counts_lines: bool,
    pub timeout: Duration,
    /// The most telling first, since a probe gives a test only so long for them.
    pub trials: &'a [Trial<'a>],
    /// The id of a test whose [`Steps`] are recorded too.
    pub stepped: Option<&'a str>,
}

impl<'a> Rerun<'a> {
    /// A plain one, with no trials.
    pub fn new(
        earlier: &'a Recording,
        tests: &'a [&'a TestRun],
        checkout: &'a Checkout,
        timeout: Duration,
    ) -> Self {
        let trials = &[];
        Self {
            earlier,
            tests,
            checkout,
            is_lenient: false,
            wants_only_outcomes: false,
            is_without_probe: false,
            finds_all_tests: false,
            first_test_leads: true,
            runs_whole_command: false,
            continues: false,
            is_timed: false,
            counts_lines: false,
            timeout,
            trials,
            stepped: None,
        }
    }
}

impl Recording {
    /// All tests in the order in which they ran, one process after the other.
    pub fn in_order(&self) -> Vec<&TestRun> {
        let places: HashMap<_, _> = self.circumstances.lanes.iter().flatten().zip(0..).collect();
        let mut tests = Vec::from_iter(&self.runs.tests);
        tests.sort_by_key(|test| places.get(&test.id));
        tests
    }

    /// Keeps the source that ran, as it is in the checkout.
    pub fn keep_texts(&mut self, checkout: &Checkout) {
        crate::sources::keep_texts(&mut self.runs, &checkout.roots);
    }

    /// The tests that ran before this one, in its own process if that is known. There are none if
    /// they could not be chosen to run with it.
    pub fn before(&self, id: &str) -> Vec<&TestRun> {
        if self.is_from_reports() {
            return Vec::new();
        }
        let lane = self.circumstances.lanes.iter().find(|lane| lane.iter().any(|it| it == id));
        let lane = lane.map(BTreeSet::from_iter);
        let earlier = self.in_order().into_iter().take_while(|test| test.id != id);
        earlier.filter(|test| lane.as_ref().is_none_or(|lane| lane.contains(&test.id))).collect()
    }

    /// All lines of the project that ran, by file. `None` if the probe may have lost some. A compiler
    /// may merge lines, so in compiled code a function counts as a whole, as it does if a process was
    /// killed.
    pub fn lines_run(&self) -> Option<BTreeMap<PathBuf, BTreeSet<u32>>> {
        let is_lost = |test: &TestRun| match test.outcome {
            // A probe that saw the end coming has reported the calls too.
            Outcome::Crashed => test.trace.calls.is_empty(),
            Outcome::TimedOut => !self.may_be_compiled() || test.trace.calls.is_empty(),
            Outcome::Passed | Outcome::Skipped | Outcome::Failed => false,
        };
        // What fails the whole command may be a linter, which reads code that does not run.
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

    /// Whether a build may stand between the source and the tests. It is worth keeping from one
    /// revision to the next, and one test that does not compile stops all.
    pub fn may_be_compiled(&self) -> bool {
        !self.has_probed_runner() || self.runtimes.iter().any(|runtime| runtime.is_compiled(self))
    }

    /// How many tests have ended the process that they ran in.
    pub fn crashes(&self) -> usize {
        let crashed = self.runs.tests.iter().filter(|test| test.outcome == Outcome::Crashed);
        crashed.count() + self.circumstances.fatal_failures.len()
    }

    /// How to find out whether this test fails only because it is recorded. `None` if that cannot be.
    pub fn way_to_run_unrecorded(&self, test: &TestRun) -> Option<Unrecorded> {
        if !self.has_probed_runner() {
            return None;
        }
        if self.runtimes.iter().all(|runtime| runtime.facts().can_run_unrecorded) {
            return Some(Unrecorded::OnlyOutcomes);
        }
        // A probe that is compiled in takes only time and room on the stack, and a run without it may
        // cost a build. With a build of etio's own, the user's run has shown the failure already.
        let may_be_affected = match test.outcome {
            Outcome::Crashed => true,
            Outcome::Failed => test.milliseconds >= MIN_MEASURED_MILLISECONDS,
            Outcome::Passed | Outcome::Skipped | Outcome::TimedOut => false,
        };
        (may_be_affected && self.was_probed && !self.circumstances.has_probe_build)
            .then_some(Unrecorded::WithoutProbe)
    }

    /// Whether each test's own time can be had from a run at full speed.
    pub fn can_time_tests(&self) -> bool {
        let can_run_unrecorded = self.runtimes.iter().all(|it| it.facts().can_run_unrecorded);
        self.has_probed_runner() && can_run_unrecorded || self.source == Source::Driver
    }

    /// Whether a run that records lines needs another build than one that does not.
    pub fn has_compiled_probe(&self) -> bool {
        self.was_probed || self.has_probed_runner() && self.may_be_compiled()
    }

    /// Whether its probe tells when a program is older than its sources.
    pub fn knows_stale_programs(&self) -> bool {
        !self.has_probed_runner() || self.runtimes.iter().any(|it| it.facts().knows_stale_programs)
    }

    /// Whether its probe can change the running code.
    pub fn allows_trials(&self) -> bool {
        self.has_probed_runner() && self.runtimes.iter().any(|it| it.facts().allows_trials)
    }

    /// How far the steps of its tests can be recorded.
    pub fn stepping(&self) -> Stepping {
        let runtimes = self.runtimes.iter().filter(|_| self.has_probed_runner());
        runtimes.map(|runtime| runtime.facts().stepping).max().unwrap_or(Stepping::Never)
    }

    /// Whether the whole command counts as the first test, judged by its exit status.
    pub fn has_no_runner(&self) -> bool {
        self.source == Source::ExitStatus
    }

    /// Whether the whole command is judged although a runner was seen, whose tests did not fail.
    pub fn fails_after_its_tests(&self) -> bool {
        self.has_no_runner() && !self.runtimes.is_empty()
    }

    /// Whether the outcomes are those in the command's report, with no lines for any test.
    pub fn is_from_reports(&self) -> bool {
        self.source == Source::Reports
    }

    /// Whether no probe follows the tests. What a launch reads, builds and takes in time is then known
    /// only for the whole of it.
    pub fn is_unfollowed(&self) -> bool {
        self.has_no_runner() || self.is_from_reports()
    }

    /// The command may check more than its runner's tests, or have tests that no probe sees.
    pub(crate) fn fails_with_no_failing_test(&self) -> bool {
        exit_status::outcome(self.ended.status).is_failure()
            && !self.runs.tests.is_empty()
            && self.runs.failing().next().is_none()
    }

    pub(crate) fn has_probed_runner(&self) -> bool {
        self.source == Source::Runners && !self.runtimes.is_empty()
    }

    /// Whether some tests did not load, in a way that a lenient run may get past.
    pub fn lacks_imports(&self) -> bool {
        let mut failures = self.runs.failing().filter_map(|test| test.failure.as_ref());
        failures.any(|failure| runtimes().any(|runtime| runtime.is_import_error(failure)))
    }

    /// Whether the test failed because it used a name that a lenient run let pass.
    pub fn used_absent_name(test: &TestRun) -> bool {
        let failure = test.failure.as_ref();
        failure.is_some_and(|failure| runtimes().any(|it| it.is_use_of_absent_name(failure)))
    }
}
