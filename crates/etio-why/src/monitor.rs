//! Stands between one call and its caller: it passes events on, counts the launches of the user's
//! command, and stops the work when the caller or the budget says so.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use etio_core::{Interrupted, Watcher};
use etio_git::Id;
use etio_record::{RecordError, Recording};
use etio_secrets::Secrets;

use crate::{Event, Events, Launch, LaunchResult, ResultSummary, Stage, Stop, Totals, Update};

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
pub(crate) struct Purpose<'p> {
    pub(crate) stage: Stage,
    /// `None` stands for the working tree.
    pub(crate) commit: Option<Id>,
    /// `None` stands for all that run.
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

    /// Why some work was left out, if any was.
    pub(crate) fn stop(&self) -> Option<Stop> {
        self.stop.get().copied()
    }

    pub(crate) fn launches(&self) -> usize {
        self.launches.load(Ordering::Relaxed)
    }

    /// Ends all launches that are under way. `wait` must return once they have ended.
    pub(crate) fn cancel_launches(&self, wait: impl FnOnce()) {
        self.is_cancelling.store(true, Ordering::Relaxed);
        wait();
        self.is_cancelling.store(false, Ordering::Relaxed);
    }

    /// For a set-up, a build or a download.
    pub(crate) fn preparation(&self) -> impl Watcher {
        ChildWatcher { monitor: self, launch: None }
    }

    /// Counts and logs one start of the user's command, which `start` makes.
    pub(crate) fn launch(
        &self,
        purpose: Purpose,
        start: impl FnOnce(&dyn Watcher) -> Result<Recording, RecordError>,
        summarize: impl FnOnce(&Recording) -> ResultSummary,
    ) -> Result<Recording, RecordError> {
        // The user's own run is started in any case, so that there is a recording.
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
            // Further lines repeat the command's output.
            message: message.and_then(|text| Some(text.lines().next()?.to_owned())),
            seconds: began.elapsed().as_millis() as f64 / 1000.0,
        };
        self.emit(Update::Run(launch).into());
        recording
    }

    /// As [`Self::launch`], for one whose result is that of all its tests.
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
        self.launch(Purpose { stage, commit, test: None }, start, summarize)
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

/// Watches one child process, whose lines of output come as details.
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
