//! The ordinary mistakes that can be made on one line, in any language.

use std::collections::BTreeSet;
use std::ops::Range;

use etio_syntax::{Kind, Node, Role, Tree};
use serde::{Deserialize, Serialize};

/// Each is mistaken for the other.
const OPERATORS: [[&str; 2]; 12] = [
    ["+", "-"],
    ["*", "/"],
    ["<", "<="],
    [">", ">="],
    ["==", "!="],
    ["===", "!=="],
    ["is", "is not"],
    ["in", "not in"],
    ["&&", "||"],
    ["and", "or"],
    ["&", "|"],
    ["+=", "-="],
];
const TRUTH_VALUES: [[&str; 2]; 2] = [["true", "false"], ["True", "False"]];
/// Longer strings are mostly messages.
const MAX_STRING_LENGTH: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum FaultKind {
    Operator,
    Condition,
    Constant,
    Argument,
    DroppedStatement,
    Variable,
}

#[derive(Clone, Deserialize, Serialize)]
pub(super) struct Fault {
    pub(super) kind: FaultKind,
    pub(super) file: String,
    /// From 1. For a dropped statement, it is the line that takes its place.
    pub(super) line: usize,
    pub(super) was: String,
    /// `None` for a dropped statement.
    pub(super) is: Option<String>,
}

impl Fault {
    pub(super) fn apply(&self, source: &str) -> String {
        let mut lines = Vec::from_iter(source.split_inclusive('\n').map(str::to_owned));
        let line = &mut lines[self.line - 1];
        *line = self.is.as_ref().map_or_else(String::new, |is| line.replacen(&self.was, is, 1));
        lines.concat()
    }

    /// Whether the fault lies in a range of lines. A dropped statement may also border on the
    /// range.
    pub(super) fn is_within(&self, first: usize, count: usize) -> bool {
        (first..first + count + usize::from(self.is.is_none())).contains(&self.line)
    }
}

struct Replacement {
    kind: FaultKind,
    span: Range<usize>,
    text: String,
}

/// All that can be put on these lines of a file.
pub(super) fn possible(file: &str, tree: &Tree, lines: &BTreeSet<usize>) -> Vec<Fault> {
    let is_code = |node: Node| {
        !matches!(node.kind(), Kind::Import | Kind::TypeReference | Kind::Annotation | Kind::Error)
    };
    let nodes = tree.root().walk(is_code).filter(|&node| is_code(node));
    let nodes =
        nodes.filter(|node| node.line() == node.last_line() && lines.contains(&node.line()));
    let mut faults = Vec::new();
    for node in nodes {
        let line = node.line();
        let line_span = tree.line_span(line);
        let was = tree.source()[line_span.clone()].trim_end();
        let fault = |kind, is| Fault { kind, file: file.to_owned(), line, was: was.to_owned(), is };
        if can_be_dropped(node, was) {
            faults.push(fault(FaultKind::DroppedStatement, None));
        }
        let replacements =
            [operator, negation, lost_operand, constant, argument, variable].map(|make| make(node));
        for Replacement { kind, span, text } in replacements.into_iter().flatten() {
            let before = &tree.source()[line_span.start..span.start];
            let after = was.get(span.end - line_span.start..).unwrap_or_default();
            faults.push(fault(kind, Some(format!("{before}{text}{after}"))));
        }
    }
    faults
}

/// It has the line to itself, and its block does not become empty.
fn can_be_dropped(node: Node, line: &str) -> bool {
    let has_effect = matches!(
        node.kind(),
        Kind::Invocation
            | Kind::Assignment
            | Kind::OperatorAssignment
            | Kind::Return
            | Kind::Throw
            | Kind::Break
            | Kind::Continue
    );
    let is_other_statement = |other: Node| other != node && other.role() == Role::Statement;
    has_effect
        && node.role() == Role::Statement
        && line.trim().trim_end_matches(';') == node.text().trim_end_matches(';')
        && node.parent().is_some_and(|block| block.children().any(is_other_statement))
}

