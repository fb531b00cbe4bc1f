//! Why a command could not be recorded.

use std::io;

use etio_core::Interrupted;
use etio_process::Ended;

use crate::recording::Recording;

#[derive(Debug, thiserror::Error)]
pub enum RecordError {
    #[error("cannot start `{program}`: {cause}. Give the command just as you run your tests")]
    Start { program: String, cause: io::Error },
    #[error("{problem} ({}): {advice}{}", ended.status, ended.quote_output())]
    NoCoverage { problem: &'static str, advice: String, ended: Ended },
    #[error("cannot read a file of the case {case}: {cause}")]
    CaseFile { case: String, cause: io::Error },
    #[error(
        "no tests ran ({}). Check that the command finds your tests from this directory{}",
        .0.status,
        .0.quote_output()
    )]
    NoTests(Ended),
    #[error("cannot use the directory for temporary files: {0}. Set TMPDIR to another one")]
    Scratch(#[from] io::Error),
    /// The user interrupted the first run. The recording has the tests that had ended by then.
    #[error("interrupted")]
    Unfinished(Box<Recording>),
    #[error(transparent)]
    Interrupted(#[from] Interrupted),
}
