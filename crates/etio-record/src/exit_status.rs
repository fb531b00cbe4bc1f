//! Judges a test by the exit status of a program, where no test runner reports an outcome.

use std::ffi::OsString;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::Duration;

use etio_process::Ended;
use etio_runs::{Failure, Outcome, TestRun};

use crate::failure_output;
use crate::process_coverage::ProcessCoverage;

/// Makes the whole command into one test. `exceeded` is the time limit, if the command ran past it.
pub(crate) fn whole_command(
    id: &str,
    ended: &Ended,
    printed: &str,
    coverage: ProcessCoverage,
    exceeded: Option<Duration>,
) -> TestRun {
    let mut test = TestRun::new(id, exceeded.map_or(outcome(ended.status), |_| Outcome::TimedOut));
    test.failure = match exceeded {
        Some(limit) => Some(Failure::timeout(limit, coverage.stack.clone())),
        None => {
            test.outcome.is_failure().then(|| failure(&describe(ended.status), printed, &coverage))
        }
    };
    test.trace = coverage.trace;
    test
}

/// As in `git bisect run`, status 125 means that the test cannot be judged. A shell exits with 126
/// or 127 if it cannot start a program.
pub(crate) fn outcome(status: ExitStatus) -> Outcome {
    match status.code() {
        Some(0) => Outcome::Passed,
        Some(125..=127) => Outcome::Skipped,
        Some(_) => Outcome::Failed,
        None => Outcome::Crashed,
    }
}

pub(crate) fn describe(status: ExitStatus) -> String {
    match status.signal() {
        Some(signal) => signal_name(signal as u32),
        None => format!("exit status {}", status.code().unwrap_or_default()),
    }
}

pub(crate) fn signal_name(signal: u32) -> String {
    let status = ExitStatus::from_raw(signal as i32).to_string();
    status.split(['(', ')']).nth(1).unwrap_or(&status).to_owned()
}

pub(crate) fn failure(kind: &str, output: &str, coverage: &ProcessCoverage) -> Failure {
    let message = failure_output::failure_message(output);
    match coverage.signal {
        Some(signal) => {
            Failure { kind: signal_name(signal), message, stack: coverage.stack.clone() }
        }
        None => Failure { kind: kind.to_owned(), message, stack: Vec::new() },
    }
}

/// The id of the whole command as a test: its command line, quoted for a shell. `shlex` alone would
/// also quote harmless arguments such as `--a=b`.
pub(crate) fn id(argv: &[OsString]) -> String {
    let is_plain = |c: char| c.is_alphanumeric() || "+,-./:=@_%".contains(c);
    let quoted = |arg: &OsString| match arg.to_string_lossy() {
        arg if !arg.is_empty() && arg.chars().all(is_plain) => arg.into_owned(),
        arg => shlex::try_quote(&arg).unwrap_or_default().into_owned(),
    };
    Vec::from_iter(argv.iter().map(quoted)).join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_is_shown_with_the_quotes_that_it_needs() {
        let argv = ["sh", "--a=b", "x && y", "it's", ""].map(OsString::from);
        assert_eq!(id(&argv), r#"sh --a=b 'x && y' "it's" ''"#);
    }
}
