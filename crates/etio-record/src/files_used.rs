//! Which files a test run read and wrote, as far as the sandbox observed.

use std::collections::{BTreeSet, HashMap};
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use etio_sandbox::{FileRole, Observed, StateDirs};
use etio_syntax::Language;

use crate::checkout::Checkout;
use crate::roles::role_of;

/// The files that a run used. Those of the project are relative to its root.
#[derive(Debug, Default)]
pub struct FilesUsed {
    /// Files of the revision under test.
    pub versioned: BTreeSet<PathBuf>,
    /// Unversioned files from the user's tree, other than packages and build output.
    pub ignored: BTreeSet<PathBuf>,
    /// Data in the directories where programs keep their caches and settings, by absolute paths.
    pub in_home: BTreeSet<PathBuf>,
    /// False if the run may depend on more files of the revision, through a build or a cache.
    pub is_complete: bool,
}

/// The unversioned files that a run has written, other than packages and build output.
#[derive(Clone, Debug, Default)]
pub struct FilesWritten {
    /// Files in the project, relative to its root. The caches of tools are left out.
    pub inside: BTreeSet<PathBuf>,
    /// Files elsewhere, such as in the home or temporary directory, by their paths outside the
    /// sandbox.
    pub outside: BTreeSet<PathBuf>,
    /// The `outside` files that an earlier launch wrote, and that the last launch read without
    /// changing.
    pub reused: BTreeSet<PathBuf>,
}

impl FilesWritten {
    /// `observed` and `began` belong to the last launch of the run.
    pub fn of(checkout: &Checkout, observed: &Observed, began: SystemTime) -> io::Result<Self> {
        let mut written = Self::default();
        let mut roles = HashMap::new();
        let leftovers = checkout.workspace.leftovers()?;
        for shown in &leftovers {
            if !matches!(
                inherited_role(shown, checkout, &mut roles),
                FileRole::State | FileRole::Cache
            ) {
                continue;
            }
            let Ok(inner) = shown.strip_prefix(checkout.root()) else {
                let original = checkout.workspace.original_of(shown);
                let is_used =
                    observed.opened_files.contains(shown) || observed.programs.contains(shown);
                if is_used && checkout.time_of(shown).is_some_and(|time| time < began) {
                    written.reused.insert(original.clone());
                }
                written.outside.insert(original);
                continue;
            };
            if !checkout.roots.versioned.join(inner).exists()
                && !is_in_tagged_cache(inner, checkout)
            {
                written.inside.insert(inner.to_owned());
            }
        }
        Ok(written)
    }
}

impl FilesUsed {
    pub fn of(checkout: &Checkout, observed: &Observed) -> Self {
        let is_complete =
            checkout.tier().sees_all_reads() && checkout.built_programs(observed).is_empty();
        let mut used = Self { is_complete, ..Self::default() };
        let mut roles = HashMap::new();
        let state_dirs = StateDirs::find();
        for path in observed.opened_files.iter().chain(&observed.programs) {
            let Ok(inner) = path.strip_prefix(checkout.root()) else {
                let original = checkout.workspace.original_of(path);
                if state_dirs.contains(&original)
                    && Language::of_path(&original.to_string_lossy()).is_none()
                    && matches!(
                        inherited_role(path, checkout, &mut roles),
                        FileRole::State | FileRole::Cache
                    )
                    && original.is_file()
                {
                    used.in_home.insert(original);
                }
                continue;
            };
            if inner.starts_with(".git") {
                used.is_complete = false;
            } else if checkout.roots.versioned.join(inner).exists() {
                used.versioned.insert(inner.to_owned());
            } else if checkout.roots.is_file(inner) {
                used.add_unversioned(inner, inherited_role(path, checkout, &mut roles), checkout);
            }
        }
        used
    }

    fn add_unversioned(&mut self, path: &Path, role: FileRole, checkout: &Checkout) {
        match role {
            FileRole::Packages { .. } | FileRole::LockFile => {}
            FileRole::Bytecode { .. } => {
                let source = match role_of(&checkout.root().join(path), &checkout.roots.view) {
                    FileRole::Bytecode { source } => source,
                    _ => None,
                };
                let source = source.as_ref().and_then(|it| it.strip_prefix(checkout.root()).ok());
                match source {
                    Some(source) if checkout.roots.versioned.join(source).exists() => {
                        self.versioned.insert(source.to_owned());
                    }
                    Some(source) => self.add_unversioned(source, FileRole::State, checkout),
                    None => {}
                }
            }
            FileRole::State if is_in_tagged_cache(path, checkout) => {}
            FileRole::State if checkout.is_supplied(path) && is_in_users_tree(path, checkout) => {
                self.ignored.insert(path.to_owned());
            }
            // The run wrote this file itself, from inputs that are already counted.
            FileRole::State if checkout.has_built(path) => {}
            FileRole::State
            | FileRole::Cache
            | FileRole::BuildOutput { .. }
            | FileRole::BuildDir(_) => self.is_complete = false,
        }
    }
}

/// Whether the file is in a directory with a `CACHEDIR.TAG`, such as the one where a runner notes
/// its last failures.
fn is_in_tagged_cache(path: &Path, checkout: &Checkout) -> bool {
    path.ancestors().skip(1).any(|dir| checkout.roots.is_file(dir.join("CACHEDIR.TAG")))
}

fn is_in_users_tree(path: &Path, checkout: &Checkout) -> bool {
    checkout.roots.working_tree.as_ref().is_some_and(|root| root.join(path).exists())
}

/// The role of the outermost enclosing directory that has one, or else the file's own role.
fn inherited_role<'p>(
    path: &'p Path,
    checkout: &Checkout,
    known: &mut HashMap<&'p Path, FileRole>,
) -> FileRole {
    let ancestors = Vec::from_iter(path.ancestors().take_while(|&it| it != checkout.root()));
    let role =
        |path| known.entry(path).or_insert_with(|| role_of(path, &checkout.roots.view)).clone();
    ancestors
        .into_iter()
        .rev()
        .map(role)
        .find(|role| *role != FileRole::State)
        .unwrap_or(FileRole::State)
}
