//! Which untracked files are no change of the user's.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use etio_sandbox::{Role, View};

use crate::roles::{may_be_source, role_of};

/// Tells a tool's output from a change of the user's, where git does not ignore it.
pub struct Generated<'a> {
    root: &'a Path,
    folders: HashMap<PathBuf, bool>,
}

impl<'a> Generated<'a> {
    pub fn within(root: &'a Path) -> Self {
        Self { root, folders: HashMap::new() }
    }

    /// The path is absolute.
    pub fn includes(&mut self, file: &Path) -> bool {
        let is_generated =
            |path: &Path| !matches!(role_of(path, &View::default()), Role::State | Role::LockFile);
        let mut folders = file.ancestors().skip(1).take_while(|&folder| folder != self.root);
        let is_in_generated_folder = folders.any(|folder| {
            let known = self.folders.entry(folder.to_owned());
            *known.or_insert_with(|| folder.join("CACHEDIR.TAG").exists() || is_generated(folder))
        });
        is_in_generated_folder || !may_be_source(file) && is_generated(file)
    }
}
