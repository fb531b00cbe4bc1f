//! Finds the lines on which a diff of the syntax trees shows an edit. On any other line, a change
//! of white space or punctuation is only formatting.

use std::ops::Range;
use std::path::Path;

use etio_syntax::{Diff, Edit, Kind, Language, Node, Tree, Warning};

/// The ranges of edited lines in the old and the new version. Lines count from 0.
pub(crate) struct EditedLines {
    old: Vec<Range<usize>>,
    new: Vec<Range<usize>>,
}

impl EditedLines {
    /// Diffs two versions of a file. Returns `None` if the file has no grammar or exceeds the
    /// parser's limits.
    pub(crate) fn between(path: &Path, old: &[u8], new: &[u8]) -> Option<Self> {
        let language = Language::of_path(&path.to_string_lossy())?;
        let old = Tree::parse(language, etio_text::decode(old));
        let new = old.revise(etio_text::decode(new));
        let is_parsed =
            |tree: &Tree| matches!(tree.warning(), None | Some(Warning::SyntaxError { .. }));
        if !is_parsed(&old) || !is_parsed(&new) {
            return None;
        }
        let diff = Diff::new(&old, &new);
        let mut lines = Self { old: Vec::new(), new: Vec::new() };
        for &edit in diff.edits() {
            match edit {
                Edit::Insert { node, whole } => lines.new.extend(own_lines(&diff, node, whole)),
                Edit::Delete { node, whole } => lines.old.extend(own_lines(&diff, node, whole)),
                Edit::Update { old: old_node, new: new_node } => {
                    for [before, after] in diff.changed_tokens(old_node, new_node) {
                        lines.old.push(lines_of(&old, before));
                        lines.new.push(lines_of(&new, after));
                    }
                }
                Edit::Move { old: old_node, new: new_node }
                    if moved_between_kept_parents(&diff, old_node, new_node) =>
                {
                    lines.old.push(lines_of(&old, old_node.span()));
                    lines.new.push(lines_of(&new, new_node.span()));
                }
                Edit::Move { .. } => {}
            }
        }
        Some(lines)
    }

    pub(crate) fn has_any(&self, old: &Range<usize>, new: &Range<usize>) -> bool {
        let overlaps = |edited: &[Range<usize>], lines: &Range<usize>| {
            edited.iter().any(|it| it.start < lines.end && lines.start < it.end)
        };
        overlaps(&self.old, old) || overlaps(&self.new, new)
    }
}

/// The lines of a byte range, ignoring white space at either end unless the range has nothing else.
fn lines_of(tree: &Tree, mut bytes: Range<usize>) -> Range<usize> {
    let text = &tree.source()[bytes.clone()];
    if !text.trim().is_empty() {
        bytes = bytes.end - text.trim_start().len()..bytes.start + text.trim_end().len();
    }
    tree.line_of(bytes.start) - 1..tree.line_of(bytes.end.saturating_sub(1).max(bytes.start))
}

/// The lines of an inserted or deleted node, without those of the code that it only surrounds.
fn own_lines<'t>(diff: &Diff<'t>, node: Node<'t>, whole: bool) -> Vec<Range<usize>> {
    let mut lines = Vec::from_iter(whole.then(|| lines_of(node.tree(), node.span())));
    let owner = node.parent().filter(|&parent| diff.partner(parent).is_some());
    let first_line = match (node.kind(), owner) {
        // The statement gained or lost a body, as in `if (a);`.
        (Kind::Block, Some(owner)) => {
            let before = owner.children().take_while(|&child| child != node).last();
            before.map_or(owner.line(), Node::last_line)
        }
        (Kind::Block, None) => return lines,
        _ => node.line(),
    };
    lines.push(first_line - 1..first_line);
    lines
}

/// Whether a node moved between two parents that both exist in both versions. Code that is wrapped
/// in a new `if` moves too, but then the `if` is the edit.
fn moved_between_kept_parents<'t>(diff: &Diff<'t>, old: Node<'t>, new: Node<'t>) -> bool {
    let (Some(from), Some(to)) = (old.parent(), new.parent()) else { return false };
    let is_kept =
        |parent: Node<'t>| !new.is_statement() || diff.partner(parent.statement()).is_some();
    let is_reordered = diff.partner(from) == Some(to) && old.role() == new.role();
    !is_reordered && is_kept(from) && is_kept(to)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Returns the numbers of the edited lines. Both texts must have the same number of lines.
    fn edited(path: &str, old: &str, new: &str) -> Vec<usize> {
        let lines = EditedLines::between(path.as_ref(), old.as_bytes(), new.as_bytes()).unwrap();
        let is_edited = |&line: &usize| lines.has_any(&(line..line + 1), &(line..line + 1));
        (0..old.lines().count()).filter(is_edited).collect()
    }

    #[test]
    fn white_space_and_punctuation_that_matter_are_edits() {
        assert_eq!(
            edited("a.py", "for a in b:\n  f()\ng()\n", "for a in b:\n  f( )\n  g()\n"),
            [2]
        );
        assert_eq!(edited("a.py", "f('a b')\nf('c')\n", "f('a  b')\nf(\"c\")\n"), [0]);
        assert_eq!(edited("a.py", "f(\n'a',\n'b',\n'c'\n)\n", "f(\n'a'\n'b',\n'c',\n)\n"), [1, 2]);
        assert_eq!(
            edited("a.c", "void f() {\nif (a)\ng();\n}\n", "void f() {\nif (a);\ng();\n}\n"),
            [1, 2]
        );
    }

    #[test]
    fn a_line_is_not_edited_by_what_comes_around_it() {
        assert_eq!(edited("a.py", "\nf()\ng()\n", "if a:\n  f()\n  g()\n"), [0]);
        assert_eq!(edited("a.py", "f(\n'a'\n\n)\n", "f(\n'a',\n'b'\n)\n"), [2]);
    }
}
