//! Which untracked files are no change of the user's.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use etio_sandbox::{Role, View};

use crate::roles::{may_be_source, role_of};

/// Tells a tool's output from a change of the user's, where git does not ignore it.
pub struct Generated<'a> {
    root: &'a Path,
    dirs: HashMap<PathBuf, bool>,
}

impl<'a> Generated<'a> {
    pub fn within(root: &'a Path) -> Self {
        Self { root, dirs: HashMap::new() }
    }

    /// The path is absolute.
    pub fn includes(&mut self, file: &Path) -> bool {
        let is_generated =
            |path: &Path| !matches!(role_of(path, &View::default()), Role::State | Role::LockFile);
        let mut dirs = file.ancestors().skip(1).take_while(|&dir| dir != self.root);
        let is_in_generated_dir = dirs.any(|dir| {
            let known = self.dirs.entry(dir.to_owned());
            *known.or_insert_with(|| dir.join("CACHEDIR.TAG").exists() || is_generated(dir))
        });
        is_in_generated_dir || !may_be_source(file) && is_generated(file)
    }
}
