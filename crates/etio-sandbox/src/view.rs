//! The files as a confined command sees them, for etio to read from outside.

use std::collections::BTreeSet;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::files::{self, rebased};
use crate::visible_files::VisibleFiles;

/// A stack of layers for each replaced directory. The default view has none, and shows the host's
/// files.
#[derive(Clone, Debug, Default)]
pub struct View {
    /// Sorted by path, so that a directory comes before its subdirectories.
    stacks: Arc<[Stack]>,
    visible: Option<Arc<VisibleFiles>>,
}

/// The directories that make up one directory of the view.
#[derive(Clone, Debug)]
pub(crate) struct Stack {
    pub(crate) path: PathBuf,
    /// The directories that are layered over `path`, topmost first.
    pub(crate) layers: Vec<PathBuf>,
    /// Whether the host directory lies beneath them.
    pub(crate) shows_original: bool,
}

impl View {
    pub(crate) fn new(mut stacks: Vec<Stack>, visible: Arc<VisibleFiles>) -> Self {
        stacks.sort_by(|one, other| one.path.cmp(&other.path));
        Self { stacks: stacks.into(), visible: Some(visible) }
    }

    /// Resolves `.`, `..` and symbolic links in an absolute path, which need not exist.
    pub fn resolve(&self, path: &Path) -> PathBuf {
        let read_link = |path: &Path| fs::read_link(self.entry(path)?).ok();
        files::resolve(path, true, read_link).unwrap_or_else(|| path.to_owned())
    }

    /// The stored path of the file at this absolute path, if the file exists. For a directory, this
    /// is its path in the topmost layer that has it.
    pub fn locate(&self, path: &Path) -> Option<PathBuf> {
        if self.stacks.is_empty() {
            return path.exists().then(|| path.to_owned());
        }
        self.entry(&self.resolve(path))
    }

    pub fn exists(&self, path: &Path) -> bool {
        self.locate(path).is_some()
    }

    /// Whether host files can show through at this path. They cannot in a directory that replaces
    /// the host's completely, such as a private `/tmp`.
    pub(crate) fn has_original_beneath(&self, path: &Path) -> bool {
        self.stacks.iter().rfind(|it| path.starts_with(&it.path)).is_none_or(|it| it.shows_original)
    }

    /// The paths that any layer has in a directory. Some of them may be hidden.
    pub(crate) fn entries(&self, dir: &Path) -> BTreeSet<PathBuf> {
        let stack = self.stacks.iter().rfind(|stack| dir.starts_with(&stack.path));
        let layers =
            stack.iter().flat_map(|it| it.layers.iter().map(|layer| rebased(dir, &it.path, layer)));
        let mut entries = BTreeSet::new();
        let mut higher: Vec<PathBuf> = Vec::new();
        for layer in layers.chain([dir.to_owned()]).filter(|layer| files::is_dir(layer)) {
            for name in files::entries(&layer).iter().filter_map(|path| path.file_name()) {
                // Where the file system ignores case, a higher layer may have this file under another
                // spelling, which is then the right one.
                let path = dir.join(name);
                if !entries.contains(&path)
                    && !higher.iter().any(|it| files::exists(&it.join(name)))
                {
                    entries.insert(path);
                }
            }
            higher.push(layer);
        }
        entries
    }

    /// Like [`Self::locate`], but follows no links. The path's parent directories must not be
    /// links.
    pub(crate) fn entry(&self, path: &Path) -> Option<PathBuf> {
        let stack = self.stacks.iter().rfind(|stack| path.starts_with(&stack.path));
        if let Some(stack) = stack {
            for layer in &stack.layers {
                let stored = rebased(path, &stack.path, layer);
                match stored.symlink_metadata() {
                    Ok(metadata) => return (!files::is_whiteout(&metadata)).then_some(stored),
                    Err(error) if error.kind() == ErrorKind::NotADirectory => return None,
                    Err(_) => {}
                }
            }
        }
        let is_shown = self.has_original_beneath(path)
            && self.visible.as_ref().is_none_or(|visible| visible.shows(path));
        (is_shown && files::exists(path)).then(|| path.to_owned())
    }
}
