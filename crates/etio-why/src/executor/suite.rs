//! Launches recorded tests again in a prepared checkout, and interprets their results.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use etio_core::Watcher;
use etio_git::{Commit, Id};
use etio_record::packages::PackageManager;
use etio_record::{Checkout, ExpectedError, RecordError, Recording, Rerun, Steps, TestCommand};
use etio_runs::{Outcome, Runs, TestCode, TestRun};
use etio_sandbox::Observed;
use etio_secrets::Secrets;

use super::diagnostics::Diagnostic;
use super::report::{Measurements, TestResult};
use super::request::{Request, TimeLimit};
use crate::answer::FailureSummary;
use crate::dependencies::PackageCache;
use crate::error::Result;
use crate::monitor::{LaunchPurpose, Monitor};
use crate::options::Options;
use crate::signature::Signature;
use crate::state::{Overlay, TreeState};

/// After this many launches have ended in a crash or a hang, the tests that pass in the working
/// tree get no further launch.
const MAX_LAUNCHES_CUT_SHORT: usize = 3;

/// The user's command and its recording. All workers share one suite.
pub(crate) struct Suite<'a> {
    pub(crate) command: &'a TestCommand,
    pub(crate) recording: &'a Recording,
    pub(crate) test_code: TestCode,
    /// A shell command that prepares each checkout.
    pub(crate) setup: Option<&'a str>,
    pub(crate) monitor: &'a Monitor<'a>,
    pub(crate) secrets: &'a Secrets,
    /// The longest time that any test took in the recording, including the fixtures that it set up.
    slowest_recorded: Duration,
    learned: Mutex<Learned>,
    package_manager: Option<Box<dyn PackageManager>>,
    pub(crate) package_cache: PackageCache,
}

/// What earlier launches have shown about the tests.
#[derive(Default)]
struct Learned {
    /// For each test that was rerun, the longest time that any test in those runs took. A test's
    /// own time in the recording is misleading, because another test may have set up a shared
    /// fixture.
    longest: HashMap<String, Duration>,
    /// Tests whose parameters differ from run to run.
    random: HashSet<String>,
    /// For failing tests that passed in the working tree when run through the single-test template:
    /// whether they fail when the whole command runs.
    needs_whole_command: HashMap<String, bool>,
}

/// The combined results of the launches for one request.
#[derive(Default)]
pub(super) struct LaunchResults {
    pub(super) results: Vec<TestResult>,
    pub(super) stubs_imports: bool,
    /// As in [`etio_record::RunMetadata::expected_errors`].
    pub(super) expected_errors: HashMap<String, Vec<ExpectedError>>,
    pub(super) had_full_time: bool,
    pub(super) observed: Observed,
    /// The project's compiled libraries that an interpreter loaded.
    pub(super) libraries: BTreeSet<PathBuf>,
    /// The lines that ran, by file. `None` if a probe may have lost some.
    pub(super) lines: Option<BTreeMap<PathBuf, BTreeSet<u32>>>,
    /// The runs of the launch that included the first test.
    pub(super) runs: Runs,
    pub(super) measured: Measurements,
    pub(super) steps: Option<Steps>,
    pub(super) diagnostics: Vec<Diagnostic>,
}

impl<'a> Suite<'a> {
    pub(crate) fn new(
        command: &'a TestCommand,
        recording: &'a Recording,
        options: &'a Options,
        monitor: &'a Monitor<'a>,
    ) -> Self {
        Self {
            command,
            recording,
            test_code: TestCode::of(&recording.runs),
            setup: options.setup.as_deref().filter(|_| options.confirms),
            monitor,
            secrets: &options.secrets,
            slowest_recorded: slowest(recording),
            learned: Mutex::default(),
            package_manager: command.package_manager(recording),
            package_cache: Default::default(),
        }
    }

    pub(crate) fn package_manager(&self) -> Option<&dyn PackageManager> {
        self.package_manager.as_deref()
    }

