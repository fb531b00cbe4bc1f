//! Tells which files of a project belong to its tests, given the files that a runner collected.

use std::collections::{BTreeMap, BTreeSet};

use etio_text::test_paths::{self, dir_and_name, parent_dirs};

use crate::{Runs, SourceFile};

/// The files that the runner collected tests from, the test directories around them, and test data.
///
/// The naming conventions are those of [`test_paths`]. They are applied only around known tests,
/// because a name alone proves nothing: `click/testing.py` and `django/test/` are product code.
#[derive(Clone, Debug, Default)]
pub struct TestCode {
    /// Test files and test directories. A directory includes everything below it.
    roots: BTreeSet<String>,
    /// The directories in which tests lie among other code. The project's root is the empty string.
    mixed_dirs: BTreeSet<String>,
    /// The extensions of the recorded files, which tell code from data.
    code_extensions: BTreeSet<String>,
}

impl TestCode {
    pub fn of(runs: &Runs) -> Self {
        let test_files = runs.files.iter().filter(|file| file.holds_tests).map(|file| &*file.path);
        let mut code = Self::default();
        let mut known = BTreeMap::new();
        let mut is_product = |dir| *known.entry(dir).or_insert_with(|| holds_product(dir, runs));
        for file in test_files {
            let test_dir = test_paths::enclosing_test_dir(file);
            code.add(
                file,
                test_dir.filter(|&dir| test_paths::is_only_for_tests(dir) || !is_product(dir)),
            );
        }
        code.code_extensions.extend(runs.files.iter().map(|file| extension(&file.path).to_owned()));
        code
    }

    /// Like [`Self::of`], for a caller that knows the test files but has no recording.
    pub fn around<'a>(test_files: impl IntoIterator<Item = &'a str>) -> Self {
        let mut code = Self::default();
        for file in test_files {
            code.add(file, test_paths::enclosing_test_dir(file));
        }
        code
    }

    fn add(&mut self, test_file: &str, test_dir: Option<&str>) {
        self.roots.insert(test_dir.unwrap_or(test_file).to_owned());
        self.mixed_dirs.extend(test_dir.is_none().then(|| dir_and_name(test_file).0.to_owned()));
        self.code_extensions.insert(extension(test_file).to_owned());
    }

    /// Whether a function is test code.
    pub fn holds(&self, runs: &Runs, function: u32) -> bool {
        runs.function(function).is_test || self.contains(&runs.file_of(function).path)
    }

    /// Whether a file is test code or test data.
    pub fn contains(&self, path: &str) -> bool {
        self.roots.contains(path)
            || parent_dirs(path)
                .any(|dir| self.roots.contains(dir) || test_paths::is_test_data_dir(dir))
            || self.is_data_beside_a_test(path)
    }

    fn is_data_beside_a_test(&self, path: &str) -> bool {
        let is_code = self.code_extensions.contains(extension(path));
        parent_dirs(path).chain([path]).map(dir_and_name).any(|(dir, name)| {
            test_paths::is_test_data_name(name, is_code) && self.mixed_dirs.contains(dir)
        })
    }
}

/// Whether a directory with a name such as `spec` holds product code. It does if one of its files
/// has a test of the same name beside it, or if tests from elsewhere run its code.
fn holds_product(dir: &str, runs: &Runs) -> bool {
    let is_inside = |file: &SourceFile| parent_dirs(&file.path).any(|it| it == dir);
    let (tests, others): (Vec<_>, Vec<_>) =
        runs.files.iter().filter(|file| is_inside(file)).partition(|file| file.holds_tests);
    let has_own_test = |other: &&SourceFile| {
        let (dir, name) = dir_and_name(&other.path);
        let stem = name.split('.').next();
        let mut tests = tests.iter().map(|test| dir_and_name(&test.path));
        tests.any(|(test_dir, test)| test_dir == dir && test_paths::tested_stem(test) == stem)
    };
    if others.is_empty() {
        return false;
    }
    let outside =
        runs.tests.iter().filter(|it| it.file.is_some_and(|it| !is_inside(runs.file(it))));
    let mut lines = outside.flat_map(|test| &test.trace.lines);
    others.iter().any(has_own_test)
        || lines.any(|line| {
            let file = runs.file_of(line.function);
            !file.holds_tests && is_inside(file)
        })
}

fn extension(path: &str) -> &str {
    dir_and_name(path).1.rsplit_once('.').map_or("", |(_, extension)| extension)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_test_directory_takes_in_helpers_and_data() {
        let code = TestCode::around(["tests/unit/test_a.py", "lib/testing/tests/test_b.py"]);
        assert!(code.contains("tests/data/input.txt"));
        assert!(code.contains("lib/testing/tests/helpers.py"));
        assert!(!code.contains("lib/testing/asserts.py"));
        assert!(!code.contains("lib/test/client.py"));
    }

    #[test]
    fn a_test_beside_the_code_stands_alone() {
        let code = TestCode::around(["shop/test_cart.py"]);
        assert!(code.contains("shop/test_cart.py"));
        assert!(!code.contains("shop/cart.py"));
        assert!(code.contains("shop/testdata/prices.csv"));
        assert!(code.contains("shop/_test/prices.txt") && code.contains("__fixtures__/a.json"));
        assert!(!code.contains("shop/snapshots/store.py"));
        assert!(!TestCode::around(["api_spec/test_it.py"]).contains("api_spec/it.py"));
    }

    #[test]
    fn data_beside_a_test_is_told_by_its_name() {
        let code = TestCode::around(["calc/abs_test.go"]);
        for data in ["fixtures/a.txt", "fixtures/a.go", "cases.json", "a.golden", "abs_test.json"] {
            assert!(code.contains(&format!("calc/{data}")), "{data}");
            assert!(!code.contains(&format!("other/{data}")), "{data}");
        }
        assert!(!code.contains("calc/cases.go") && !code.contains("calc/table.json"));
    }

    #[test]
    fn a_directory_named_spec_may_be_the_products() {
        let is_test_code = |test: &str, other: &str| {
            let file =
                |path: &str, holds_tests| SourceFile { path: path.into(), holds_tests, text: None };
            let files = vec![file(test, true), file(other, false)];
            TestCode::of(&Runs { files, ..Runs::default() }).contains(other)
        };
        assert!(!is_test_code("src/spec/version.test.js", "src/spec/version.js"));
        assert!(is_test_code("src/spec/version.test.js", "src/spec/helper.js"));
        assert!(is_test_code("lib/test/util.test.js", "lib/test/util.js"));
    }
}
