//! The probes of one recording, from putting them in place to gathering what they saw.

use std::ffi::OsString;
use std::io;
use std::process::Command;
use std::time::{Duration, Instant};

use etio_core::{Interrupted, Watcher};
use etio_process::{Child, Ended, ScratchDir};
use etio_runs::{Outcome, Runs};
use etio_sandbox::{Launch, Observed};

use crate::assembly::Assembly;
use crate::desk::Desk;
use crate::error::RecordError;
use crate::events::{Event, Inbox, own_event};
use crate::listener::Listener;
use crate::probe::{Exit, Probe, Ran, Setting};
use crate::recording::{Recording, Rerun, Source};
use crate::runtime::{ProgramKind, Runtime};
use crate::runtimes::{listed, runtimes};
use crate::selection::Chosen;
use crate::sources::{Roots, keep_texts};
use crate::{TestCommand, detail, exit_status, watchdog};

/// A wrapper may install or compile for this long before the runner starts, whatever a test's limit.
const WRAPPER_START_UP: Duration = Duration::from_secs(60);

pub(crate) struct Session<'a> {
    pub(crate) setting: Setting<'a>,
    probes: Vec<(&'static dyn Runtime, Box<dyn Probe>)>,
    inbox: Inbox,
    pub(crate) assembly: Assembly,
    observed: Observed,
    _desk: Desk,
    _dir: ScratchDir,
}

impl<'a> Session<'a> {
    pub(crate) fn open(
        command: &'a TestCommand,
        rerun: Option<Rerun<'a>>,
        chosen: &'a [Chosen],
    ) -> Result<Self, RecordError> {
        let checkout = rerun.map(|rerun| rerun.checkout);
        let roots = checkout.map_or_else(|| Roots::at(command.root()), |it| it.roots.clone());
        let scratch = ScratchDir::new()?;
        let dir = scratch.path().to_owned();
        // Files get their times from a coarser clock than the system's own.
        let began = dir.metadata()?.modified()?;
        let continued = rerun.filter(|rerun| rerun.continues).map(|rerun| rerun.earlier);
        let skipped = continued
            .iter()
            .flat_map(|earlier| earlier.runs.tests.iter().map(|test| Chosen::of(test, earlier)));
        let setting =
            Setting { command, rerun, chosen, skipped: skipped.collect(), roots, dir, began };
        let mut assembly = match continued {
            Some(earlier) => Assembly::continuing(earlier),
            None => Assembly::new(setting.chosen_ids().into_iter(), command.detail.form),
        };
        let mut probes = Vec::new();
        for runtime in runtimes() {
            probes.extend(runtime.probe(&setting, &mut assembly)?.map(|probe| (runtime, probe)));
        }
        let answerers = probes.iter().filter_map(|(_, probe)| probe.answerer(&setting)).collect();
        Ok(Self {
            _desk: Desk::open(&setting.dir, answerers)?,
            inbox: Inbox::create(setting.dir.join("events"))?,
            observed: Observed::default(),
            setting,
            probes,
            assembly,
            _dir: scratch,
        })
    }

    /// A command that runs where this session is, under every probe.
    pub(crate) fn probed(&mut self, words: &[OsString]) -> Command {
        let mut command = match self.setting.rerun {
            Some(rerun) => rerun.checkout.command(words),
            None => self.setting.command.in_place(words),
        };
        command.env("ETIO_PROBE", &self.setting.dir).env_remove("ETIO_TEST");
        for (_, probe) in &mut self.probes {
            probe.equip(&mut command, &self.setting);
        }
        if self.setting.is_without_probe() {
            command.env_remove("ETIO_PROBE");
        }
        command
    }

    pub(crate) fn gather(&mut self) -> io::Result<()> {
        self.inbox.deliver(|process, line| {
            let own = self.probes.iter_mut().find_map(|(runtime, probe)| {
                own_event(line, runtime.facts().name).map(|json| (probe, json))
            });
            let taken = match own {
                Some((probe, json)) => probe.take(process, json, &mut self.assembly),
                None => serde_json::from_slice::<Event>(line)
                    .map(|event| self.assembly.take(process, event)),
            };
            if let Err(error) = taken {
                self.assembly.warn(format!(
                    "a report of the probe is lost ({error}); is the temporary directory full?"
                ));
            }
        })
    }

    /// What ran for the test with this token and no probe has given to the assembly.
    pub(crate) fn take_ran(&mut self, token: &str) -> Ran {
        let mut probes = self.probes.iter_mut();
        probes.find_map(|it| it.1.take_ran(token, &mut self.assembly.tables)).unwrap_or_default()
    }

