//! Which of a project's files are its tests.

use std::collections::{BTreeMap, BTreeSet};

use crate::{Runs, SourceFile};

const DATA_DIRS: [&str; 3] = ["testdata", "test_data", "test-data"];
/// These may be the product's, but not with underscores around them, as in `_test` and `__snapshots__`.
const MARKED_DIRS: [&str; 5] = ["fixtures", "snapshots", "test", "testdata", "tests"];
/// Beside a test, a file or directory of such a name is its data, unless it is code.
const DATA_NAMES: [&str; 7] =
    ["cases", "expected", "golden", "snap", "snapshots", "test_cases", "testcases"];

/// The files that the runner took tests from, the test directories around them, and test data.
///
/// A name alone is no proof: `click/testing.py` and `django/test/` are product code.
#[derive(Clone, Debug, Default)]
pub struct TestCode {
    /// Files and directories, each standing for all that is below it.
    roots: BTreeSet<String>,
    /// The directories in which tests lie among other code. That of the project is "".
    mixed_dirs: BTreeSet<String>,
    /// Those of the recorded files.
    code_extensions: BTreeSet<String>,
}

impl TestCode {
    pub fn of(runs: &Runs) -> Self {
        let test_files = runs.files.iter().filter(|file| file.holds_tests).map(|file| &*file.path);
        let mut code = Self::default();
        let mut known = BTreeMap::new();
        let mut is_product = |dir| *known.entry(dir).or_insert_with(|| holds_product(dir, runs));
        for file in test_files {
            code.add(file, root_of(file).filter(|&root| is_sure(root) || !is_product(root)));
        }
        code.code_extensions.extend(runs.files.iter().map(|file| extension(&file.path).to_owned()));
        code
    }

    pub fn around<'a>(test_files: impl IntoIterator<Item = &'a str>) -> Self {
        let mut code = Self::default();
        test_files.into_iter().for_each(|file| code.add(file, root_of(file)));
        code
    }

    fn add(&mut self, test_file: &str, test_dir: Option<&str>) {
        self.roots.insert(test_dir.unwrap_or(test_file).to_owned());
        self.mixed_dirs.extend(test_dir.is_none().then(|| split(test_file).0.to_owned()));
        self.code_extensions.insert(extension(test_file).to_owned());
    }

    pub fn holds(&self, runs: &Runs, function: u32) -> bool {
        runs.function(function).is_test || self.contains(&runs.file_of(function).path)
    }

    pub fn contains(&self, path: &str) -> bool {
        let is_data = |dir: &str| {
            let name = dir.rsplit('/').next().unwrap_or(dir);
            let is_marked = name.starts_with('_') && MARKED_DIRS.contains(&name.trim_matches('_'));
            dir == "fixtures" || DATA_DIRS.contains(&name) || is_marked
        };
        self.roots.contains(path)
            || dirs(path).any(|dir| self.roots.contains(dir) || is_data(dir))
            || self.is_data_beside_a_test(path)
    }

    fn is_data_beside_a_test(&self, path: &str) -> bool {
        let is_code = self.code_extensions.contains(extension(path));
        dirs(path).chain([path]).map(split).any(|(dir, name)| {
            let mut words = name.split('.');
            let says_so = if is_code {
                name == "fixtures"
            } else {
                words.any(|it| it == "fixtures" || DATA_NAMES.contains(&it))
                    || subject_of(name).is_some()
            };
            says_so && self.mixed_dirs.contains(dir)
        })
    }
}

/// The outermost directory that is surely of tests, else the innermost that may be.
fn root_of(file: &str) -> Option<&str> {
    let is_outermost = |dir: &&str| {
        matches!(&*split(dir).1.to_lowercase(), "tests" | "__tests__")
            || format!("/{dir}").ends_with("/src/test")
    };
    let is_likely = |dir: &&str| {
        let name = split(dir).1.to_lowercase().replace('-', "_");
        matches!(&*name, "t" | "test" | "testing" | "testsuite" | "unittests" | "spec" | "specs")
            || ["_test", "_tests"].iter().any(|end| name.ends_with(end))
            || ["test_", "tests_"].iter().any(|start| name.starts_with(start))
    };
    dirs(file).find(is_outermost).or_else(|| dirs(file).rfind(is_likely))
}

/// Whether a directory that has tests in it is of tests alone, whatever else it holds.
fn is_sure(dir: &str) -> bool {
    matches!(&*split(dir).1.to_lowercase(), "test" | "tests" | "__tests__")
}

/// A directory such as `spec` is the product's if its code has a test of its own name beside it, or if
/// tests from elsewhere run that code.
fn holds_product(dir: &str, runs: &Runs) -> bool {
    let is_inside = |file: &SourceFile| dirs(&file.path).any(|it| it == dir);
    let (tests, others): (Vec<_>, Vec<_>) =
        runs.files.iter().filter(|file| is_inside(file)).partition(|file| file.holds_tests);
    let is_subject = |other: &&SourceFile| {
        let (dir, name) = split(&other.path);
        let stem = name.split('.').next();
        let mut tests = tests.iter().map(|test| split(&test.path));
        tests.any(|(its_dir, test)| its_dir == dir && subject_of(test) == stem)
    };
    if others.is_empty() {
        return false;
    }
    let outside =
        runs.tests.iter().filter(|it| it.file.is_some_and(|it| !is_inside(runs.file(it))));
    let mut lines = outside.flat_map(|test| &test.trace.lines);
    others.iter().any(is_subject)
        || lines.any(|line| {
            let file = runs.file_of(line.function);
            !file.holds_tests && is_inside(file)
        })
}

/// `cart` for `cart_test.go`, `cart.spec.ts` and `test_cart.py`.
fn subject_of(name: &str) -> Option<&str> {
    let stem = name.rsplit_once('.')?.0;
    let mut endings = ["_test", ".test", "_spec", ".spec"].into_iter();
    endings.find_map(|ending| stem.strip_suffix(ending)).or(stem.strip_prefix("test_"))
}

/// Its directory and its name.
fn split(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or(("", path))
}

fn extension(path: &str) -> &str {
    split(path).1.rsplit_once('.').map_or("", |(_, extension)| extension)
}

/// `a/b/c` lies in `a` and `a/b`.
fn dirs(path: &str) -> impl DoubleEndedIterator<Item = &str> {
    path.match_indices('/').map(|(end, _)| &path[..end])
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
