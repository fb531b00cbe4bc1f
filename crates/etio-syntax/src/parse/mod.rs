//! Turns text into a [`Tree`]. It runs tree-sitter, lowers the result to nodes under construction,
//! normalises those, and stores them in preorder.

mod builder;
mod comments;
mod fragment;
mod incremental;
mod line_breaks;
mod literal;
mod lower;
#[cfg(test)]
mod mutation_test;
mod normalize;
mod preprocessor;
mod tokens;
mod whitespace;

use std::cell::RefCell;
use std::ops::ControlFlow;

use tree_sitter::{ParseOptions, ParseState, Parser};

use crate::{Kind, Language, Limits, Role, Tree, Warning};
use builder::{NodeArena, NodeBuilder};
pub use fragment::Fragment;
use incremental::Reuse;
pub(crate) use preprocessor::has_same_tokens;
use tokens::CountedToken;

/// tree-sitter reports its progress once in this many steps.
const STEPS_PER_REPORT: usize = 100;
/// The parser may always take this many steps, however small the file is.
const MIN_STEP_BUDGET: usize = 100_000;

thread_local! {
    /// A parser is reused because it keeps pools of memory.
    static PARSER: RefCell<Parser> = RefCell::new(Parser::new());
}

impl Tree {
    /// Parses within the default [`Limits`].
    pub fn parse(language: &'static Language, source: impl Into<String>) -> Self {
        Self::parse_within(Limits::default(), language, source)
    }

    /// Parses within the given limits. They also apply to [`Tree::revise`] on the result, and to a
    /// diff in which the result is the new tree.
    pub fn parse_within(
        limits: Limits,
        language: &'static Language,
        source: impl Into<String>,
    ) -> Self {
        parse(limits, language, source.into(), None)
    }

    /// Parses another version of this file, older or newer, reusing the parts that are unchanged.
    pub fn revise(&self, source: impl Into<String>) -> Self {
        parse(self.limits, self.language, source.into(), Some(self))
    }

    /// Returns this text as a list of lines, if `other` fell back to a list of lines and this tree
    /// did not. A list of lines can only be compared with another one.
    pub fn in_the_form_of(&self, other: &Self) -> Option<Self> {
        let fallback = |tree: &Self| {
            tree.warning
                .filter(|it| matches!(it, Warning::TooLarge { .. } | Warning::TooHardToParse))
        };
        let warning = fallback(other).filter(|_| fallback(self).is_none())?;
        Some(as_lines(Tree::unparsed(self.limits, self.language, self.source.clone()), warning))
    }
}

fn parse(
    limits: Limits,
    language: &'static Language,
    source: String,
    earlier: Option<&Tree>,
) -> Tree {
    let mut tree = Tree::unparsed(limits, language, source);
    let limit = limits.source_bytes.min(u32::MAX as usize);
    if tree.source.len() > limit {
        let warning = Warning::TooLarge { bytes: tree.source.len(), limit };
        return as_lines(tree, warning);
    }

    let table = language.table();
    let (text, quoted_spaces) = if table.is_preprocessed {
        let text = preprocessor::without_false_comments(&tree.source);
        (text, preprocessor::quoted_spaces(&tree.source))
    } else {
        (table.with_macros_as_calls(&tree.source), Vec::new())
    };
    // Which spaces a macro quotes depends on definitions outside the function. So in a file with
    // such spaces, no function body can be copied from an earlier tree.
    let shares_nodes = quoted_spaces.is_empty();
    let earlier = earlier.filter(|_| shares_nodes);
    // The parser's recovery from an error depends on the tree that it started from. The same text
    // must always give the same tree, so a text with an error is parsed again from scratch.
    let revised = earlier.and_then(|earlier| Reuse::new(earlier, &tree)).and_then(|reuse| {
        let concrete = run_parser(&tree, &text, Some(&reuse.edited))?;
        (!concrete.root_node().has_error()).then_some((concrete, Some(reuse)))
    });
    let fresh = || Some((run_parser(&tree, &text, None)?, None));
    let Some((concrete, reuse)) = revised.or_else(fresh) else {
        return as_lines(tree, Warning::TooHardToParse);
    };

    if concrete.root_node().has_error()
        && let Some(error_free) = second_attempt(&tree, &text)
    {
        (tree.entries, tree.comments) = lower::lower(&tree, &error_free, None, &quoted_spaces);
        return tree;
    }

    (tree.entries, tree.comments) = lower::lower(&tree, &concrete, reuse.as_ref(), &quoted_spaces);
    match first_error(&concrete) {
        Some(byte) => tree.warning = Some(Warning::SyntaxError { line: tree.line_of(byte) }),
        None => tree.concrete = shares_nodes.then_some(concrete),
    }
    tree
}

