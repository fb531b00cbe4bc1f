//! Tells generated files from the user's uncommitted changes.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use etio_sandbox::{FileRole, View};

use crate::registry::Registry;

/// Recognises the output of tools among the untracked files that git does not ignore.
pub struct Generated<'a> {
    root: &'a Path,
    registry: Registry,
    dirs: HashMap<PathBuf, bool>,
}

impl<'a> Generated<'a> {
    pub(crate) fn new(root: &'a Path, registry: Registry) -> Self {
        Self { root, registry, dirs: HashMap::new() }
    }

    /// Whether the file at this absolute path was generated.
    pub fn includes(&mut self, file: &Path) -> bool {
        let registry = self.registry;
        let is_generated = |path: &Path| {
            !matches!(
                registry.role_of(path, &View::default()),
                FileRole::State | FileRole::LockFile
            )
        };
        let mut dirs = file.ancestors().skip(1).take_while(|&dir| dir != self.root);
        let is_in_generated_dir = dirs.any(|dir| {
            let known = self.dirs.entry(dir.to_owned());
            *known.or_insert_with(|| dir.join("CACHEDIR.TAG").exists() || is_generated(dir))
        });
        // A person may have written a file that looks like build output: D sources end in `.d`.
        let may_be_source =
            file.extension().is_some_and(|it| it == "d") || registry.is_compiled_source(file);
        is_in_generated_dir || !may_be_source && is_generated(file)
    }
}
