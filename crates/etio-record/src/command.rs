//! The user's test command, and one run of it.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use etio_core::Watcher;
use etio_process::{Child, Ended, ScratchDir};
use etio_runs::{Runs, TestRun};

use crate::assembly::Assembly;
use crate::error::RecordError;
use crate::events::Inbox;
use crate::python::{self, Settings};
use crate::relocation::Relocation;
use crate::watchdog;

#[derive(Clone, Debug)]
pub struct TestCommand {
    words: Vec<OsString>,
    folder: PathBuf,
    root: PathBuf,
    /// A test that runs for longer is ended, and counts as a failure of its own kind.
    pub timeout: Duration,
    /// Past this many calling contexts in one test, calls are counted without their context.
    pub most_contexts: usize,
    /// Whether to use compiled probes where they fit.
    pub is_native: bool,
    /// The caller removes each cache in a checkout when [`crate::source_of_cache`] changes.
    pub removes_stale_caches: bool,
}

/// What one run of the command showed.
#[derive(Debug)]
pub struct Recording {
    pub runs: Runs,
    /// False if a runner died or was killed, so that later tests may not have run.
    pub is_whole: bool,
    /// The project's code that ran from outside its root, each as words to follow "it ran".
    pub strays: Vec<String>,
    /// For a test whose id does not say what it checks, a text that is equal if that is.
    pub cases: BTreeMap<String, String>,
    pub(crate) saw_runner: bool,
    /// The project's top-level modules, each with the folder that it was imported from.
    pub(crate) modules: BTreeMap<String, String>,
    pub ended: Ended,
}

/// Some tests of an earlier recording, to be run again.
#[derive(Clone, Copy)]
pub struct Rerun<'a> {
    pub earlier: &'a Recording,
    pub tests: &'a [&'a TestRun],
    /// A copy of the project's root to run in, with the same layout.
    pub checkout: Option<&'a Path>,
    /// In a checkout, whether a file of tests may load although some names that it imports are absent.
    pub is_lenient: bool,
    pub timeout: Duration,
}

impl Recording {
    /// Whether some tests did not load, in a way that a lenient run may get past.
    pub fn lacks_imports(&self) -> bool {
        let mut failures = self.runs.failing().filter_map(|test| test.failure.as_ref());
        failures.any(|failure| matches!(&*failure.kind, "ImportError" | "ModuleNotFoundError"))
    }

    /// Whether the test failed because it used a name that a lenient run let pass.
    pub fn used_absent_name(test: &TestRun) -> bool {
        let failure = test.failure.as_ref();
        failure.is_some_and(|it| {
            it.kind == "AbsentAtThisRevision" || it.message.contains("AbsentName")
        })
    }
}

impl TestCommand {
    pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(120);
    pub const DEFAULT_MOST_CONTEXTS: usize = 200_000;

    /// `words` run in `folder`, and only code under `root` counts. Both paths must be canonical.
    ///
    /// # Panics
    /// If `words` is empty.
    pub fn new(words: Vec<OsString>, folder: PathBuf, root: PathBuf) -> Self {
        assert!(!words.is_empty(), "a command has a program");
        Self {
            words,
            folder,
            root,
            timeout: Self::DEFAULT_TIMEOUT,
            most_contexts: Self::DEFAULT_MOST_CONTEXTS,
            is_native: true,
            removes_stale_caches: false,
        }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Runs the command as it is. It is an error if no test runs.
    pub fn record(&self, watcher: &dyn Watcher) -> Result<Recording, RecordError> {
        watcher.stage("Recording the tests");
        let settings = Settings::new(&self.root, self);
        let mut recording = run(self.in_place(), &settings, self.timeout, watcher)?;
        if recording.runs.tests.is_empty() {
            let error =
                if recording.saw_runner { RecordError::NoTests } else { RecordError::NoRunner };
            return Err(error(recording.ended));
        }
        let Recording { runs, ended, .. } = &mut recording;
        if runs.failing().next().is_some() {
            for file in &mut runs.files {
                let bytes = std::fs::read(self.root.join(&file.path)).ok();
                file.text = bytes.map(|bytes| etio_text::decode(&bytes).into_owned());
            }
        } else if !ended.status.success() {
            let (status, words) = (ended.status, ended.last_words());
            runs.warnings.push(format!("the command failed ({status}) outside any test{words}"));
        }
        Ok(recording)
    }

    /// Runs only the chosen tests. Those that could not run are absent from the result.
    pub fn rerun(&self, rerun: Rerun, watcher: &dyn Watcher) -> Result<Recording, RecordError> {
        let runs = &rerun.earlier.runs;
        let mut settings = Settings::new(rerun.checkout.unwrap_or(&self.root), self);
        settings.tests = (rerun.tests.iter())
            .map(|test| (&*test.id, test.file.map_or("", |file| &runs.file(file).path)))
            .collect();
        let command = match rerun.checkout {
            Some(checkout) => {
                settings.origin = Some((&self.root, rerun.earlier));
                settings.is_lenient = rerun.is_lenient;
                self.in_checkout(&self.words, checkout)
            }
            None => self.in_place(),
        };
        run(command, &settings, rerun.timeout, watcher)
    }

    /// A command that runs in a copy of the project as `words` would in the project itself.
    pub fn in_checkout(&self, words: &[OsString], checkout: &Path) -> Command {
        let relocation = Relocation { folder: &self.folder, root: &self.root, checkout };
        let mut command = relocation.command(words);
        python::guard_bytecode(&mut command, self.removes_stale_caches);
        command
    }

    fn in_place(&self) -> Command {
        let mut command = Command::new(&self.words[0]);
        command.args(&self.words[1..]).current_dir(&self.folder).env("PWD", &self.folder);
        command
    }
}

fn run(
    mut command: Command,
    settings: &Settings,
    timeout: Duration,
    watcher: &dyn Watcher,
) -> Result<Recording, RecordError> {
    let probe = ScratchDir::new()?;
    let mut inbox = Inbox::create(probe.path().join("events"))?;
    python::install(probe.path(), settings, &mut command)?;
    let program = command.get_program().to_string_lossy().into_owned();
    let mut child = Child::spawn(command).map_err(|cause| RecordError::Start { program, cause })?;

    let mut assembly = Assembly::new(settings.tests.iter().map(|&(id, _)| id));
    while child.is_running(watcher)? {
        if inbox.is_due() {
            inbox.deliver(|process, event| assembly.take(process, event))?;
            watchdog::patrol(&child, &mut assembly, timeout);
            if settings.tests.is_empty() {
                watcher.progress(assembly.finished(), assembly.planned());
            }
        }
    }
    let ended = child.wait(watcher)?;
    inbox.deliver(|process, event| assembly.take(process, event))?;
    Ok(assembly.finish(&inbox, ended, settings.most_contexts))
}
