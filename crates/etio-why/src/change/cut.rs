//! Cuts the difference of two versions of a source file into edits that each leave it well formed.
//!
//! Paired nodes are compared from the root down. What stands between their paired children is a gap.
//! A gap that only gains or loses whole lines gives an edit for each statement or item on them. Any
//! other gap that differs belongs to the one edit of the statement around it.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use etio_syntax::{Diff, Kind, Node, Tree};

use super::children::{Children, Pair, declaration, starts_line};
use super::splice::{Splice, indent_lines, indentation, is_word_character, reindent};

pub(super) struct Cut<'t> {
    pub(super) splices: Vec<Splice>,
    /// The statement that it changes, or the node whose child it adds or removes.
    pub(super) within: Pair<'t>,
    /// The child that was removed, and the one that was added.
    pub(super) removed: Option<Node<'t>>,
    pub(super) added: Option<Node<'t>>,
    /// The bytes of the new text at which statements of the removed child now stand.
    pub(super) moved_to: Vec<usize>,
}

/// One side of a gap.
struct Gap<'t> {
    tree: &'t Tree,
    bytes: Range<usize>,
    children: Vec<Node<'t>>,
    /// The paired children before and after it.
    neighbours: [Option<Node<'t>>; 2],
}

/// The splices for the inside of one statement.
struct Inside<'t> {
    statement: Pair<'t>,
    code: Vec<Splice>,
    /// They take out line breaks, which may be legal only inside the new parentheses.
    layout: Vec<Splice>,
}

struct Cutter<'d, 't> {
    diff: &'d Diff<'t>,
    pending: Vec<Pair<'t>>,
    cuts: Vec<Cut<'t>>,
    /// By the index of the new statement.
    insides: BTreeMap<usize, Inside<'t>>,
}

/// In the order of the new text. Comments, layout and the order of functions give no edit.
pub(super) fn cut<'t>(old: &'t Tree, new: &'t Tree) -> Vec<Cut<'t>> {
    let diff = &Diff::new(old, new);
    let pending = vec![Pair { old: old.root(), new: new.root() }];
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
    // The diff may not pair an item that only changed its place among its siblings.
    let mut added: HashMap<_, Vec<usize>> = HashMap::new();
    let identity =
        |cut: &Cut, child: Node| (cut.within.new.index(), code(child.tree(), child.span()));
    for (cut, child) in cuts.iter().filter_map(|cut| Some((cut, cut.added?))) {
        added.entry(identity(cut, child)).or_default().push(child.span().start);
    }
    for cut in &mut cuts {
        let places = cut.removed.and_then(|child| added.get(&identity(cut, child)));
        cut.moved_to.extend(places.into_iter().flatten());
    }
    cuts.sort_by_key(|cut| (cut.splices[0].new.start, cut.splices[0].old.start));
    cuts
}

impl<'t> Cut<'t> {
    fn new(splices: Vec<Splice>, within: Pair<'t>) -> Self {
        Self { splices, within, removed: None, added: None, moved_to: Vec::new() }
    }
}

