//! Recognises failures that only show that a test could not reach the code under test.

use std::sync::LazyLock;

use etio_runs::Failure;
use regex::RegexSet;

use crate::runtimes::registry;

static BUILD_OR_LOAD_ERRORS: LazyLock<RegexSet> = LazyLock::new(|| {
    let patterns = registry().all(|info| info.load_errors).map(|pattern| format!("(?m){pattern}"));
    RegexSet::new(patterns).expect("the patterns are valid")
});

static MISSING_NAMES: LazyLock<RegexSet> = LazyLock::new(|| {
    RegexSet::new(registry().all(|info| info.missing_names)).expect("the patterns are valid")
});

/// Whether the failure is a build error, or comes from a missing module, tool or name.
pub fn is_setup_failure(failure: &Failure, is_raised_by_test_code: bool) -> bool {
    // An assertion may quote any text, such as the error that it expected.
    if failure.kind.contains("Assertion") {
        return false;
    }
    let text = format!("{}: {}", failure.kind, failure.message);
    let is_missing_name = MISSING_NAMES.is_match(&text) && !text.contains("'NoneType'");
    BUILD_OR_LOAD_ERRORS.is_match(&text) || is_raised_by_test_code && is_missing_name
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn build_errors_and_missing_things_are_obstacles_and_wrong_results_are_not() {
        for (kind, message, expected) in [
            ("exit status 2", "lib.c:2:13: error: expected ';' before '}'\nmake: Error 1", true),
            ("exit status 2", "make: protoc: No such file\nmake: *** [all] Error 127", true),
            ("exit status 1", "run.sh: 3: jq: not found", true),
            ("exit status 1", "Error: Cannot find module 'left-pad'", true),
            ("ModuleNotFoundError", "No module named 'yaml'", true),
            ("AttributeError", "module 'cart' has no attribute 'count'", true),
            ("AttributeError", "'NoneType' object has no attribute 'count'", false),
            ("AssertionError", "SyntaxError not raised", false),
            ("exit status 1", "tests/sum.c:12: error: Failure!", false),
            ("exit status 2", "FAIL: 5 != 6\nmake: *** [test] Error 1", false),
        ] {
            let failure = Failure { kind: kind.into(), message: message.into(), stack: Vec::new() };
            assert_eq!(is_setup_failure(&failure, true), expected, "{message}");
        }
    }
}
