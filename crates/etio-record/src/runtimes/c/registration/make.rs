//! The statements of a makefile, or of Automake's.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::statement::{Kind, Slot, Statement, words};

/// A variable and its operator.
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

/// A backslash at its end joins a line to the next.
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
                (Kind::Program, "SOURCES", program)
            }
            Some((program, key @ ("DEPENDENCIES" | "LDADD" | "LDFLAGS"))) => {
                (Kind::Property, key, program)
            }
            Some((program, key @ ("CFLAGS" | "CPPFLAGS" | "CXXFLAGS"))) => {
                (Kind::Flags, key, program)
            }
            _ => (Kind::List, operator, variable),
        },
        _ if ["if", "ifdef", "ifeq", "ifndef", "ifneq", "define"].contains(&first) => {
            (Kind::Condition, first, "")
        }
        _ if first == "else" => (Kind::Alternative, first, ""),
        _ if first == "endif" || first == "endef" => (Kind::End, first, ""),
        (_, Some((target, rest))) => match target.trim() {
            target if rest.contains('=') => (Kind::Flags, ":=", target),
            target @ ("check" | "test" | "tests") => (Kind::List, ":", target),
            target if target.contains('%') || target.starts_with('.') => (Kind::Other, ":", target),
            target => (Kind::Program, ":", target),
        },
        _ => (Kind::Other, "", ""),
    };
    // What follows a semicolon is a recipe, and what follows a bar is no input.
    let end = code.find([';', '|']).unwrap_or(code.len());
    let slot = Some(Slot { at: span.start + end, before: " ", after: "" });
    Statement { words: words(code).collect(), slot, ..Statement::new(kind, command, name, span) }
}
