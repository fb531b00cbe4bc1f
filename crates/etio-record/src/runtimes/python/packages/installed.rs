//! Reads the metadata of installed Python packages.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::names::{normalized, required_name};
use crate::packages::{Package, Pins, modified_at};

/// The tag of a wheel that its publisher compiled contains one of these.
const PLATFORMS: [&str; 3] = ["macosx", "manylinux", "musllinux"];
const DEVELOPERS_EXTRAS: [&str; 6] = ["bench", "cov", "dev", "doc", "lint", "test"];
/// A package with less compiled code than this may be built from source if a release has no wheel.
const MAX_BUILT_BYTES: u64 = 3 << 20;

#[derive(Default)]
pub(super) struct Installed {
    /// The packages that came from a registry.
    pub(super) packages: Vec<Package>,
    /// All packages, including those from a path or a URL, such as the project itself.
    pub(super) all: Pins,
    /// The names of the packages with much compiled code. Building an old release of one takes
    /// long, and usually fails.
    pub(super) compiled: Vec<String>,
    pub(super) is_from_uv: bool,
}

impl Installed {
    pub(super) fn read(dirs: &[PathBuf]) -> Self {
        let mut installed = Self::default();
        for dir in dirs {
            let entries = fs::read_dir(dir).into_iter().flatten().flatten();
            for entry in BTreeSet::from_iter(entries.map(|entry| entry.path())) {
                installed.add(dir, &entry);
            }
        }
        installed
    }

    fn add(&mut self, dir: &Path, metadata_dir: &Path) {
        let read = |name: &str| fs::read_to_string(metadata_dir.join(name)).unwrap_or_default();
        let is_wheel = metadata_dir.extension().is_some_and(|it| it == "dist-info");
        let metadata = match metadata_dir.extension() {
            _ if is_wheel => read("METADATA"),
            Some(extension) if extension == "egg-info" => read("PKG-INFO"),
            _ => return,
        };
        let stem = metadata_dir.file_stem().unwrap_or_default().to_string_lossy();
        let mut in_name = stem.split('-');
        let [name, version] =
            ["Name", "Version"].map(|key| (in_name.next(), fields(&metadata, key).next()));
        let (Some(name), Some(version)) = (name.1.or(name.0), version.1.or(version.0)) else {
            return;
        };
        let name = normalized(name);
        let is_shadowed = !self.all.versions(&name).is_empty();
        self.all.fill_from(Pins::from_iter([(&name, version)]));
        // Outside a directory of packages, an `.egg-info` belongs to a project's sources.
        let is_source = !is_wheel && !dir.to_string_lossy().ends_with("-packages");
        if is_shadowed || is_source || metadata_dir.join("direct_url.json").exists() {
            return;
        }
        self.is_from_uv |= read("INSTALLER").trim() == "uv";
        let tags = read("WHEEL");
        let record = read("RECORD");
        let is_prebuilt = PLATFORMS.iter().any(|platform| tags.contains(platform));
        if is_prebuilt && compiled_bytes(&record) > MAX_BUILT_BYTES {
            self.compiled.push(name.clone());
        }
        let mut paths = top_paths(&record);
        if paths.is_empty() {
            paths.extend(read("top_level.txt").lines().map(str::to_owned));
        }
        if paths.is_empty() {
            paths.insert(name.replace('-', "_"));
        }
        let module = |path: &String| path.split('.').next().unwrap_or(path).replace('/', ".");
        let requirements = fields(&metadata, "Requires-Dist").filter(|it| !is_for_developers(it));
        self.packages.push(Package {
            name,
            version: version.to_owned(),
            modules: paths.iter().map(module).collect(),
            paths: paths.iter().map(|path| dir.join(path)).collect(),
            requires: requirements.map(required_name).collect(),
            is_direct: true,
            installed_at: modified_at(metadata_dir),
            released_at: None,
        });
    }
}

/// The values of a header field. The header ends at the first blank line, where the description
/// begins.
fn fields<'a>(metadata: &'a str, key: &'a str) -> impl Iterator<Item = &'a str> {
    let header = metadata.lines().take_while(|line| !line.is_empty());
    header.filter_map(move |line| Some(line.strip_prefix(key)?.strip_prefix(':')?.trim()))
}

/// Whether only a development extra has this requirement. A package may use those of its other
/// extras if they are installed.
fn is_for_developers(requirement: &str) -> bool {
    let extra = requirement.split_once("extra == ").map(|it| it.1.trim_start_matches(['"', '\'']));
    extra.is_some_and(|extra| DEVELOPERS_EXTRAS.iter().any(|start| extra.starts_with(start)))
}

fn compiled_bytes(record: &str) -> u64 {
    let libraries = record.lines().filter(|line| line.contains(".so"));
    libraries.filter_map(|line| line.rsplit(',').next()?.parse::<u64>().ok()).sum()
}

/// The outermost modules and packages that a `RECORD` lists. A directory with no `__init__.py`,
/// such as `google`, is shared with other distributions.
fn top_paths(record: &str) -> BTreeSet<String> {
    let files = record.lines().filter_map(|line| line.split(',').next());
    let is_code = |file: &&str| file.ends_with(".py") || file.ends_with(".so");
    let files = BTreeSet::from_iter(files.filter(is_code).filter(|file| !file.starts_with("..")));
    let top = |file: &&str| {
        let mut dirs = file.match_indices('/').map(|(end, _)| &file[..end]);
        let package = dirs.find(|dir| files.contains(&*format!("{dir}/__init__.py")));
        package.unwrap_or(file).to_owned()
    };
    files.iter().map(top).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_record_tells_the_names_under_which_a_package_is_imported() {
        let record = "yaml/__init__.py,,\nyaml/inner/__init__.py,,\nsix.py,sha256=a,1\n\
                      google/protobuf/__init__.py,,\n../../bin/tool.py,,\na-1.dist-info/RECORD,,\n";
        assert_eq!(Vec::from_iter(top_paths(record)), ["google/protobuf", "six.py", "yaml"]);
    }
}
