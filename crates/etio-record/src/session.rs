//! The probes of one recording, from putting them in place to gathering what they saw.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io;
use std::path::PathBuf;
use std::process::{Command, ExitStatus};
use std::time::{Duration, Instant, SystemTime};

use etio_core::{Interrupted, Watcher};
use etio_process::{Child, Ended, ScratchDir};
use etio_runs::{Outcome, Runs};
use etio_sandbox::{Launch, Observed};

use crate::assembly::Assembly;
use crate::desk::{Desk, locked};
use crate::error::RecordError;
use crate::events::{Event, Inbox};
use crate::launcher::{Launcher, option};
use crate::listener::Listener;
use crate::native::{self, cargo};
use crate::outline::Outlines;
use crate::recording::{Recording, Rerun, Runtime};
use crate::selection::Chosen;
use crate::sources::{Roots, keep_texts};
use crate::toolchain::ToolchainError;
use crate::{TestCommand, detail, jvm, plain, python, watchdog};

/// A wrapper may install or compile for this long before the runner starts, whatever a test's limit.
const WRAPPER_START_UP: Duration = Duration::from_secs(60);
/// The extensions of the sources whose runners a probe can see.
const PROBED_SOURCES: [&str; 7] = ["c", "cc", "cpp", "java", "kt", "py", "rs"];

pub(crate) struct Session<'a> {
    command: &'a TestCommand,
    rerun: Option<Rerun<'a>>,
    /// The tests to run. With none, all run.
    chosen: &'a [Chosen],
    launcher: Launcher,
    roots: Roots,
    jar: Option<PathBuf>,
    /// The wrapper of rustc, and the folder to build in.
    cargo: Option<(PathBuf, PathBuf)>,
    inbox: Inbox,
    pub(crate) assembly: Assembly,
    jvm: jvm::Collector,
    pub(crate) native: native::Collector,
    observed: Observed,
    desk: Desk,
    began: SystemTime,
    folder: ScratchDir,
}

impl<'a> Session<'a> {
    pub(crate) fn open(
        command: &'a TestCommand,
        rerun: Option<Rerun<'a>>,
        chosen: &'a [Chosen],
    ) -> Result<Self, RecordError> {
        let checkout = rerun.map(|rerun| rerun.checkout);
        let roots = checkout.map_or_else(|| Roots::at(command.root()), |it| it.roots.clone());
        let selected = ids(chosen);
        let (folder, launcher) = (ScratchDir::new()?, Launcher::of(&command.words[0]));
        let path = folder.path();
        python::install(path, &python::Settings::new(&roots.root, command, rerun, chosen))?;
        let trials = rerun.map_or(&[][..], |rerun| rerun.trials);
        let installed = command.installed_modules(checkout);
        jvm::configure(path, &roots, &installed, command.detail, &selected, !trials.is_empty())?;
        let mut classes = jvm::Catalog::new(
            roots.clone(),
            matches!(launcher, Launcher::Maven | Launcher::Gradle),
        );
        classes.alterer = jvm::Alterer::new(trials);
        let desk = Desk::open(path, classes, native::Catalog::new(roots.clone(), command.detail))?;
        let outlines = || Outlines::new(roots.clone());
        let mut session = Self {
            inbox: Inbox::create(path.join("events"))?,
            assembly: Assembly::new(selected.iter().copied(), command.detail.form),
            jvm: jvm::Collector::new(desk.classes.clone(), outlines()),
            native: native::Collector::new(path.to_owned(), desk.plans.clone(), outlines()),
            // Files get their times from a coarser clock than the system's own.
            began: path.metadata()?.modified()?,
            observed: Observed::default(),
            jar: None,
            cargo: None,
            command,
            rerun,
            chosen,
            launcher,
            roots,
            desk,
            folder,
        };
        session.build_probes();
        Ok(session)
    }

    /// Those that the project may need. One that cannot be built is a warning.
    fn build_probes(&mut self) {
        let mut built = |what: &str, probe: Result<PathBuf, ToolchainError>| {
            probe
                .inspect_err(|it| self.assembly.warn(format!("{what} cannot be recorded: {it}")))
                .ok()
        };
        let needs_no_jvm =
            |rerun: Rerun| matches!(rerun.earlier.runtime, Runtime::Python | Runtime::Native);
        if !self.rerun.is_some_and(needs_no_jvm) && jvm::is_wanted(self.launcher, &self.roots) {
            self.jar = built("Java", jvm::jar());
        }
        let in_copy = self.rerun.and_then(|it| it.checkout.adjustments.cargo_target.clone());
        if let Some(target) = in_copy.or_else(|| self.command.cargo_target()) {
            self.cargo = built("Rust", native::rustc_wrapper()).zip(Some(target));
        }
    }

