//! The supervisor's answer to one system call.

use rustix::io::Errno;

use super::request::Reply;
use crate::Refusal;

/// A call fails with this error. Without a refusal it would have failed outside too, or no program
/// depends on it.
pub(super) struct Denial(pub(super) Errno, pub(super) Option<Refusal>);

pub(super) type Decision = Result<Reply, Denial>;

impl From<Errno> for Denial {
    fn from(error: Errno) -> Self {
        Self(error, None)
    }
}
