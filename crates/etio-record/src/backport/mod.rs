//! Backports the tests of the working tree to an older revision, where copying their files is not
//! enough because the code must compile as a whole, or because other files start the tests.

mod file;

use std::path::Path;

pub use self::file::FileBackport;
use crate::backport_request::{DirBackport, FileTexts, Registration};
use crate::runtime::Runtime;
use crate::runtimes::{registry, runtimes};

impl DirBackport<'_> {
    /// Whether this is a test file that is compiled together with the others in its directory.
    pub fn applies_to(path: &str) -> bool {
        runtimes().any(|runtime| runtime.compiles_with_its_dir(path))
    }

    /// Sets of files to try, in order, in place of all test files of the directory.
    pub fn variants(&self) -> Vec<FileTexts> {
        let path = self.working_tree.keys().next();
        let runtime = runtimes().find(|it| path.is_some_and(|path| it.compiles_with_its_dir(path)));
        runtime.map(|runtime| runtime.backport_dir(self)).unwrap_or_default()
    }
}

impl Registration<'_> {
    /// Whether a file at this path may register tests.
    pub fn may_be_in(path: &str) -> bool {
        runtimes_for(path).next().is_some()
    }

    /// Returns the older text with the tests registered, or `None` if it must stay unchanged.
    pub fn apply(&self) -> Option<String> {
        runtimes_for(self.path).find_map(|runtime| runtime.register_tests(self, registry()))
    }
}

/// If the file at this path defines scripts that start tests, returns a function from its text in
/// the working tree and an older text to the older text with the current scripts.
pub fn script_backport(path: &Path) -> Option<impl Fn(&str, &str) -> Option<String> + use<>> {
    let runtime =
        runtimes().find(|it| it.info().script_files.iter().any(|it| path.ends_with(it)))?;
    Some(|working_tree: &str, older: &str| runtime.backport_scripts(working_tree, older))
}

fn runtimes_for(path: &str) -> impl Iterator<Item = &'static dyn Runtime> {
    let name = path.rsplit('/').next().unwrap_or(path);
    let fits = move |pattern: &&str| match pattern.strip_prefix('*') {
        Some(suffix) => name.ends_with(suffix),
        None => name == *pattern,
    };
    runtimes().filter(move |runtime| runtime.info().registration_files.iter().any(fits))
}
