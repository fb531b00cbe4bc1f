//! The lines that a test ran and the files that it read, and which changes could alter its result.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::ops::Range;
use std::path::{Path, PathBuf};

use etio_git::{Change, File, Id, Repository};
use etio_syntax::{Kind, Language, Node, Role, Tree};
use etio_text::{LineDiff, Purpose};
use serde::{Deserialize, Serialize};

use crate::error::Result;

/// The default footprint knows nothing, so any change outside documentation may affect the test.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Footprint {
    pub(crate) files_read: BTreeSet<PathBuf>,
    /// The result depends on no file outside `files_read`. This is false after an incremental
    /// build.
    pub(crate) is_complete: bool,
    /// The lines that ran, counted from 1.
    pub(crate) lines: BTreeMap<PathBuf, BTreeSet<u32>>,
}

/// Whether a change to a file can alter the result of a test.
pub(super) enum ChangeEffect {
    None,
    Possible,
    /// Only [`Footprint::code_differs`] can tell.
    DependsOnCode,
}

/// Many projects generate a file with their version number, which never causes a failure.
pub(crate) fn is_version_file(path: &Path) -> bool {
    path.file_stem().is_some_and(|stem| stem.to_string_lossy().trim_matches('_') == "version")
}

/// Whether a test executed some code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Reach {
    Unreached,
    /// No line of the code ran, but it may still matter, as a constant, a type or data does.
    Unknown,
    Ran,
}

impl Footprint {
    /// Whether the test reached some bytes of a file. `lines` are the lines of those bytes, from 0.
    pub(crate) fn reach(
        &self,
        path: &Path,
        tree: Option<&Tree>,
        bytes: &Range<usize>,
        lines: &Range<usize>,
    ) -> Reach {
        let is_source = language_of(path).is_some();
        let has_no_effect = self.is_complete && is_source || Purpose::of(path) == Purpose::Prose;
        if !self.uses(path) && has_no_effect {
            return Reach::Unreached;
        }
        let none = BTreeSet::new();
        let ran = match self.lines.get(path) {
            Some(ran) => ran,
            None if is_source && !self.is_complete && self.has_lines_like(path) => &none,
            None => return Reach::Unknown,
        };
        let has_run =
            |first: usize, last: usize| ran.range(first as u32..=last as u32).next().is_some();
        // Removed lines would have run if one of their neighbours did.
        let is_beside_run = lines.is_empty() && has_run(lines.start, lines.start + 1);
        let is_executed = !lines.is_empty() && has_run(lines.start + 1, lines.end);
        let mut reach = if is_beside_run || is_executed { Reach::Ran } else { Reach::Unknown };
        let holds = |node: Node| node.span().start <= bytes.start && bytes.start < node.span().end;
        let code = tree.and_then(|tree| {
            let text = tree.source().get(bytes.clone())?;
            let start = bytes.start + text.len() - text.trim_start().len();
            let holds = |node: Node| holds(node) || !text.is_empty() && node.span().start == start;
            tree.root().walk(holds).filter(|&node| holds(node)).last()
        });
        for node in code.iter().flat_map(|node| node.upwards()) {
            // A function that is never called has no effect, unless an annotation registers it.
            let is_idle = node.is_function()
                && node.children().any(|it| is_unentered_block(it, ran))
                && node.child(Role::Annotation).is_none();
            if !is_beside_run && (is_idle || is_unentered_block(node, ran)) {
                return Reach::Unreached;
            }
            // A probe may count a statement of several lines on just one of them.
            if Some(node) == code.map(Node::statement)
                && !node.kind().is_declaration()
                && has_run(node.line(), node.last_line())
            {
                reach = Reach::Ran;
            }
        }
        reach
    }

