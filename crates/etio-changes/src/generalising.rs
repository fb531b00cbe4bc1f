//! One edit of real code as a code-like pattern.
//!
//! An edit is cut down to the smallest code that holds it. What it leaves alone, and the names of
//! variables, become `$A`, `$B` and so on.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use etio_syntax::{Kind, Node, Role};
use regex::Regex;
use rustc_hash::FxHashSet;

use crate::FileDiff;
use crate::changeset::Pair;
use crate::sketching::{Detail, Writer};
use crate::text::is_word;

const MAX_DEPTH: usize = 50;

/// For each edited statement, the first of the `edited` nodes in it, and its old and new code. One of
/// those is absent for a whole statement.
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

/// The smallest expressions that hold all the difference of two statements, and more than a name.
/// `None` if only their blocks differ.
fn narrowed<'t>(mut pair: Pair<'t>) -> Option<Pair<'t>> {
    for _ in 0..MAX_DEPTH {
        let parts = |node: Node<'t>| -> Vec<_> {
            node.children().filter(|it| it.kind() != Kind::Block && !it.is_statement()).collect()
        };
        let (olds, news) = (parts(pair.0), parts(pair.1));
        if (pair.0.kind(), pair.0.label(), olds.len())
            != (pair.1.kind(), pair.1.label(), news.len())
        {
            break;
        }
        let mut changed = olds.into_iter().zip(news).filter(|(old, new)| !old.same_code(*new));
        match (changed.next()?, changed.next()) {
            ((old, new), None)
                if can_stand_alone(old)
                    && can_stand_alone(new)
                    && (says_much(old) || says_much(new)) =>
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

fn says_much(node: Node<'_>) -> bool {
    node.size() > 1 || matches!(node.kind(), Kind::Invocation | Kind::ConstructorCall)
}

pub(crate) fn as_pattern<'t>(file: &FileDiff<'t>, sides: [Option<Node<'t>>; 2]) -> Option<String> {
    let mut writer = Writer::new(file, Detail::Changes);
    let mut text = format!("syntax: {}\n", file.language().name());
    let (mut codes, mut words) = (Vec::new(), Vec::new());
    for (mark, node) in ['-', '+'].into_iter().zip(sides) {
        let Some(node) = node else { continue };
        let code = writer.code(node)?;
        text += &marked(mark, node, &code);
        codes.push(code.split_whitespace().collect::<String>());
        words.push(std::mem::take(&mut writer.words));
    }
    // `$A = $B` is made all the time and tells nothing. A name or an operator must be at stake.
    let is_name = |word: &&str| word.contains(is_word);
    let tells = match &words[..] {
        [old, new] => {
            !is_mere_rewriting(&codes[0], &codes[1]) && (old != new || old.iter().any(is_name))
        }
        _ => words.iter().any(|words| !words.is_empty()),
    };
    tells.then_some(text)
}

/// The code of a node as lines of a pattern, less the margin that it had in its file.
pub(crate) fn marked(mark: char, node: Node<'_>, code: &str) -> String {
    let first = &node.tree().source()[node.tree().line_span(node.line())];
    let indent = |line: &str| line.len() - line.trim_start_matches([' ', '\t']).len();
    let lines = code.lines().map(str::trim_end).filter(|line| !line.is_empty());
    lines.map(|line| format!("{mark} {}\n", &line[indent(line).min(indent(first))..])).collect()
}

/// True of `f($A)` to `f($B)`, and of `$A` to `$B.name`: they fit nearly any rewriting. False if
/// the variables only changed places.
fn is_mere_rewriting(old: &str, new: &str) -> bool {
    static VARIABLE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\$[A-Z]\d*").expect("it is well-formed"));
    let variables = |code| VARIABLE.find_iter(code).map(|it| it.as_str()).collect::<BTreeSet<_>>();
    let (olds, news) = (variables(old), variables(new));
    let has_bare_side = olds.contains(old) || news.contains(new);
    old == new
        || has_bare_side && olds.is_disjoint(&news)
        || VARIABLE.split(old).eq(VARIABLE.split(new)) && olds != news
}
