//! Why packages could not be listed or installed.

use std::io;

use crate::error::RecordError;

pub(crate) type Result<T> = std::result::Result<T, PackageError>;

#[derive(Debug, thiserror::Error)]
pub enum PackageError {
    /// This and the next variant hold the message of the package manager's client.
    #[error("the registry cannot be reached. The package manager said: {0}")]
    Unreachable(String),
    #[error("{0}")]
    Refused(String),
    /// No available client can do the job. The text says what would help.
    #[error("{0}")]
    NoClient(String),
    #[error(transparent)]
    Record(#[from] RecordError),
}

impl From<io::Error> for PackageError {
    fn from(error: io::Error) -> Self {
        Self::Record(error.into())
    }
}
