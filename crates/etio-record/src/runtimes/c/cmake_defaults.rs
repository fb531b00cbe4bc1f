//! The options of a CMake build that only have the project's default.
//!
//! CMake keeps an option's first value in its cache. A commit that changes a default would then have
//! no effect at other revisions, and the search would pass it by.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use crate::sources::Roots;

static DEFINITION: LazyLock<Regex> = LazyLock::new(|| {
    let option = r#"option\s*\(\s*(?<option>\w+)\s+"[^"]*"\s*(?<switch>\w*)\s*\)"#;
    let variable = r#"set\s*\(\s*(?<name>\w+)\s+"?(?<value>[\w.-]+)"?\s+CACHE\b"#;
    Regex::new(&format!(r"(?im)^\s*(?:{option}|{variable})")).expect("the pattern is valid")
});

#[derive(Clone, Debug, Default)]
pub(super) struct Defaults {
    /// The file that defines each option, from the root.
    files: BTreeMap<String, String>,
    /// The build takes files by a pattern, which CMake expands only when it configures.
    pub(super) has_patterns: bool,
}

impl Defaults {
    /// `cache` is the text of the user's `CMakeCache.txt`.
    pub(super) fn of(root: &Path, cache: &str) -> Self {
        let mut defaults = Self::default();
        let is_script =
            |file: &String| file.ends_with("CMakeLists.txt") || file.ends_with(".cmake");
        for file in Roots::at(root).files(&["cmake", "txt"]).filter(is_script) {
            let text = fs::read_to_string(root.join(&file)).unwrap_or_default();
            defaults.has_patterns |= file.ends_with("CMakeLists.txt") && text.contains("GLOB");
            for (name, value) in definitions(&text) {
                // The tests must be built whatever an older default was.
                if cached(cache, name) == Some(value) && !name.to_lowercase().contains("test") {
                    defaults.files.insert(name.to_owned(), file.clone());
                }
            }
        }
        defaults
    }

    /// The arguments that give a build with this `cache` the defaults of the project in `tree`.
    pub(super) fn corrections(&self, tree: &Path, cache: &str) -> Vec<String> {
        let correction = |(name, file): (&String, &String)| {
            let text = fs::read_to_string(tree.join(file)).ok()?;
            let values = Vec::from_iter(definitions(&text).filter(|it| it.0 == name));
            // Of several definitions, it is not known which one holds.
            let [(_, value)] = values[..] else { return None };
            (cached(cache, name) != Some(value)).then(|| format!("-D{name}={value}"))
        };
        self.files.iter().filter_map(correction).collect()
    }
}

/// Those with a literal default.
fn definitions(text: &str) -> impl Iterator<Item = (&str, &str)> {
    DEFINITION.captures_iter(text).filter_map(|found| {
        let name = found.name("option").or(found.name("name"))?.as_str();
        let value = found.name("switch").or(found.name("value"))?.as_str();
        Some((name, if value.is_empty() { "OFF" } else { value }))
    })
}

fn cached<'c>(cache: &'c str, name: &str) -> Option<&'c str> {
    cache
        .lines()
        .find_map(|line| Some(line.strip_prefix(name)?.strip_prefix(':')?.split_once('=')?.1))
}

#[cfg(test)]
mod tests {
    use etio_process::ScratchDir;

    use super::*;

    #[test]
    fn an_option_follows_each_revisions_default_unless_the_user_has_set_it() {
        let project = ScratchDir::new().unwrap();
        let write = |text| fs::write(project.path().join("CMakeLists.txt"), text).unwrap();
        let cache = "FAST:BOOL=ON\nSIZE:STRING=16\nCHOSEN:BOOL=ON\nWITH_TESTS:BOOL=ON\n";
        write(
            "option(FAST \"\" ON)\nset(SIZE 16 CACHE STRING \"\")\noption(CHOSEN \"\" OFF)\n\
             option(WITH_TESTS \"\" ON)",
        );
        let defaults = Defaults::of(project.path(), cache);
        assert_eq!(defaults.corrections(project.path(), cache), [""; 0]);
        write(
            "option(FAST \"Go fast\")\nSET(SIZE \"8\" CACHE STRING \"\")\noption(CHOSEN \"\" OFF)\n\
             option(WITH_TESTS \"\" OFF)",
        );
        assert_eq!(defaults.corrections(project.path(), cache), ["-DFAST=OFF", "-DSIZE=8"]);
    }
}
