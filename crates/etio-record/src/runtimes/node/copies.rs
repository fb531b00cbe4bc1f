//! Refreshes the project's own packages that were installed as copies, as `file:` dependencies may
//! be.
//!
//! Such a copy would have the working tree's code at every revision. A commit that changed the
//! package could then not be found, and the commit that began to use it would be blamed.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::packages::manifest;
use crate::checkout::Checkout;
use crate::sources::Roots;

/// A script that takes a package's directory and its copy. The copy keeps its own `node_modules`.
/// Its other files are removed first, since they may be hard links.
const REFRESH: &str = r#"
find "$1/" -mindepth 1 -maxdepth 1 ! -name node_modules -exec rm -rf {} + || exit
[ ! -d "$0" ] ||
    find "$0/" -mindepth 1 -maxdepth 1 ! -name node_modules -exec sh -c 'cp -RL "$@" "$0"' "$1" {} +
"#;

/// Both directories are relative to the root.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct InstalledCopy {
    source: PathBuf,
    installed: PathBuf,
}

impl InstalledCopy {
    /// The command that fills the copy with the revision's files.
    pub(super) fn command_line(&self, checkout: &Checkout) -> Vec<OsString> {
        let dirs = [&self.source, &self.installed].map(|it| checkout.root().join(it).into());
        ["/bin/sh", "-c", REFRESH].map(OsString::from).into_iter().chain(dirs).collect()
    }
}

/// Finds the copies in the user's working tree.
pub(super) fn find(roots: &Roots) -> Vec<InstalledCopy> {
    let root = &roots.root;
    let mut copies = Vec::new();
    for file in roots.files(&["json"]).map(|file| root.join(file)) {
        let Some(dir) = file.parent().filter(|_| file.ends_with("package.json")) else {
            continue;
        };
        let manifest = manifest(dir).unwrap_or_default();
        let lists = ["dependencies", "devDependencies", "optionalDependencies"];
        for (name, version) in lists.iter().filter_map(|it| manifest[it].as_object()).flatten() {
            copies.extend(version.as_str().and_then(|it| copy_of(name, it, dir, root)));
        }
    }
    copies.sort();
    copies.dedup();
    copies
}

/// Returns the copy, if this dependency of the package in `dir` is part of the project and is not
/// installed as a link.
fn copy_of(name: &str, version: &str, dir: &Path, root: &Path) -> Option<InstalledCopy> {
    let path = version.strip_prefix("file:").or(version.starts_with('.').then_some(version))?;
    let source = dir.join(path).canonicalize().ok().filter(|it| it.is_dir())?;
    let find = |above: &Path| above.join("node_modules").join(name).canonicalize().ok();
    let installed = dir.ancestors().find_map(find).filter(|it| !it.starts_with(&source))?;
    Some(InstalledCopy {
        source: source.strip_prefix(root).ok()?.to_owned(),
        installed: installed.strip_prefix(root).ok()?.to_owned(),
    })
}
