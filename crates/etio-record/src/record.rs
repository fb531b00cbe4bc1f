//! Records a [`TestCommand`]: the first run in the working tree, and reruns in a sandbox.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use etio_core::Watcher;
use etio_runs::{Outcome, SourceFile};
use etio_text::Purpose;

use crate::cases::Cases;
use crate::checkout::Checkout;
use crate::command::TestCommand;
use crate::error::RecordError;
use crate::recording::Recording;
use crate::report::Report;
use crate::report_ids::TestIdResolver;
use crate::rerun::Rerun;
use crate::runtimes::{registry, runtimes};
use crate::selection::SelectedTest;
use crate::session::Session;
use crate::sources::{Owner, embed_sources};
use crate::{case_runner, no_coverage, versions};

impl TestCommand {
    /// The command `argv` runs in `dir`, and only code under `root` is recorded. Both paths must be
    /// canonical.
    ///
    /// # Panics
    /// If `argv` is empty.
    pub fn new(argv: Vec<OsString>, dir: PathBuf, root: PathBuf) -> Self {
        Self::with_registry(argv, dir, root, registry())
    }

    /// A command whose tests are the given runs of a program.
    ///
    /// # Panics
    /// If there is no case.
    pub fn of_cases(cases: Cases, dir: PathBuf, root: PathBuf) -> Self {
        let argv = cases.cases[0].command.iter().map(OsString::from).collect();
        let mut command = Self::new(argv, dir, root);
        command.cases = Some(cases);
        command
    }

    /// Runs the command unchanged in the working tree. It is an error if no test runs.
    pub fn record(&self, watcher: &dyn Watcher) -> Result<Recording, RecordError> {
        self.diagnose_missing_coverage(self.record_as_built(watcher)?, None)
    }

    /// Like [`Self::record`], but accepts a recording without coverage.
    pub fn record_as_built(&self, watcher: &dyn Watcher) -> Result<Recording, RecordError> {
        watcher.stage("Recording the tests");
        let recording = match &self.report {
            Some(report) => self.record_from_report(report, None, 0, watcher)?,
            None => self.run(None, &[], watcher)?,
        };
        self.finish_recording(recording)
    }

    /// Adds a warning or fails if the recording has no runner or no coverage. `build_problem` says
    /// why etio's own instrumented build could not be used.
    pub fn diagnose_missing_coverage(
        &self,
        recording: Recording,
        build_problem: Option<String>,
    ) -> Result<Recording, RecordError> {
        no_coverage::explain(self, recording, build_problem)
    }

    /// A failure from a report may be flaky or order-dependent, and so not show at first. Returns
    /// the name of the stage for retry `number`, counted from 1, or `None` if no retry is
    /// worthwhile.
    pub fn retry_stage(&self, number: usize, last: &Recording) -> Option<&'static str> {
        self.report.as_ref().filter(|_| last.runs.failing().next().is_none())?.stage_name(number)
    }

    /// Makes retry `number` in a checkout of the working tree.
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
        self.finish_recording(self.record_from_report(report, Some(rerun), number, watcher)?)
    }

    /// Completes a recording that a crash cut short, by running the remaining tests in a checkout
    /// of the working tree.
    pub fn record_remaining(
        &self,
        earlier: &Recording,
        checkout: &Checkout,
        watcher: &dyn Watcher,
    ) -> Result<Recording, RecordError> {
        let rerun = Rerun { resumes: true, ..Rerun::new(earlier, &[], checkout, self.timeout) };
        let mut recording = self.run(Some(rerun), &[], watcher)?;
        embed_sources(&mut recording.runs, &checkout.roots);
        Ok(recording)
    }

    /// Runs only the selected tests. Those that could not run are absent from the result.
    pub fn rerun(&self, rerun: Rerun, watcher: &dyn Watcher) -> Result<Recording, RecordError> {
        self.run(Some(rerun), &SelectedTest::again(rerun), watcher)
    }

    pub(crate) fn run(
        &self,
        rerun: Option<Rerun>,
        selected: &[SelectedTest],
        watcher: &dyn Watcher,
    ) -> Result<Recording, RecordError> {
        let mut recording = match &self.cases {
            Some(cases) => case_runner::run(cases, self, rerun, watcher)?,
            None => Session::open(self, rerun, selected)?.run(watcher)?,
        };
        recording.metadata.has_probe_build =
            rerun.is_some_and(|rerun| rerun.earlier.metadata.has_probe_build);
        // In a copy of the project, failure messages must read as they would at the project's own
        // path.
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

    /// Records the tests that `report` selects for this attempt.
    pub(crate) fn record_from_report(
        &self,
        report: &Report,
        rerun: Option<Rerun>,
        attempt: usize,
        watcher: &dyn Watcher,
    ) -> Result<Recording, RecordError> {
        let resolver = TestIdResolver::new(self);
        let cases = report.cases_for_attempt(attempt).into_iter();
        let selected = Vec::from_iter(cases.map(|case| resolver.resolve(case)));
        let mut recording = self.run(rerun, &selected, watcher)?;
        resolver.warn_of_unreproduced_failures(report, &mut recording);
        Ok(recording)
    }

    /// Adds what the probes do not report, such as tool versions and source texts.
    pub(crate) fn finish_recording(
        &self,
        mut recording: Recording,
    ) -> Result<Recording, RecordError> {
        let is_undecided =
            recording.has_no_runner() && recording.runs.tests[0].outcome == Outcome::Skipped;
        if recording.runs.tests.is_empty() || is_undecided {
            return Err(RecordError::NoTests(recording.ended));
        }
        if recording.lacks_per_test_data() {
            self.guess_test_files(&mut recording.runs.files);
        }
        versions::add_system_version(&mut recording);
        runtimes().for_each(|runtime| runtime.finish_recording(self, &mut recording));
        let Recording { runs, ended, .. } = &mut recording;
        if runs.failing().next().is_some() {
            embed_sources(runs, &self.roots());
        } else if !ended.status.success() {
            let status = ended.status;
            let output = ended.quote_output();
            runs.warnings.push(format!("the command failed ({status}) outside any test{output}"));
        }
        Ok(recording)
    }

    /// Marks test files by their names, since there is no runner to ask. A script that the command
    /// starts also counts as a test file, and so does a benchmark that the command names.
    fn guess_test_files(&self, files: &mut Vec<SourceFile>) {
        let roots = self.roots();
        let script = match roots.owner_of(&self.dir.join(&self.argv[0])) {
            Owner::Project(path)
                if std::fs::read(self.root().join(&path)).is_ok_and(|it| it.starts_with(b"#!")) =>
            {
                Some(path)
            }
            _ => None,
        };
        let benchmarks = self.argv.iter().filter_map(|arg| {
            let file = Some(self.dir.join(arg)).filter(|file| file.is_file())?;
            match roots.owner_of(&file) {
                Owner::Project(path) if is_benchmark(&path) => Some(path),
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
    let mut parts = path.split(['/', '_', '-', '.']);
    parts.any(|part| ["bench", "benches", "benchmark", "benchmarks", "perf"].contains(&part))
}
