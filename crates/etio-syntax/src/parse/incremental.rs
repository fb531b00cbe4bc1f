//! Incremental parsing: finds what a new version of a file can reuse from an earlier tree.

use std::ops::Range;

use etio_text::LineDiff;
use tree_sitter::{InputEdit, Point};

use crate::tree::Entry;
use crate::{Kind, Node, Tree};

/// Past this many hunks, applying each edit to the earlier tree costs more than a new parse.
const MAX_HUNKS: usize = 2000;

pub(super) struct Reuse<'e> {
    earlier: &'e Tree,
    /// The earlier tree of tree-sitter, with each changed range of lines applied as an edit.
    pub edited: tree_sitter::Tree,
    /// The unchanged byte ranges of the new text, each with its start offset in the earlier text.
    kept: Vec<(Range<usize>, usize)>,
    /// The earlier tree's function bodies, in order.
    bodies: Vec<Node<'e>>,
}

impl<'e> Reuse<'e> {
    /// Works out what can be reused for `later`, of which only the text is read. Returns `None` if
    /// the earlier tree cannot be reused.
    pub(super) fn new(earlier: &'e Tree, later: &Tree) -> Option<Self> {
        let mut edited = earlier.concrete.clone()?;
        let lines = LineDiff::new(earlier.source.as_bytes(), later.source.as_bytes());
        if lines.hunks().len() > MAX_HUNKS {
            return None;
        }
        let byte = |tree: &Tree, line: usize| tree.line_span(line + 1).start;
        // Edits are applied from the end, so that each leaves the positions of the next ones valid.
        for hunk in lines.hunks().iter().rev() {
            let start_byte = byte(earlier, hunk.old.start);
            let old_end_byte = byte(earlier, hunk.old.end);
            let added = byte(later, hunk.new.start)..byte(later, hunk.new.end);
            let start = point(earlier, start_byte);
            let added_end = point(later, added.end);
            let added_rows = added_end.row - point(later, added.start).row;
            edited.edit(&InputEdit {
                start_byte,
                old_end_byte,
                new_end_byte: start_byte + added.len(),
                start_position: start,
                old_end_position: point(earlier, old_end_byte),
                new_end_position: Point::new(start.row + added_rows, added_end.column),
            });
        }

        let mut kept = Vec::new();
        let (mut old_from, mut new_from) = (0, 0);
        for hunk in lines.hunks() {
            kept.push((new_from..byte(later, hunk.new.start), old_from));
            old_from = byte(earlier, hunk.old.end);
            new_from = byte(later, hunk.new.end);
        }
        kept.push((new_from..later.source.len(), old_from));

        let is_body = |node: Node| {
            node.kind() == Kind::Block && node.parent().is_some_and(|it| it.kind().is_function())
        };
        let bodies = earlier.root().walk(|node| !is_body(node)).filter(|&node| is_body(node));
        Some(Self { earlier, edited, kept, bodies: bodies.collect() })
    }

    /// Returns the earlier entries and the comments of the function body at `span`, if it is
    /// unchanged.
    pub(super) fn untouched_body(
        &self,
        span: Range<usize>,
    ) -> Option<(&'e [Entry], impl Iterator<Item = Range<usize>> + use<'e>)> {
        let started = self.kept.partition_point(|(kept, _)| kept.start <= span.start);
        let (kept, old_start) = self.kept[..started].last().filter(|it| span.end <= it.0.end)?;
        let start = old_start + (span.start - kept.start);
        let end = start + span.len();
        let found = self.bodies.binary_search_by_key(&start, |body| body.span().start).ok()?;
        let body = Some(self.bodies[found]).filter(|body| body.span().end == end)?;

        let comments = &self.earlier.comments;
        let comments = comments[comments.partition_point(|comment| comment.start < start)..]
            .iter()
            .take_while(move |comment| comment.start < end)
            .map(move |it| it.start - start + span.start..it.end - start + span.start);
        Some((&self.earlier.entries[body.index()..][..body.size()], comments))
    }
}

fn point(tree: &Tree, byte: usize) -> Point {
    let line = tree.line_of(byte);
    Point::new(line - 1, byte - tree.line_span(line).start)
}