    /// The state of the working tree, which the scratch repository holds as `commit`.
    pub(crate) fn working_tree_state(&self, commit: &Commit) -> TreeState {
        TreeState {
            commit: commit.id,
            tree: commit.tree,
            overlay: Overlay::TestsAndUntracked,
            backports_tests: self.recording.may_be_compiled(),
        }
    }

    /// How the test failed in the user's own run.
    pub(crate) fn signature(&self, test: &TestRun) -> Signature {
        Signature::of(test, &self.recording.runs, &self.test_code, self.secrets)
    }

    /// Each change under this lock is a single insertion, so a panic cannot leave the data
    /// inconsistent.
    fn learned(&self) -> MutexGuard<'_, Learned> {
        self.learned.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn timeout(&self, tests: &[&TestRun], limit: TimeLimit) -> Duration {
        let full = self.command.timeout;
        // A limit that the user chose, or that must also cover a build, is never shortened.
        if self.command.is_timeout_given || self.recording.lacks_per_test_data() {
            return full;
        }
        let (factor, least) = match limit {
            TimeLimit::Short => (5, Duration::from_secs(2)),
            TimeLimit::Usual => (20, Duration::from_secs(10)),
            TimeLimit::Full => return full,
        };
        let learned = self.learned();
        let enough = |test: &&TestRun| match learned.longest.get(&test.id) {
            Some(&longest) => (longest * factor).max(least),
            None if test.outcome == Outcome::TimedOut => least,
            None if test.outcome == Outcome::Passed => {
                // The limit also applies to loading a file, which is not part of any test's own
                // time.
                (self.slowest_recorded * factor).max(least).max(self.recording.metadata.duration)
            }
            None => full,
        };
        tests.iter().map(enough).max().map_or(full, |enough| enough.min(full))
    }

