//! Finds the CMake options that the user has left at the project's default.
//!
//! CMake keeps an option's first value in its cache. A commit that changes a default would then
//! have no effect at other revisions, and the bisection would miss it. So the working tree is
//! configured once with its options unset. The options that come out with the user's value again
//! are then unset for every revision.

use std::collections::BTreeSet;
use std::sync::{Arc, LazyLock, OnceLock};

use regex::Regex;

use crate::sources::Roots;

static DEFINITION: LazyLock<Regex> = LazyLock::new(|| {
    let option = r"(?:cmake_dependent_)?option\s*\(\s*(\w+)\s";
    let variable = r"set\s*\(\s*(\w+)\s[^()]*?\sCACHE\s";
    Regex::new(&format!(r"(?im)^\s*(?:{option}|{variable})")).expect("the pattern is valid")
});

#[derive(Clone, Debug)]
pub(super) struct Defaults {
    /// The entries of the user's cache that the project defines, with their values.
    options: BTreeSet<(String, String)>,
    /// The names of the options that have their default value. All workers share this list.
    found: Arc<OnceLock<Vec<String>>>,
}

impl Defaults {
    /// `cache` is the text of the user's `CMakeCache.txt`.
    pub(super) fn of(roots: &Roots, cache: &str) -> Self {
        let is_script =
            |file: &String| file.ends_with("CMakeLists.txt") || file.ends_with(".cmake");
        let mut options = BTreeSet::new();
        for file in roots.files(&["cmake", "txt"]).filter(is_script) {
            let text = etio_text::read(&roots.root.join(&file)).unwrap_or_default();
            for name in defined_names(&text).filter(|name| may_follow_its_default(name)) {
                options.extend(cached(cache, name).map(|it| (name.to_owned(), it.to_owned())));
            }
        }
        Self { options, found: Arc::default() }
    }

    /// The names of the options that have their default, once that is known.
    pub(super) fn names(&self) -> Option<&[String]> {
        if self.options.is_empty() { Some(&[]) } else { self.found.get().map(Vec::as_slice) }
    }

    pub(super) fn options(&self) -> impl Iterator<Item = &String> {
        self.options.iter().map(|(name, _)| name)
    }

    /// `cache` comes from the working tree, configured with all [options](Self::options) unset.
    pub(super) fn learn(&self, cache: &str) {
        let same = self.options.iter().filter(|(name, value)| cached(cache, name) == Some(value));
        self.found.get_or_init(|| same.map(|(name, _)| name.clone()).collect());
    }
}

/// Options for tests keep the user's value, since tests must be built whatever an older default
/// was. So do most of CMake's own variables, which may be set only when the compiler is first
/// detected.
fn may_follow_its_default(name: &str) -> bool {
    !name.to_lowercase().contains("test")
        && (!name.starts_with("CMAKE_")
            || name == "CMAKE_BUILD_TYPE"
            || name.ends_with("_STANDARD"))
}

fn defined_names(text: &str) -> impl Iterator<Item = &str> {
    DEFINITION.captures_iter(text).filter_map(|found| Some(found.get(1).or(found.get(2))?.as_str()))
}

fn cached<'c>(cache: &'c str, name: &str) -> Option<&'c str> {
    cache
        .lines()
        .find_map(|line| Some(line.strip_prefix(name)?.strip_prefix(':')?.split_once('=')?.1))
}

#[cfg(test)]
mod tests {
    use std::fs;

    use etio_process::ScratchDir;

    use super::*;

    #[test]
    fn an_option_follows_each_revisions_default_unless_the_user_has_set_it() {
        let project = ScratchDir::new().unwrap();
        let lists = "option(FAST \"\" ON)\nSET(SIZE ${LARGE}\n CACHE STRING \"\")\nset(LARGE 16)\n\
                     option(CHOSEN \"\" OFF)\noption(WITH_TESTS \"\" ON)";
        let with_latin1 = [&b"# By Ren\xe9\n"[..], lists.as_bytes()].concat();
        fs::write(project.path().join("CMakeLists.txt"), with_latin1).unwrap();
        let cache = "FAST:BOOL=ON\nSIZE:STRING=16\nCHOSEN:BOOL=ON\nWITH_TESTS:BOOL=ON\n";
        let roots = Roots::at(project.path(), crate::runtimes::registry());
        let defaults = Defaults::of(&roots, cache);
        assert_eq!(defaults.names(), None);
        defaults.learn(&cache.replace("CHOSEN:BOOL=ON", "CHOSEN:BOOL=OFF"));
        assert_eq!(defaults.names().unwrap(), ["FAST", "SIZE"]);
    }
}
