//! Follows the project's dependencies through `node_modules`, as Node itself finds them.

use std::collections::{HashSet, VecDeque};
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::packages::{Package, modified_at};
use crate::runtimes::node::packages::manifest;

pub(super) const KINDS: [&str; 4] =
    ["dependencies", "optionalDependencies", "peerDependencies", "devDependencies"];

/// Lists the packages, nearest first. A linked package, such as a workspace member, counts as the
/// project's own code.
pub(super) fn read(dirs: &[PathBuf]) -> Vec<Package> {
    let mut packages: Vec<Package> = Vec::new();
    let mut seen: HashSet<PathBuf> = dirs.iter().cloned().collect();
    let mut foreign = HashSet::new();
    let mut pending = VecDeque::from_iter(dirs.iter().map(|it| (it.clone(), false)));
    while let Some((dir, is_direct)) = pending.pop_front() {
        let Some(manifest) = manifest(&dir) else { continue };
        let is_project = !dir.iter().any(|part| part == "node_modules");
        let kinds = if is_project { &KINDS[..] } else { &KINDS[..3] };
        let requires = kinds.iter().filter_map(|kind| manifest[kind].as_object()).flatten();
        for (name, specifier) in requires.clone() {
            let Some(found) = resolve(&dir, name) else { continue };
            if seen.insert(found.clone()) {
                foreign.extend((!is_from_registry(specifier)).then(|| found.clone()));
                pending.push_back((found, is_project));
            }
        }
        let requires = Vec::from_iter(requires.map(|it| it.0.clone()));
        let (Some(name), Some(version)) = (manifest["name"].as_str(), manifest["version"].as_str())
        else {
            continue;
        };
        match packages.iter_mut().find(|it| it.name == name && it.version == version) {
            _ if is_project || foreign.contains(&dir) => {}
            Some(package) => package.paths.push(dir),
            None => packages.push(Package {
                name: name.to_owned(),
                version: version.to_owned(),
                modules: vec![name.to_owned()],
                requires,
                is_direct: is_direct && packages.iter().all(|it| it.name != name),
                installed_at: modified_at(&dir),
                released_at: None,
                paths: vec![dir],
            }),
        }
    }
    packages
}

/// False for a package from git, a path or an archive, whose name and version mean nothing in a
/// registry.
fn is_from_registry(specifier: &Value) -> bool {
    let text = specifier.as_str().unwrap_or_default();
    text.starts_with("npm:")
        || text.starts_with("catalog:")
        || !(text.contains([':', '/']) || text.ends_with(".tgz"))
}

pub(super) fn resolve(dir: &Path, name: &str) -> Option<PathBuf> {
    dir.ancestors().find_map(|it| it.join("node_modules").join(name).canonicalize().ok())
}
