//! Reads the registry caches in Cargo's home directory.

use std::fs;
use std::path::PathBuf;

use serde::Deserialize;

use crate::packages::{Package, modified_at};
use crate::runtimes::cargo::workspace::cargo_home;

pub(super) struct CargoRegistry(PathBuf);

/// A line of a registry's index.
#[derive(Deserialize)]
pub(super) struct Release {
    pub(super) vers: String,
    #[serde(default)]
    pub(super) yanked: bool,
    pubtime: Option<String>,
}

impl CargoRegistry {
    pub(super) fn at_home() -> Self {
        Self(cargo_home().unwrap_or_default().join("registry"))
    }

    /// The subdirectories of one kind, of which each registry has one.
    fn dirs(&self, kind: &str) -> Vec<PathBuf> {
        let entries = fs::read_dir(self.0.join(kind)).into_iter().flatten().flatten();
        entries.map(|entry| entry.path()).collect()
    }

    pub(super) fn index_files(&self, name: &str) -> Vec<PathBuf> {
        let name = name.to_lowercase();
        let part = |range| name.get(range).unwrap_or_default();
        let dir = match name.len() {
            0..=2 => name.len().to_string(),
            3 => format!("3/{}", part(0..1)),
            _ => format!("{}/{}", part(0..2), part(2..4)),
        };
        let indexes = self.dirs("index").into_iter();
        indexes.map(|index| index.join(".cache").join(&dir).join(&name)).collect()
    }

    /// Adds the directories and dates of the packages. Packages that were never unpacked are for
    /// other platforms and are removed, unless the crates are kept elsewhere, as when they are
    /// vendored.
    pub(super) fn describe(&self, packages: &mut Vec<Package>) {
        let sources = self.dirs("src");
        for package in packages.iter_mut() {
            let dir = format!("{}-{}", package.name, package.version);
            package.paths = sources.iter().map(|it| it.join(&dir)).collect();
            package.paths.retain(|path| path.is_dir());
            package.installed_at = package.paths.first().and_then(|it| modified_at(it));
            let mut files = self.index_files(&package.name).into_iter().flat_map(fs::read);
            let time = files.find_map(|bytes| release(&bytes, &package.version)?.pubtime);
            let time = time.and_then(|it| it.parse::<jiff::Timestamp>().ok());
            package.released_at = time.map(|it| it.as_second());
        }
        if packages.iter().all(|it| !it.is_direct || !it.paths.is_empty()) {
            packages.retain(|package| !package.paths.is_empty());
        }
    }
}

/// Cargo has no command that lists releases. Its copy of the index has the registry's own lines,
/// each between two zero bytes.
pub(super) fn releases(index_file: &[u8]) -> Vec<Release> {
    let parts = index_file.split(|&byte| byte == 0);
    parts.filter_map(|part| serde_json::from_slice(part).ok()).collect()
}

/// Each line is preceded by its version, so no other line needs to be parsed.
fn release(index_file: &[u8], version: &str) -> Option<Release> {
    let mut parts = index_file.split(|&byte| byte == 0);
    parts.find(|part| *part == version.as_bytes())?;
    serde_json::from_slice(parts.next()?).ok()
}
