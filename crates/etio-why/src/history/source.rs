//! What a timeline is read from.

use std::path::Path;

use etio_core::Watcher;
use etio_git::{Id, Repository};

use super::{Overlay, ReadAhead};

pub(crate) trait HistorySource {
    fn repository(&self) -> &Repository;

    fn watcher(&self) -> &dyn Watcher;

    fn read_ahead(&self) -> Option<&ReadAhead> {
        None
    }

    /// The tree that the heat was taken on.
    fn newest_tree(&self) -> Id;

    /// Whether a change to this file makes the commit's state differ from its parent's.
    fn matters(&self, path: &Path, commit: Id, overlay: Overlay) -> bool;
}
