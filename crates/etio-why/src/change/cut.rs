//! Splits the difference between two versions of a source file into edits, each of which can be
//! reverted without a syntax error.
//!
//! Matched nodes are compared from the root down. The text between two matched children is a gap. A
//! gap that only gains or loses whole lines yields one edit for each statement or item on those
//! lines. Any other gap that differs belongs to the single edit of the statement around it.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use etio_syntax::{Diff, Kind, Node, Tree};

use super::children::{Children, NodePair, declaration, starts_line};
use super::splice::{Splice, indent_lines, indentation, reindent};
use crate::tokens::tokens;

/// One edit of a file.
pub(super) struct Cut<'t> {
    pub(super) splices: Vec<Splice>,
    /// The statement that the edit changes, or the node whose child it adds or removes.
    pub(super) within: NodePair<'t>,
    /// The child that was removed, and the one that was added.
    pub(super) removed: Option<Node<'t>>,
    pub(super) added: Option<Node<'t>>,
    /// The byte offsets in the new text to which statements of the removed child have moved.
    pub(super) moved_to: Vec<usize>,
}

/// One side of a gap.
struct Gap<'t> {
    tree: &'t Tree,
    bytes: Range<usize>,
    children: Vec<Node<'t>>,
    /// The matched children before and after the gap.
    neighbours: [Option<Node<'t>>; 2],
}

/// The splices for the inside of one statement.
struct Inside<'t> {
    statement: NodePair<'t>,
    code: Vec<Splice>,
    /// These splices remove line breaks, which may be legal only inside newly added parentheses.
    layout: Vec<Splice>,
}

struct Cutter<'d, 't> {
    diff: &'d Diff<'t>,
    pending: Vec<NodePair<'t>>,
    cuts: Vec<Cut<'t>>,
    /// Keyed by the index of the new statement.
    insides: BTreeMap<usize, Inside<'t>>,
}

/// The edits in the order of the new text. Comments, layout and the order of functions yield none.
pub(super) fn cut<'t>(old: &'t Tree, new: &'t Tree) -> Vec<Cut<'t>> {
    let diff = &Diff::new(old, new);
    let pending = vec![NodePair { old: old.root(), new: new.root() }];
    let mut cutter = Cutter { diff, pending, cuts: Vec::new(), insides: BTreeMap::new() };
    while let Some(pair) = cutter.pending.pop() {
        cutter.compare(pair);
    }
    let mut cuts = cutter.cuts;
    for Inside { statement, mut code, layout } in cutter.insides.into_values() {
        if code.iter().any(|splice| new.source()[splice.new.clone()].contains('(')) {
            code.extend(layout);
        }
        code.sort_by_key(|splice| (splice.new.start, splice.old.start));
        cuts.extend((!code.is_empty()).then(|| Cut::new(code, statement)));
    }
    // The tree diff may fail to match an item that only moved among its siblings.
    let mut added: HashMap<_, Vec<usize>> = HashMap::new();
    let identity =
        |cut: &Cut, child: Node| (cut.within.new.index(), code(child.tree(), child.span()));
    for (cut, child) in cuts.iter().filter_map(|cut| Some((cut, cut.added?))) {
        added.entry(identity(cut, child)).or_default().push(child.span().start);
    }
    for cut in &mut cuts {
        let positions = cut.removed.and_then(|child| added.get(&identity(cut, child)));
        cut.moved_to.extend(positions.into_iter().flatten());
    }
    cuts.sort_by_key(|cut| (cut.splices[0].new.start, cut.splices[0].old.start));
    cuts
}

impl<'t> Cut<'t> {
    fn new(splices: Vec<Splice>, within: NodePair<'t>) -> Self {
        Self { splices, within, removed: None, added: None, moved_to: Vec::new() }
    }
}

