//! Which of the project's files a trial used, by what the sandbox saw it open, and which files it wrote.

use std::collections::{BTreeSet, HashMap};
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use etio_sandbox::{Observed, Role};

use crate::{Checkout, role_of};

/// Paths are from the project's root.
#[derive(Debug, Default)]
pub struct FilesUsed {
    /// Files of the tree under trial.
    pub versioned: BTreeSet<PathBuf>,
    /// The user's own files that no revision has, but for packages and build output.
    pub ignored: BTreeSet<PathBuf>,
    /// False if the trial may depend on further files of the tree, through a build or a cache.
    pub is_complete: bool,
}

/// The unversioned files that a trial has written, but for packages and builds.
#[derive(Clone, Debug, Default)]
pub struct FilesWritten {
    /// From the project's root, without the caches of tools.
    pub inside: BTreeSet<PathBuf>,
    /// Elsewhere, such as in the home directory or the temporary one. Their paths are as the user has them.
    pub outside: BTreeSet<PathBuf>,
    /// Those of the latter that the last launch read, and left as an earlier one had written them.
    pub reused: BTreeSet<PathBuf>,
}

impl FilesWritten {
    /// `observed` and `began` are those of the trial's last launch.
    pub fn of(checkout: &Checkout, observed: &Observed, began: SystemTime) -> io::Result<Self> {
        let (mut written, mut roles) = (Self::default(), HashMap::new());
        let leftovers = checkout.workspace.leftovers()?;
        for shown in &leftovers {
            if !matches!(inherited_role(shown, checkout, &mut roles), Role::State | Role::Cache) {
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
        for path in observed.opened_files.iter().chain(&observed.programs) {
            let Ok(inner) = path.strip_prefix(checkout.root()) else { continue };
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

    fn add_unversioned(&mut self, path: &Path, role: Role, checkout: &Checkout) {
        match role {
            Role::Packages { .. } | Role::LockFile => {}
            Role::Bytecode { .. } => {
                let source = match role_of(&checkout.root().join(path), &checkout.roots.view) {
                    Role::Bytecode { source } => source,
                    _ => None,
                };
                let source = source.as_ref().and_then(|it| it.strip_prefix(checkout.root()).ok());
                match source {
                    Some(source) if checkout.roots.versioned.join(source).exists() => {
                        self.versioned.insert(source.to_owned());
                    }
                    Some(source) => self.add_unversioned(source, Role::State, checkout),
                    None => {}
                }
            }
            Role::State if is_in_tagged_cache(path, checkout) => {}
            Role::State if checkout.is_supplied(path) && is_in_users_tree(path, checkout) => {
                self.ignored.insert(path.to_owned());
            }
            // What the trial wrote itself, it made of files that it read.
            Role::State if checkout.has_built(path) => {}
            Role::State | Role::Cache | Role::BuildOutput { .. } | Role::BuildDir(_) => {
                self.is_complete = false
            }
        }
    }
}

/// Such as the one in which a runner notes the tests that failed last.
fn is_in_tagged_cache(path: &Path, checkout: &Checkout) -> bool {
    path.ancestors().skip(1).any(|dir| checkout.roots.is_file(dir.join("CACHEDIR.TAG")))
}

fn is_in_users_tree(path: &Path, checkout: &Checkout) -> bool {
    checkout.roots.origin.as_ref().is_some_and(|root| root.join(path).exists())
}

/// The role of the outermost directory that has one, or else the file's own.
fn inherited_role<'p>(
    path: &'p Path,
    checkout: &Checkout,
    known: &mut HashMap<&'p Path, Role>,
) -> Role {
    let ancestors = Vec::from_iter(path.ancestors().take_while(|&it| it != checkout.root()));
    let role =
        |path| known.entry(path).or_insert_with(|| role_of(path, &checkout.roots.view)).clone();
    ancestors.into_iter().rev().map(role).find(|role| *role != Role::State).unwrap_or(Role::State)
}
