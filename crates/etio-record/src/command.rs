//! The user's test command.

use std::ffi::OsString;
use std::fmt::Debug;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use etio_core::Watcher;
use etio_process::Case;
use etio_runs::{Outcome, SourceFile};
use etio_text::Purpose;

use crate::error::RecordError;
use crate::recording::{Recording, Rerun};
use crate::runtime::{ProgramKind, Runtime};
use crate::runtimes::runtimes;
use crate::selection::Chosen;
use crate::session::Session;
use crate::sources::{Roots, Whose, keep_texts};
use crate::words::program_name;
use crate::{Checkout, Detail, Report, Reporting, blindness, surroundings};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(120);

/// Runs the tests by itself, where there is no one command for all of them.
pub(crate) trait Driver: Debug + Send + Sync {
    fn run(
        &self,
        command: &TestCommand,
        rerun: Option<Rerun>,
        watcher: &dyn Watcher,
    ) -> Result<Recording, RecordError>;

    /// The run of a program that each test is.
    fn cases(&self) -> &[Case];
}

#[derive(Clone, Debug)]
pub struct TestCommand {
    /// With a driver, those of its first case.
    pub(crate) words: Vec<OsString>,
    pub(crate) driver: Option<Arc<dyn Driver>>,
    pub(crate) dir: PathBuf,
    root: PathBuf,
    /// A test that runs for longer is ended, and counts as a failure of its own kind.
    pub timeout: Duration,
    /// The user chose the limit, so it also holds for a command in which no runner is seen.
    pub is_timeout_given: bool,
    pub detail: Detail,
    /// Whether to use compiled probes where they fit.
    pub is_native: bool,
    /// Whether the exit status will do, if no code could be recorded.
    pub may_go_unrecorded: bool,
    /// With one, only its failing tests and some near them are recorded.
    pub report: Option<Report>,
    pub reporting: Reporting,
}

impl TestCommand {
    /// `words` run in `dir`, and only code under `root` counts. Both paths must be canonical.
    ///
    /// # Panics
    /// If `words` is empty.
    pub fn new(words: Vec<OsString>, dir: PathBuf, root: PathBuf) -> Self {
        assert!(!words.is_empty(), "a command has a program");
        Self {
            words,
            driver: None,
            dir,
            root,
            timeout: DEFAULT_TIMEOUT,
            is_timeout_given: false,
            detail: Detail::default(),
            is_native: true,
            may_go_unrecorded: false,
            report: None,
            reporting: Reporting::default(),
        }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn words(&self) -> &[OsString] {
        &self.words
    }

    /// The one that it runs in.
    pub fn dir(&self) -> &Path {
        &self.dir
    }

    /// Runs the command as it is, in the user's tree. It is an error if no test runs.
    pub fn record(&self, watcher: &dyn Watcher) -> Result<Recording, RecordError> {
        self.explain_blindness(self.record_as_built(watcher)?, None)
    }

    /// As [`Self::record`], but it does not mind if no code was recorded.
    pub fn record_as_built(&self, watcher: &dyn Watcher) -> Result<Recording, RecordError> {
        watcher.stage("Recording the tests");
        let recording = match &self.report {
            Some(report) => report.record(self, None, 0, watcher)?,
            None => self.run(None, &[], watcher)?,
        };
        self.complete(recording)
    }

    /// If no runner or no code was recorded, it adds a warning or fails. `flaw` is why a build with the
    /// probe was of no use.
    pub fn explain_blindness(
        &self,
        recording: Recording,
        flaw: Option<String>,
    ) -> Result<Recording, RecordError> {
        blindness::explain(self, recording, flaw)
    }

    /// A failure that a report tells of may need luck, or the tests before it. This is the stage
    /// of a further attempt, counted from 1, as long as one is worth making.
    pub fn further_attempt(&self, number: usize, last: &Recording) -> Option<&'static str> {
        self.report.as_ref().filter(|_| last.runs.failing().next().is_none())?.stage_of(number)
    }

    /// Makes such an attempt, in a checkout of the user's tree.
    ///
    /// # Panics
    /// If the command has no report.
    pub fn record_again(
        &self,
        number: usize,
        earlier: &Recording,
        checkout: &Checkout,
        watcher: &dyn Watcher,
    ) -> Result<Recording, RecordError> {
        let report = self.report.as_ref().expect("only a report calls for further attempts");
        let rerun = Rerun::new(earlier, &[], checkout, self.timeout);
        self.complete(report.record(self, Some(rerun), number, watcher)?)
    }

    /// For a recording that a crash cut short: the same with the tests that then did not run. They run
    /// in a checkout of the user's tree.
    pub fn record_remaining(
        &self,
        earlier: &Recording,
        checkout: &Checkout,
        watcher: &dyn Watcher,
    ) -> Result<Recording, RecordError> {
        let rerun = Rerun { continues: true, ..Rerun::new(earlier, &[], checkout, self.timeout) };
        let mut recording = self.run(Some(rerun), &[], watcher)?;
        recording.keep_texts(checkout);
        Ok(recording)
    }