impl<'t> Cutter<'_, 't> {
    fn compare(&mut self, pair: NodePair<'t>) {
        let NodePair { old, new } = pair;
        let whole = |node: Node<'t>| Gap {
            tree: node.tree(),
            bytes: span(node),
            children: vec![],
            neighbours: [None; 2],
        };
        if old.same_code(new) {
            if !new.is_statement() && new.kind() != Kind::Block {
                self.note_layout(pair, &whole(old), &whole(new));
            }
            return;
        }
        if !has_children_in_order(old) || !has_children_in_order(new) {
            return self.replace(pair, &whole(old), &whole(new));
        }
        let children = Children::of(pair, self.diff);
        let anchors = &children.anchors;
        let old_gaps = gaps(old, anchors.iter().map(|it| it.old));
        let new_gaps = gaps(new, anchors.iter().map(|it| it.new));
        // White space matters inside a string.
        let is_text = old.label() != new.label() && [old, new].iter().any(is_text);
        for (position, (old_gap, new_gap)) in old_gaps.iter().zip(&new_gaps).enumerate() {
            let has_children = !old_gap.children.is_empty() || !new_gap.children.is_empty();
            let differs = match is_text {
                true => old_gap.text() != new_gap.text(),
                false => has_children || !have_same_code(old_gap, new_gap),
            };
            if !differs {
                let mut neighbours = anchors.iter().skip(position.saturating_sub(1)).take(2);
                if !neighbours.any(|it| it.new.is_statement() || it.new.kind() == Kind::Block) {
                    self.note_layout(pair, old_gap, new_gap);
                }
            } else if is_text || !has_children || !self.cut_lines(pair, old_gap, new_gap, &children)
            {
                self.replace(pair, old_gap, new_gap);
            }
        }
        self.pending.extend(anchors);
    }

    fn inside(&mut self, NodePair { old, new }: NodePair<'t>) -> &mut Inside<'t> {
        let statement = NodePair { old: old.statement(), new: new.statement() };
        let empty = || Inside { statement, code: Vec::new(), layout: Vec::new() };
        self.insides.entry(statement.new.index()).or_insert_with(empty)
    }

    fn replace(&mut self, pair: NodePair<'t>, old: &Gap, new: &Gap) {
        let inside = self.inside(pair);
        inside.code.extend(splice(inside.statement, old, new));
    }

    fn note_layout(&mut self, pair: NodePair<'t>, old: &Gap, new: &Gap) {
        if new.text().contains('\n') && !old.text().contains('\n') {
            let inside = self.inside(pair);
            inside.layout.extend(splice(inside.statement, old, new));
        }
    }

    /// Makes one edit for each added or removed child. Returns false if the gap differs in anything
    /// but whole lines.
    fn cut_lines(
        &mut self,
        pair: NodePair<'t>,
        old: &Gap<'t>,
        new: &Gap<'t>,
        children: &Children<'t>,
    ) -> bool {
        let Some((old_lines, new_lines)) = old.child_lines(new).zip(new.child_lines(old)) else {
            return false;
        };
        if old.code_outside(&old_lines) != new.code_outside(&new_lines) {
            return false;
        }
        let old_start = old_lines.first().map_or(old.bytes.start, |lines| lines.start);
        let position = match new_lines.first() {
            Some(lines) => Some(lines.start),
            None => {
                let first = new.line_start_after(&code(old.tree, old.bytes.start..old_start));
                let above = old.tree.source().get(old.bytes.start..old_start).unwrap_or_default();
                first.map(|first| below_comments(new.tree, first, above))
            }
        };
        let Some(position) = position else { return false };
        let sibling = new.children.first().copied();
        let sibling =
            sibling.or_else(|| new.neighbours.into_iter().flatten().find(|&it| starts_line(it)));

        let mut removals = Vec::new();
        for (&child, lines) in old.children.iter().zip(old_lines) {
            if children.reordered(child).is_none() {
                let to = match child.kind() {
                    Kind::Annotation => indentation_of(pair.new),
                    _ => indentation_of(sibling.unwrap_or(child)),
                };
                let text = reindent_from(&old.tree.source()[lines.clone()], child, to);
                let splice =
                    Splice { new: position..position, old: lines, text: text.into_bytes() };
                let is_placed = |node: &Node| node.is_statement() && node.kind() != Kind::Other;
                let statements = child.subtree().filter(is_placed);
                let moved = statements.filter_map(|it| self.diff.partner(it));
                let moved_to = moved.map(|it| it.span().start).collect();
                removals.push(Cut {
                    removed: Some(child),
                    moved_to,
                    ..Cut::new(vec![splice], pair)
                });
            }
        }
        let mut additions = Vec::new();
        for (&child, lines) in new.children.iter().zip(new_lines) {
            match children.reordered(child) {
                Some(old) => self.pending.push(NodePair { old, new: child }),
                None => {
                    let splice = Splice { new: lines, old: old_start..old_start, text: Vec::new() };
                    additions.push(Cut { added: Some(child), ..Cut::new(vec![splice], pair) });
                }
            }
        }
        // Replacing one statement by another is a single edit, and a block must never become empty.
        // A `return` or other jump that is restored alone would only keep the new statements from
        // running.
        let jumps = removals.last().and_then(|it| it.removed).is_some_and(is_jump);
        let is_replaced =
            children.anchors.is_empty() || jumps || (removals.len(), additions.len()) == (1, 1);
        if is_replaced
            && let Some((removal, addition)) = removals.last_mut().zip(additions.first())
            && addition.splices[0].new.start == position
            && addition.added.and_then(declaration).is_none()
        {
            removal.splices[0].new = addition.splices[0].new.clone();
            removal.added = addition.added;
            let mut replaced = additions.drain(..if jumps { additions.len() } else { 1 });
            removal.splices[0].new.end =
                replaced.next_back().map_or(position, |it| it.splices[0].new.end);
        }
        self.cuts.extend(removals.into_iter().chain(additions));
        true
    }
}

