//! Each revision runs with today's packages. So a commit that uses a package may fail only because
//! of a later upgrade, and have passed with the version that it pinned.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use etio_git::{Id, Repository};
use regex::Regex;

use crate::error::Result;
use crate::executor::Suite;

static IMPORT: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"(?:\bimport|\bfrom|\brequire)[\s(]*["'\s]((?:@[\w.-]+/)?[\w-]+)"#;
    Regex::new(pattern).expect("the pattern is valid")
});

/// An installed package, of which an older revision pins another version than today's does.
#[derive(Clone, Debug, PartialEq)]
pub struct Upgrade {
    pub package: String,
    /// The installed one.
    pub version: String,
    pub lock_file: PathBuf,
    /// The command that installs what this file pins.
    pub install: String,
}

/// The first of the packages that `code` imports and that was upgraded between the two trees.
pub(super) fn of_imports(
    code: &str,
    [older, today]: [Id; 2],
    repository: &Repository,
    suite: &Suite,
) -> Result<Option<Upgrade>> {
    let runs = &suite.recording.runs;
    // The project itself may be installed, and its version pinned.
    let is_own = |name: &str| {
        let last = name.rsplit('/').next().unwrap_or(name);
        let mut parts = runs.files.iter().flat_map(|file| Path::new(&file.path).iter());
        parts.any(|part| Path::new(part).file_stem().is_some_and(|stem| stem == last))
    };
    let imported = imported_names(code).into_iter().filter(|name| !is_own(name));
    let installed = Vec::from_iter(imported.filter_map(|name| {
        let normalized = name.to_lowercase().replace('_', "-");
        runs.versions.get_key_value(name).or(runs.versions.get_key_value(&normalized))
    }));
    if installed.is_empty() || suite.setup.is_some() {
        return Ok(None);
    }
    for change in repository.changes_in_place(older, today)? {
        let Some(install) = suite.command.likely_install(change.path()) else { continue };
        let (then, now) = repository.contents(&change)?;
        let [then, now] = [&then, &now].map(|bytes| etio_text::decode(bytes));
        let is_upgraded = |&&(name, version): &&(&String, &String)| {
            pins(&now, name, version) && pins(&then, name, "") && !pins(&then, name, version)
        };
        if let Some(&(package, version)) = installed.iter().find(is_upgraded) {
            let (package, version) = (package.clone(), version.clone());
            return Ok(Some(Upgrade {
                package,
                version,
                lock_file: change.path().into(),
                install,
            }));
        }
    }
    Ok(None)
}

fn imported_names(code: &str) -> BTreeSet<&str> {
    IMPORT.captures_iter(code).filter_map(|found| Some(found.get(1)?.as_str())).collect()
}

/// In each format of lock files, the version follows the name on its line or the next.
fn pins(lock: &str, name: &str, version: &str) -> bool {
    let name = regex::escape(name).replace(r"\-", "[-_]");
    let version = if version.is_empty() { r"\d+".to_owned() } else { regex::escape(version) };
    let pattern = format!(r"(?im)(?:^|[^\w.-]){name}[^\w.-].*\n?.*\b{version}\b");
    Regex::new(&pattern).is_ok_and(|pattern| pattern.is_match(lock))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_imports_name_a_package() {
        let code = "import a.b\nfrom c_d import e\nx = require('@f/g/h') + path\n\
                    import {i} from \"j-k\"\nimport l from './m'";
        let names = Vec::from_iter(imported_names(code));
        assert_eq!(names, ["@f/g", "a", "c_d", "e", "j-k", "l"]);
    }

    #[test]
    fn each_format_of_lock_files_is_read() {
        for lock in [
            "\"node_modules/my-money\": {\n  \"version\": \"2.0.1\",",
            "my-money@^2:\n  version \"2.0.1\"",
            "  /my-money@2.0.1:",
            "name = \"my-money\"\nversion = \"2.0.1\"",
            "My_Money==2.0.1",
        ] {
            assert!(pins(lock, "my-money", "2.0.1") && pins(lock, "my-money", ""), "{lock}");
            assert!(!pins(lock, "my-money", "2.0.2") && !pins(lock, "money", ""), "{lock}");
        }
    }
}
