//! Reads the versions that the files of npm, pnpm and Yarn pin.

use std::collections::VecDeque;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;
use yaml_rust2::{Yaml, YamlLoader};

use crate::packages::{Pins, pattern};

/// Yarn 1 has a format of its own, and later versions write YAML that looks nearly the same.
static YARN_ENTRY: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"(?m)^"?(@?[^@\s"]+)@.*:\r?\n\s+version:? "?([^"\s]+)"#));
/// Matches keys such as `/a/1.0.0`, `/@a/b@1.0.0(c@2.0.0)` and `a@1.0.0`.
static PNPM_KEY: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^/?((?:@[^/]+/)?[^@/]+)[@/](\d[^(_]*)"));

const DIRECT_KINDS: [&str; 3] = ["dependencies", "devDependencies", "optionalDependencies"];

fn reader_of(path: &Path) -> Option<fn(&str) -> Option<Pins>> {
    match path.file_name()?.to_str()? {
        "package-lock.json" | "npm-shrinkwrap.json" => Some(npm),
        "pnpm-lock.yaml" => Some(pnpm),
        "yarn.lock" => Some(yarn),
        "package.json" => Some(exact_dependencies),
        _ => None,
    }
}

pub(super) fn is_lock_file(path: &Path) -> bool {
    reader_of(path).is_some()
}

pub(super) fn read(path: &Path, text: &str) -> Pins {
    reader_of(path).and_then(|reader| reader(text)).unwrap_or_default()
}

/// The least nested version of each package comes first.
fn npm(text: &str) -> Option<Pins> {
    let lock: Value = serde_json::from_str(text).ok()?;
    let mut pins = Vec::new();
    if let Some(packages) = lock["packages"].as_object() {
        let mut packages = Vec::from_iter(packages);
        packages.sort_by_key(|(path, _)| path.matches("node_modules/").count());
        for (path, entry) in packages {
            let name = path.rsplit_once("node_modules/").map(|it| it.1);
            pins.extend(
                name.map(|it| entry["name"].as_str().unwrap_or(it)).zip(entry["version"].as_str()),
            );
        }
    } else {
        let mut levels = VecDeque::from([&lock]);
        while let Some(level) = levels.pop_front() {
            for (name, entry) in level["dependencies"].as_object().into_iter().flatten() {
                pins.extend(entry["version"].as_str().map(|version| (name.as_str(), version)));
                levels.push_back(entry);
            }
        }
    }
    Some(Pins::from_iter(pins).with_direct_first())
}

fn pnpm(text: &str) -> Option<Pins> {
    let lock = YamlLoader::load_from_str(text).ok()?.pop()?;
    let projects = lock["importers"].as_hash().into_iter().flat_map(|it| it.values());
    let direct = projects.chain([&lock]).flat_map(|it| DIRECT_KINDS.map(|kind| it[kind].as_hash()));
    let direct = direct.flatten().flatten().filter_map(|(name, entry)| {
        let version = entry["version"].as_str().or(entry.as_str())?;
        Some((name.as_str()?, version.split(['(', '_']).next()?))
    });
    let keys = lock["packages"].as_hash()?.keys().filter_map(Yaml::as_str);
    let all = keys.filter_map(|key| PNPM_KEY.captures(key)).map(|found| found.extract().1.into());
    Some(Pins::from_iter(direct.chain(all)).with_direct_first())
}

fn yarn(text: &str) -> Option<Pins> {
    let entries = YARN_ENTRY.captures_iter(text).map(|found| found.extract().1);
    Some(entries.map(|[name, version]| (name, version)).collect())
}

fn exact_dependencies(text: &str) -> Option<Pins> {
    let manifest: Value = serde_json::from_str(text).ok()?;
    let all = DIRECT_KINDS.iter().filter_map(|kind| manifest[kind].as_object()).flatten();
    let pins = all.filter_map(|(name, range)| Some((name, range.as_str()?)));
    Some(pins.filter(|it| it.1.split('.').count() >= 3 && !it.1.contains('x')).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_format_is_read_with_the_projects_own_version_first() {
        let nested = r#"{"packages": {"": {"version": "9.0.0"},
            "node_modules/a/node_modules/@my/money": {"version": "1.0.0"},
            "node_modules/@my/money": {"version": "2.0.1"}}}"#;
        let old = r#"{"dependencies": {"@my/money": {"version": "2.0.1",
            "dependencies": {"@my/money": {"version": "1.0.0"}}}}}"#;
        let pnpm = "importers:\n  .:\n    dependencies:\n      '@my/money':\n        version: 2.0.1(b@1.0.0)\n\
                    packages:\n  /@my/money/1.0.0: {}\n  '@my/money@2.0.1': {}\n";
        let yarn =
            "\"@my/money@npm:^2\":\n  version: 2.0.1\n\n\"@my/money@^1\":\n  version \"1.0.0\"\n";
        for (path, text) in [
            ("package-lock.json", nested),
            ("package-lock.json", old),
            ("pnpm-lock.yaml", pnpm),
            ("yarn.lock", yarn),
        ] {
            assert_eq!(
                read(path.as_ref(), text).versions("@my/money"),
                ["2.0.1", "1.0.0"],
                "{text}"
            );
        }
    }

    #[test]
    fn a_range_in_a_manifest_pins_nothing() {
        let manifest = r#"{"dependencies": {"a": "^1.0.0", "b": "1.x.x", "c": "1.2.3", "d": "1"}}"#;
        assert_eq!(read("package.json".as_ref(), manifest), Pins::from_iter([("c", "1.2.3")]));
    }
}
