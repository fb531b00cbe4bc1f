//! Reads `Cargo.lock`.

use serde::Deserialize;

use crate::packages::{Package, Pins};

#[derive(Default, Deserialize)]
struct Lock {
    #[serde(default)]
    package: Vec<LockEntry>,
}

#[derive(Deserialize)]
struct LockEntry {
    name: String,
    version: String,
    /// The workspace's own crates have no source.
    source: Option<String>,
    /// Each entry is a name, followed by a version if several versions have that name.
    #[serde(default)]
    dependencies: Vec<String>,
}

/// The packages that come from a registry.
pub(super) fn packages(text: &str) -> Vec<Package> {
    let entries = toml::from_str::<Lock>(text).unwrap_or_default().package;
    let members = entries.iter().filter(|entry| entry.source.is_none());
    let direct = Vec::from_iter(members.flat_map(|entry| &entry.dependencies));
    let package = |LockEntry { name, version, dependencies, .. }: &LockEntry| Package {
        name: name.clone(),
        version: version.clone(),
        modules: vec![name.replace('-', "_")],
        requires: dependencies.iter().filter_map(|it| Some(it.split(' ').next()?.into())).collect(),
        is_direct: direct.iter().any(|it| {
            let mut words = it.split(' ');
            words.next() == Some(name) && words.next().is_none_or(|it| it == version)
        }),
        ..Package::default()
    };
    let is_from_registry =
        |entry: &&LockEntry| entry.source.as_ref().is_some_and(|it| !it.starts_with("git+"));
    entries.iter().filter(is_from_registry).map(package).collect()
}

pub(super) fn pins(text: &str) -> Pins {
    Pins::of_packages(&packages(text))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_version_that_the_workspace_uses_comes_first() {
        let entry =
            |version| format!("[[package]]\nname='a'\nversion='{version}'\nsource='registry+r'\n");
        let members = "[[package]]\nname='own'\nversion='0.1.0'\ndependencies=['a 2.0.0']\n";
        let pins = pins(&format!("{}{}{members}", entry("1.0.0"), entry("2.0.0")));
        assert_eq!(pins, Pins::from_iter([("a", "2.0.0"), ("a", "1.0.0")]).with_direct_first());
    }
}
