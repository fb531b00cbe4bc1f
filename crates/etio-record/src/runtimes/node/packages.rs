//! What `package.json` files tell of the project and of its installed packages.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::TestCommand;

/// That of the package in this folder.
pub(super) fn manifest(folder: &Path) -> Option<Value> {
    serde_json::from_slice(&fs::read(folder.join("package.json")).ok()?).ok()
}

/// Whether the working folder lies in a package of the project.
pub(super) fn is_in_package(command: &TestCommand) -> bool {
    command.folders_up_to_root().any(|folder| folder.join("package.json").is_file())
}

/// Of the packages that the working folder can import. The nearest of one name stands.
pub(super) fn versions(command: &TestCommand) -> BTreeMap<String, String> {
    let mut versions = BTreeMap::new();
    for folder in command.folders_up_to_root() {
        let modules = folder.join("node_modules");
        for package in entries(&modules).flat_map(unscoped) {
            let name = package.strip_prefix(&modules).unwrap_or(&package).to_string_lossy();
            if let Some(version) = manifest(&package).as_ref().and_then(|it| it["version"].as_str())
            {
                versions.entry(name.into_owned()).or_insert_with(|| version.to_owned());
            }
        }
    }
    versions
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

/// A folder such as `@babel` holds packages, and is none itself.
fn unscoped(folder: PathBuf) -> Vec<PathBuf> {
    let is_scope = folder.file_name().is_some_and(|it| it.as_encoded_bytes().starts_with(b"@"));
    if is_scope { entries(&folder).collect() } else { vec![folder] }
}
