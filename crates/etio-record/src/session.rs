//! One launch of the test command: injects the probes, runs the command and collects the events.

use std::ffi::OsString;
use std::io;
use std::process::Command;
use std::time::{Duration, Instant};

use etio_core::{Interrupted, Watcher};
use etio_process::{Child, Ended, ScratchDir};
use etio_runs::{Outcome, Runs};
use etio_sandbox::{Launch, Observed};

use crate::aggregator::Aggregator;
use crate::command::TestCommand;
use crate::error::RecordError;
use crate::events::{Event, EventReader, runtime_event};
use crate::launch::{CommandExit, LaunchContext};
use crate::output_capture::OutputCapture;
use crate::probe::Probe;
use crate::process_coverage::ProcessCoverage;
use crate::recording::{OutcomeSource, Recording};
use crate::request_server::RequestServer;
use crate::rerun::Rerun;
use crate::runtime::Runtime;
use crate::runtime_info::ProgramKind;
use crate::runtimes::{registry, runtimes};
use crate::selection::SelectedTest;
use crate::sources::embed_sources;
use crate::{detail, exit_status, watchdog};

/// A wrapper may install or compile for this long before the runner starts, on top of the test
/// timeout.
const WRAPPER_START_UP: Duration = Duration::from_secs(60);

/// The probes and the scratch directory of one launch.
pub(crate) struct Session<'a> {
    pub(crate) context: LaunchContext<'a>,
    probes: Vec<(&'static dyn Runtime, Box<dyn Probe>)>,
    event_reader: EventReader,
    pub(crate) aggregator: Aggregator,
    observed: Observed,
    _request_server: RequestServer,
    _dir: ScratchDir,
}

impl<'a> Session<'a> {
    pub(crate) fn open(
        command: &'a TestCommand,
        rerun: Option<Rerun<'a>>,
        selected: &'a [SelectedTest],
    ) -> Result<Self, RecordError> {
        let checkout = rerun.map(|rerun| rerun.checkout);
        let roots = checkout.map_or_else(|| command.roots(), |it| it.roots.clone());
        let scratch = ScratchDir::new()?;
        let dir = scratch.path().to_owned();
        // File times come from a coarser clock than the system time, so a new directory gives the
        // start time.
        let began = dir.metadata()?.modified()?;
        let resumed = rerun.filter(|rerun| rerun.resumes).map(|rerun| rerun.earlier);
        let skipped = resumed.iter().flat_map(|earlier| {
            earlier.runs.tests.iter().map(|test| SelectedTest::of(test, earlier))
        });
        let context = LaunchContext {
            command,
            rerun,
            selected,
            skipped: skipped.collect(),
            roots,
            dir,
            began,
        };
        let mut aggregator = match resumed {
            Some(earlier) => Aggregator::resuming(earlier, command.registry),
            None => Aggregator::new(
                context.selected_ids().into_iter(),
                command.detail.form,
                command.registry,
            ),
        };
        let mut probes = Vec::new();
        for runtime in runtimes() {
            probes.extend(runtime.probe(&context, &mut aggregator)?.map(|probe| (runtime, probe)));
        }
        let handlers =
            probes.iter().filter_map(|(_, probe)| probe.request_handler(&context)).collect();
        Ok(Self {
            _request_server: RequestServer::open(&context.dir, handlers)?,
            event_reader: EventReader::create(context.dir.join("events"))?,
            observed: Observed::default(),
            context,
            probes,
            aggregator,
            _dir: scratch,
        })
    }

    /// A command with every probe injected, for the working tree or the checkout of this session.
    pub(crate) fn probed(&mut self, argv: &[OsString]) -> Command {
        let mut command = match self.context.rerun {
            Some(rerun) => rerun.checkout.command(argv),
            None => self.context.command.in_working_tree(argv),
        };
        command.env("ETIO_PROBE", &self.context.dir).env_remove("ETIO_TEST");
        for (_, probe) in &mut self.probes {
            probe.inject(&mut command, &self.context);
        }
        if self.context.is_without_probe() {
            command.env_remove("ETIO_PROBE");
        }
        command
    }