impl Gap<'_> {
    fn text(&self) -> &str {
        &self.tree.source()[self.bytes.clone()]
    }

    /// The lines of each child, or `None` if a child shares a line with other code. A declaration
    /// includes the comment above it, unless the `other` side of the gap has that comment too.
    fn child_lines(&self, other: &Gap) -> Option<Vec<Range<usize>>> {
        let tree = self.tree;
        let with_comment = |child: &Node| {
            let mut lines = own_lines(*child)?;
            for line in (1..child.line()).rev().take_while(|_| declaration(*child).is_some()) {
                let above = tree.line_span(line);
                let text = tree.source()[above.clone()].trim();
                let is_blank = text.is_empty();
                let is_kept = !is_blank && other.children.is_empty() && other.text().contains(text);
                if above.start < self.bytes.start || tree.has_code(line) || is_kept {
                    break;
                }
                // An empty line may lie inside a comment.
                if is_blank && tree.code_in(above.clone()).any(|it| !it.is_empty()) {
                    break;
                }
                lines.start = above.start;
            }
            Some(lines)
        };
        self.children.iter().map(with_comment).collect()
    }

    fn code_outside(&self, lines: &[Range<usize>]) -> String {
        let starts = [self.bytes.start].into_iter().chain(lines.iter().map(|it| it.end));
        let ends = lines.iter().map(|it| it.start).chain([self.bytes.end]);
        starts.zip(ends).map(|(start, end)| code(self.tree, start..end)).collect()
    }

    /// The first start of a line at which the gap's code so far equals `wanted`.
    fn line_start_after(&self, wanted: &str) -> Option<usize> {
        let tree = self.tree;
        let Range { start, end } = self.bytes.clone();
        let lines = tree.line_of(start)..=tree.line_of(end) + 1;
        lines.map(|line| tree.line_span(line).start).find(|&position| {
            let is_line_start = position == 0 || tree.source()[..position].ends_with('\n');
            is_line_start
                && code(tree, position..start).is_empty()
                && code(tree, end..position).trim_matches(';').is_empty()
                && code(tree, start..position.min(end)) == wanted
        })
    }
}

/// Advances from the start of a line past the comments that also stood `above` the old code.
fn below_comments(tree: &Tree, start: usize, above: &str) -> usize {
    let mut above = above.lines().skip(1).map(str::trim);
    let lines = tree.source()[start..].split_inclusive('\n');
    let shared = lines.take_while(|it| it.ends_with('\n') && above.any(|old| old == it.trim()));
    let end = start + shared.map(str::len).sum::<usize>();
    if code(tree, start..end).is_empty() { end } else { start }
}

fn span(node: Node) -> Range<usize> {
    if node.parent().is_none() { 0..node.tree().source().len() } else { node.span() }
}

fn is_jump(node: Node) -> bool {
    matches!(node.kind(), Kind::Return | Kind::Throw | Kind::Break | Kind::Continue)
}

fn is_text(node: &Node) -> bool {
    node.kind() == Kind::Literal || node.size() == 1 && node.kind() == Kind::Other
}

