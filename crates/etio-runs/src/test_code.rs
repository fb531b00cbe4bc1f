//! Which of a project's files are its tests.

use std::collections::BTreeSet;

use crate::Runs;

const DATA_FOLDERS: [&str; 3] = ["testdata", "test_data", "test-data"];
/// These may be the product's, but not with underscores around them, as in `_test` and `__snapshots__`.
const MARKED_FOLDERS: [&str; 5] = ["fixtures", "snapshots", "test", "testdata", "tests"];

/// The files that the runner took tests from, the test folders around them, and test data.
///
/// A name alone is no proof: `click/testing.py` and `django/test/` are product code.
#[derive(Clone, Debug, Default)]
pub struct TestCode {
    /// Files and folders, each standing for all that is below it.
    roots: BTreeSet<String>,
}

impl TestCode {
    pub fn of(runs: &Runs) -> Self {
        Self::around(runs.files.iter().filter(|file| file.holds_tests).map(|file| &*file.path))
    }

    pub fn around<'a>(test_files: impl IntoIterator<Item = &'a str>) -> Self {
        Self { roots: test_files.into_iter().map(|file| root_of(file).to_owned()).collect() }
    }

    pub fn holds(&self, runs: &Runs, function: u32) -> bool {
        runs.function(function).is_test || self.contains(&runs.file_of(function).path)
    }

    pub fn contains(&self, path: &str) -> bool {
        let is_data = |folder: &str| {
            let name = folder.rsplit('/').next().unwrap_or(folder);
            let is_marked =
                name.starts_with('_') && MARKED_FOLDERS.contains(&name.trim_matches('_'));
            folder == "fixtures" || DATA_FOLDERS.contains(&name) || is_marked
        };
        self.roots.contains(path)
            || folders(path).any(|folder| self.roots.contains(folder) || is_data(folder))
    }
}

/// The outermost folder that is surely of tests, else the innermost that may be, else the file.
fn root_of(file: &str) -> &str {
    let name = |folder: &str| folder.rsplit('/').next().unwrap_or(folder).to_lowercase();
    let is_sure = |folder: &&str| {
        matches!(&*name(folder), "tests" | "__tests__")
            || format!("/{folder}").ends_with("/src/test")
    };
    let is_likely = |folder: &&str| {
        let name = name(folder).replace('-', "_");
        matches!(&*name, "t" | "test" | "testing" | "testsuite" | "unittests" | "spec" | "specs")
            || ["_test", "_tests"].iter().any(|end| name.ends_with(end))
            || ["test_", "tests_"].iter().any(|start| name.starts_with(start))
    };
    folders(file).find(is_sure).or_else(|| folders(file).rfind(is_likely)).unwrap_or(file)
}

/// `a/b/c` lies in `a` and `a/b`.
fn folders(path: &str) -> impl DoubleEndedIterator<Item = &str> {
    path.match_indices('/').map(|(end, _)| &path[..end])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_test_folder_takes_in_helpers_and_data() {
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
}
