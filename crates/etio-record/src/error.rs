//! Why nothing could be recorded.

use std::io;

use etio_core::Interrupted;
use etio_process::Ended;

#[derive(Debug, thiserror::Error)]
pub enum RecordError {
    #[error("cannot start `{program}`: {cause}. Give the command just as you run your tests")]
    Start { program: String, cause: io::Error },
    #[error(
        "saw neither pytest nor unittest run in this command ({}). etio needs Python 3.8 or \
         later, with PYTHONPATH passed on and without -I, -E or -S{}",
        .0.status,
        .0.last_words()
    )]
    NoRunner(Ended),
    #[error(
        "no tests ran ({}). Check that the command finds your tests from this folder{}",
        .0.status,
        .0.last_words()
    )]
    NoTests(Ended),
    #[error("cannot use the folder for temporary files: {0}. TMPDIR names another")]
    Scratch(#[from] io::Error),
    #[error(transparent)]
    Interrupted(#[from] Interrupted),
}
