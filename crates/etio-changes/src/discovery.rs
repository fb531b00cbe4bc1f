//! Edits that recur, each written as a code-like pattern.
//!
//! An edit is cut down to the smallest code that holds it. What it leaves alone, and the names of
//! variables, become `$A`, `$B` and so on. Edits that then read the same are the same edit.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::sync::LazyLock;

use etio_syntax::{Kind, Node, Role};
use regex::Regex;
use rustc_hash::{FxHashMap, FxHashSet};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::changeset::Pair;
use crate::sketching::{Detail, Writer};
use crate::text::is_word;
use crate::{FileDiff, Pattern};

const MOST_DEPTH: usize = 50;
const MOST_EXAMPLES: usize = 3;
const REPLACEMENT_WEIGHT: usize = 4;

/// An edit, and how often it was made.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Recurring {
    /// The text of a pattern that finds it.
    pub pattern: String,
    pub count: usize,
    pub revisions: usize,
    /// The first place in each of the first few revisions.
    pub examples: Vec<Example>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Example {
    pub revision: String,
    pub file: String,
    pub line: usize,
}

impl Recurring {
    /// What all layouts of one pattern have in common, in whichever language.
    pub(crate) fn key(&self) -> String {
        let lines = self.pattern.lines().skip(1).flat_map(|line| line.split_whitespace().skip(1));
        let sides = ["\n-", "\n+"].map(|mark| if self.pattern.contains(mark) { mark } else { "" });
        lines.chain(sides).collect()
    }

    /// Statements come and go all the time. That one piece of code gave way to another tells more.
    fn weight(&self) -> usize {
        let replaces = self.pattern.contains("\n-") && self.pattern.contains("\n+");
        self.revisions * if replaces { REPLACEMENT_WEIGHT } else { 1 }
    }

    pub(crate) fn absorb(&mut self, later: &Self) {
        self.count += later.count;
        self.revisions += later.revisions;
        let room = MOST_EXAMPLES.saturating_sub(self.examples.len());
        self.examples.extend(later.examples.iter().take(room).cloned());
    }

    /// The edits that were made more than once, with names.
    pub(crate) fn commonest(edits: impl Iterator<Item = Self>, most: usize) -> Vec<Self> {
        let mut edits: Vec<_> = edits.filter(|edit| edit.count > 1).collect();
        edits.sort_by_cached_key(|it| (Reverse((it.weight(), it.count)), it.pattern.clone()));
        // Some code does not parse out of its setting, such as a `case` without its `switch`.
        let usable = edits.into_iter().filter(|edit| Pattern::parse("edit", &edit.pattern).is_ok());
        let named = |(number, edit): (usize, Self)| Self {
            pattern: format!("name: discovered-{number}\n{}", edit.pattern),
            ..edit
        };
        (1..).zip(usable).take(most).map(named).collect()
    }
}

/// The edits of a revision, but for those at or in a node that is `named`.
pub(crate) fn unnamed_edits<'t>(
    revision: &str,
    files: &[FileDiff<'t>],
    named: &FxHashSet<Node<'t>>,
) -> Vec<Recurring> {
    let mut edits: FxHashMap<String, Recurring> = FxHashMap::default();
    for file in files {
        for sides in sites(file, named) {
            let Some((pattern, node)) = as_pattern(file, sides).zip(sides[1].or(sides[0])) else {
                continue;
            };
            let example = Example {
                revision: revision.to_owned(),
                file: file.path.to_owned(),
                line: node.line(),
            };
            let edit = Recurring { pattern, count: 1, revisions: 1, examples: vec![example] };
            edits.entry(edit.key()).and_modify(|known| known.count += 1).or_insert(edit);
        }
    }
    edits.into_values().collect()
}

/// The old and the new code of each edit. One of them is absent for a whole statement.
pub(crate) fn sites<'t>(
    file: &FileDiff<'t>,
    named: &FxHashSet<Node<'t>>,
) -> Vec<[Option<Node<'t>>; 2]> {
    let mut seen = FxHashSet::default();
    let mut sites = Vec::new();
    for operation in file.root_operations().filter(|it| it.node.kind() != Kind::Block) {
        let statement = operation.node.statement();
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
        let is_named = |node: &Node<'t>| named.contains(node);
        sites.extend(
            site.filter(|site| !is_named(&operation.node) && !site.iter().flatten().any(is_named)),
        );
    }
    sites
}

/// The smallest expressions that hold all the difference of two statements, and more than a name.
/// `None` if only their blocks differ.
fn narrowed<'t>(mut pair: Pair<'t>) -> Option<Pair<'t>> {
    for _ in 0..MOST_DEPTH {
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stored_edit_with_too_many_examples_takes_no_more() {
        let example = Example { revision: "r".into(), file: "a.py".into(), line: 1 };
        let examples = vec![example; MOST_EXAMPLES + 1];
        let mut edit = Recurring { pattern: String::new(), count: 4, revisions: 4, examples };
        edit.absorb(&edit.clone());
        assert_eq!((edit.count, edit.examples.len()), (8, MOST_EXAMPLES + 1));
    }
}