    /// Runs the request's tests. It launches the command again for tests that a crash kept from
    /// running, and for tests whose file imports something that an older revision lacks.
    pub(super) fn launch(
        &self,
        request: &Request,
        checkout: &Checkout,
        commit: Option<Id>,
        is_working_tree: bool,
    ) -> Result<LaunchResults> {
        if request.is_without_probe {
            return self.launch_without_probe(request, checkout, commit);
        }
        let mut results: HashMap<&str, TestResult> = HashMap::new();
        let wants_only_outcomes =
            request.wants_only_outcomes || self.recording.fails_after_its_tests();
        let lines = (!wants_only_outcomes).then(BTreeMap::new);
        let mut launched = LaunchResults { lines, ..LaunchResults::default() };
        let mut pending = request.tests.clone();
        let mut retries_whole_command = false;
        let mut launches_cut_short = 0;
        while !pending.is_empty() {
            let tests = &[&*pending, &request.prerequisites].concat();
            let timeout = self.timeout(tests, request.time_limit);
            let stubs_imports = launched.stubs_imports;
            let has_first_test = pending[0].id == request.tests[0].id;
            let rerun = Rerun {
                first_test_decides: has_first_test,
                runs_whole_command: retries_whole_command || self.needs_whole_command(pending[0]),
                stubs_missing_imports: stubs_imports,
                wants_only_outcomes,
                stepped: (request.wants_steps && has_first_test).then_some(&pending[0].id),
                finds_all_tests: request.includes_passing_tests,
                is_timed: request.is_timed,
                counts_lines: request.is_measured && !wants_only_outcomes,
                ..Rerun::new(self.recording, tests, checkout, timeout)
            };
            let purpose =
                LaunchPurpose { stage: request.purpose, commit, test: Some(&pending[0].id) };
            let start = |watcher: &dyn Watcher| {
                self.command.rerun(rerun, watcher).inspect(|it| self.learn(it, is_working_tree))
            };
            let summarize = |recording: &Recording| {
                self.result(recording.runs.test(&pending[0].id), recording).summary()
            };
            let recording = match self.monitor.launch(purpose, start, summarize) {
                Ok(recording) => recording,
                Err(error @ RecordError::Start { .. }) => {
                    let results = vec![TestResult::NotRun(error.to_string()); request.tests.len()];
                    return Ok(LaunchResults { results, ..LaunchResults::default() });
                }
                Err(error) => return Err(error.into()),
            };
            if is_working_tree {
                retries_whole_command =
                    self.retries_whole_command(pending[0], &recording, retries_whole_command);
            }
            if retries_whole_command {
                continue;
            }
            if request.is_measured {
                launched.measured.add(&recording);
            }
            let ran: HashMap<_, _> = recording.runs.tests.iter().map(|it| (&*it.id, it)).collect();
            let was_cut_short =
                !recording.is_complete && pending.iter().any(|test| ran.contains_key(&*test.id));
            pending.retain(|test| {
                let again = ran.get(&*test.id).copied();
                results.insert(&test.id, self.result(again, &recording));
                again.is_none()
            });
            if !recording.deferred.is_empty() {
                let deferred = HashSet::<&String>::from_iter(&recording.deferred);
                pending.retain(|test| deferred.contains(&test.id));
            } else if !was_cut_short {
                // Retry once with missing imports stubbed. A test without a definition stands for a
                // file that fails to load in the working tree, and stubbing would hide that
                // failure.
                let may_help = !stubs_imports && recording.lacks_imports();
                pending.retain(|test| may_help && test.definition.is_some());
                launched.stubs_imports |= !pending.is_empty();
            } else {
                launches_cut_short += 1;
            }
            if launches_cut_short >= MAX_LAUNCHES_CUT_SHORT {
                for test in pending.extract_if(.., |test| test.outcome == Outcome::Passed) {
                    let reason = "too many tests before it crashed or did not end".to_owned();
                    results.insert(&test.id, TestResult::Invalid(reason));
                }
            }
            launched.lines = launched.lines.zip(recording.lines_run()).map(|(mut all, more)| {
                for (path, lines) in more {
                    all.entry(path).or_default().extend(lines);
                }
                all
            });
            launched.expected_errors.extend(recording.metadata.expected_errors);
            launched.libraries.extend(recording.metadata.compiled);
            launched.observed.add(recording.metadata.observed);
            if has_first_test {
                launched.diagnostics = Diagnostic::all_in(&recording.ended.output);
                launched.had_full_time = timeout == self.command.timeout;
                launched.runs = recording.runs;
                launched.steps = recording.steps;
            }
        }
        launched.results = request.tests.iter().map(|test| results[&*test.id].clone()).collect();
        Ok(launched)
    }

    /// Without a probe, etio cannot tell how the command failed or whether the test caused it. So
    /// only a pass counts.
    fn launch_without_probe(
        &self,
        request: &Request,
        checkout: &Checkout,
        commit: Option<Id>,
    ) -> Result<LaunchResults> {
        let tests = &[&*request.tests, &request.prerequisites].concat();
        let timeout = self.command.timeout + self.recording.metadata.duration;
        let rerun = Rerun {
            is_without_probe: true,
            wants_only_outcomes: request.wants_only_outcomes,
            is_timed: request.is_timed,
            ..Rerun::new(self.recording, tests, checkout, timeout)
        };
        let result = |recording: &Recording| match recording.ended.status.success() {
            true => TestResult::Passed,
            false => {
                TestResult::Invalid("it does not pass without instrumentation either".to_owned())
            }
        };
        let purpose = LaunchPurpose { stage: request.purpose, commit, test: Some(&tests[0].id) };
        let start = |watcher: &dyn Watcher| self.command.rerun(rerun, watcher);
        let recording = self.monitor.launch(purpose, start, |it| result(it).summary())?;
        let mut measured = Measurements::default();
        measured.add(&recording);
        Ok(LaunchResults {
            measured,
            results: vec![result(&recording); request.tests.len()],
            observed: recording.metadata.observed,
            ..LaunchResults::default()
        })
    }

