//! Reads the versions that the files of pip, uv, Poetry, PDM and Pipenv pin.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use super::names::normalized;
use crate::packages::{Pins, pattern};

static EXACT_REQUIREMENT: LazyLock<Regex> = LazyLock::new(|| {
    let name = r#"(?m)(?:^\s*|["'])([A-Za-z0-9][\w.-]*)\s*(?:\[[^\]\n]*\])?"#;
    pattern(&format!(r#"{name}\s*===?\s*(\d[\w.!+]*\w|\d)(?:[\s"';,#\\]|$)"#))
});

enum Format {
    Requirements,
    /// The value is the name of the array that has a table for each package.
    Toml(&'static str),
    Pipenv,
}

fn format_of(path: &Path) -> Option<Format> {
    let name = path.file_name()?.to_str()?;
    let is_named_so = ["requirements", "constraints"]
        .iter()
        .any(|word| name.contains(word) || path.parent().is_some_and(|dir| dir.ends_with(word)));
    match name {
        "uv.lock" | "poetry.lock" | "pdm.lock" => Some(Format::Toml("package")),
        "pylock.toml" => Some(Format::Toml("packages")),
        "Pipfile.lock" => Some(Format::Pipenv),
        "pyproject.toml" | "setup.cfg" | "setup.py" => Some(Format::Requirements),
        _ if is_named_so && (name.ends_with(".txt") || name.ends_with(".lock")) => {
            Some(Format::Requirements)
        }
        _ => None,
    }
}

pub(super) fn is_lock_file(path: &Path) -> bool {
    format_of(path).is_some()
}

pub(super) fn read(path: &Path, text: &str) -> Pins {
    match format_of(path) {
        Some(Format::Requirements) => requirements(text),
        Some(Format::Toml(array)) => tables(text, array).unwrap_or_default(),
        Some(Format::Pipenv) => pipenv(text).unwrap_or_default(),
        None => Pins::default(),
    }
}

pub(super) fn requirements(text: &str) -> Pins {
    let lines = text.lines().filter(|line| !line.trim_start().starts_with('#'));
    let found = lines.flat_map(|line| EXACT_REQUIREMENT.captures_iter(line));
    found.map(|found| (normalized(&found[1]), found[2].to_owned())).collect()
}

fn tables(text: &str, array: &str) -> Option<Pins> {
    let lock: toml::Table = text.parse().ok()?;
    let pin = |package: &toml::Value| {
        let name = normalized(package.get("name")?.as_str()?);
        Some((name, package.get("version")?.as_str()?.to_owned()))
    };
    Some(lock.get(array)?.as_array()?.iter().filter_map(pin).collect())
}

fn pipenv(text: &str) -> Option<Pins> {
    let lock: serde_json::Value = serde_json::from_str(text).ok()?;
    let packages = lock.as_object()?.values().filter_map(|group| group.as_object()).flatten();
    let pins = packages.filter_map(|(name, entry)| {
        Some((normalized(name), entry["version"].as_str()?.strip_prefix("==")?))
    });
    Some(pins.collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_format_is_read() {
        for (path, text) in [
            (
                "requirements/dev.txt",
                "# old==1\nMy_Money[x]==2.0.1 \\\n  --hash=sha256:a\nb>=1\nc==1.*",
            ),
            (
                "pyproject.toml",
                "dependencies = [\"b>=1\", 'my.money == 2.0.1; os_name == \"posix\"']",
            ),
            ("uv.lock", "version = 1\n[[package]]\nname = \"my-money\"\nversion = \"2.0.1\""),
            ("pylock.toml", "[[packages]]\nname = \"my-money\"\nversion = \"2.0.1\""),
            ("Pipfile.lock", r#"{"_meta": {}, "default": {"my-money": {"version": "==2.0.1"}}}"#),
        ] {
            assert_eq!(
                read(path.as_ref(), text),
                Pins::from_iter([("my-money", "2.0.1")]),
                "{path}"
            );
        }
        assert!(!is_lock_file("docs/notes.txt".as_ref()));
    }
}
