//! Finds where a file's functions begin and end by parsing it, since line tables only give a rough
//! answer.

use std::rc::Rc;

use etio_syntax::{Language, Node, Tree};
use rustc_hash::FxHashMap;

use crate::registry::Registry;
use crate::sources::Roots;

/// A cache of outlines, which parses each file once.
pub(crate) struct Outlines {
    roots: Roots,
    known: FxHashMap<String, Rc<Outline>>,
}

#[derive(Default)]
pub(crate) struct Outline {
    /// Outer functions come before the functions inside them.
    functions: Vec<OutlineFunction>,
    /// The first and last lines of the items that are compiled only for tests.
    tests: Vec<(u32, u32)>,
}

pub(crate) struct OutlineFunction {
    pub(crate) name: String,
    pub(crate) first: u32,
    pub(crate) last: u32,
}

impl Outlines {
    pub(crate) fn new(roots: Roots) -> Self {
        Self { roots, known: FxHashMap::default() }
    }

    /// The outline is empty if the file cannot be read or has no grammar.
    pub(crate) fn of(&mut self, file: &str) -> Rc<Outline> {
        let read = || {
            let language = Language::of_path(file)?;
            let bytes = std::fs::read(self.roots.locate(file)?).ok()?;
            Some(Outline::of(
                &Tree::parse(language, etio_text::decode(&bytes)),
                self.roots.registry,
            ))
        };
        self.known
            .entry(file.to_owned())
            .or_insert_with(|| read().unwrap_or_default().into())
            .clone()
    }
}

impl Outline {
    fn of(tree: &Tree, registry: Registry) -> Self {
        let lines = |node: Node| (node.line() as u32, node.last_line() as u32);
        let written = |node: Node| {
            let (first, last) = lines(node);
            OutlineFunction { name: node.label().to_owned(), first, last }
        };
        let nodes = tree.root().subtree();
        Self {
            functions: nodes.clone().filter(|it| it.kind().is_function()).map(written).collect(),
            tests: nodes.filter(|&node| registry.is_test_item(node)).map(lines).collect(),
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.functions.is_empty()
    }

    /// The functions around a line, innermost first.
    pub(crate) fn functions_at(&self, line: u32) -> impl Iterator<Item = &OutlineFunction> {
        self.functions.iter().rev().filter(move |it| (it.first..=it.last).contains(&line))
    }

    pub(crate) fn is_test(&self, line: u32) -> bool {
        self.tests.iter().any(|&(first, last)| (first..=last).contains(&line))
    }
}