    fn needs_whole_command(&self, test: &TestRun) -> bool {
        self.learned().needs_whole_command.get(&test.id) == Some(&true)
    }

    /// Whether to rerun with the whole command. A failing test that passes in the working tree
    /// through the single-test template may only fail after other tests. The whole command is tried
    /// once, and `is_whole_command_run` is true when `rerun` is that launch.
    fn retries_whole_command(
        &self,
        test: &TestRun,
        rerun: &Recording,
        is_whole_command_run: bool,
    ) -> bool {
        let outcome = rerun.runs.test(&test.id).map(|again| again.outcome);
        let known = &mut self.learned().needs_whole_command;
        if is_whole_command_run {
            *known.entry(test.id.clone()).or_default() |= outcome.is_some_and(Outcome::is_failure);
        }
        rerun.metadata.is_by_template
            && test.outcome.is_failure()
            && outcome == Some(Outcome::Passed)
            && known.get(&test.id) != Some(&false)
    }

    fn learn(&self, recording: &Recording, is_working_tree: bool) {
        let slowest = slowest(recording);
        let mut learned = self.learned();
        for test in finished(recording) {
            let longest = learned.longest.entry(test.id.clone()).or_default();
            *longest = slowest.max(*longest);
            if is_working_tree && self.has_other_parameters(test, recording) {
                learned.random.insert(test.id.clone());
            }
        }
    }

    fn has_other_parameters(&self, test: &TestRun, recording: &Recording) -> bool {
        let cases = recording.case_keys.get(&test.id).zip(self.recording.case_keys.get(&test.id));
        cases.is_some_and(|(recorded_again, current)| recorded_again != current)
    }

    fn result(&self, test: Option<&TestRun>, recording: &Recording) -> TestResult {
        if let Some(external_code) = recording.external_code.first() {
            return TestResult::RanOtherCode(format!(
                "it ran {external_code}, not the checkout's code"
            ));
        }
        let headline = |test| FailureSummary::of(test, &recording.runs).headline();
        let Some(test) = test else {
            return TestResult::NotRun(match recording.runs.failing().next() {
                Some(other) => headline(other),
                None if recording.is_from_reports() => {
                    format!("the command did not report it{}", recording.ended.quote_output())
                }
                None if self.recording.may_be_compiled() && !recording.ended.status.success() => {
                    format!("it does not compile or start{}", recording.ended.quote_output())
                }
                None => format!("the runner did not find it{}", recording.ended.quote_output()),
            });
        };
        if self.has_other_parameters(test, recording) && !self.learned().random.contains(&test.id) {
            return TestResult::NotRun(
                "its id stands for other parameters at that revision".to_owned(),
            );
        }
        if Recording::used_absent_name(test) {
            return TestResult::NotRun(headline(test));
        }
        match test.outcome {
            Outcome::Passed => TestResult::Passed,
            Outcome::Skipped if recording.has_no_runner() => {
                let ended = &recording.ended;
                TestResult::NotRun(format!(
                    "it gave no verdict ({}){}",
                    ended.status,
                    ended.quote_output()
                ))
            }
            Outcome::Skipped => TestResult::NotRun("it is skipped".to_owned()),
            Outcome::Failed | Outcome::TimedOut | Outcome::Crashed => TestResult::Failed(
                Signature::of(test, &recording.runs, &self.test_code, self.secrets),
            ),
        }
    }
}

fn finished(recording: &Recording) -> impl Iterator<Item = &TestRun> {
    recording.runs.tests.iter().filter(|test| test.outcome != Outcome::TimedOut)
}

fn slowest(recording: &Recording) -> Duration {
    Duration::from_millis(finished(recording).map(|test| test.milliseconds).max().unwrap_or(0))
}
