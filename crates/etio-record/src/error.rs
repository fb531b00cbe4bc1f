//! Why nothing could be recorded.

use std::io;
use std::process::ExitStatus;

use etio_core::Interrupted;

const SHOWN_LINES: usize = 15;

#[derive(Debug, thiserror::Error)]
pub enum RecordError {
    #[error("cannot start `{program}`: {cause}. Give the command just as you run your tests")]
    Start { program: String, cause: io::Error },
    #[error(
        "saw neither pytest nor unittest run in this command ({status}). etio needs Python 3.8 or \
         later, with PYTHONPATH passed on and without -I, -E or -S{}",
        last_words(output)
    )]
    NoRunner { status: ExitStatus, output: String },
    #[error(
        "no tests ran ({status}). Check that the command finds your tests from this folder{}",
        last_words(output)
    )]
    NoTests { status: ExitStatus, output: String },
    #[error("cannot use the folder for temporary files: {0}. TMPDIR names another")]
    Scratch(#[from] io::Error),
    #[error(transparent)]
    Interrupted(#[from] Interrupted),
}

/// The end of a command's output, to follow a sentence.
pub(crate) fn last_words(output: &str) -> String {
    let lines: Vec<_> = output.lines().filter(|line| !line.trim().is_empty()).collect();
    match &lines[lines.len().saturating_sub(SHOWN_LINES)..] {
        [] => String::new(),
        last => format!(". It ended with:\n  | {}", last.join("\n  | ")),
    }
}
