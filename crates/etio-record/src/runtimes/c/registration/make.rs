//! Parses the statements of a makefile or a `Makefile.am`.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::statement::{InsertionPoint, Statement, StatementKind, words};

/// Captures a variable and its assignment operator.
static ASSIGNMENT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^\s*([\w.-]+)\s*([:+?]?=)").expect("the pattern is valid"));

pub(super) fn statements(text: &str) -> Vec<Statement<'_>> {
    let mut statements: Vec<Statement> = Vec::new();
    for span in joined_lines(text) {
        let line = &text[span.clone()];
        let code = line.split('#').next().unwrap_or_default().trim_end();
        if let Some(rule) = statements.last_mut().filter(|_| line.starts_with('\t')) {
            rule.span.end = span.end;
            rule.words.extend(words(code));
            rule.recipe.push(line);
        } else if !code.is_empty() {
            statements.push(statement(code, span));
        }
    }
    statements
}

/// The ranges of the logical lines. A backslash at the end of a line joins it to the next.
fn joined_lines(text: &str) -> Vec<Range<usize>> {
    let mut spans = Vec::new();
    let mut start = 0;
    let mut end = 0;
    for line in text.split_inclusive('\n') {
        end += line.len();
        if !line.trim_end().ends_with('\\') {
            spans.push(start..end);
            start = end;
        }
    }
    spans
}

fn statement(code: &str, span: Range<usize>) -> Statement<'_> {
    let first = words(code).next().unwrap_or_default();
    let assignment = ASSIGNMENT.captures(code).map(|found| found.extract().1);
    let (kind, command, name) = match (assignment, code.split_once(':')) {
        (Some([variable, operator]), _) => match variable.rsplit_once('_') {
            Some((program, "SOURCES")) if program != program.to_uppercase() => {
                (StatementKind::Program, "SOURCES", program)
            }
            Some((program, key @ ("DEPENDENCIES" | "LDADD" | "LDFLAGS"))) => {
                (StatementKind::Property, key, program)
            }
            Some((program, key @ ("CFLAGS" | "CPPFLAGS" | "CXXFLAGS"))) => {
                (StatementKind::Flags, key, program)
            }
            _ => (StatementKind::List, operator, variable),
        },
        _ if ["if", "ifdef", "ifeq", "ifndef", "ifneq", "define"].contains(&first) => {
            (StatementKind::Condition, first, "")
        }
        _ if first == "else" => (StatementKind::Alternative, first, ""),
        _ if first == "endif" || first == "endef" => (StatementKind::End, first, ""),
        (_, Some((target, rest))) => match target.trim() {
            target if rest.contains('=') => (StatementKind::Flags, ":=", target),
            target @ ("check" | "test" | "tests") => (StatementKind::List, ":", target),
            target if target.contains('%') || target.starts_with('.') => {
                (StatementKind::Other, ":", target)
            }
            target => (StatementKind::Program, ":", target),
        },
        _ => (StatementKind::Other, "", ""),
    };
    // A recipe follows a semicolon, and order-only prerequisites follow a bar, so items go before
    // both.
    let end = code.find([';', '|']).unwrap_or(code.len());
    let slot = Some(InsertionPoint { at: span.start + end, before: " ", after: "" });
    Statement { words: words(code).collect(), slot, ..Statement::new(kind, command, name, span) }
}
