//! Which real files show through where the tree under test has none.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::files::leads_to_any;

/// All paths are absolute.
#[derive(Clone, Debug)]
pub(crate) struct VisibleFiles {
    /// The project's root.
    pub(crate) root: PathBuf,
    /// The files and directories of the project that come from the user's tree. All else there comes
    /// from the tree under test.
    pub(crate) supplied: BTreeSet<PathBuf>,
    /// What the user's own run created.
    pub(crate) hidden: BTreeSet<PathBuf>,
}

impl VisibleFiles {
    pub(crate) fn supplies(&self, path: &Path) -> bool {
        !self.hides(path) && path.ancestors().any(|dir| self.supplied.contains(dir))
    }

    pub(crate) fn hides(&self, path: &Path) -> bool {
        path.ancestors().any(|dir| self.hidden.contains(dir))
    }

    /// Whether the real file at this path shows where no layer has one.
    pub(crate) fn shows(&self, path: &Path) -> bool {
        if !path.starts_with(&self.root) {
            return !self.hides(path);
        }
        self.supplies(path) || leads_to_any(path, &self.supplied)
    }
}
