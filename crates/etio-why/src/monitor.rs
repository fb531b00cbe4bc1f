//! Forwards events to the caller, counts the launches of the user's command, and stops the work
//! when the caller interrupts it or the time budget is spent.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use etio_core::{Interrupted, Watcher};
use etio_git::Id;
use etio_record::{RecordError, Recording};
use etio_secrets::Secrets;

use crate::answer::{ResultSummary, Stop, Totals};
use crate::events::{Event, Events, Launch, LaunchResult, Stage, Update};

pub(crate) struct Monitor<'a> {
    watcher: &'a dyn Watcher,
    events: &'a dyn Events,
    deadline: Option<Instant>,
    stop: OnceLock<Stop>,
    launches: AtomicUsize,
    is_cancelling: AtomicBool,
}

/// What a launch is for.
#[derive(Clone, Copy)]
pub(crate) struct LaunchPurpose<'p> {
    pub(crate) stage: Stage,
    /// `None` stands for the working tree.
    pub(crate) commit: Option<Id>,
    /// `None` stands for all tests that run.
    pub(crate) test: Option<&'p str>,
}

impl<'a> Monitor<'a> {
    pub(crate) fn new(
        watcher: &'a dyn Watcher,
        events: &'a dyn Events,
        budget: Option<Duration>,
    ) -> Self {
        Self {
            watcher,
            events,
            deadline: budget.and_then(|budget| Instant::now().checked_add(budget)),
            stop: OnceLock::new(),
            launches: AtomicUsize::new(0),
            is_cancelling: AtomicBool::new(false),
        }
    }

    /// The reason why work was stopped, if it was.
    pub(crate) fn stop(&self) -> Option<Stop> {
        self.stop.get().copied()
    }

    pub(crate) fn launches(&self) -> usize {
        self.launches.load(Ordering::Relaxed)
    }

    /// Cancels all running launches. `wait` must return once they have ended.
    pub(crate) fn cancel_launches(&self, wait: impl FnOnce()) {
        self.is_cancelling.store(true, Ordering::Relaxed);
        wait();
        self.is_cancelling.store(false, Ordering::Relaxed);
    }

    /// A watcher for a child process that is not a launch: a set-up command, a build or a download.
    pub(crate) fn preparation(&self) -> impl Watcher {
        ChildWatcher { monitor: self, launch: None }
    }

    /// Calls `start` to run the user's command, and counts and reports that launch.
    pub(crate) fn launch(
        &self,
        purpose: LaunchPurpose,
        start: impl FnOnce(&dyn Watcher) -> Result<Recording, RecordError>,
        summarize: impl FnOnce(&Recording) -> ResultSummary,
    ) -> Result<Recording, RecordError> {
        // The first launch starts even after a stop, so that there is always a recording.
        if self.launches() > 0 {
            self.preparation().check()?;
        }
        let number = self.launches.fetch_add(1, Ordering::Relaxed) + 1;
        let began = Instant::now();
        let recording = start(&ChildWatcher { monitor: self, launch: Some(number) });
        let (result, message) = match recording.as_ref().map(summarize) {
            Ok(ResultSummary::Passes) => (LaunchResult::Passes, None),
            Ok(ResultSummary::Fails(headline)) => (LaunchResult::Fails, Some(headline)),
            Ok(ResultSummary::CannotRun(reason)) => (LaunchResult::CannotRun, Some(reason)),
            Err(RecordError::Interrupted(_) | RecordError::Unfinished(_)) => {
                (LaunchResult::Stopped, None)
            }
            Err(error) => (LaunchResult::CannotRun, Some(error.to_string())),
        };
        let launch = Launch {
            number,
            purpose: purpose.stage,
            commit: purpose.commit.map(|commit| commit.to_string()),
            test: purpose.test.map(str::to_owned),
            result,
            // Any further lines only repeat the command's output.
            message: message.and_then(|text| Some(text.lines().next()?.to_owned())),
            seconds: began.elapsed().as_millis() as f64 / 1000.0,
        };
        self.emit(Update::Run(launch).into());
        recording
    }

    /// Like [`Self::launch`], but reports the combined result of all tests.
    pub(crate) fn launch_all(
        &self,
        stage: Stage,
        commit: Option<Id>,
        start: impl FnOnce(&dyn Watcher) -> Result<Recording, RecordError>,
    ) -> Result<Recording, RecordError> {
        let summarize = |recording: &Recording| match Totals::of(&recording.runs) {
            Totals { passed: 0, failed: 0, .. } => ResultSummary::CannotRun("no test ran".into()),
            Totals { failed: 0, .. } => ResultSummary::Passes,
            Totals { passed, failed, .. } => {
                ResultSummary::Fails(format!("{failed} of {}", passed + failed))
            }
        };
        self.launch(LaunchPurpose { stage, commit, test: None }, start, summarize)
    }
}

impl Events for Monitor<'_> {
    fn emit(&self, event: Event) {
        self.events.emit(event);
    }

    fn secrets(&self) -> Option<&Secrets> {
        self.events.secrets()
    }
}

impl Watcher for Monitor<'_> {
    fn stage(&self, title: &str) {
        self.watcher.stage(title);
    }

    fn progress(&self, done: u64, total: Option<u64>) {
        self.watcher.progress(done, total);
    }

    fn detail(&self, text: &str) {
        self.watcher.detail(text);
    }

    fn check(&self) -> Result<(), Interrupted> {
        if self.watcher.check().is_err() {
            self.stop.get_or_init(|| Stop::Interruption);
        } else if self.deadline.is_some_and(|deadline| Instant::now() > deadline) {
            self.stop.get_or_init(|| Stop::Budget);
        }
        self.stop().map_or(Ok(()), |_| Err(Interrupted))
    }
}

/// Watches one child process, and turns its lines of output into events.
struct ChildWatcher<'m> {
    monitor: &'m Monitor<'m>,
    launch: Option<usize>,
}

impl Watcher for ChildWatcher<'_> {
    fn stage(&self, title: &str) {
        self.monitor.stage(title);
    }

    fn progress(&self, done: u64, total: Option<u64>) {
        self.monitor.progress(done, total);
    }

    fn detail(&self, line: &str) {
        self.monitor.emit(Event::Output { launch: self.launch, line });
    }

    fn check(&self) -> Result<(), Interrupted> {
        if self.monitor.is_cancelling.load(Ordering::Relaxed) {
            return Err(Interrupted);
        }
        self.monitor.check()
    }
}