impl<'t> Cutter<'_, 't> {
    fn compare(&mut self, pair: Pair<'t>) {
        let Pair { old, new } = pair;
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
        // White space counts inside a string.
        let is_text = old.label() != new.label() && [old, new].iter().any(is_text);
        for (place, (old_gap, new_gap)) in old_gaps.iter().zip(&new_gaps).enumerate() {
            let has_children = !old_gap.children.is_empty() || !new_gap.children.is_empty();
            let differs = match is_text {
                true => old_gap.text() != new_gap.text(),
                false => has_children || !have_same_code(old_gap, new_gap),
            };
            if !differs {
                let mut neighbours = anchors.iter().skip(place.saturating_sub(1)).take(2);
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

    fn inside(&mut self, Pair { old, new }: Pair<'t>) -> &mut Inside<'t> {
        let statement = Pair { old: old.statement(), new: new.statement() };
        let empty = || Inside { statement, code: Vec::new(), layout: Vec::new() };
        self.insides.entry(statement.new.index()).or_insert_with(empty)
    }

    fn replace(&mut self, pair: Pair<'t>, old: &Gap, new: &Gap) {
        let inside = self.inside(pair);
        inside.code.extend(splice(inside.statement, old, new));
    }

    fn note_layout(&mut self, pair: Pair<'t>, old: &Gap, new: &Gap) {
        if new.text().contains('\n') && !old.text().contains('\n') {
            let inside = self.inside(pair);
            inside.layout.extend(splice(inside.statement, old, new));
        }
    }

    /// False if the gap differs in more than whole lines.
    fn cut_lines(
        &mut self,
        pair: Pair<'t>,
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
        let place = match new_lines.first() {
            Some(lines) => Some(lines.start),
            None => {
                let first = new.line_start_after(&code(old.tree, old.bytes.start..old_start));
                let above = old.tree.source().get(old.bytes.start..old_start).unwrap_or_default();
                first.map(|first| below_comments(new.tree, first, above))
            }
        };
        let Some(place) = place else { return false };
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
                let splice = Splice { new: place..place, old: lines, text: text.into_bytes() };
                let is_placed = |it: &Node| it.is_statement() && it.kind() != Kind::Other;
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
                Some(old) => self.pending.push(Pair { old, new: child }),
                None => {
                    let splice = Splice { new: lines, old: old_start..old_start, text: Vec::new() };
                    additions.push(Cut { added: Some(child), ..Cut::new(vec![splice], pair) });
                }
            }
        }
        // One statement in the place of another is one edit, and a block must not be left empty.
        // A jump that came back alone would only keep the new statements from running.
        let jumps = removals.last().and_then(|it| it.removed).is_some_and(is_jump);
        let is_replaced =
            children.anchors.is_empty() || jumps || (removals.len(), additions.len()) == (1, 1);
        if is_replaced
            && let Some((removal, addition)) = removals.last_mut().zip(additions.first())
            && addition.splices[0].new.start == place
            && addition.added.and_then(declaration).is_none()
        {
            removal.splices[0].new = addition.splices[0].new.clone();
            removal.added = addition.added;
            let mut replaced = additions.drain(..if jumps { additions.len() } else { 1 });
            removal.splices[0].new.end =
                replaced.next_back().map_or(place, |it| it.splices[0].new.end);
        }
        self.cuts.extend(removals.into_iter().chain(additions));
        true
    }
}

impl Gap<'_> {
    fn text(&self) -> &str {
        &self.tree.source()[self.bytes.clone()]
    }

    /// `None` unless each child has lines of its own. A declaration takes its comment along, unless
    /// the `other` side of the gap has that too.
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

    /// The first start of a line before which the gap has just this code.
    fn line_start_after(&self, wanted: &str) -> Option<usize> {
        let (tree, Range { start, end }) = (self.tree, self.bytes.clone());
        let lines = tree.line_of(start)..=tree.line_of(end) + 1;
        lines.map(|line| tree.line_span(line).start).find(|&place| {
            let is_line_start = place == 0 || tree.source()[..place].ends_with('\n');
            is_line_start
                && code(tree, place..start).is_empty()
                && code(tree, end..place).trim_matches(';').is_empty()
                && code(tree, start..place.min(end)) == wanted
        })
    }
}

/// From the start of a line, past those without code that also stood `above` the old code.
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

/// One more than there are anchors.
fn gaps<'t>(node: Node<'t>, anchors: impl Iterator<Item = Node<'t>>) -> Vec<Gap<'t>> {
    let (tree, whole) = (node.tree(), span(node));
    let (mut gaps, mut start, mut children) = (Vec::new(), whole.start, node.children());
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

/// Without comments and white space. A range that ends before its start has none.
fn code(tree: &Tree, bytes: Range<usize>) -> String {
    if bytes.is_empty() {
        return String::new();
    }
    tree.code_in(bytes).flat_map(str::split_whitespace).collect()
}

/// But for a comma before a closing bracket.
fn have_same_code(old: &Gap, new: &Gap) -> bool {
    let [old, new] = [old, new].map(|gap| {
        code(gap.tree, gap.bytes.clone()).replace(",)", ")").replace(",]", "]").replace(",}", "}")
    });
    old == new
}

/// The bytes of its lines, if nothing else stands on them but a separator and a comment.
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

/// The lines of a node, as they stand at another indentation.
fn reindent_from(lines: &str, node: Node, to: &str) -> String {
    let mut text = match indentation(lines) == indentation_of(node) {
        true => indent_lines(lines, to),
        false => lines.to_owned(),
    };
    text.extend((!text.ends_with('\n')).then_some('\n'));
    text
}

/// It leaves out the words that both sides begin and end with. `None` if nothing else is left.
fn splice(statement: Pair, old: &Gap, new: &Gap) -> Option<Splice> {
    let [from, to] = [statement.old, statement.new].map(indentation_of);
    // With the line break that follows both, a branch that was added is a run of whole lines.
    let rest = |gap: &Gap| {
        let rest = &gap.tree.source()[gap.bytes.end..];
        ["\n", "\r\n"].into_iter().find(|ending| rest.starts_with(ending))
    };
    let ending = rest(old).filter(|&ending| rest(new) == Some(ending)).unwrap_or_default();
    let old_text = reindent(old.text(), from, to) + ending;
    let new_text = [new.text(), ending].concat();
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

/// Words, and each other character by itself.
pub(super) fn tokens(mut text: &str) -> Vec<&str> {
    let mut tokens = Vec::new();
    while let Some(first) = text.chars().next() {
        let word = text.find(|it| !is_word_character(it)).unwrap_or(text.len());
        let (token, rest) = text.split_at(word.max(first.len_utf8()));
        tokens.push(token);
        text = rest;
    }
    tokens
}
