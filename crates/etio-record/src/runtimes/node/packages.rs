//! Reads the `package.json` files of the project and of its installed packages.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::command::TestCommand;

/// The manifest of the package in this directory.
pub(super) fn manifest(dir: &Path) -> Option<Value> {
    serde_json::from_str(&etio_text::read(&dir.join("package.json")).ok()?).ok()
}

/// Whether the command's directory lies in a package of the project.
pub(super) fn is_in_package(command: &TestCommand) -> bool {
    command.dirs_up_to_root().any(|dir| dir.join("package.json").is_file())
}

/// The versions of the packages that the command's directory can import. For each name, the nearest
/// wins.
pub(super) fn versions(command: &TestCommand) -> BTreeMap<String, String> {
    let mut versions = BTreeMap::new();
    for dir in command.dirs_up_to_root() {
        let modules = dir.join("node_modules");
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

fn entries(dir: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(dir).into_iter().flatten().flatten().map(|entry| entry.path())
}

/// Expands a scope directory such as `@babel` into the packages in it.
fn unscoped(dir: PathBuf) -> Vec<PathBuf> {
    let is_scope = dir.file_name().is_some_and(|it| it.as_encoded_bytes().starts_with(b"@"));
    if is_scope { entries(&dir).collect() } else { vec![dir] }
}

#[cfg(test)]
mod tests {
    use etio_process::ScratchDir;

    use super::*;

    #[test]
    fn a_manifest_may_begin_with_a_byte_order_mark() {
        let project = ScratchDir::new().unwrap();
        fs::write(project.path().join("package.json"), "\u{feff}{\"name\": \"shop\"}\r\n").unwrap();
        assert_eq!(manifest(project.path()).unwrap()["name"], "shop");
    }
}