    pub(crate) fn read_events(&mut self) -> io::Result<()> {
        self.event_reader.read_new(|process, line| {
            let addressed = self.probes.iter_mut().find_map(|(runtime, probe)| {
                runtime_event(line, runtime.info().name).map(|json| (probe, json))
            });
            let handled = match addressed {
                Some((probe, json)) => probe.handle_event(process, json, &mut self.aggregator),
                None => serde_json::from_slice::<Event>(line)
                    .map(|event| self.aggregator.handle_event(process, event)),
            };
            if let Err(error) = handled {
                self.aggregator.warn(format!(
                    "some results from the test process were lost ({error}); check whether the \
                     temporary directory is full"
                ));
            }
        })
    }

    /// The coverage of the test with this token that no probe has given to the aggregator.
    pub(crate) fn take_coverage(&mut self, token: &str) -> ProcessCoverage {
        let mut probes = self.probes.iter_mut();
        probes
            .find_map(|it| it.1.take_coverage(token, &mut self.aggregator.tables))
            .unwrap_or_default()
    }

    /// Runs the user's command.
    pub(crate) fn run(mut self, watcher: &dyn Watcher) -> Result<Recording, RecordError> {
        let reader = runtimes().find_map(|it| it.reader(&self.context).transpose()).transpose()?;
        let reader_argv = reader.as_ref().and_then(|reader| reader.argv());
        let mut argv = reader_argv.unwrap_or_else(|| self.context.command.argv.clone());
        for (_, probe) in &mut self.probes {
            probe.select(&mut argv, &self.context);
        }
        let mut command = self.probed(&argv);
        let program = command.get_program().to_string_lossy().into_owned();
        let launch = self.confine(&mut command)?;
        let child = launch.spawn(command).map_err(|cause| RecordError::Start { program, cause })?;

        let clock = self.context.is_timed().then(|| launch.start_clock(&child)).transpose()?;
        let capture = OutputCapture::new(watcher);
        let began = Instant::now();
        let (ended, has_timed_out) = match self.wait(child, &capture, watcher) {
            Err(RecordError::Interrupted(_)) => return Err(self.interrupted(&capture.output())),
            ended => ended?,
        };
        self.end_launch(launch);
        let net_time = clock.map(|clock| clock.finish(ended.usage));
        let duration = began.elapsed();
        let printed = capture.output();
        let exceeded = has_timed_out.then(|| self.context.timeout());
        let outside = self.take_coverage("");
        let was_whole_command = self.context.reruns_as_whole();
        let id = exit_status::id(&self.context.command.argv);
        let runs_all_tests = self.context.selected.is_empty();
        let reader = reader.filter(|_| !self.context.is_without_probe());
        let is_rerun = was_whole_command.is_some();
        let mut recording = self.finish(ended, &printed);
        recording.metadata.duration = duration;
        recording.metadata.net_time = net_time;
        let is_unexplained = runs_all_tests && recording.fails_with_no_failing_test();
        // The whole command counts as a test if no runner was seen, or none explains its failure.
        if was_whole_command.unwrap_or(recording.runtimes.is_empty() || is_unexplained) {
            let mut test =
                exit_status::whole_command(&id, &recording.ended, &printed, outside, exceeded);
            test.milliseconds = duration.as_millis() as u64;
            test.trace.join(std::mem::take(&mut recording.outside), recording.runs.calls);
            detail::reduce(&mut test.trace, recording.runs.calls);
            recording.runs.tests.insert(0, test);
            recording.source = OutcomeSource::ExitStatus;
            if let Some(reader) = reader.filter(|_| is_rerun || recording.runtimes.is_empty()) {
                reader.read(&printed, &mut recording);
            }
        }
        Ok(recording)
    }

