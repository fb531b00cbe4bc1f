//! Parses pieces of code that are not whole files, such as the code in a change pattern.

use std::ops::Range;

use crate::{Language, Node, Tree, Warning};

/// An expression, some statements or some members, parsed on their own.
#[derive(Debug)]
pub struct Fragment {
    tree: Tree,
    /// The byte range of the fragment within its wrapper text.
    span: Range<usize>,
}

impl Fragment {
    /// Tries the code in each wrapper of the language's table, with and without a final semicolon.
    /// If none parses, the error is the line of the code that the best attempt reached.
    pub fn parse(language: &'static Language, code: &str) -> Result<Self, usize> {
        let mut furthest = 1;
        for (before, after) in &language.table().fragment_wrappers {
            for terminator in ["", ";"] {
                let tree =
                    Tree::parse(language, format!("{before}\n{code}{terminator}\n{after}\n"));
                let start = before.len() + 1;
                match tree.warning() {
                    None => return Ok(Self { tree, span: start..start + code.len() + 1 }),
                    Some(Warning::SyntaxError { line }) => {
                        furthest = furthest.max(line.saturating_sub(1));
                    }
                    Some(_) => {}
                }
            }
        }
        Err(furthest.min(code.lines().count().max(1)))
    }

    /// Returns the fragment's outermost nodes, in order.
    pub fn roots(&self) -> impl Iterator<Item = Node<'_>> {
        let is_root =
            |node: Node| self.span.start <= node.span().start && node.span().end <= self.span.end;
        self.tree.root().walk(move |node| !is_root(node)).filter(move |&node| is_root(node))
    }

    /// Returns the line of the fragment, counted from 1, on which a node starts.
    pub fn line_of(&self, node: Node<'_>) -> usize {
        node.line() - 1
    }
}
