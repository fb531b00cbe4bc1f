//! Why files of other tools could not be imported.

use std::io;
use std::path::PathBuf;

use etio_core::Interrupted;

#[derive(Debug, thiserror::Error)]
pub enum ImportError {
    #[error("cannot read {}: {cause}", path.display())]
    Unreadable { path: PathBuf, cause: io::Error },
    #[error("{}: {problem}", path.display())]
    Malformed { path: PathBuf, problem: String },
    #[error("found no run; give Chrome traces, callgrind files, OpenTelemetry spans or LCOV files")]
    NoRuns,
    #[error(
        "no run has an outcome, not even `{0}`. Give JUnit XML whose tests are named like the \
         runs, or list the files after --pass and --fail"
    )]
    NoOutcomes(String),
    #[error(transparent)]
    Interrupted(#[from] Interrupted),
}
