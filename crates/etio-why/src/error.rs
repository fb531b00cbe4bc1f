//! The errors that prevent any answer.

use etio_core::Interrupted;
use etio_git::GitError;
use etio_record::RecordError;
use etio_sandbox::Unavailable;

#[derive(Debug, thiserror::Error)]
pub enum WhyError {
    #[error("--test `{pattern}` matches no test{}", nearest_test_hint(nearest))]
    NoMatch { pattern: String, nearest: Option<String> },
    #[error("the fix cannot be confirmed: {0}")]
    NoProof(String),
    #[error("timing needs tests that pass at the good revision and in the working tree, but {0}")]
    NothingToTime(String),
    #[error("in the sandbox the test {0}")]
    Unprepared(String),
    #[error("{}", .0.explain().trim_end_matches('.'))]
    NoSandbox(Unavailable),
    #[error("{0}")]
    NoLeads(&'static str),
    #[error(transparent)]
    Record(RecordError),
    #[error(transparent)]
    Git(#[from] GitError),
    #[error(transparent)]
    Interrupted(#[from] Interrupted),
}

pub(crate) type Result<T> = std::result::Result<T, WhyError>;

fn nearest_test_hint(nearest: &Option<String>) -> String {
    nearest.as_ref().map_or(String::new(), |id| format!("; the nearest is `{id}`"))
}

impl From<RecordError> for WhyError {
    fn from(error: RecordError) -> Self {
        match error {
            RecordError::Interrupted(interrupted) => interrupted.into(),
            other => Self::Record(other),
        }
    }
}