fn has_children_in_order(node: Node) -> bool {
    let whole = span(node);
    let ends = [whole.start].into_iter().chain(node.children().map(|it| it.span().end));
    let starts = node.children().map(|it| it.span().start).chain([whole.end]);
    ends.zip(starts).all(|(end, next_start)| end <= next_start)
}

/// The gaps around the anchors. There is one more gap than there are anchors.
fn gaps<'t>(node: Node<'t>, anchors: impl Iterator<Item = Node<'t>>) -> Vec<Gap<'t>> {
    let tree = node.tree();
    let whole = span(node);
    let mut gaps = Vec::new();
    let mut start = whole.start;
    let mut children = node.children();
    let mut previous = None;
    for anchor in anchors {
        let children = children.by_ref().take_while(|&child| child != anchor).collect();
        let neighbours = [previous.replace(anchor), Some(anchor)];
        gaps.push(Gap { tree, bytes: start..anchor.span().start, children, neighbours });
        start = anchor.span().end;
    }
    let neighbours = [previous, None];
    gaps.push(Gap { tree, bytes: start..whole.end, children: children.collect(), neighbours });
    gaps
}

/// The code in a range, without comments and white space. A reversed range yields nothing.
fn code(tree: &Tree, bytes: Range<usize>) -> String {
    if bytes.is_empty() {
        return String::new();
    }
    tree.code_in(bytes).flat_map(str::split_whitespace).collect()
}

/// Compares the code of two gaps, and ignores trailing commas.
fn have_same_code(old: &Gap, new: &Gap) -> bool {
    let [old, new] = [old, new].map(|gap| {
        code(gap.tree, gap.bytes.clone()).replace(",)", ")").replace(",]", "]").replace(",}", "}")
    });
    old == new
}

/// The bytes of the node's lines, if they contain nothing else but a separator and a comment.
pub(super) fn own_lines(node: Node) -> Option<Range<usize>> {
    let tree = node.tree();
    let lines = tree.line_span(node.line()).start..tree.line_span(node.last_line()).end;
    let rest = code(tree, node.span().end..lines.end);
    let is_separated = rest == "," || node.is_statement() && matches!(&*rest, "" | ";");
    let is_annotation = node.kind() == Kind::Annotation && rest.is_empty();
    (starts_line(node) && (is_separated || is_annotation)).then_some(lines)
}

fn indentation_of<'t>(node: Node<'t>) -> &'t str {
    let tree = node.tree();
    indentation(&tree.source()[tree.line_span(node.line())])
}

/// The lines of a node, moved to the indentation `to`.
fn reindent_from(lines: &str, node: Node, to: &str) -> String {
    let mut text = match indentation(lines) == indentation_of(node) {
        true => indent_lines(lines, to),
        false => lines.to_owned(),
    };
    text.extend((!text.ends_with('\n')).then_some('\n'));
    text
}

/// A splice that turns the new gap into the old one, without their common prefix and suffix. `None`
/// if the gaps are equal.
fn splice(statement: NodePair, old: &Gap, new: &Gap) -> Option<Splice> {
    let [from, to] = [statement.old, statement.new].map(indentation_of);
    // Including the line break after both gaps makes an added branch a sequence of whole lines.
    let rest = |gap: &Gap| {
        let rest = &gap.tree.source()[gap.bytes.end..];
        ["\n", "\r\n"].into_iter().find(|line_break| rest.starts_with(line_break))
    };
    let line_break =
        rest(old).filter(|&line_break| rest(new) == Some(line_break)).unwrap_or_default();
    let old_text = reindent(old.text(), from, to) + line_break;
    let new_text = [new.text(), line_break].concat();
    if old_text == new_text {
        return None;
    }
    let [old_tokens, new_tokens] = [&old_text, &new_text].map(|text| tokens(text));
    let head = old_tokens.iter().zip(&new_tokens).take_while(|(old, new)| old == new).count();
    let tails = old_tokens[head..].iter().rev().zip(new_tokens[head..].iter().rev());
    let tail: usize = tails.take_while(|(old, new)| old == new).map(|(it, _)| it.len()).sum();
    let head: usize = old_tokens[..head].iter().map(|it| it.len()).sum();
    Some(Splice {
        new: new.bytes.start + head..new.bytes.start + new_text.len() - tail,
        old: old.bytes.clone(),
        text: old_text[head..old_text.len() - tail].into(),
    })
}
