//! The real files as each trial finds them.

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use etio_process::ScratchDir;

use crate::files::{self, leads_to_any, rebased};
use crate::visible_files::VisibleFiles;
use crate::{Classifier, Role, View};

/// Which of the real files a trial sees. All paths are absolute.
#[derive(Clone, Debug)]
pub struct InitialState {
    pub(crate) classify: Classifier,
    pub(crate) visible: Arc<VisibleFiles>,
    pub(crate) inputs: BTreeSet<PathBuf>,
    /// The files in build directories that it changed after its build had ended.
    pub(crate) changed_by_tests: BTreeSet<PathBuf>,
    /// What it changed or deleted in the project, as it was before.
    pub(crate) restored: Arc<ScratchDir>,
    /// When the user's command ran, by the clock that files get their times from.
    pub(crate) first_run: Range<SystemTime>,
}

impl InitialState {
    /// Whether a trial gets this file of the project from the user's tree.
    pub fn supplies(&self, path: &Path) -> bool {
        self.visible.supplies(&self.visible.root.join(path))
    }

    /// The project's unversioned files that the user's command left as they were, but for packages and build directories.
    pub fn inputs(&self) -> &BTreeSet<PathBuf> {
        &self.inputs
    }

    pub(crate) fn restored(&self) -> &Path {
        self.restored.path()
    }

    /// Whether a real file was there before the user's command ran.
    pub(crate) fn predates_first_run(&self, path: &Path) -> bool {
        let born = path.symlink_metadata().and_then(|it| it.created().or(it.modified()));
        born.is_ok_and(|born| born < self.first_run.start)
    }

    /// The same state without these real files.
    pub fn hiding(&self, paths: impl IntoIterator<Item = PathBuf>) -> Self {
        let mut state = self.clone();
        let visible = Arc::make_mut(&mut state.visible);
        visible.hidden.extend(paths);
        visible.supplied.retain(|path| !visible.hidden.contains(path));
        state
    }

    /// Whether a trial gets this file as the user's command left it, for lack of an earlier copy.
    pub(crate) fn is_changed_by_first_run(&self, path: &Path) -> bool {
        let file = path.symlink_metadata().ok().filter(|it| it.is_file());
        let is_in_project = path.starts_with(&self.visible.root);
        let top = if is_in_project { &self.visible.root } else { Path::new("/") };
        file.and_then(|it| it.modified().ok()).is_some_and(|time| self.first_run.contains(&time))
            && self.visible.shows(path)
            && !(is_in_project && files::exists(&rebased(path, top, self.restored())))
            && (self.changed_by_tests.contains(path)
                || Role::inherited(path, top, self.classify, &View::default()) == Role::State)
    }

    /// If the user's command created this file, the outermost directory that it created for it, or else
    /// the file. A directory that is hidden only in part holds something to keep.
    pub(crate) fn created_by_first_run<'a>(&self, path: &'a Path) -> Option<&'a Path> {
        let is_new = |path: &&Path| {
            let born = path.symlink_metadata().and_then(|it| it.created());
            born.is_ok_and(|born| self.first_run.contains(&born))
                && !self.visible.supplied.contains(*path)
                && !leads_to_any(path, &self.visible.hidden)
        };
        path.ancestors().take_while(is_new).last()
    }
}
