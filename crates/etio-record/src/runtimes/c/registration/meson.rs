//! The statements of a `meson.build`.

use std::sync::LazyLock;

use regex::Regex;

use super::statement::{Kind, LogicalLine, Slot, Statement, first_string, logical_lines};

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
        ("executable", _) => (Kind::Program, string),
        ("test", _) => (Kind::Test, string),
        ("subdir", _) => (Kind::Dir, string),
        ("dependency" | "find_program", Some(variable)) => (Kind::Package, variable),
        ("files" | "", Some(variable)) => (Kind::List, variable),
        (_, Some(variable)) => (Kind::Other, variable),
        ("foreach", _) => (Kind::Loop, words.get(1).copied().unwrap_or_default()),
        ("if", _) => (Kind::Condition, ""),
        ("elif" | "else", _) => (Kind::Alternative, ""),
        ("endforeach" | "endif", _) => (Kind::End, ""),
        _ => (Kind::Other, ""),
    };
    let slot = slot(kind, code).map(|slot| Slot { at: span.start + slot.at, ..slot });
    let command = if kind == Kind::List { part(2).unwrap_or_default() } else { function };
    Statement { variable, words, slot, ..Statement::new(kind, command, name, span) }
}

/// At the front of a list or of a program's sources, since keywords must come last.
fn slot(kind: Kind, code: &str) -> Option<Slot> {
    let at = match kind {
        Kind::List | Kind::Loop => code.find(['[', '('])?,
        Kind::Program | Kind::Test => {
            let call = code.find("executable")?;
            call + code[call..].find(',')?
        }
        _ => return None,
    };
    Some(Slot { at: at + 1, before: "'", after: "', " })
}