    /// Translates the line numbers to another tree. A line that was rewritten maps to all lines
    /// that replace it.
    pub(crate) fn moved(mut self, repository: &Repository, from: Id, to: Id) -> Result<Self> {
        if from == to {
            return Ok(self);
        }
        for change in repository.changes_without_renames(from, to)? {
            let Some(lines) = self.lines.get_mut(change.path()) else { continue };
            let (old, new) = repository.contents(&change)?;
            let diff = LineDiff::new(&old, &new);
            let moved = lines.iter().flat_map(|&line| {
                match diff.follow((line as usize).saturating_sub(1)) {
                    Ok(line) => line..line + 1,
                    Err(hunk) => hunk.new.clone(),
                }
            });
            *lines = moved.map(|line| line as u32 + 1).collect();
        }
        Ok(self)
    }

    /// A coarser footprint, in which any change to a file with executed code counts.
    pub(crate) fn without_lines(&self) -> Self {
        let files_read = self.files_read.iter().chain(self.lines.keys()).cloned().collect();
        Self { files_read, is_complete: self.is_complete, lines: BTreeMap::new() }
    }

    pub(super) fn uses(&self, path: &Path) -> bool {
        self.lines.contains_key(path) || self.files_read.contains(path)
    }

    /// `change` leads from the tree that was tested to another tree.
    pub(super) fn effect(&self, change: &Change) -> ChangeEffect {
        let path = change.path();
        let has_run = self.lines.contains_key(path);
        let is_used = self.uses(path);
        let is_source = language_of(path).is_some();
        if !change.old.iter().chain(&change.new).all(File::is_regular) {
            return ChangeEffect::Possible;
        }
        if !is_used && Purpose::of(path) == Purpose::Prose {
            return ChangeEffect::None;
        }
        let is_unused = !is_used && self.is_complete;
        match (&change.old, &change.new) {
            // The test may have looked for the file, and behave differently once it exists.
            (None, _) => ChangeEffect::Possible,
            // A source file matters only if it is read, but any other file may matter by existing.
            (_, None) if is_unused && is_source => ChangeEffect::None,
            (_, None) => ChangeEffect::Possible,
            (Some(old), Some(new)) if old.with_content(new.content) != *new => {
                ChangeEffect::Possible
            }
            _ if is_unused => ChangeEffect::None,
            _ if is_source && (has_run || !self.is_complete && self.has_lines_like(path)) => {
                ChangeEffect::DependsOnCode
            }
            _ => ChangeEffect::Possible,
        }
    }

    /// Whether coverage was recorded for this file's language, so that any code that ran in it is
    /// known.
    fn has_lines_like(&self, path: &Path) -> bool {
        let name = |path| language_of(path).map(Language::name);
        self.lines.keys().any(|other| name(other) == name(path))
    }

    /// Whether two versions of a source file differ anywhere but in blocks that the test never
    /// entered.
    pub(super) fn code_differs(&self, path: &Path, tested: &[u8], other: &[u8]) -> bool {
        let Some(language) = language_of(path) else { return true };
        let tested = Tree::parse(language, etio_text::decode(tested));
        let other = tested.revise(etio_text::decode(other));
        let none = BTreeSet::new();
        let ran = self.lines.get(path).unwrap_or(&none);
        tested.warning().is_some()
            || other.warning().is_some()
            || !docstrings(&other).is_subset(&docstrings(&tested))
            || !is_same_where_it_ran(tested.root(), other.root(), ran)
    }
}

fn language_of(path: &Path) -> Option<&'static Language> {
    Language::of_path(&path.to_string_lossy())
}

/// The syntax tree treats docstrings as comments, but a program can read them.
fn docstrings(tree: &Tree) -> HashSet<&str> {
    let comments = tree.comments().iter().map(|span| &tree.source()[span.clone()]);
    comments.filter(|text| text.ends_with(['"', '\''])).collect()
}

/// A `yield` makes its function a generator even if it is never reached.
fn has_yield(node: Node) -> bool {
    node.subtree().any(|inner| inner.kind() == Kind::Yield)
}

