//! Brings to an older revision the lines that register one of today's tests with its build.

use crate::runtime::Runtime;
use crate::runtimes::runtimes;

/// Two versions of a file that may say which tests there are. All paths are from the root.
#[derive(Clone, Copy)]
pub struct Registration<'a> {
    pub path: &'a str,
    pub today: &'a str,
    pub older: &'a str,
    /// The ids of the tests that must run.
    pub tests: &'a [&'a str],
    /// The files of test code that they need. The older tree has been given these.
    pub test_files: &'a [&'a str],
    pub is_test_code: &'a dyn Fn(&str) -> bool,
}

impl Registration<'_> {
    /// Whether a file at this path is worth reading.
    pub fn may_be_in(path: &str) -> bool {
        runtimes_for(path).next().is_some()
    }

    /// The older text, with the tests registered. `None` if it is to stay as it is.
    pub fn apply(&self) -> Option<String> {
        runtimes_for(self.path).find_map(|runtime| runtime.register_tests(self))
    }
}

fn runtimes_for(path: &str) -> impl Iterator<Item = &'static dyn Runtime> {
    let name = path.rsplit('/').next().unwrap_or(path);
    let fits = move |pattern: &&str| match pattern.strip_prefix('*') {
        Some(ending) => name.ends_with(ending),
        None => name == *pattern,
    };
    runtimes().filter(move |runtime| runtime.facts().registration_files.iter().any(fits))
}