fn counterpart(word: &str, pairs: &[[&'static str; 2]]) -> Option<&'static str> {
    pairs.iter().find_map(|pair| Some(pair[1 - pair.iter().position(|it| *it == word)?]))
}

fn operands(node: Node) -> Option<[Node; 2]> {
    Vec::from_iter(node.children()).try_into().ok()
}

fn replace(node: Node, kind: FaultKind, text: impl Into<String>) -> Option<Replacement> {
    Some(Replacement { kind, span: node.span(), text: text.into() })
}

fn operator(node: Node) -> Option<Replacement> {
    if !matches!(node.kind(), Kind::BinaryOperator | Kind::OperatorAssignment) {
        return None;
    }
    let [left, right] = operands(node)?;
    let between = node.tree().source().get(left.span().end..right.span().start)?;
    let symbol = between.trim_matches([' ', '(', ')']);
    let text = counterpart(symbol, &OPERATORS)?.to_owned();
    let start = left.span().end + between.find(symbol)?;
    Some(Replacement { kind: FaultKind::Operator, span: start..start + symbol.len(), text })
}

/// A negation is lost, or a plain condition gets one.
fn negation(node: Node) -> Option<Replacement> {
    if node.kind() == Kind::UnaryOperator && node.meaning() == "!" {
        let operand = node.text().strip_prefix(node.label())?.trim_start();
        return replace(node, FaultKind::Condition, operand);
    }
    let is_plain = matches!(node.kind(), Kind::VariableRead | Kind::FieldRead | Kind::Invocation);
    if node.role() != Role::Condition || !is_plain {
        return None;
    }
    let not = if node.tree().language().meaning("not") == "!" { "not " } else { "!" };
    replace(node, FaultKind::Condition, format!("{not}{}", node.text()))
}

/// `a && b` becomes `a`.
fn lost_operand(node: Node) -> Option<Replacement> {
    if node.kind() != Kind::BinaryOperator || !matches!(node.meaning(), "&&" | "||") {
        return None;
    }
    let [left, _] = operands(node)?;
    replace(node, FaultKind::Condition, left.text())
}

fn constant(node: Node) -> Option<Replacement> {
    if node.kind() != Kind::Literal || node.is_statement() {
        return None;
    }
    let text = node.text();
    let number = text.parse::<u32>().ok().map(|it| if it == 1 { 0 } else { u64::from(it) + 1 });
    let misspelt = || {
        let quote = text.chars().next().filter(|it| matches!(it, '"' | '\''))?;
        let word = text[1..].strip_suffix(quote)?;
        let is_word = word.bytes().all(|it| it.is_ascii_alphanumeric() || b"_- ".contains(&it));
        (is_word && (2..=MAX_STRING_LENGTH).contains(&word.len()))
            .then(|| format!("{quote}{}{quote}", &word[..word.len() - 1]))
    };
    let other = counterpart(text, &TRUTH_VALUES).map(str::to_owned);
    let other = other.or(number.map(|it| it.to_string())).or_else(misspelt)?;
    replace(node, FaultKind::Constant, other)
}

/// An argument changes places with the one before it. A named one is left out.
fn argument(node: Node) -> Option<Replacement> {
    let is_argument = |it: &Node| it.role() == Role::Argument;
    let call = node.parent().filter(|_| is_argument(&node))?;
    let previous = call.children().take_while(|&it| it != node).filter(is_argument).last()?;
    if previous.line() != node.line() || previous.same_code(node) {
        return None;
    }
    let between = node.tree().source().get(previous.span().end..node.span().start)?;
    let text = match node.kind() {
        Kind::Pair => previous.text().to_owned(),
        _ => format!("{}{between}{}", node.text(), previous.text()),
    };
    let span = previous.span().start..node.span().end;
    Some(Replacement { kind: FaultKind::Argument, span, text })
}

/// A local variable is replaced by the other one that was set last before its statement.
fn variable(node: Node) -> Option<Replacement> {
    if node.kind() != Kind::VariableRead || node.meaning() == "this" {
        return None;
    }
    let is_local = |it: &Node| {
        matches!(it.kind(), Kind::Parameter | Kind::LocalVariable | Kind::VariableWrite)
            && !it.label().is_empty()
            && it.label().chars().all(|it| it.is_alphanumeric() || it == '_')
            && it.tree().language().meaning(it.label()) != "this"
    };
    let function = node.ancestors().find(|it| it.is_function())?;
    let earlier = function.subtree().take_while(|it| it.index() < node.statement().index());
    let names = Vec::from_iter(earlier.filter(is_local).map(Node::label));
    let other = names.iter().rfind(|&&it| it != node.text())?;
    replace(node, FaultKind::Variable, *other).filter(|_| names.contains(&node.text()))
}
