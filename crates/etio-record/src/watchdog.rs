//! Ends tests that hang.

use std::time::Duration;

use etio_process::Child;

use crate::assembly::Assembly;

/// A test that was asked to stop gets this long, in case it is stuck in native code.
const GRACE: Duration = Duration::from_secs(3);
/// Imports and plugins may be slow where tests are quick, so a short limit does not bind them.
const LEAST_LOADING_TIME: Duration = Duration::from_secs(20);

pub(crate) fn patrol(child: &Child, assembly: &mut Assembly, timeout: Duration) {
    let loading_time = timeout.max(LEAST_LOADING_TIME);
    let mut is_testing = false;
    for (pid, test) in assembly.running().filter(|&(pid, _)| child.is_alive(pid)) {
        is_testing = true;
        let limit = if test.beginning.is_loading { loading_time } else { timeout };
        match test.asked_to_stop {
            None if test.began.elapsed() > limit => {
                test.asked_to_stop = Some(limit);
                child.nudge(pid);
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
