//! Ends tests that hang.

use std::time::{Duration, Instant};

use etio_process::Child;
use etio_runs::{Failure, Line, Outcome};

use crate::aggregator::Aggregator;

/// A test that was asked to stop is killed after this time, since it may be stuck in native code.
pub(crate) const GRACE_PERIOD: Duration = Duration::from_secs(3);
/// Imports and plugins may be slow even where tests are fast, so loading gets at least this much
/// time.
pub(crate) const MIN_LOADING_TIME: Duration = Duration::from_secs(20);

/// Asks each test that is past its time limit to stop, and kills it after the grace period.
pub(crate) fn enforce_timeouts(child: &Child, aggregator: &mut Aggregator, timeout: Duration) {
    let loading_time = timeout.max(MIN_LOADING_TIME);
    let mut is_testing = false;
    for (pid, test) in aggregator.running().filter(|&(pid, _)| child.is_alive(pid)) {
        is_testing = true;
        let limit = if test.start.is_loading { loading_time } else { timeout };
        match test.asked_to_stop {
            None if test.began.elapsed() > limit => {
                test.asked_to_stop = Some(limit);
                child.send_sigurg(pid);
            }
            Some(_) if test.began.elapsed() > limit + GRACE_PERIOD => child.kill_one(pid),
            _ => {}
        }
    }
    // A thread that a failed test left behind can keep the interpreter from ending.
    if !is_testing && aggregator.is_silent_for(loading_time, |pid| child.is_alive(pid)) {
        let seconds = loading_time.as_secs();
        aggregator.warn(format!(
            "the runner was killed after {seconds} s outside any test; --timeout sets that limit"
        ));
        child.kill();
    }
}

/// Measures a test of a compiled runtime, and enforces its time limit.
pub(crate) struct Timer {
    process: Option<i32>,
    began: Instant,
    /// The time limit, once the test has exceeded it.
    exceeded: Option<Duration>,
    is_finished: bool,
}

impl Timer {
    pub(crate) fn start(process: Option<i32>) -> Self {
        Self { process, began: Instant::now(), exceeded: None, is_finished: false }
    }

    pub(crate) fn milliseconds(&self) -> u64 {
        self.began.elapsed().as_millis() as u64
    }

    pub(crate) fn is_due(&self, limit: Duration) -> bool {
        !self.is_finished && self.began.elapsed() > limit
    }

    /// Past the limit, asks the process to report and exit. After the grace period, kills it.
    pub(crate) fn enforce(&mut self, child: &Child, limit: Duration) {
        if self.is_due(limit + GRACE_PERIOD) {
            self.enforce_at_once(child, limit);
        } else if let Some(process) = self.overdue(child, limit).filter(|_| self.exceeded.is_none())
        {
            self.exceeded = Some(limit);
            child.send_sigurg(process);
        }
    }

    pub(crate) fn enforce_at_once(&mut self, child: &Child, limit: Duration) {
        if let Some(process) = self.overdue(child, limit) {
            self.exceeded = Some(limit);
            self.is_finished = true;
            child.kill_one(process);
        }
    }

    /// The process id, if the test is past the limit and still alive. The id of an ended process
    /// may be reused, so a process that was once found dead is not checked again.
    fn overdue(&mut self, child: &Child, limit: Duration) -> Option<i32> {
        let process = self.process.filter(|_| self.is_due(limit))?;
        self.is_finished = !child.is_alive(process);
        (!self.is_finished).then_some(process)
    }

    pub(crate) fn outcome_without_result(&self) -> Outcome {
        if self.exceeded.is_some() { Outcome::TimedOut } else { Outcome::Crashed }
    }

    pub(crate) fn failure(&self, stack: Vec<Line>) -> Failure {
        Failure::timeout(self.exceeded.unwrap_or_default(), stack)
    }
}
