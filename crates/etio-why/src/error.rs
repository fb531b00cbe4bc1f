//! Why there is no answer at all.

use etio_core::Interrupted;
use etio_git::GitError;
use etio_record::RecordError;
use etio_sandbox::Unavailable;

#[derive(Debug, thiserror::Error)]
pub enum WhyError {
    #[error("--test `{pattern}` matches no test{}", hint(nearest))]
    NoMatch { pattern: String, nearest: Option<String> },
    #[error("the fix cannot be confirmed: {0}")]
    NoProof(String),
    #[error("only what passes on both sides can be timed, but {0}")]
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

fn hint(nearest: &Option<String>) -> String {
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