    /// Adds what the probes do not tell.
    pub(crate) fn complete(&self, mut recording: Recording) -> Result<Recording, RecordError> {
        let is_untold =
            recording.has_no_runner() && recording.runs.tests[0].outcome == Outcome::Skipped;
        if recording.runs.tests.is_empty() || is_untold {
            return Err(RecordError::NoTests(recording.ended));
        }
        if recording.is_unfollowed() {
            self.guess_test_files(&mut recording.runs.files);
        }
        surroundings::add_system_version(&mut recording);
        runtimes().for_each(|runtime| runtime.complete(self, &mut recording));
        let Recording { runs, ended, .. } = &mut recording;
        if runs.failing().next().is_some() {
            keep_texts(runs, &Roots::at(&self.root));
        } else if !ended.status.success() {
            let (status, words) = (ended.status, ended.quote_output());
            runs.warnings.push(format!("the command failed ({status}) outside any test{words}"));
        }
        Ok(recording)
    }

    /// Runs only the chosen tests. Those that could not run are absent from the result.
    pub fn rerun(&self, rerun: Rerun, watcher: &dyn Watcher) -> Result<Recording, RecordError> {
        self.run(Some(rerun), &Chosen::again(rerun), watcher)
    }

    /// For a native test: the directory, and a run of its own program that holds only this test.
    pub fn alone(&self, earlier: &Recording, test: &str) -> Option<(PathBuf, Case)> {
        if let Some(driver) = self.driver.as_ref().filter(|_| earlier.was_probed) {
            let case = driver.cases().iter().find(|case| case.name == test)?;
            return Some((self.dir.clone(), case.clone()));
        }
        runtimes().find_map(|runtime| runtime.program_run(earlier, test))
    }

    /// What builds a checkout, where the command does not and etio can tell how.
    pub fn build_steps(&self, earlier: &Recording, checkout: &Checkout) -> Vec<Vec<OsString>> {
        runtimes().flat_map(|runtime| runtime.build_steps(earlier, checkout)).collect()
    }

    /// The step of the command's tool that fetches what a revision needs, if it has one.
    pub fn download_step(&self, earlier: &Recording) -> Option<Vec<OsString>> {
        runtimes().find_map(|runtime| runtime.download_step(&self.words, earlier))
    }

    /// The working directory, and those above it within the project.
    pub(crate) fn dirs_up_to_root(&self) -> impl Iterator<Item = &Path> {
        self.dir.ancestors().take_while(|dir| dir.starts_with(&self.root))
    }

    /// `None` if no runtime knows the program.
    pub(crate) fn program_kind(&self) -> Option<ProgramKind> {
        runtimes().find_map(|runtime| runtime.program_kind(program_name(&self.words)))
    }

    /// Whether the program is one of this runtime's.
    pub(crate) fn is_of(&self, runtime: &dyn Runtime) -> bool {
        runtime.program_kind(program_name(&self.words)).is_some()
    }

    /// Whether the program leaves open which runtime the tests are of.
    pub(crate) fn may_run_anything(&self) -> bool {
        matches!(self.program_kind(), None | Some(ProgramKind::ScriptRunner))
    }

    pub(crate) fn in_place(&self, words: &[OsString]) -> Command {
        let mut command = Command::new(&words[0]);
        command.args(&words[1..]).current_dir(&self.dir).env("PWD", &self.dir);
        command
    }

    /// Whether the tests run where etio cannot see which files they use.
    pub fn is_in_container(&self) -> bool {
        self.program_kind() == Some(ProgramKind::Container)
    }

    pub(crate) fn run(
        &self,
        rerun: Option<Rerun>,
        chosen: &[Chosen],
        watcher: &dyn Watcher,
    ) -> Result<Recording, RecordError> {
        let mut recording = match &self.driver {
            Some(driver) => driver.run(self, rerun, watcher)?,
            None => Session::open(self, rerun, chosen)?.run(watcher)?,
        };
        recording.circumstances.has_probe_build =
            rerun.is_some_and(|rerun| rerun.earlier.circumstances.has_probe_build);
        // In a copy, a message should read as it would at the project's own path.
        if let Some(copy) = rerun
            .map(|it| it.checkout.workspace.path_of(Path::new("/")))
            .filter(|it| it.parent().is_some())
        {
            for failure in recording.runs.tests.iter_mut().flat_map(|test| &mut test.failure) {
                failure.message = failure.message.replace(&*copy.to_string_lossy(), "");
            }
        }
        Ok(recording)
    }

    /// With no runner to ask, names tell. A script that the command starts is a test too, and so is
    /// a benchmark that it names.
    fn guess_test_files(&self, files: &mut Vec<SourceFile>) {
        let roots = Roots::at(&self.root);
        let script = match roots.whose(&self.dir.join(&self.words[0])) {
            Whose::Project(path)
                if std::fs::read(self.root.join(&path)).is_ok_and(|it| it.starts_with(b"#!")) =>
            {
                Some(path)
            }
            _ => None,
        };
        let benchmarks = self.words.iter().filter_map(|word| {
            let file = Some(self.dir.join(word)).filter(|file| file.is_file())?;
            match roots.whose(&file) {
                Whose::Project(path) if is_benchmark(&path) => Some(path),
                _ => None,
            }
        });
        let tests = roots.files(&[]).filter(|path| Purpose::of(path) == Purpose::Test);
        for path in tests.chain(script).chain(benchmarks) {
            match files.iter_mut().find(|file| file.path == path) {
                Some(file) => file.holds_tests = true,
                None => files.push(SourceFile { path, holds_tests: true, text: None }),
            }
        }
    }
}

fn is_benchmark(path: &str) -> bool {
    let mut words = path.split(['/', '_', '-', '.']);
    words.any(|word| ["bench", "benches", "benchmark", "benchmarks", "perf"].contains(&word))
}
