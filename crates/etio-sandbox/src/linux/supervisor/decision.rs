//! The supervisor's answer to one system call.

use rustix::io::Errno;

use super::request::Reply;
use crate::Refusal;

/// Makes a call fail with this error. The refusal is `None` if the call would also have failed
/// outside the sandbox, or if no program depends on it.
pub(super) struct Denial(pub(super) Errno, pub(super) Option<Refusal>);

pub(super) type Decision = Result<Reply, Denial>;

impl From<Errno> for Denial {
    fn from(error: Errno) -> Self {
        Self(error, None)
    }
}