    /// Runs the user's command.
    pub(crate) fn run(mut self, watcher: &dyn Watcher) -> Result<Recording, RecordError> {
        let reader = runtimes().find_map(|it| it.reader(&self.setting).transpose()).transpose()?;
        let own_words = reader.as_ref().and_then(|reader| reader.words());
        let mut words = own_words.unwrap_or_else(|| self.setting.command.words.clone());
        for (_, probe) in &mut self.probes {
            probe.select(&mut words, &self.setting);
        }
        let mut command = self.probed(&words);
        let program = command.get_program().to_string_lossy().into_owned();
        let launch = self.confine(&mut command)?;
        let child = launch.spawn(command).map_err(|cause| RecordError::Start { program, cause })?;

        let clock = self.setting.is_timed().then(|| launch.start_clock(&child)).transpose()?;
        let (listener, began) = (Listener::new(watcher), Instant::now());
        let (ended, has_timed_out) = match self.follow(child, &listener, watcher) {
            Err(RecordError::Interrupted(_)) => return Err(self.interrupted(&listener.heard())),
            ended => ended?,
        };
        self.end_launch(launch);
        let net_time = clock.map(|clock| clock.finish(ended.usage));
        let duration = began.elapsed();
        let printed = listener.heard();
        let exceeded = has_timed_out.then(|| self.setting.timeout());
        let outside = self.take_ran("");
        let was_whole_command = self.setting.reruns_as_whole();
        let id = exit_status::id(&self.setting.command.words);
        let runs_all_tests = self.setting.chosen.is_empty();
        let reader = reader.filter(|_| !self.setting.is_without_probe());
        let is_rerun = was_whole_command.is_some();
        let mut recording = self.finish(ended, &printed);
        recording.circumstances.duration = duration;
        recording.circumstances.net_time = net_time;
        let is_unexplained = runs_all_tests && recording.fails_with_no_failing_test();
        if was_whole_command.unwrap_or(recording.runtimes.is_empty() || is_unexplained) {
            let mut test =
                exit_status::whole_command(&id, &recording.ended, &printed, outside, exceeded);
            test.milliseconds = duration.as_millis() as u64;
            test.trace.join(std::mem::take(&mut recording.outside), recording.runs.calls);
            detail::reduce(&mut test.trace, recording.runs.calls);
            recording.runs.tests.insert(0, test);
            recording.source = Source::ExitStatus;
            if let Some(reader) = reader.filter(|_| is_rerun || recording.runtimes.is_empty()) {
                reader.read(&printed, &mut recording);
            }
        }
        Ok(recording)
    }

    /// Of the user's own run, the tests that had ended are still of use.
    pub(crate) fn interrupted(self, printed: &str) -> RecordError {
        if self.setting.rerun.is_some() {
            return Interrupted.into();
        }
        let roots = self.setting.roots.clone();
        let ended = Ended::default();
        let mut recording = self.finish(ended, printed);
        if recording.runtimes.is_empty() {
            recording.source = Source::ExitStatus;
        }
        // A test that was under way counts as one whose process died.
        let Runs { tests, warnings, .. } = &mut recording.runs;
        let unfinished = tests.extract_if(.., |test| test.outcome == Outcome::Crashed);
        *warnings = unfinished.map(|test| format!("{} had not ended", test.id)).collect();
        keep_texts(&mut recording.runs, &roots);
        RecordError::Unfinished(Box::new(Recording { is_whole: false, ..recording }))
    }

    /// Only the first run is the user's own, with their full rights.
    pub(crate) fn confine(&self, command: &mut Command) -> io::Result<Launch> {
        match self.setting.rerun {
            Some(rerun) => rerun.checkout.confine(command, &self.setting.dir, rerun.is_timed),
            None => Ok(Launch::unconfined()),
        }
    }

    pub(crate) fn end_launch(&mut self, launch: Launch) {
        if let Some(rerun) = self.setting.rerun {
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
        let (began, timeout, mut has_timed_out) = (Instant::now(), self.setting.timeout(), false);
        let Setting { rerun, command, .. } = self.setting;
        let is_plain = self.setting.reruns_as_whole() == Some(true);
        let is_first_bound = rerun.is_none() && command.is_timeout_given;
        let sources = Vec::from_iter(listed(|facts| facts.probed_sources).copied());
        let may_start_runner =
            is_first_bound && self.setting.roots.files(&sources).next().is_some();
        let limit = if may_start_runner { timeout + WRAPPER_START_UP } else { timeout };
        while child.is_running(listener)? {
            if !self.inbox.is_due() {
                continue;
            }
            self.gather()?;
            watchdog::patrol(&child, &mut self.assembly, timeout);
            self.probes.iter_mut().for_each(|(_, probe)| probe.patrol(&child, timeout));
            let is_bound = is_plain || is_first_bound && !self.may_have_runner();
            if is_bound && began.elapsed() > limit {
                has_timed_out = true;
                child.kill();
            }
            if rerun.is_none() {
                let done = self.assembly.finished() + self.tests_held_back();
                watcher.progress(done, self.assembly.planned());
            }
        }
        has_timed_out |= may_start_runner
            && !self.assembly.saw_runner()
            && self.tests_held_back() == 0
            && began.elapsed() > timeout;
        let ended = child.wait(listener)?;
        self.gather()?;
        Ok((ended, has_timed_out))
    }

    fn tests_held_back(&self) -> u64 {
        self.probes.iter().map(|(_, probe)| probe.tests_held_back()).sum()
    }

    /// A build tool may compile for long before its first test.
    fn may_have_runner(&self) -> bool {
        let kind = self.setting.command.program_kind();
        matches!(kind, Some(ProgramKind::BuildTool | ProgramKind::TestLauncher))
            || self.assembly.saw_runner()
            || self.tests_held_back() > 0
    }

    pub(crate) fn finish(self, ended: Ended, printed: &str) -> Recording {
        let Self { setting, probes, mut assembly, inbox, observed, .. } = self;
        for (_, probe) in probes {
            probe.finish(Exit { printed, status: ended.status }, &setting, &mut assembly);
        }
        let mut recording = assembly.finish(&inbox, ended, setting.command.detail.most_contexts);
        recording.circumstances.observed = observed;
        // It may take the place of the user's own recording.
        if let Some(rerun) = setting.rerun {
            recording.memory.fill_from(&rerun.earlier.memory);
        }
        recording
    }
}
