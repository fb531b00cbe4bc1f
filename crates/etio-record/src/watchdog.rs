//! Ends tests that hang.

use std::time::{Duration, Instant};

use etio_process::Child;
use etio_runs::{Failure, Line, Outcome};

use crate::assembly::Assembly;

/// A test that was asked to stop gets this long, in case it is stuck in native code.
pub(crate) const GRACE: Duration = Duration::from_secs(3);
/// Imports and plugins may be slow where tests are quick, so a short limit does not bind them.
pub(crate) const MIN_LOADING_TIME: Duration = Duration::from_secs(20);

pub(crate) fn patrol(child: &Child, assembly: &mut Assembly, timeout: Duration) {
    let loading_time = timeout.max(MIN_LOADING_TIME);
    let mut is_testing = false;
    for (pid, test) in assembly.running().filter(|&(pid, _)| child.is_alive(pid)) {
        is_testing = true;
        let limit = if test.beginning.is_loading { loading_time } else { timeout };
        match test.asked_to_stop {
            None if test.began.elapsed() > limit => {
                test.asked_to_stop = Some(limit);
                child.send_sigurg(pid);
            }
            Some(_) if test.began.elapsed() > limit + GRACE => child.kill_one(pid),
            _ => {}
        }
    }
    // A thread that a failed test left behind can keep the interpreter from ending.
    if !is_testing && assembly.is_silent_for(loading_time, |pid| child.is_alive(pid)) {
        let seconds = loading_time.as_secs();
        assembly.warn(format!(
            "the runner was killed after {seconds} s outside any test; --timeout sets that limit"
        ));
        child.kill();
    }
}

/// The time that a test of a compiled runtime has taken.
pub(crate) struct Timer {
    process: Option<i32>,
    began: Instant,
    /// The limit that it ran past.
    exceeded: Option<Duration>,
    is_settled: bool,
}

impl Timer {
    pub(crate) fn start(process: Option<i32>) -> Self {
        Self { process, began: Instant::now(), exceeded: None, is_settled: false }
    }

    pub(crate) fn milliseconds(&self) -> u64 {
        self.began.elapsed().as_millis() as u64
    }

    pub(crate) fn is_due(&self, limit: Duration) -> bool {
        !self.is_settled && self.began.elapsed() > limit
    }

    /// Past the limit, asks the process to report and end. Later it is killed.
    pub(crate) fn enforce(&mut self, child: &Child, limit: Duration) {
        if self.is_due(limit + GRACE) {
            self.enforce_at_once(child, limit);
        } else if let Some(process) = self.overdue(child, limit).filter(|_| self.exceeded.is_none())
        {
            self.exceeded = Some(limit);
            child.send_sigurg(process);
        }
    }

    pub(crate) fn enforce_at_once(&mut self, child: &Child, limit: Duration) {
        if let Some(process) = self.overdue(child, limit) {
            (self.exceeded, self.is_settled) = (Some(limit), true);
            child.kill_one(process);
        }
    }

    /// Its id may go to another process once it has ended, so that is asked only once.
    fn overdue(&mut self, child: &Child, limit: Duration) -> Option<i32> {
        let process = self.process.filter(|_| self.is_due(limit))?;
        self.is_settled = !child.is_alive(process);
        (!self.is_settled).then_some(process)
    }

    pub(crate) fn outcome_of_death(&self) -> Outcome {
        if self.exceeded.is_some() { Outcome::TimedOut } else { Outcome::Crashed }
    }

    pub(crate) fn failure(&self, stack: Vec<Line>) -> Failure {
        Failure::timeout(self.exceeded.unwrap_or_default(), stack)
    }
}
