//! The naming conventions for tests, their directories and their data. Paths use `/`.
//!
//! [`is_test_path`] judges a path when nothing else is known. The other functions are for a caller
//! that knows from a test runner which files hold tests, and so can trust weaker signs near them.

const TEST_WORDS: [&str; 4] = ["test", "tests", "testsuite", "spec"];
const DATA_DIRS: [&str; 3] = ["testdata", "test_data", "test-data"];
/// These names mean test data only with a leading underscore, as in `_test` and `__snapshots__`.
const UNDERSCORED_DATA_DIRS: [&str; 5] = ["fixtures", "snapshots", "test", "testdata", "tests"];
/// Beside a test, a file or directory with such a name is the test's data, unless it is code.
const DATA_NAMES: [&str; 7] =
    ["cases", "expected", "golden", "snap", "snapshots", "test_cases", "testcases"];

/// Whether the name of a file, or of a directory above it, says that the file belongs to the tests.
pub fn is_test_path(path: &str) -> bool {
    let (dirs, name) = dir_and_name(path);
    let stem =
        name.rsplit_once('.').filter(|(stem, _)| !stem.is_empty()).map_or(name, |(stem, _)| stem);
    dirs.split('/').any(has_test_word)
        || (has_test_word(stem) && stem != "spec")
        || ["Test", "Tests", "TestCase"].iter().any(|suffix| stem.ends_with(suffix))
        || stem.strip_prefix("Test").is_some_and(|rest| rest.starts_with(char::is_uppercase))
}

fn has_test_word(name: &str) -> bool {
    name.split(['_', '-', '.'])
        .any(|word| word == "specs" || TEST_WORDS.iter().any(|it| word.eq_ignore_ascii_case(it)))
}

/// The test directory around a file that is known to hold tests. That is the outermost directory
/// that is certainly for tests, or else the innermost one that may be.
pub fn enclosing_test_dir(test_file: &str) -> Option<&str> {
    let is_certain = |dir: &&str| {
        matches!(&*dir_and_name(dir).1.to_lowercase(), "tests" | "__tests__")
            || format!("/{dir}").ends_with("/src/test")
    };
    let is_likely = |dir: &&str| {
        let name = dir_and_name(dir).1.to_lowercase().replace('-', "_");
        matches!(&*name, "t" | "test" | "testing" | "testsuite" | "unittests" | "spec" | "specs")
            || ["_test", "_tests"].iter().any(|suffix| name.ends_with(suffix))
            || ["test_", "tests_"].iter().any(|prefix| name.starts_with(prefix))
    };
    parent_dirs(test_file).find(is_certain).or_else(|| parent_dirs(test_file).rfind(is_likely))
}

/// Whether everything in a directory belongs to the tests, given that it holds at least one test.
pub fn is_only_for_tests(dir: &str) -> bool {
    matches!(&*dir_and_name(dir).1.to_lowercase(), "test" | "tests" | "__tests__")
}

/// Whether a directory holds test data, wherever the tests are.
pub fn is_test_data_dir(dir: &str) -> bool {
    let name = dir_and_name(dir).1;
    let is_underscored =
        name.starts_with('_') && UNDERSCORED_DATA_DIRS.contains(&name.trim_matches('_'));
    dir == "fixtures" || DATA_DIRS.contains(&name) || is_underscored
}

/// Whether a file or directory of this name holds test data if it lies beside a test.
pub fn is_test_data_name(name: &str, is_code: bool) -> bool {
    if is_code {
        return name == "fixtures";
    }
    name.split('.').any(|part| part == "fixtures" || DATA_NAMES.contains(&part))
        || tested_stem(name).is_some()
}

/// The stem of the file that a test is named after: `cart` for `cart_test.go`, `cart.spec.ts` and
/// `test_cart.py`.
pub fn tested_stem(name: &str) -> Option<&str> {
    let stem = name.rsplit_once('.')?.0;
    let mut suffixes = ["_test", ".test", "_spec", ".spec"].into_iter();
    suffixes.find_map(|suffix| stem.strip_suffix(suffix)).or(stem.strip_prefix("test_"))
}

/// Splits a path at its last slash. The directory of a file at the root is empty.
pub fn dir_and_name(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or(("", path))
}

/// The directories above a path, outermost first: `a` and `a/b` for `a/b/c`.
pub fn parent_dirs(path: &str) -> impl DoubleEndedIterator<Item = &str> {
    path.match_indices('/').map(|(end, _)| &path[..end])
}
