//! From text to a [`Tree`]: run the grammar, lower its tree to drafts, and store those in preorder.

mod draft;
mod fragment;
mod literal;
mod lower;
mod normalize;
mod revision;

use std::cell::RefCell;
use std::iter;
use std::ops::ControlFlow;

use tree_sitter::{ParseOptions, ParseState, Parser};

use crate::{Kind, Language, Limits, Role, Tree, Warning};
use draft::{Draft, Drafts};
pub use fragment::Fragment;
use revision::Revision;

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

    let text = language.table().with_macros_as_calls(&tree.source);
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

    // A project may give a well-known name to a macro of its own, with any syntax.
    if concrete.root_node().has_error()
        && *text != *tree.source.as_bytes()
        && let Some(as_written) = run_grammar(&tree, tree.source.as_bytes(), None)
        && !as_written.root_node().has_error()
    {
        (tree.entries, tree.comments) = lower::lower(&tree, &as_written, None);
        return tree;
    }

    (tree.entries, tree.comments) = lower::lower(&tree, &concrete, revision.as_ref());
    match first_error(&concrete) {
        Some(byte) => tree.warning = Some(Warning::SyntaxError { line: tree.line_of(byte) }),
        None => tree.concrete = Some(concrete),
    }
    tree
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

/// The fallback: a tree with one node for each line that is not blank.
pub(crate) fn as_lines(mut tree: Tree, warning: Warning) -> Tree {
    let mut drafts = Drafts::default();
    let mut root = Draft::new(Kind::File, 0..tree.source.len());
    for number in 1..=tree.line_starts.len() {
        let span = tree.line_span(number);
        let text = tree.source[span.clone()].trim_end();
        if !text.is_empty() {
            let mut line = Draft::leaf(Kind::Line, span.start..span.start + text.len(), text);
            line.role = Some(Role::Statement);
            root.children.push(drafts.add(line));
        }
    }
    tree.entries = drafts.into_entries(root);
    tree.warning = Some(warning);
    tree
}
