//! The project's own packages that were installed as copies, as `file:` dependencies may be.
//!
//! Such a copy would be today's at every revision, so a commit that changed the package could not be
//! found, and the one that began to use it would be blamed.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::packages::manifest;
use crate::Checkout;
use crate::sources::Roots;

/// It takes a package's directory and its copy. The copy keeps the packages that were installed for it.
/// Its files are removed first, since they may be hard links.
const REFRESH: &str = r#"
find "$1/" -mindepth 1 -maxdepth 1 ! -name node_modules -exec rm -rf {} + || exit
[ ! -d "$0" ] ||
    find "$0/" -mindepth 1 -maxdepth 1 ! -name node_modules -exec sh -c 'cp -RL "$@" "$0"' "$1" {} +
"#;

/// Both directories are from the root.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct InstalledCopy {
    source: PathBuf,
    installed: PathBuf,
}

impl InstalledCopy {
    /// Gives the copy the files of the revision.
    pub(super) fn step(&self, checkout: &Checkout) -> Vec<OsString> {
        let dirs = [&self.source, &self.installed].map(|it| checkout.root().join(it).into());
        ["/bin/sh", "-c", REFRESH].map(OsString::from).into_iter().chain(dirs).collect()
    }
}

/// In the user's own tree.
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

/// If the package in `dir` depends on one of the project's, and does not get it by a link.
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
