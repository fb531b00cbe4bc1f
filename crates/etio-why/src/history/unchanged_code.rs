//! Uses the parser to find the lines that hold the same code before and after an edit.

use std::collections::HashSet;
use std::ops::Range;

use etio_syntax::{Language, Node, Tree};

/// The unchanged code of one file. Lines count from 0.
pub(crate) struct UnchangedCode {
    /// The whole file has the same code, so only layout or comments differ.
    pub(crate) is_whole: bool,
    /// The lines of the functions that are the same on both sides.
    old: Vec<Range<usize>>,
    new: Vec<Range<usize>>,
}

impl UnchangedCode {
    /// `None` unless both sides parse.
    pub(crate) fn of(path: &str, old: &[u8], new: &[u8]) -> Option<Self> {
        let language = Language::of_path(path)?;
        let old = Tree::parse(language, etio_text::decode(old));
        let new = old.revise(etio_text::decode(new));
        (old.warning().is_none() && new.warning().is_none()).then(|| Self {
            is_whole: old.root().same_code(new.root()),
            old: shared_functions(&old, &new),
            new: shared_functions(&new, &old),
        })
    }

    pub(crate) fn keeps_old(&self, line: usize) -> bool {
        self.is_whole || self.old.iter().any(|lines| lines.contains(&line))
    }

    pub(crate) fn keeps_new(&self, line: usize) -> bool {
        self.is_whole || self.new.iter().any(|lines| lines.contains(&line))
    }
}

fn shared_functions(tree: &Tree, other: &Tree) -> Vec<Range<usize>> {
    let identity = |function: Node| (function.qualified_name(), function.fingerprint());
    let others = other.root().subtree().filter(|it| it.is_function());
    let others: HashSet<_> = others.map(identity).collect();
    let shared =
        tree.root().subtree().filter(|&it| it.is_function() && others.contains(&identity(it)));
    shared.map(|it| it.line() - 1..it.last_line()).collect()
}
