//! From text to a [`Tree`]: run the grammar, lower its tree to drafts, and store those in preorder.

mod comments;
mod draft;
mod fragment;
mod line_breaks;
mod literal;
mod lower;
#[cfg(test)]
mod mutation_test;
mod normalize;
mod preprocessor;
mod revision;
mod spelling;
mod tokens;

use std::cell::RefCell;
use std::iter;
use std::ops::{ControlFlow, Range};

use tree_sitter::{ParseOptions, ParseState, Parser};

use crate::{Kind, Language, Limits, Role, Tree, Warning};
use draft::{Draft, Drafts};
pub use fragment::Fragment;
pub(crate) use preprocessor::has_same_tokens;
use revision::Revision;
use tokens::CountedToken;

/// tree-sitter reports its progress once in this many steps.
const STEPS_PER_REPORT: usize = 100;
/// Even a tiny file may take this many steps.
const FREE_STEPS: usize = 100_000;

thread_local! {
    /// A parser keeps pools of memory that are worth keeping warm.
    static PARSER: RefCell<Parser> = RefCell::new(Parser::new());
}

pub(crate) fn parse(
    limits: Limits,
    language: &'static Language,
    source: String,
    earlier: Option<&Tree>,
) -> Tree {
    let mut tree = unparsed(limits, language, source);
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
    // Which spaces count depends on macros outside a function, so its nodes cannot be copied.
    let shares_nodes = quoted_spaces.is_empty();
    let earlier = earlier.filter(|_| shares_nodes);
    // How the parser recovers from an error depends on what it started from. A text must give one
    // tree however it was reached, so a faulty revision is parsed again from nothing.
    let revised = earlier.and_then(|earlier| Revision::new(earlier, &tree)).and_then(|revision| {
        let concrete = run_grammar(&tree, &text, Some(&revision.edited))?;
        (!concrete.root_node().has_error()).then_some((concrete, Some(revision)))
    });
    let fresh = || Some((run_grammar(&tree, &text, None)?, None));
    let Some((concrete, revision)) = revised.or_else(fresh) else {
        return as_lines(tree, Warning::TooHardToParse);
    };

    if concrete.root_node().has_error()
        && let Some(faultless) = second_attempt(&tree, &text)
    {
        (tree.entries, tree.comments) = lower::lower(&tree, &faultless, None, &quoted_spaces);
        return tree;
    }

    (tree.entries, tree.comments) =
        lower::lower(&tree, &concrete, revision.as_ref(), &quoted_spaces);
    match first_error(&concrete) {
        Some(byte) => tree.warning = Some(Warning::SyntaxError { line: tree.line_of(byte) }),
        None => tree.concrete = shares_nodes.then_some(concrete),
    }
    tree
}

/// A faultless tree from another spelling of the text that failed. A project may give a well-known
/// name to a macro of its own, with any syntax. And some grammars need the last line to be ended.
fn second_attempt(tree: &Tree, failed: &[u8]) -> Option<tree_sitter::Tree> {
    let is_preprocessed = tree.language.table().is_preprocessed;
    let mut text = if is_preprocessed { failed } else { tree.source.as_bytes() }.to_vec();
    if !text.ends_with(b"\n") {
        text.push(b'\n');
    }
    if text == failed {
        return None;
    }
    run_grammar(tree, &text, None).filter(|concrete| !concrete.root_node().has_error())
}

/// A tree that has only its text.
pub(crate) fn unparsed(limits: Limits, language: &'static Language, source: String) -> Tree {
    let after_newlines = source.match_indices('\n').map(|(at, _)| at + 1);
    Tree {
        language,
        limits,
        line_starts: iter::once(0).chain(after_newlines).collect(),
        source,
        entries: Vec::new(),
        comments: Vec::new(),
        warning: None,
        concrete: None,
        statements: Default::default(),
    }
}

/// The grammar's tree, unless it takes too many steps.
fn run_grammar(
    tree: &Tree,
    bytes: &[u8],
    edited: Option<&tree_sitter::Tree>,
) -> Option<tree_sitter::Tree> {
    // Time and memory follow the steps, of which a table of numbers takes far more than code.
    let Limits { parser_steps_per_byte, source_bytes, .. } = tree.limits;
    let budget =
        bytes.len().saturating_mul(parser_steps_per_byte).min(source_bytes).max(FREE_STEPS);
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

fn span_of(source: &str, node: &tree_sitter::Node) -> Range<usize> {
    source.floor_char_boundary(node.start_byte())..source.floor_char_boundary(node.end_byte())
}

fn first_error(concrete: &tree_sitter::Tree) -> Option<usize> {
    let mut cursor = concrete.walk();
    let mut found = None;
    loop {
        let node = cursor.node();
        let went_on = if node.has_error() {
            found = Some(node.start_byte());
            !node.is_error() && cursor.goto_first_child()
        } else {
            cursor.goto_next_sibling()
        };
        if !went_on {
            return found;
        }
    }
}

/// The fallback: a tree with one node for each line that is not blank. Nothing is known to be
/// layout there, but for the kind of line ending.
pub(crate) fn as_lines(mut tree: Tree, warning: Warning) -> Tree {
    let mut drafts = Drafts::default();
    let mut root = Draft::new(Kind::File, 0..tree.source.len());
    let mut tokens = Vec::new();
    for number in 1..=tree.line_starts.len() {
        let span = tree.line_span(number);
        let whole = tree.source[span.clone()].trim_end_matches(['\r', '\n']);
        tokens.extend(
            (!span.is_empty()).then(|| CountedToken { start: span.start, text: whole.into() }),
        );
        let text = whole.trim_end();
        if !text.is_empty() {
            let mut line = Draft::leaf(Kind::Line, span.start..span.start + text.len(), text);
            line.role = Some(Role::Statement);
            root.children.push(drafts.add(line));
        }
    }
    tree.entries = drafts.into_entries(root, &tokens);
    tree.warning = Some(warning);
    tree
}