    /// A command that runs where this session is, under every probe.
    pub(crate) fn probed(&self, words: &[OsString]) -> Command {
        let mut command = match self.rerun {
            Some(rerun) => rerun.checkout.command(words),
            None => self.command.in_place(words),
        };
        command.env("ETIO_PROBE", self.folder.path()).env_remove("ETIO_TEST");
        python::equip(&mut command, self.folder.path());
        if let Some(jar) = &self.jar {
            jvm::equip(&mut command, self.launcher, jar, self.folder.path(), &ids(self.chosen));
        }
        if let Some((wrapper, target)) = &self.cargo {
            cargo::equip(&mut command, wrapper, target);
        }
        command
    }

    pub(crate) fn timeout(&self) -> Duration {
        self.rerun.map_or(self.command.timeout, |rerun| rerun.timeout)
    }

    pub(crate) fn gather(&mut self) -> io::Result<()> {
        self.inbox.deliver(|process, event| match event {
            Event::Jvm(event) => self.jvm.take(process, event, &mut self.assembly),
            Event::Native(report) => self.native.take(report, &mut self.assembly),
            other => self.assembly.take(process, other),
        })
    }

    /// Runs the user's command.
    pub(crate) fn run(mut self, watcher: &dyn Watcher) -> Result<Recording, RecordError> {
        let mut words = self.command.words.clone();
        let selectors = Vec::from_iter(self.chosen.iter().filter_map(|it| it.selector.as_ref()));
        let variables = native::select(&mut words, &selectors);
        let mut command = self.probed(&words);
        command.envs(variables);
        if self.launcher == Launcher::Other && self.may_run_python() {
            python::shim(&mut command, self.folder.path(), &self.roots.versioned)?;
        }
        let ctest_folder = (self.launcher == Launcher::CTest).then(|| {
            let given =
                option(&Vec::from_iter(command.get_args().map(OsString::from)), "--test-dir");
            command.get_current_dir().unwrap_or(&self.roots.root).join(given.unwrap_or_default())
        });
        let program = command.get_program().to_string_lossy().into_owned();
        let launch = self.confine(&mut command)?;
        let child = launch.spawn(command).map_err(|cause| RecordError::Start { program, cause })?;

        let (listener, began) = (Listener::new(watcher), Instant::now());
        let (ended, has_timed_out) = match self.follow(child, &listener, watcher) {
            Err(RecordError::Interrupted(_)) => {
                return Err(self.interrupted(&listener.heard(), ctest_folder));
            }
            ended => ended?,
        };
        self.end_launch(launch);
        let milliseconds = began.elapsed().as_millis() as u64;
        let (printed, timeout) = (listener.heard(), self.timeout());
        let outside = self.native.ran("", &mut self.assembly.tables);
        let is_plain = self.rerun.map(|rerun| rerun.earlier.runtime == Runtime::None);
        let id = plain::id(&self.command.words);
        let mut recording = self.finish(ended, &printed, ctest_folder);
        if is_plain.unwrap_or(recording.runtime == Runtime::None) {
            let exceeded = has_timed_out.then_some(timeout);
            let mut test = plain::whole_command(&id, &recording.ended, &printed, outside, exceeded);
            test.milliseconds = milliseconds;
            test.trace.join(std::mem::take(&mut recording.outside), recording.runs.calls);
            detail::reduce(&mut test.trace, recording.runs.calls);
            (recording.runs.tests, recording.runtime) = (vec![test], Runtime::None);
        }
        Ok(recording)
    }

    /// Of the user's own run, the tests that had ended are still of use.
    pub(crate) fn interrupted(self, printed: &str, ctest_folder: Option<PathBuf>) -> RecordError {
        if self.rerun.is_some() {
            return Interrupted.into();
        }
        let roots = self.roots.clone();
        let ended = Ended { status: ExitStatus::default(), output: String::new() };
        let mut recording = self.finish(ended, printed, ctest_folder);
        // A test that was under way counts as one whose process died.
        let Runs { tests, warnings, .. } = &mut recording.runs;
        let unfinished = tests.extract_if(.., |test| test.outcome == Outcome::Crashed);
        *warnings = unfinished.map(|test| format!("{} had not ended", test.id)).collect();
        keep_texts(&mut recording.runs, &roots);
        RecordError::Unfinished(Box::new(Recording { is_whole: false, ..recording }))
    }