/// Tries once more to parse a text that had errors. It leaves macros as they are written, since a
/// project may give a well-known name to a macro with its own syntax. It also ends the last line,
/// which some grammars require.
fn second_attempt(tree: &Tree, failed: &[u8]) -> Option<tree_sitter::Tree> {
    let is_preprocessed = tree.language.table().is_preprocessed;
    let mut text = if is_preprocessed { failed } else { tree.source.as_bytes() }.to_vec();
    if !text.ends_with(b"\n") {
        text.push(b'\n');
    }
    if text == failed {
        return None;
    }
    run_parser(tree, &text, None).filter(|concrete| !concrete.root_node().has_error())
}

/// Runs tree-sitter. Returns `None` if that takes too many steps.
fn run_parser(
    tree: &Tree,
    bytes: &[u8],
    edited: Option<&tree_sitter::Tree>,
) -> Option<tree_sitter::Tree> {
    // Time and memory grow with the steps. A table of numbers takes far more steps than code.
    let Limits { parser_steps_per_byte, source_bytes, .. } = tree.limits;
    let budget =
        bytes.len().saturating_mul(parser_steps_per_byte).min(source_bytes).max(MIN_STEP_BUDGET);
    let mut steps = 0;
    let mut count_steps = |_: &ParseState| {
        steps += STEPS_PER_REPORT;
        if steps > budget { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    PARSER.with_borrow_mut(|parser| {
        parser.set_language(&tree.language.grammar()).expect("grammars are built with the parser");
        let options = ParseOptions::new().progress_callback(&mut count_steps);
        let mut read = |from: usize, _| bytes.get(from..).unwrap_or_default();
        parser.parse_with_options(&mut read, edited, Some(options))
    })
}

fn first_error(concrete: &tree_sitter::Tree) -> Option<usize> {
    let mut cursor = concrete.walk();
    let mut found = None;
    loop {
        let node = cursor.node();
        let has_moved = if node.has_error() {
            found = Some(node.start_byte());
            !node.is_error() && cursor.goto_first_child()
        } else {
            cursor.goto_next_sibling()
        };
        if !has_moved {
            return found;
        }
    }
}

/// Builds the fallback tree for a file that cannot be parsed, with one node for each non-blank
/// line. Every difference counts in such a tree, except for the kind of line ending.
fn as_lines(mut tree: Tree, warning: Warning) -> Tree {
    let mut arena = NodeArena::default();
    let mut root = NodeBuilder::new(Kind::File, 0..tree.source.len());
    let mut tokens = Vec::new();
    for number in 1..=tree.line_starts.len() {
        let span = tree.line_span(number);
        let whole = tree.source[span.clone()].trim_end_matches(['\r', '\n']);
        tokens.extend(
            (!span.is_empty()).then(|| CountedToken { start: span.start, text: whole.into() }),
        );
        let text = whole.trim_end();
        if !text.is_empty() {
            let mut line = NodeBuilder::leaf(Kind::Line, span.start..span.start + text.len(), text);
            line.role = Some(Role::Statement);
            root.children.push(arena.add(line));
        }
    }
    tree.entries = arena.into_entries(root, &tokens);
    tree.warning = Some(warning);
    tree
}
