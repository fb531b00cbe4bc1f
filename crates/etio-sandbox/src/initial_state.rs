//! The host's files as each trial finds them.

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use etio_process::ScratchDir;

use crate::files::{self, is_ancestor_of_any, rebased};
use crate::visible_files::VisibleFiles;
use crate::{Classifier, FileRole, View};

/// Which host files a trial sees, and in which version. All paths are absolute.
#[derive(Clone, Debug)]
pub struct InitialState {
    pub(crate) classify: Classifier,
    pub(crate) visible: Arc<VisibleFiles>,
    pub(crate) inputs: BTreeSet<PathBuf>,
    /// The files in build directories that the first run changed after its build had ended.
    pub(crate) changed_by_tests: BTreeSet<PathBuf>,
    /// The files outside the project that the first run changed, as far as the snapshot lists them.
    pub(crate) changed_outside: BTreeSet<PathBuf>,
    /// Earlier copies of the project files that the first run changed or deleted.
    pub(crate) restored: Arc<ScratchDir>,
    /// The start and end of the first run, by the clock for file timestamps.
    pub(crate) first_run: Range<SystemTime>,
}

impl InitialState {
    /// Whether a trial gets this project file from the working tree, and not from the tree under
    /// test.
    pub fn supplies(&self, path: &Path) -> bool {
        self.visible.supplies(&self.visible.root.join(path))
    }

    /// The project's unversioned files that the first run did not change, except for packages and
    /// build directories.
    pub fn inputs(&self) -> &BTreeSet<PathBuf> {
        &self.inputs
    }

    pub(crate) fn restored(&self) -> &Path {
        self.restored.path()
    }

    /// Whether a host file existed before the first run.
    pub(crate) fn predates_first_run(&self, path: &Path) -> bool {
        let created = path.symlink_metadata().and_then(|it| it.created().or(it.modified()));
        created.is_ok_and(|created| created < self.first_run.start)
    }

    /// A copy of this state in which these host files are hidden too.
    pub fn hiding(&self, paths: impl IntoIterator<Item = PathBuf>) -> Self {
        let mut state = self.clone();
        let visible = Arc::make_mut(&mut state.visible);
        visible.hidden.extend(paths);
        visible.supplied.retain(|path| !visible.hidden.contains(path));
        state
    }

    /// Whether the first run changed this file, and trials see the changed version because there is
    /// no earlier copy.
    pub(crate) fn is_changed_by_first_run(&self, path: &Path) -> bool {
        let file = path.symlink_metadata().ok().filter(|it| it.is_file());
        let is_in_project = path.starts_with(&self.visible.root);
        let top = if is_in_project { &self.visible.root } else { Path::new("/") };
        file.and_then(|it| it.modified().ok()).is_some_and(|time| self.first_run.contains(&time))
            && self.visible.shows(path)
            && !(is_in_project && files::exists(&rebased(path, top, self.restored())))
            && (self.changed_by_tests.contains(path)
                || FileRole::inherited(path, top, self.classify, &View::default())
                    == FileRole::State)
    }

    /// If the first run created this file, returns the path to hide: the outermost new directory
    /// that contains the file, or else the file itself. A directory that is already partly hidden
    /// is never returned, because its other contents must stay visible.
    pub(crate) fn created_by_first_run<'a>(&self, path: &'a Path) -> Option<&'a Path> {
        let is_new = |path: &&Path| {
            let created = path.symlink_metadata().and_then(|it| it.created());
            created.is_ok_and(|created| self.first_run.contains(&created))
                && !self.visible.supplied.contains(*path)
                && !is_ancestor_of_any(path, &self.visible.hidden)
        };
        path.ancestors().take_while(is_new).last()
    }
}
