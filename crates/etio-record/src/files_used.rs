//! Which of the project's files a trial used, by what the sandbox saw it open.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use etio_sandbox::{Observed, Role, Tier};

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

impl FilesUsed {
    pub fn of(checkout: &Checkout, observed: &Observed) -> Self {
        let is_complete =
            checkout.tier() != Tier::Unconfined && checkout.built_programs(observed).is_empty();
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

    /// The unversioned files that the trial wrote, but for packages, builds and the caches of tools.
    pub fn written(checkout: &Checkout) -> std::io::Result<BTreeSet<PathBuf>> {
        let is_state = |inner: &PathBuf| {
            let role = inherited_role(&checkout.root().join(inner), checkout, &mut HashMap::new());
            matches!(role, Role::State | Role::Cache)
                && !checkout.roots.versioned.join(inner).exists()
                && !is_in_tagged_cache(inner, checkout)
        };
        Ok(checkout.workspace.leftovers()?.into_iter().filter(is_state).collect())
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
            Role::State | Role::Cache | Role::BuildOutput { .. } | Role::BuildFolder(_) => {
                self.is_complete = false
            }
        }
    }
}

/// Such as the one in which a runner notes the tests that failed last.
fn is_in_tagged_cache(path: &Path, checkout: &Checkout) -> bool {
    path.ancestors().skip(1).any(|folder| checkout.roots.is_file(folder.join("CACHEDIR.TAG")))
}

fn is_in_users_tree(path: &Path, checkout: &Checkout) -> bool {
    checkout.roots.origin.as_ref().is_some_and(|root| root.join(path).exists())
}

/// The role of the outermost folder that has one, or else the file's own.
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
