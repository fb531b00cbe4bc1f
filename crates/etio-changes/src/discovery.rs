//! Edits that recur, each written as a code-like pattern.
//!
//! An edit is cut down to the smallest code that holds it. What it leaves alone, and the names of
//! variables, become `$A`, `$B` and so on. Edits that then read the same are the same edit.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::LazyLock;

use etio_syntax::{Kind, Node, Role};
use regex::Regex;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use crate::changeset::Pair;
use crate::text::{find_word, is_string, is_word};
use crate::{FileDiff, Pattern};

/// A larger edit is particular to its place.
const MOST_NODES: usize = 60;
const MOST_DEPTH: usize = 50;
const MOST_EXAMPLES: usize = 3;
const REPLACEMENT_WEIGHT: usize = 4;

/// An edit, and how often it was made.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Recurring {
    /// The text of a pattern that finds it.
    pub pattern: String,
    pub count: usize,
    pub revisions: usize,
    /// The first place in each of the first few revisions.
    pub examples: Vec<Example>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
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
        let room = MOST_EXAMPLES - self.examples.len();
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
fn sites<'t>(file: &FileDiff<'t>, named: &FxHashSet<Node<'t>>) -> Vec<[Option<Node<'t>>; 2]> {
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

/// A modifier that a declaration parses without, and that a pattern need not mention.
fn is_optional(node: Node<'_>) -> bool {
    node.parent().is_some_and(|it| it.kind().is_declaration()) && node.label().starts_with(is_word)
}

/// The `const` of a whole new or removed `const x = y`.
fn is_keyword_of_new_variable<'t>(file: &FileDiff<'t>, node: Node<'t>) -> bool {
    node.kind() == Kind::Modifier
        && node.parent().is_some_and(|it| it.kind() == Kind::LocalVariable && !file.is_kept(it))
}

/// A string that is not empty, and no single character in the languages that have those.
fn is_text(node: Node<'_>) -> bool {
    is_string(node) && !node.label().starts_with('\'') && node.label() != "\"\""
}

fn says_much(node: Node<'_>) -> bool {
    node.size() > 1 || matches!(node.kind(), Kind::Invocation | Kind::ConstructorCall)
}

fn as_pattern<'t>(file: &FileDiff<'t>, sides: [Option<Node<'t>>; 2]) -> Option<String> {
    let mut writer = Writer { file, variables: Vec::new(), nodes: 0, words: Vec::new() };
    let mut text = format!("syntax: {}\n", file.diff.new_tree().language().name());
    let (mut codes, mut words) = (Vec::new(), Vec::new());
    for (mark, node) in ['-', '+'].into_iter().zip(sides) {
        let Some(node) = node else { continue };
        let code = writer.code(node)?;
        let line = node.tree().line_span(node.line());
        let margin = node.tree().source()[line]
            .bytes()
            .take_while(|byte| matches!(byte, b' ' | b'\t'))
            .count();
        for line in code.lines().map(str::trim_end).filter(|line| !line.is_empty()) {
            let indent = line.len() - line.trim_start_matches([' ', '\t']).len();
            text += &format!("{mark} {}\n", &line[indent.min(margin)..]);
        }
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

struct Writer<'a, 't> {
    file: &'a FileDiff<'t>,
    /// What each variable stands for: a name, or the fingerprint of more.
    variables: Vec<(&'t str, u64)>,
    nodes: usize,
    /// The labels that were written out.
    words: Vec<&'t str>,
}

impl<'t> Writer<'_, 't> {
    /// A node's source with what is incidental replaced. `None` if too much remains.
    fn code(&mut self, root: Node<'t>) -> Option<String> {
        let mut replacements: Vec<(Range<usize>, String)> = Vec::new();
        let mut pending = vec![root];
        while let Some(node) = pending.pop() {
            self.nodes += 1;
            if self.nodes > MOST_NODES {
                return None;
            }
            if let Some(text) = self.stand_in(node, node == root) {
                replacements.push((node.span(), text));
                continue;
            }
            let declares = matches!(
                node.kind(),
                Kind::LocalVariable | Kind::Parameter | Kind::Field | Kind::ForEach
            ) || node.kind().is_function();
            let is_renamed =
                self.file.diff.partner(node).is_some_and(|it| it.label() != node.label());
            if declares
                && !is_renamed
                && let Some(name) = find_word(node, node.label())
            {
                replacements.push((name, self.variable((node.label(), 0))));
            } else if !matches!(node.label(), "" | "=" | "[" | "{")
                && !is_keyword_of_new_variable(self.file, node)
            {
                self.words.push(node.label());
            }
            let children: Vec<_> = node.children().take(MOST_NODES).collect();
            pending.extend(children.into_iter().rev());
        }
        replacements.sort_by_key(|(span, _)| span.start);
        let (mut code, mut from) = (String::new(), root.span().start);
        for (span, text) in
            replacements.into_iter().chain([(root.span().end..root.span().end, String::new())])
        {
            code.extend(root.tree().code_in(from..span.start.max(from)));
            code += &text;
            from = span.end.max(from);
        }
        Some(code.trim().to_owned())
    }

    /// What to write for a whole subtree, unless its own text matters.
    fn stand_in(&mut self, node: Node<'t>, is_root: bool) -> Option<String> {
        let is_intact = self.file.diff.is_intact(node);
        let is_local =
            node.label().trim_start_matches(['$', '@', '_']).starts_with(char::is_lowercase)
                && node.label().chars().skip(1).all(is_word);
        match node.kind() {
            _ if node.parent().is_some_and(|it| it.kind() == Kind::Import) => None,
            Kind::Block if node.text().starts_with('{') => Some("{ ... }".to_owned()),
            Kind::Block => {
                Some(if node.text().ends_with(';') { "{ ... }" } else { "..." }.to_owned())
            }
            Kind::Modifier | Kind::Annotation if is_intact && is_optional(node) => {
                Some(String::new())
            }
            Kind::Modifier
            | Kind::Annotation
            | Kind::Parameter
            | Kind::TypeParameter
            | Kind::Pair => None,
            Kind::TypeReference if !is_intact || !node.label().chars().all(is_word) => None,
            Kind::Literal if is_text(node) && !is_intact => Some("\"...\"".to_owned()),
            Kind::VariableRead | Kind::VariableWrite if is_local => {
                Some(self.variable((node.label(), 0)))
            }
            Kind::VariableRead | Kind::Literal
                if !is_intact || self.file.is_moved(node) && !is_root =>
            {
                None
            }
            _ if is_intact && !node.is_statement() => Some(self.variable(("", node.fingerprint()))),
            _ => None,
        }
    }

    fn variable(&mut self, meaning: (&'t str, u64)) -> String {
        let number =
            self.variables.iter().position(|&known| known == meaning).unwrap_or_else(|| {
                self.variables.push(meaning);
                self.variables.len() - 1
            });
        match u8::try_from(number) {
            Ok(letter @ ..26) => format!("${}", char::from(b'A' + letter)),
            _ => format!("$V{number}"),
        }
    }
}
