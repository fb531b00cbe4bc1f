//! Parses the statements of a `meson.build`.

use std::sync::LazyLock;

use regex::Regex;

use super::statement::{
    InsertionPoint, LogicalLine, Statement, StatementKind, first_string, logical_lines,
};

/// The variable that is assigned to, the operator, and the function that is called.
static START: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^\s*(?:(\w+)\s*(\+?=)\s*)?(\w*)").expect("the pattern is valid"));

pub(super) fn statements(text: &str) -> Vec<Statement<'_>> {
    logical_lines(text, '\'').into_iter().map(statement).collect()
}

fn statement(LogicalLine { span, code, words }: LogicalLine) -> Statement {
    let start = START.captures(code);
    let part = |number: usize| Some(start.as_ref()?.get(number)?.as_str());
    let variable = part(1);
    let function = part(3).unwrap_or_default();
    let string = first_string(code, '\'').unwrap_or_default();
    let (kind, name) = match (function, variable) {
        ("executable", _) => (StatementKind::Program, string),
        ("test", _) => (StatementKind::Test, string),
        ("subdir", _) => (StatementKind::Dir, string),
        ("dependency" | "find_program", Some(variable)) => (StatementKind::Package, variable),
        ("files" | "", Some(variable)) => (StatementKind::List, variable),
        (_, Some(variable)) => (StatementKind::Other, variable),
        ("foreach", _) => (StatementKind::Loop, words.get(1).copied().unwrap_or_default()),
        ("if", _) => (StatementKind::Condition, ""),
        ("elif" | "else", _) => (StatementKind::Alternative, ""),
        ("endforeach" | "endif", _) => (StatementKind::End, ""),
        _ => (StatementKind::Other, ""),
    };
    let slot = slot(kind, code).map(|slot| InsertionPoint { at: span.start + slot.at, ..slot });
    let command = if kind == StatementKind::List { part(2).unwrap_or_default() } else { function };
    Statement { variable, words, slot, ..Statement::new(kind, command, name, span) }
}

/// New items go at the front of a list or of a program's sources, since keyword arguments must come
/// last.
fn slot(kind: StatementKind, code: &str) -> Option<InsertionPoint> {
    let at = match kind {
        StatementKind::List | StatementKind::Loop => code.find(['[', '('])?,
        StatementKind::Program | StatementKind::Test => {
            let call = code.find("executable")?;
            call + code[call..].find(',')?
        }
        _ => return None,
    };
    Some(InsertionPoint { at: at + 1, before: "'", after: "', " })
}
