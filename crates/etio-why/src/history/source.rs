//! The interface through which a timeline reads a repository.

use std::path::Path;

use etio_core::Watcher;
use etio_git::{Id, Repository};

use super::read_ahead::ReadAhead;
use crate::state::Overlay;

pub(crate) trait HistorySource {
    fn repository(&self) -> &Repository;

    fn watcher(&self) -> &dyn Watcher;

    fn read_ahead(&self) -> Option<&ReadAhead> {
        None
    }

    /// The tree whose lines the suspiciousness refers to.
    fn newest_tree(&self) -> Id;

    /// Whether a change to this file makes the commit's state differ from its parent's.
    fn matters(&self, path: &Path, commit: Id, overlay: Overlay) -> bool;
}
