//! The user's test command.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use etio_core::Watcher;
use etio_process::Case;
use etio_runs::{Outcome, SourceFile};
use etio_text::Purpose;

use crate::error::RecordError;
use crate::jvm::maven;
use crate::launcher::Launcher;
use crate::native::{Invocation, cargo, cmake};
use crate::recording::{Recording, Rerun};
use crate::selection::Chosen;
use crate::session::Session;
use crate::sources::{Roots, Whose, keep_texts};
use crate::{Cases, Checkout, Detail, Report, blindness, surroundings};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(120);

#[derive(Clone, Debug)]
pub struct TestCommand {
    /// With cases, those of the first.
    pub(crate) words: Vec<OsString>,
    pub(crate) cases: Option<Cases>,
    pub(crate) folder: PathBuf,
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
}

impl TestCommand {
    /// `words` run in `folder`, and only code under `root` counts. Both paths must be canonical.
    ///
    /// # Panics
    /// If `words` is empty.
    pub fn new(words: Vec<OsString>, folder: PathBuf, root: PathBuf) -> Self {
        assert!(!words.is_empty(), "a command has a program");
        Self {
            words,
            cases: None,
            folder,
            root,
            timeout: DEFAULT_TIMEOUT,
            is_timeout_given: false,
            detail: Detail::default(),
            is_native: true,
            may_go_unrecorded: false,
            report: None,
        }
    }

    /// # Panics
    /// If there is no case.
    pub fn of_cases(cases: Cases, folder: PathBuf, root: PathBuf) -> Self {
        let words = cases.cases[0].command.iter().map(OsString::from).collect();
        Self { cases: Some(cases), ..Self::new(words, folder, root) }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Runs the command as it is, in the user's tree. It is an error if no test runs.
    pub fn record(&self, watcher: &dyn Watcher) -> Result<Recording, RecordError> {
        watcher.stage("Recording the tests");
        let recording = match &self.report {
            Some(report) => report.record(self, None, 0, watcher)?,
            None => self.run(None, &[], watcher)?,
        };
        self.complete(recording)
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

    /// Adds what the probes do not tell.
    fn complete(&self, mut recording: Recording) -> Result<Recording, RecordError> {
        let is_untold =
            recording.has_no_runner() && recording.runs.tests[0].outcome == Outcome::Skipped;
        if recording.runs.tests.is_empty() || is_untold {
            return Err(RecordError::NoTests(recording.ended));
        }
        recording = blindness::explain(self, recording)?;
        if recording.has_no_runner() {
            self.guess_test_files(&mut recording.runs.files);
        }
        recording.build = cmake::Build::of_command(&self.words, &self.folder, &self.root);
        surroundings::add_versions(&mut recording, Launcher::of(&self.words[0]), &self.folder);
        let Recording { runs, ended, .. } = &mut recording;
        if runs.failing().next().is_some() {
            keep_texts(runs, &Roots::at(&self.root));
        } else if !ended.status.success() {
            let (status, words) = (ended.status, ended.last_words());
            runs.warnings.push(format!("the command failed ({status}) outside any test{words}"));
        }
        Ok(recording)
    }

    /// Runs only the chosen tests. Those that could not run are absent from the result.
    pub fn rerun(&self, rerun: Rerun, watcher: &dyn Watcher) -> Result<Recording, RecordError> {
        self.run(Some(rerun), &Chosen::again(rerun), watcher)
    }

    /// For a native test: the folder, and a run of its own program that holds only this test.
    pub fn alone(&self, earlier: &Recording, test: &str) -> Option<(PathBuf, Case)> {
        if let Some(Cases { cases, .. }) = self.cases.as_ref().filter(|_| earlier.was_probed) {
            return Some((self.folder.clone(), cases.iter().find(|it| it.name == test)?.clone()));
        }
        let Invocation { folder, words: command } = earlier.selectors.get(test)?.alone.clone()?;
        let (stdin, expected_stdout, expected_status) = (None, None, None);
        Some((
            folder,
            Case { name: test.to_owned(), command, stdin, expected_stdout, expected_status },
        ))
    }

    /// What builds a checkout, where the command does not and etio can tell how.
    pub fn build_steps(&self, earlier: &Recording, checkout: &Checkout) -> Vec<Vec<OsString>> {
        earlier.build.iter().flat_map(|build| build.steps(checkout)).collect()
    }

    /// Where Cargo builds the tests under the probe, if the command may run it.
    pub(crate) fn cargo_target(&self) -> Option<PathBuf> {
        let may_run_cargo =
            matches!(Launcher::of(&self.words[0]), Launcher::Cargo | Launcher::Other);
        let workspace = cargo::workspace(&self.words, &self.folder, &self.root);
        workspace.filter(|_| may_run_cargo).map(|it| cargo::target_folder(&it, &self.folder))
    }

    pub(crate) fn in_place(&self, words: &[OsString]) -> Command {
        let mut command = Command::new(&words[0]);
        command.args(&words[1..]).current_dir(&self.folder).env("PWD", &self.folder);
        command
    }

    /// Whether the tests run where etio cannot see which files they use.
    pub fn is_in_container(&self) -> bool {
        Launcher::of(&self.words[0]) == Launcher::Container
    }

    /// The folders from which Maven may take modules of the project that it does not build.
    pub(crate) fn installed_modules(&self, checkout: Option<&Checkout>) -> Vec<PathBuf> {
        let folders = maven::reactor(&self.folder, &self.root).and_then(|reactor| {
            let own = maven::repository(&self.words, &self.folder)?;
            let mut folders = maven::siblings(reactor, &own);
            // A copy has its own of those that were installed there, and links to the others.
            let copies = checkout
                .iter()
                .flat_map(|it| folders.iter().map(|folder| it.workspace.path_of(folder)));
            folders.extend(Vec::from_iter(copies));
            Some(folders)
        });
        folders.unwrap_or_default()
    }

    pub(crate) fn run(
        &self,
        rerun: Option<Rerun>,
        chosen: &[Chosen],
        watcher: &dyn Watcher,
    ) -> Result<Recording, RecordError> {
        let mut recording = match &self.cases {
            Some(cases) => cases.run(self, rerun, watcher)?,
            None => Session::open(self, rerun, chosen)?.run(watcher)?,
        };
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

    /// With no runner to ask, names tell. A script that the command starts is a test too.
    fn guess_test_files(&self, files: &mut Vec<SourceFile>) {
        let roots = Roots::at(&self.root);
        let script = match roots.whose(&self.folder.join(&self.words[0])) {
            Whose::Project(path)
                if std::fs::read(self.root.join(&path)).is_ok_and(|it| it.starts_with(b"#!")) =>
            {
                Some(path)
            }
            _ => None,
        };
        for path in roots.files(&[]).filter(|path| Purpose::of(path) == Purpose::Test).chain(script)
        {
            match files.iter_mut().find(|file| file.path == path) {
                Some(file) => file.holds_tests = true,
                None => files.push(SourceFile { path, holds_tests: true, text: None }),
            }
        }
    }
}
