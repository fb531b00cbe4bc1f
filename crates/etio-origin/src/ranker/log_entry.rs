//! A commit's message as search terms.

use etio_git::{Commit, Id};

use super::terms::Terms;
use crate::message::without_trailers;

pub(crate) struct LogEntry {
    pub(super) id: Id,
    pub(super) time: i64,
    pub(super) parents: Box<[Id]>,
    /// Whether the message search includes this commit. It skips merges, which repeat the words of
    /// the merged commits, and the boundary of a shallow clone, which is never reported as a cause.
    pub(super) is_searched: bool,
    pub(super) subject: Terms,
    pub(super) message: Terms,
}

impl LogEntry {
    pub(crate) fn of(commit: Commit) -> Self {
        Self {
            id: commit.id,
            time: commit.time,
            is_searched: commit.parents.len() < 2 && !commit.is_boundary,
            subject: Terms::of(commit.subject().as_bytes()),
            message: Terms::of(without_trailers(&commit.message).as_bytes()),
            parents: commit.parents.into(),
        }
    }
}
