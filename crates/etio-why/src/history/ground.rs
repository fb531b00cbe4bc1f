//! What a history is read from.

use std::path::Path;

use etio_core::Watcher;
use etio_git::{Commit, Id, Repository};

use crate::lab::{Lab, Overlay};

pub(crate) trait Ground {
    fn repository(&self) -> &Repository;

    fn watcher(&self) -> &dyn Watcher;

    /// The tree that the heat was taken on.
    fn newest_tree(&self) -> Id;

    /// Whether a change to this file makes the commit's state differ from its parent's.
    fn matters(&self, path: &Path, commit: &Commit, overlay: Overlay) -> bool;
}

impl Ground for Lab<'_> {
    fn repository(&self) -> &Repository {
        self.testbed.scratch.repository()
    }

    fn watcher(&self) -> &dyn Watcher {
        self.repeater.watcher
    }

    fn newest_tree(&self) -> Id {
        self.testbed.scratch.today().tree
    }

    fn matters(&self, path: &Path, commit: &Commit, overlay: Overlay) -> bool {
        let is_untracked = commit.id == self.testbed.scratch.today().id
            && self.testbed.scratch.untracked().contains(path);
        !is_untracked && !self.is_fixed(path, overlay)
    }
}
