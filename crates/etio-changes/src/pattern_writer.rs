//! Writes real code as the code of a pattern, with variables in place of the incidental parts.

use std::ops::Range;

use etio_syntax::{Kind, Node};

use crate::FileDiff;
use crate::text::{find_word, is_string, is_word};

/// A larger edit is too specific to recur.
const MAX_NODES: usize = 60;

/// Selects which code is written literally. The names of variables always become wildcards.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Detail {
    Changes,
    All,
}

pub(crate) struct PatternWriter<'a, 't> {
    file: &'a FileDiff<'t>,
    /// What each variable stands for: either a name, or the fingerprint of a subtree.
    variables: Vec<(&'t str, u64)>,
    detail: Detail,
    nodes: usize,
    /// The labels that were written literally, not as wildcards.
    pub(crate) words: Vec<&'t str>,
}

impl<'a, 't> PatternWriter<'a, 't> {
    pub(crate) fn new(file: &'a FileDiff<'t>, detail: Detail) -> Self {
        Self { file, detail, variables: Vec::new(), nodes: 0, words: Vec::new() }
    }

    /// The source of a node with its incidental parts replaced. Returns `None` if too much remains.
    pub(crate) fn code(&mut self, root: Node<'t>) -> Option<String> {
        let mut replacements: Vec<(Range<usize>, String)> = Vec::new();
        let mut pending = vec![root];
        while let Some(node) = pending.pop() {
            self.nodes += 1;
            if self.nodes > MAX_NODES {
                return None;
            }
            if let Some(text) = self.replacement_for(node, node == root) {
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
            let children: Vec<_> = node.children().take(MAX_NODES).collect();
            pending.extend(children.into_iter().rev());
        }
        replacements.sort_by_key(|(span, _)| span.start);
        let mut code = String::new();
        let mut from = root.span().start;
        for (span, text) in
            replacements.into_iter().chain([(root.span().end..root.span().end, String::new())])
        {
            code.extend(root.tree().code_in(from..span.start.max(from)));
            code += &text;
            from = span.end.max(from);
        }
        Some(code.trim().to_owned())
    }

    /// The wildcard or other text that replaces a whole subtree. `None` if its own text matters.
    fn replacement_for(&mut self, node: Node<'t>, is_root: bool) -> Option<String> {
        let is_intact = self.detail == Detail::Changes && self.file.diff.is_intact(node);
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

/// Whether a modifier can be left out of a pattern, because its declaration parses without it.
fn is_optional(node: Node<'_>) -> bool {
    node.parent().is_some_and(|it| it.kind().is_declaration()) && node.label().starts_with(is_word)
}

/// Whether a node is the keyword of an inserted or deleted variable, such as the `const` of
/// `const x = y`.
fn is_keyword_of_new_variable<'t>(file: &FileDiff<'t>, node: Node<'t>) -> bool {
    node.kind() == Kind::Modifier
        && node.parent().is_some_and(|it| it.kind() == Kind::LocalVariable && !file.is_kept(it))
}

/// Whether a node is a non-empty string. Single quotes do not count, because some languages use
/// them for character literals.
fn is_text(node: Node<'_>) -> bool {
    is_string(node) && !node.label().starts_with('\'') && node.label() != "\"\""
}
