//! Generalises one edit of real code into a code-like pattern.
//!
//! The edit is narrowed to the smallest code that contains it. Unchanged parts and the names of
//! variables become `$A`, `$B` and so on.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use etio_syntax::{Kind, Node, Role};
use regex::Regex;
use rustc_hash::FxHashSet;

use crate::FileDiff;
use crate::file_edits::Pair;
use crate::pattern_writer::{Detail, PatternWriter};
use crate::text::is_word;

const MAX_DEPTH: usize = 50;

/// For each edited statement, returns the first of the `edited` nodes in it, and the old and the
/// new code of the edit. One of the two is absent if the whole statement was inserted or deleted.
pub(crate) fn sites<'t>(
    file: &FileDiff<'t>,
    edited: impl Iterator<Item = Node<'t>>,
) -> Vec<(Node<'t>, [Option<Node<'t>>; 2])> {
    let mut seen = FxHashSet::default();
    let mut sites = Vec::new();
    for node in edited.filter(|node| node.kind() != Kind::Block) {
        let statement = node.statement();
        let [old, new] = match file.is_old(statement) {
            true => [Some(statement), file.diff.partner(statement)],
            false => [file.diff.partner(statement), Some(statement)],
        };
        let holds_members = statement.kind().is_type()
            || matches!(statement.kind(), Kind::File | Kind::Namespace | Kind::Switch | Kind::Case);
        if holds_members || !seen.insert(new.or(old)) {
            continue;
        }
        let site = match old.zip(new) {
            Some(pair) => narrowed(pair).map(|(old, new)| [Some(old), Some(new)]),
            None => (statement.role() == Role::Statement).then_some([old, new]),
        };
        sites.extend(site.map(|site| (node, site)));
    }
    sites
}

/// Returns the smallest expressions that contain the whole difference between two statements and
/// are more than a name. Returns `None` if only the blocks of the statements differ.
fn narrowed<'t>(mut pair: Pair<'t>) -> Option<Pair<'t>> {
    for _ in 0..MAX_DEPTH {
        let parts = |node: Node<'t>| -> Vec<_> {
            node.children().filter(|it| it.kind() != Kind::Block && !it.is_statement()).collect()
        };
        let (old_parts, new_parts) = (parts(pair.0), parts(pair.1));
        if (pair.0.kind(), pair.0.label(), old_parts.len())
            != (pair.1.kind(), pair.1.label(), new_parts.len())
        {
            break;
        }
        let mut changed =
            old_parts.into_iter().zip(new_parts).filter(|(old, new)| !old.same_code(*new));
        match (changed.next()?, changed.next()) {
            ((old, new), None)
                if can_stand_alone(old)
                    && can_stand_alone(new)
                    && (is_compound(old) || is_compound(new)) =>
            {
                pair = (old, new)
            }
            _ => break,
        }
    }
    Some(pair)
}

fn can_stand_alone(node: Node<'_>) -> bool {
    use Kind::*;
    !matches!(
        node.kind(),
        Parameter | Annotation | Modifier | TypeReference | Pair | LocalVariable | Other
    )
}

fn is_compound(node: Node<'_>) -> bool {
    node.size() > 1 || matches!(node.kind(), Kind::Invocation | Kind::ConstructorCall)
}

pub(crate) fn as_pattern<'t>(file: &FileDiff<'t>, sides: [Option<Node<'t>>; 2]) -> Option<String> {
    let mut writer = PatternWriter::new(file, Detail::Changes);
    let mut text = format!("syntax: {}\n", file.language().name());
    let mut codes = Vec::new();
    let mut words = Vec::new();
    for (mark, node) in ['-', '+'].into_iter().zip(sides) {
        let Some(node) = node else { continue };
        let code = writer.code(node)?;
        text += &marked(mark, node, &code);
        codes.push(code.split_whitespace().collect::<String>());
        words.push(std::mem::take(&mut writer.words));
    }
    // A pattern such as `$A = $B` matches everywhere. A useful one involves a name or an operator.
    let is_name = |word: &&str| word.contains(is_word);
    let is_specific = match &words[..] {
        [old, new] => {
            !is_too_general(&codes[0], &codes[1]) && (old != new || old.iter().any(is_name))
        }
        _ => words.iter().any(|words| !words.is_empty()),
    };
    is_specific.then_some(text)
}

/// Formats code as `-` or `+` lines of a pattern, without the indentation that it had in its file.
pub(crate) fn marked(mark: char, node: Node<'_>, code: &str) -> String {
    let first = &node.tree().source()[node.tree().line_span(node.line())];
    let indent = |line: &str| line.len() - line.trim_start_matches([' ', '\t']).len();
    let lines = code.lines().map(str::trim_end).filter(|line| !line.is_empty());
    lines.map(|line| format!("{mark} {}\n", &line[indent(line).min(indent(first))..])).collect()
}

/// Whether a pattern would match nearly any rewriting, as `f($A)` to `f($B)` or `$A` to `$B.name`
/// would. One in which the variables only change places is specific enough.
fn is_too_general(old: &str, new: &str) -> bool {
    static VARIABLE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\$[A-Z]\d*").expect("it is well-formed"));
    let variables = |code| VARIABLE.find_iter(code).map(|it| it.as_str()).collect::<BTreeSet<_>>();
    let (old_variables, new_variables) = (variables(old), variables(new));
    let has_bare_side = old_variables.contains(old) || new_variables.contains(new);
    old == new
        || has_bare_side && old_variables.is_disjoint(&new_variables)
        || VARIABLE.split(old).eq(VARIABLE.split(new)) && old_variables != new_variables
}
