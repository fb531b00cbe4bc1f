//! Where a file's functions begin and end, which compiled code only roughly tells.

use std::rc::Rc;

use etio_syntax::{Language, Node, Tree};
use rustc_hash::FxHashMap;

use crate::runtimes::runtimes;
use crate::sources::Roots;

/// Reads each file once.
pub(crate) struct Outlines {
    roots: Roots,
    known: FxHashMap<String, Rc<Outline>>,
}

#[derive(Default)]
pub(crate) struct Outline {
    /// Outer ones first.
    functions: Vec<Written>,
    /// The first and last lines of what is only compiled for tests.
    tests: Vec<(u32, u32)>,
}

pub(crate) struct Written {
    pub(crate) name: String,
    pub(crate) first: u32,
    pub(crate) last: u32,
}

impl Outlines {
    pub(crate) fn new(roots: Roots) -> Self {
        Self { roots, known: FxHashMap::default() }
    }

    /// Empty for a file that cannot be read, or has no grammar.
    pub(crate) fn of(&mut self, file: &str) -> Rc<Outline> {
        let read = || {
            let (language, bytes) =
                (Language::of_path(file)?, std::fs::read(self.roots.locate(file)?).ok()?);
            Some(Outline::of(&Tree::parse(language, etio_text::decode(&bytes))))
        };
        self.known
            .entry(file.to_owned())
            .or_insert_with(|| read().unwrap_or_default().into())
            .clone()
    }
}

impl Outline {
    fn of(tree: &Tree) -> Self {
        let lines = |node: Node| (node.line() as u32, node.last_line() as u32);
        let written = |node: Node| {
            let (first, last) = lines(node);
            Written { name: node.label().to_owned(), first, last }
        };
        let nodes = tree.root().subtree();
        Self {
            functions: nodes.clone().filter(|it| it.kind().is_function()).map(written).collect(),
            tests: nodes.filter(|&node| is_for_tests(node)).map(lines).collect(),
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.functions.is_empty()
    }

    /// Innermost first.
    pub(crate) fn functions_at(&self, line: u32) -> impl Iterator<Item = &Written> {
        self.functions.iter().rev().filter(move |it| (it.first..=it.last).contains(&line))
    }

    pub(crate) fn is_test(&self, line: u32) -> bool {
        self.tests.iter().any(|&(first, last)| (first..=last).contains(&line))
    }
}

/// Whether the item is compiled only for tests.
pub(crate) fn is_for_tests(item: Node) -> bool {
    runtimes().any(|runtime| runtime.is_for_tests(item))
}
