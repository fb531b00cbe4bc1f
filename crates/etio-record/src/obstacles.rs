//! Failures that only show that the test could not get to the code under test.

use std::sync::LazyLock;

use etio_runs::Failure;
use regex::RegexSet;

/// How compilers, linkers, build tools, loaders and shells report it.
static BUILD_OR_LOAD_ERRORS: LazyLock<RegexSet> = LazyLock::new(|| {
    let patterns = [
        r"\.\w+:\d+:\d+: (fatal )?error\b",
        r"\.java:\d+: error\b|COMPILATION ERROR|Compilation failed",
        r"\berror(\[E\d+\]|: could not compile| TS\d+| CS\d+)|\[build failed\]",
        r"undefined reference|ld returned|error while loading shared libraries",
        r"No rule to make target|CMake Error",
        r"(: |command )not found$|: (cannot|[Cc]an't) open |\] Error 127$",
        r"\.(sh|py|js|rb|pl)'?: (\[Errno 2\] )?No such file|[Ss]yntax error",
        r"\b(ModuleNotFound|Import|Syntax|Indentation|Load)Error\b|No module named",
        r"Cannot find (module|package)|ERR_MODULE_NOT_FOUND",
        r"\b(NoClassDefFound|NoSuchMethod|NoSuchField|UnsupportedClassVersion)Error\b",
    ];
    RegexSet::new(patterns.map(|pattern| format!("(?m){pattern}"))).expect("the patterns are valid")
});

/// How a test fails that calls a function which the code does not have yet.
static MISSING_NAMES: LazyLock<RegexSet> = LazyLock::new(|| {
    let patterns = [
        r"^AttributeError: (module|type object|'\w+' object) .*has no attribute",
        r"^TypeError: .*(unexpected keyword argument|positional arguments?|is not a function)",
    ];
    RegexSet::new(patterns).expect("the patterns are valid")
});

/// Whether the failure is a build error, or the lack of a module, a tool or a name.
pub fn is_obstacle(failure: &Failure, is_raised_by_test_code: bool) -> bool {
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
            assert_eq!(is_obstacle(&failure, true), expected, "{message}");
        }
    }
}