    fn may_run_python(&self) -> bool {
        match self.rerun {
            Some(rerun) => rerun.earlier.runtime == Runtime::Python,
            None => self.roots.files(&["py"]).next().is_some(),
        }
    }

    /// Only the first run is the user's own, with their full rights.
    pub(crate) fn confine(&self, command: &mut Command) -> io::Result<Launch> {
        match self.rerun {
            Some(rerun) => rerun.checkout.confine(command, self.folder.path()),
            None => Ok(Launch::unconfined()),
        }
    }

    pub(crate) fn end_launch(&mut self, launch: Launch) {
        if let Some(rerun) = self.rerun {
            self.observed.add(rerun.checkout.workspace.finish(launch));
        }
    }

    /// Until the command ends. It also tells whether the whole of it ran out of time.
    fn follow(
        &mut self,
        mut child: Child,
        listener: &Listener,
        watcher: &dyn Watcher,
    ) -> Result<(Ended, bool), RecordError> {
        let (began, timeout, mut has_timed_out) = (Instant::now(), self.timeout(), false);
        let is_plain = self.rerun.is_some_and(|rerun| rerun.earlier.runtime == Runtime::None);
        let is_first_bound = self.rerun.is_none() && self.command.is_timeout_given;
        let may_start_runner = is_first_bound && self.roots.files(&PROBED_SOURCES).next().is_some();
        let limit = if may_start_runner { timeout + WRAPPER_START_UP } else { timeout };
        while child.is_running(listener)? {
            if !self.inbox.is_due() {
                continue;
            }
            self.gather()?;
            watchdog::patrol(&child, &mut self.assembly, timeout);
            self.jvm.patrol(&child, timeout);
            self.native.patrol(&child, timeout);
            let is_bound = is_plain || is_first_bound && !self.may_have_runner();
            if is_bound && began.elapsed() > limit {
                has_timed_out = true;
                child.kill();
            }
            if self.rerun.is_none() {
                watcher.progress(
                    self.assembly.finished() + self.native.finished(),
                    self.assembly.planned(),
                );
            }
        }
        has_timed_out |= may_start_runner && began.elapsed() > timeout;
        let ended = child.wait(listener)?;
        self.gather()?;
        Ok((ended, has_timed_out))
    }

    /// A build tool may compile for long before its first test.
    fn may_have_runner(&self) -> bool {
        !matches!(
            self.launcher,
            Launcher::Other | Launcher::Container | Launcher::Python | Launcher::Java
        ) || self.assembly.saw_runner()
            || self.jvm.saw_tests
            || self.native.finished() > 0
    }

    pub(crate) fn finish(
        self,
        ended: Ended,
        printed: &str,
        ctest_folder: Option<PathBuf>,
    ) -> Recording {
        let probe_bytecode = match self.rerun {
            None => python::Bytecode::read(self.folder.path()),
            Some(_) => python::Bytecode::default(),
        };
        let Self {
            mut assembly, jvm, native, desk, inbox, began, command, roots, observed, ..
        } = self;
        let (saw_python, saw_junit) = (assembly.saw_runner(), jvm.saw_tests);
        jvm.finish(&mut assembly);
        let selectors = if saw_python {
            BTreeMap::new()
        } else {
            native.finish(printed, ctest_folder, &roots, began, &mut assembly)
        };
        let runtime = if saw_python {
            Runtime::Python
        } else if saw_junit {
            Runtime::Jvm
        } else if !selectors.is_empty() || locked(&desk.plans).saw_runner() {
            Runtime::Native
        } else {
            Runtime::None
        };
        let was_probed = locked(&desk.plans).was_asked;
        let mut recording = assembly.finish(&inbox, ended, command.detail.most_contexts);
        recording.circumstances.observed = observed;
        Recording { runtime, selectors, was_probed, probe_bytecode, ..recording }
    }
}

fn ids(chosen: &[Chosen]) -> Vec<&str> {
    chosen.iter().map(|test| &*test.id).collect()
}
