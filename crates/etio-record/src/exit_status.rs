//! Tests that have no runner to speak for them: they are judged by the exit status of a program.

use std::ffi::OsString;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::Duration;

use etio_process::Ended;
use etio_runs::{Failure, Outcome, TestRun};

use crate::probe::Ran;
use crate::quotation;

/// The one test of a command in which no runner was seen. `exceeded` is the limit that it ran past.
pub(crate) fn whole_command(
    id: &str,
    ended: &Ended,
    printed: &str,
    ran: Ran,
    exceeded: Option<Duration>,
) -> TestRun {
    let mut test = TestRun::new(id, exceeded.map_or(outcome(ended.status), |_| Outcome::TimedOut));
    test.failure = match exceeded {
        Some(limit) => Some(Failure::timeout(limit, ran.stack.clone())),
        None => test.outcome.is_failure().then(|| failure(&describe(ended.status), printed, &ran)),
    };
    test.trace = ran.trace;
    test
}

/// As for `git bisect run`, 125 means that it cannot be told. A shell gives 126 and 127 for a
/// program that is not there.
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

pub(crate) fn failure(kind: &str, output: &str, ran: &Ran) -> Failure {
    let message = quotation::of_failure(output);
    match ran.signal {
        Some(signal) => Failure { kind: signal_name(signal), message, stack: ran.stack.clone() },
        None => Failure { kind: kind.to_owned(), message, stack: Vec::new() },
    }
}

/// As a shell would take it.
pub(crate) fn id(words: &[OsString]) -> String {
    let is_plain = |c: char| c.is_alphanumeric() || "+,-./:=@_%".contains(c);
    let quoted = |word: &OsString| match word.to_string_lossy() {
        word if !word.is_empty() && word.chars().all(is_plain) => word.into_owned(),
        word => format!("'{}'", word.replace('\'', r"'\''")),
    };
    Vec::from_iter(words.iter().map(quoted)).join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_is_shown_with_the_quotes_that_it_needs() {
        let words = ["sh", "--a=b", "x && y", "it's", ""].map(OsString::from);
        assert_eq!(id(&words), r"sh --a=b 'x && y' 'it'\''s' ''");
    }
}
