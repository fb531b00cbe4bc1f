//! The errors of reading class files and archives.

use std::fmt::Display;

use noak::error::{DecodeError, DecodeErrorKind};

/// The reason why a class file or a method's bytecode is invalid. Its text refers to the input as
/// "it", and is meant to follow the input's name, as in [`Unreadable`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Malformed(String);

/// A file, or an entry of an archive, that cannot be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("cannot read {place}: {cause}")]
pub struct Unreadable {
    place: String,
    cause: String,
}

impl Malformed {
    pub(crate) fn new(cause: &str) -> Self {
        Self(cause.to_owned())
    }
}

impl From<DecodeError> for Malformed {
    fn from(error: DecodeError) -> Self {
        match error.kind() {
            DecodeErrorKind::UnexpectedEoi => Self::new("it is cut off"),
            DecodeErrorKind::InvalidPrefix => Self::new("it is not a class file"),
            _ => Self(format!("it is corrupt ({error})")),
        }
    }
}

impl Unreadable {
    pub(crate) fn new(place: impl Display, cause: impl Display) -> Self {
        Self { place: place.to_string(), cause: cause.to_string() }
    }
}
