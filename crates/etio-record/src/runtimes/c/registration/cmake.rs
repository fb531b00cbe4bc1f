//! Parses the statements of a `CMakeLists.txt`.

use super::statement::{
    InsertionPoint, LogicalLine, Statement, StatementKind, first_string, logical_lines,
};

pub(super) fn statements(text: &str) -> Vec<Statement<'_>> {
    let mut statements = Vec::from_iter(logical_lines(text, '"').into_iter().map(statement));
    // The body of a function or a macro takes effect only where it is called, so it is dropped.
    let mut depth = 0;
    statements.retain(|statement| {
        depth += i32::from(matches!(&*statement.command, "function" | "macro"));
        let is_outside = depth == 0;
        depth -= i32::from(matches!(&*statement.command, "endfunction" | "endmacro"));
        is_outside
    });
    statements
}

fn statement(LogicalLine { span, code, words }: LogicalLine) -> Statement {
    let command = words[0].to_lowercase();
    let argument = |number: usize| words.get(number).copied().unwrap_or_default();
    let has_flags = ["COMPILE_", "_STANDARD"].iter().any(|key| code.contains(key));
    let (kind, name) = match &*command {
        "add_executable" => (StatementKind::Program, argument(1)),
        "add_test" => (StatementKind::Test, test_name(code, &words)),
        "target_compile_definitions" | "target_compile_features" | "target_compile_options" => {
            (StatementKind::Flags, argument(1))
        }
        "set_target_properties" if has_flags => (StatementKind::Flags, argument(1)),
        "set_property" if has_flags => (StatementKind::Flags, argument(2)),
        "set_property" => (StatementKind::Property, argument(2)),
        "add_dependencies"
        | "catch_discover_tests"
        | "doctest_discover_tests"
        | "gtest_discover_tests"
        | "set_target_properties"
        | "set_tests_properties"
        | "target_include_directories"
        | "target_link_directories"
        | "target_link_libraries"
        | "target_sources" => (StatementKind::Property, argument(1)),
        "gtest_add_tests" if argument(1) == "TARGET" => (StatementKind::Property, argument(2)),
        "gtest_add_tests" => (StatementKind::Property, argument(1)),
        "set" => (StatementKind::List, argument(1)),
        "list" if argument(1) == "APPEND" => (StatementKind::List, argument(2)),
        "add_subdirectory" => (StatementKind::Dir, argument(1)),
        "find_package" => (StatementKind::Package, argument(1)),
        "enable_testing" => (StatementKind::TestSupport, ""),
        "include" if matches!(argument(1), "CTest" | "Catch" | "GoogleTest") => {
            (StatementKind::TestSupport, argument(1))
        }
        "foreach" => (StatementKind::Loop, argument(1)),
        "if" | "while" => (StatementKind::Condition, argument(1)),
        "else" | "elseif" => (StatementKind::Alternative, ""),
        "endforeach" | "endif" | "endwhile" => (StatementKind::End, ""),
        // This is presumably the project's own function for adding a test.
        function if function.contains("test") => (StatementKind::Test, test_name(code, &words)),
        _ => (StatementKind::Other, ""),
    };
    let slot = code.ends_with(')').then(|| InsertionPoint {
        at: span.start + code.len() - 1,
        before: " ",
        after: "",
    });
    Statement { words, slot, ..Statement::new(kind, &command, name, span) }
}

fn test_name<'t>(code: &'t str, words: &[&'t str]) -> &'t str {
    let number = if words.get(1) == Some(&"NAME") { 2 } else { 1 };
    let word = words.get(number).copied().unwrap_or_default();
    let (before, _) = code.split_once('"').unwrap_or((code, ""));
    let is_quoted = super::statement::words(before).count() == number;
    first_string(code, '"').filter(|_| is_quoted).unwrap_or(word)
}