/// Compares two syntax trees, and skips the blocks and functions that the test never entered.
fn is_same_where_it_ran(tested: Node, other: Node, ran: &BTreeSet<u32>) -> bool {
    let mut pending = vec![(tested, other)];
    while let Some((tested, other)) = pending.pop() {
        let is_out_of_reach = || {
            other.kind() == Kind::Block
                && is_unentered_block(tested, ran)
                && has_yield(tested) == has_yield(other)
        };
        if tested.same_code(other) || is_out_of_reach() {
            continue;
        }
        if tested.kind() != other.kind() || tested.label() != other.label() {
            return false;
        }
        let mut others = other.children().peekable();
        let mut is_explained = false;
        for child in tested.children() {
            let has_same_name = others.peek().is_some_and(|it| it.name() == child.name());
            let is_unentered =
                child.is_function() && child.children().any(|it| is_unentered_block(it, ran));
            if is_unentered && !has_same_name {
                is_explained = true;
                continue;
            }
            let Some(counterpart) = others.next() else { return false };
            is_explained |= !child.same_code(counterpart);
            pending.push((child, counterpart));
        }
        // If all children are equal, the two nodes must differ in a token of their own.
        if others.next().is_some() || !is_explained {
            return false;
        }
    }
    true
}

/// Whether the node is a block inside a function, and none of its lines ran.
fn is_unentered_block(node: Node, ran: &BTreeSet<u32>) -> bool {
    if node.kind() != Kind::Block || !node.ancestors().any(Node::is_function) {
        return false;
    }
    let (Some(first), Some(last)) = (node.children().next(), node.children().last()) else {
        return false;
    };
    // A jump or an empty statement may compile to no instruction, and so never appear in coverage.
    let leaves_a_trace = |inner: Node| {
        use Kind::*;
        matches!(inner.kind(), Invocation | Assignment | OperatorAssignment | Return | Throw)
    };
    let is_body = node.parent().is_some_and(Node::is_function);
    (is_body || node.subtree().any(leaves_a_trace))
        && ran.range(first.line() as u32..=last.last_line() as u32).next().is_none()
}

#[cfg(test)]
mod tests {
    use super::*;

    const CART: &str = "\
RATE = 2
def total(prices):
    if not prices:
        return 0
    return sum(prices) * RATE
def count(prices):
    return len(prices)
";
    const CLASS: &str = "\
class Cart {
    static final int RATE = 2;
    int total(int price) {
        return price * RATE;
    }
    int count() {
        return 1;
    }
}
";

    fn differs(path: &str, text: &str, ran: &[u32], (old, new): (&str, &str)) -> bool {
        assert!(text.contains(old));
        let lines = BTreeMap::from([(path.into(), ran.iter().copied().collect())]);
        let footprint = Footprint { lines, ..Footprint::default() };
        footprint.code_differs(path.as_ref(), text.as_bytes(), text.replace(old, new).as_bytes())
    }

    #[test]
    fn only_code_that_ran_can_affect_a_run() {
        for (edit, expected) in [
            (("len(prices)", "0"), false),
            (("return 0", "raise ValueError"), false),
            (("def count(prices):\n    return len(prices)\n", ""), false),
            (("RATE = 2", "RATE = 2  # doubled"), false),
            (("RATE = 2", "RATE = 3"), true),
            (("not prices", "prices"), true),
            (("* RATE", "+ RATE"), true),
            (("def total", "async def total"), true),
            (("return 0\n", "return 0\n    prices = []\n"), true),
            (("def count", "def sum"), true),
            (("return 0", "yield 0"), true),
            (("    return len", "    'Counts.'\n    return len"), true),
            (("len(prices)", "len("), true),
        ] {
            assert_eq!(differs("cart.py", CART, &[1, 2, 3, 5, 6], edit), expected, "{edit:?}");
        }
    }

    #[test]
    fn a_constant_counts_although_no_line_of_it_ran() {
        assert!(differs("Cart.java", CLASS, &[4], ("= 2", "= 3")));
        assert!(differs("Cart.java", CLASS, &[4], ("price * RATE", "price")));
        assert!(!differs("Cart.java", CLASS, &[4], ("return 1", "return 2")));
    }
}
