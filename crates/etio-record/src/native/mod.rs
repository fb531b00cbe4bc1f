//! C, C++ and Rust. The compiler puts hooks into the code, and the probe in `probes/native/` is
//! linked in. It asks for a plan of each program, and writes a sheet for each thread and test.

pub(crate) mod cargo;
mod catalog;
pub(crate) mod cmake;
mod collector;
mod conclusion;
mod ctest;
mod names;
mod plan;
mod resolver;
mod sheet;
mod toolchain;
mod verdicts;

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::PathBuf;

pub(crate) use self::catalog::Catalog;
pub(crate) use self::collector::{Collector, Ran, Report};
pub(crate) use self::names::source_name;
pub use self::toolchain::c_flags;
pub(crate) use self::toolchain::rustc_wrapper;
use crate::launcher::Launcher;

/// What the runners call a test, to be asked for it again.
#[derive(Clone, Debug, Default)]
pub(crate) struct Selector {
    ctest: Option<String>,
    googletest: Option<String>,
    libtest: Option<(String, cargo::Target)>,
    /// Runs the test and nothing else, with no build tool around it.
    pub(crate) alone: Option<Invocation>,
}

#[derive(Clone, Debug)]
pub(crate) struct Invocation {
    pub(crate) folder: PathBuf,
    pub(crate) words: Vec<String>,
}

impl Invocation {
    /// GoogleTest leaves other arguments to the program, which may need them.
    fn for_googletest(mut self, test: &str) -> Self {
        self.words.retain(|word| !word.starts_with("--gtest_"));
        self.words.push(format!("--gtest_filter={test}"));
        self
    }

    fn for_libtest(mut self, test: &str) -> Self {
        self.words.truncate(1);
        let words = [test, "--exact", "--include-ignored", "--test-threads=1"];
        self.words.extend(words.map(str::to_owned));
        self
    }
}

impl Selector {
    /// By the two names that JUnit XML has for a test.
    pub(crate) fn of_report(launcher: Launcher, class: &str, name: &str) -> Self {
        match launcher {
            Launcher::CTest => Self { ctest: Some(name.to_owned()), ..Self::default() },
            Launcher::Cargo => {
                Self { libtest: Some((name.to_owned(), cargo::Target::Unknown)), ..Self::default() }
            }
            _ => Self { googletest: Some(format!("{class}.{name}")), ..Self::default() },
        }
    }
}

/// Narrows the words of a command to some tests, and gives variables that do so too.
pub(crate) fn select(
    words: &mut Vec<OsString>,
    tests: &[&Selector],
) -> Vec<(&'static str, String)> {
    let all = |name: fn(&Selector) -> Option<&str>| {
        tests
            .iter()
            .map(|test| name(test))
            .collect::<Option<BTreeSet<_>>>()
            .filter(|it| !it.is_empty())
    };
    let libtest: Option<Vec<_>> =
        tests.iter().map(|it| it.libtest.as_ref().map(|it| (&*it.0, &it.1))).collect();
    match (Launcher::of(&words[0]), all(|it| it.ctest.as_deref()), libtest) {
        (Launcher::CTest, Some(names), _) => {
            words.extend(["-R".into(), ctest::pattern(names.into_iter()).into()])
        }
        (Launcher::Cargo, _, Some(tests)) if !tests.is_empty() => cargo::select(words, &tests),
        _ => {}
    }
    let Some(names) = all(|it| it.googletest.as_deref()) else { return Vec::new() };
    words.retain(|word| !word.as_encoded_bytes().starts_with(b"--gtest_filter="));
    vec![("GTEST_FILTER", Vec::from_iter(names).join(":"))]
}