    /// The error for an interrupted launch. In the user's own run it keeps the tests that had
    /// ended.
    pub(crate) fn interrupted(self, printed: &str) -> RecordError {
        if self.context.rerun.is_some() {
            return Interrupted.into();
        }
        let roots = self.context.roots.clone();
        let ended = Ended::default();
        let mut recording = self.finish(ended, printed);
        if recording.runtimes.is_empty() {
            recording.source = OutcomeSource::ExitStatus;
        }
        // The aggregator has marked each test that was still running as crashed.
        let Runs { tests, warnings, .. } = &mut recording.runs;
        let unfinished = tests.extract_if(.., |test| test.outcome == Outcome::Crashed);
        *warnings = unfinished.map(|test| format!("{} was still running", test.id)).collect();
        embed_sources(&mut recording.runs, &roots);
        RecordError::Unfinished(Box::new(Recording { is_complete: false, ..recording }))
    }

    /// Sandboxes a rerun. The first run is the user's own, and has the user's full rights.
    pub(crate) fn confine(&self, command: &mut Command) -> io::Result<Launch> {
        match self.context.rerun {
            Some(rerun) => rerun.checkout.confine(command, &self.context.dir, rerun.is_timed),
            None => Ok(Launch::unconfined()),
        }
    }

    pub(crate) fn end_launch(&mut self, launch: Launch) {
        if let Some(rerun) = self.context.rerun {
            self.observed.add(rerun.checkout.workspace.finish(launch));
        }
    }

    /// Reads events and enforces timeouts until the command ends. The second value says whether the
    /// command as a whole timed out.
    fn wait(
        &mut self,
        mut child: Child,
        capture: &OutputCapture,
        watcher: &dyn Watcher,
    ) -> Result<(Ended, bool), RecordError> {
        let began = Instant::now();
        let timeout = self.context.timeout();
        let mut has_timed_out = false;
        let LaunchContext { rerun, command, .. } = self.context;
        let is_one_test = self.context.reruns_as_whole() == Some(true);
        let limits_first_run = rerun.is_none() && command.is_timeout_given;
        let sources = Vec::from_iter(registry().all(|info| info.probed_sources).copied());
        let may_start_runner =
            limits_first_run && self.context.roots.files(&sources).next().is_some();
        let limit = if may_start_runner { timeout + WRAPPER_START_UP } else { timeout };
        while child.is_running(capture)? {
            if !self.event_reader.is_due() {
                continue;
            }
            self.read_events()?;
            watchdog::enforce_timeouts(&child, &mut self.aggregator, timeout);
            self.probes.iter_mut().for_each(|(_, probe)| probe.enforce_timeouts(&child, timeout));
            let has_overall_limit = is_one_test || limits_first_run && !self.may_have_runner();
            if has_overall_limit && began.elapsed() > limit {
                has_timed_out = true;
                child.kill();
            }
            if rerun.is_none() {
                let done = self.aggregator.finished() + self.pending_test_count();
                watcher.progress(done, self.aggregator.planned());
            }
        }
        // No runner came, so the extra time for a wrapper does not apply after all.
        has_timed_out |= may_start_runner
            && !self.aggregator.saw_runner()
            && self.pending_test_count() == 0
            && began.elapsed() > timeout;
        let ended = child.wait(capture)?;
        self.read_events()?;
        Ok((ended, has_timed_out))
    }

    fn pending_test_count(&self) -> u64 {
        self.probes.iter().map(|(_, probe)| probe.pending_test_count()).sum()
    }

    /// Whether a runner has started or still may. A build tool can compile for long before its
    /// first test.
    fn may_have_runner(&self) -> bool {
        let kind = self.context.command.program_kind();
        matches!(kind, Some(ProgramKind::BuildTool | ProgramKind::TestLauncher))
            || self.aggregator.saw_runner()
            || self.pending_test_count() > 0
    }

    pub(crate) fn finish(self, ended: Ended, printed: &str) -> Recording {
        let Self { context, probes, mut aggregator, event_reader, observed, .. } = self;
        for (_, probe) in probes {
            probe.finish(CommandExit { printed, status: ended.status }, &context, &mut aggregator);
        }
        let mut recording =
            aggregator.finish(&event_reader, ended, context.command.detail.max_contexts);
        recording.metadata.observed = observed;
        // This recording may replace the user's own, so it needs the state of the earlier one.
        if let Some(rerun) = context.rerun {
            recording.runtime_state.fill_from(&rerun.earlier.runtime_state);
        }
        recording
    }
}
