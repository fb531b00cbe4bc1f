//! Gives an older `package.json` the current scripts, for when its own no longer work with the
//! installed tools.

use std::collections::BTreeMap;

use serde_json::value::RawValue;

/// The scripts, and the version of the package manager, which may refuse to run under another.
const KEYS: [&str; 2] = ["scripts", "packageManager"];

/// The values stay as they are written, because the order of the keys in `exports` matters.
type Manifest<'t> = BTreeMap<String, &'t RawValue>;

pub(super) fn backport(working_tree: &str, older: &str) -> Option<String> {
    let current: Manifest = serde_json::from_str(working_tree).ok()?;
    let mut manifest: Manifest = serde_json::from_str(older).ok()?;
    let mut has_changed = false;
    for key in KEYS {
        let value = current.get(key).copied();
        has_changed |= manifest.remove(key).map(RawValue::get) != value.map(RawValue::get);
        manifest.extend(value.map(|value| (key.to_owned(), value)));
    }
    serde_json::to_string(&manifest).ok().filter(|_| has_changed)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_scripts_and_the_package_manager_are_taken() {
        let older = r#"{"scripts": {"test": "a"}, "packageManager": "pnpm@8", "exports": {"z": 1, "a": 2}}"#;
        let current = r#"{"scripts": {"test": "b"}, "exports": {}}"#;
        let expected = r#"{"exports":{"z": 1, "a": 2},"scripts":{"test": "b"}}"#;
        assert_eq!(backport(current, older).unwrap(), expected);
        assert_eq!(backport(current, r#"{"scripts": {"test": "b"}, "type": "module"}"#), None);
    }
}
