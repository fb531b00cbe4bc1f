//! Classifies how a run ends, and decides whether that is a failure.

use std::fmt;
use std::os::unix::process::ExitStatusExt;

use etio_process::{Case, Content};

use crate::error::{IsolateError, Result};
use crate::fork_server::{MAX_OUTPUT_SIZE, Run};
use crate::messages::FailureKind;

const SIGABRT: i32 = 6;
const SIGNALS: [(i32, &str); 8] = [
    (4, "SIGILL"),
    (5, "SIGTRAP"),
    (SIGABRT, "SIGABRT"),
    (7, "SIGBUS"),
    (8, "SIGFPE"),
    (9, "SIGKILL"),
    (11, "SIGSEGV"),
    (13, "SIGPIPE"),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Termination {
    Exit(i32),
    Signal(i32),
    Endless,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FailureSignature {
    Crash(i32),
    Hang,
    Status(i32),
    /// The output is wrong. The value is the offset of the first wrong byte, or `None` if only the
    /// user's check rejected the output.
    WrongOutput(Option<usize>),
}

/// What a run should do.
#[derive(Clone, Default)]
pub(crate) struct Oracle {
    pub(crate) output: Option<Vec<u8>>,
    /// The exit statuses that count as passing. If the list is empty, every status does.
    pub(crate) statuses: Vec<i32>,
}

impl Termination {
    pub(crate) fn of(run: &Run) -> Self {
        let Some(status) = run.status.filter(|_| !run.report.is_out_of_steps) else {
            return Self::Endless;
        };
        // A fatal signal counts as a crash even if the program catches it and cleans up.
        let signal =
            run.report.caught.filter(|_| !status.success()).map(i32::from).or(status.signal());
        signal.map_or_else(|| Self::Exit(status.code().unwrap_or(0)), Self::Signal)
    }
}

impl Oracle {
    pub(crate) fn of(case: &Case) -> Result<Self> {
        let output = case.expected_stdout.as_ref().map(Content::bytes).transpose();
        let mut output =
            output.map_err(|cause| IsolateError::CaseFile { run: case.name.clone(), cause })?;
        // Only this much of a run's output is read, so no more can be compared.
        output.iter_mut().for_each(|output| output.truncate(MAX_OUTPUT_SIZE as usize));
        Ok(Self { output, statuses: Vec::from_iter(case.expected_status) })
    }

    /// How a run failed, or `None` if it passed. `check` is the verdict of the user's own check.
    pub(crate) fn signature(&self, run: &Run, check: Option<bool>) -> Option<FailureSignature> {
        let wrong = self
            .output
            .as_ref()
            .filter(|it| **it != run.output)
            .map(|it| common_prefix_length(it, &run.output));
        match Termination::of(run) {
            Termination::Signal(signal) => Some(FailureSignature::Crash(signal)),
            Termination::Endless => Some(FailureSignature::Hang),
            // Wrong bytes take precedence over the exit status. Output that is merely truncated
            // does not, because an error exit would cause that.
            Termination::Exit(_) if wrong.is_some_and(|it| it < run.output.len()) => {
                Some(FailureSignature::WrongOutput(wrong))
            }
            Termination::Exit(code)
                if !self.statuses.is_empty() && !self.statuses.contains(&code) =>
            {
                Some(FailureSignature::Status(code))
            }
            Termination::Exit(_) => (wrong.is_some() || check == Some(false))
                .then_some(FailureSignature::WrongOutput(wrong)),
        }
    }
}

pub(crate) fn common_prefix_length(a: &[u8], b: &[u8]) -> usize {
    a.iter().zip(b).take_while(|(a, b)| a == b).count()
}

impl FailureSignature {
    pub(crate) fn failure_kind(self) -> FailureKind {
        match self {
            Self::Crash(SIGABRT) => FailureKind::Abort,
            Self::Crash(_) => FailureKind::Fault,
            Self::Hang => FailureKind::Loop,
            Self::Status(_) => FailureKind::Exit,
            Self::WrongOutput(_) => FailureKind::Output,
        }
    }
}

impl fmt::Display for FailureSignature {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self::Crash(signal) => match SIGNALS.iter().find(|it| it.0 == signal) {
                Some((_, name)) => write!(out, "crashes with {name}"),
                None => write!(out, "crashes with signal {signal}"),
            },
            Self::Hang => write!(out, "hangs"),
            Self::Status(code) => write!(out, "exits with status {code}"),
            Self::WrongOutput(Some(offset)) => {
                write!(out, "gives wrong output from byte {}", offset + 1)
            }
            Self::WrongOutput(None) => write!(out, "gives output that the check rejects"),
        }
    }
}
