//! Decides which host files are visible where the tree under test has no file.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::files::is_ancestor_of_any;

/// All paths are absolute.
#[derive(Clone, Debug)]
pub(crate) struct VisibleFiles {
    /// The project's root.
    pub(crate) root: PathBuf,
    /// The project's files and directories that come from the working tree. Everything else in the
    /// project comes from the tree under test.
    pub(crate) supplied: BTreeSet<PathBuf>,
    /// The files and directories that the first run created.
    pub(crate) hidden: BTreeSet<PathBuf>,
}

impl VisibleFiles {
    pub(crate) fn supplies(&self, path: &Path) -> bool {
        !self.hides(path) && path.ancestors().any(|dir| self.supplied.contains(dir))
    }

    pub(crate) fn hides(&self, path: &Path) -> bool {
        path.ancestors().any(|dir| self.hidden.contains(dir))
    }

    /// Whether the host file at this path is visible if no layer covers it. Inside the project,
    /// only supplied paths and their parent directories are.
    pub(crate) fn shows(&self, path: &Path) -> bool {
        if !path.starts_with(&self.root) {
            return !self.hides(path);
        }
        self.supplies(path) || is_ancestor_of_any(path, &self.supplied)
    }
}
