//! Guesses at reverts that are smaller than whole statements, or that lie inside new code.

use std::ops::Range;

use etio_syntax::{Kind, Node, Tree};

use super::children::declaration;
use super::cut::{cut, own_lines};
use super::moved_lines::MovedLines;
use super::revert::Revert;
use super::splice::{self, Splice};
use super::{Edits, RankedChange};
use crate::history::Reach;

/// Of a change with more files, the moved lines are those of the first so many that are source.
const MAX_FILES: usize = 100;
/// Only the most suspect guesses are worth a parse each.
const MAX_GUESSES: usize = 40;
/// A new statement to leave out, against a line of the same suspicion that has an older version.
const LEFT_OUT: f64 = 0.5;

impl RankedChange<'_> {
    /// The same revert with only a part of one edit: some of its expressions, or one of the
    /// statements inside what it added.
    pub(crate) fn parts_of(&self, revert: &Revert) -> Vec<Revert> {
        let mut guesses = Vec::new();
        for (place, edit) in revert.edits.iter().enumerate() {
            let Some(tree) = &self.change.files[edit.file].tree else { continue };
            let mut parts = match &*edit.splices {
                [one] => inner_statements(tree, &one.new).map(|it| vec![it]).collect(),
                many => Vec::from_iter(many.iter().map(|one| vec![one.clone()])),
            };
            parts.retain(|part| self.reach(edit.file, part) != Reach::Unreached);
            let suspicion = |part: &[Splice]| self.rank(edit.file, part, &(0..0)).1;
            parts.sort_by(|a, b| suspicion(b).total_cmp(&suspicion(a)));
            if edit.splices.len() > 2 {
                let all_but = |it| [&edit.splices[..it], &edit.splices[it + 1..]].concat();
                parts.extend((0..edit.splices.len()).rev().map(all_but));
            }
            guesses.extend(parts.into_iter().map(|part| revert.replacing(place, part)));
        }
        guesses
    }

    /// Single edits anywhere in the code that the test ran, the likeliest first. Where code is new as
    /// a whole, they give a line its older version, bring back a lost one, or leave a statement out.
    pub(crate) fn single_edits(&self) -> Vec<Revert> {
        let (change, graph) = (&*self.change, self.graph());
        let patches = change.diff.patches().iter().enumerate();
        let source = patches.filter(|(file, _)| change.files[*file].tree.is_some());
        let moved = MovedLines::of(source.take(MAX_FILES));

        let mut guesses: Vec<(f64, usize, Vec<Splice>)> = Vec::new();
        // Each with its file.
        let mut new_code: Vec<(usize, Range<usize>)> = Vec::new();
        for (edit, ranked) in change.edits.iter().zip(&graph.edits) {
            if ranked.may_matter && ranked.needs.is_empty() && !edit.splices.is_empty() {
                guesses.push((ranked.suspicion, edit.file, edit.splices.clone()));
            }
            let whole = 0..change.files[edit.file].new.len();
            let added = edit.splices.iter().map(|splice| splice.new.clone());
            let added =
                added.chain((edit.splices.is_empty() && edit.is_one_sided).then_some(whole));
            new_code.extend(added.map(|bytes| (edit.file, bytes)));
        }
        let mut add = |file: usize, splice: Splice, weight: f64| {
            let splices = vec![splice];
            let (reach, suspicion) = self.rank(file, &splices, &(0..0));
            guesses.extend((reach != Reach::Unreached).then_some((
                suspicion * weight,
                file,
                splices,
            )));
        };
        let is_new_code = |file: usize, line: &Range<usize>| {
            let holds = |bytes: &Range<usize>| bytes.start <= line.start && line.end <= bytes.end;
            let has_code = |tree: &Tree| tree.has_code(tree.line_of(line.start));
            let whole = [Splice { new: line.clone(), old: 0..0, text: Vec::new() }];
            new_code.iter().any(|it| it.0 == file && holds(&it.1))
                && change.files[file].tree.as_ref().is_some_and(has_code)
                && self.reach(file, &whole) != Reach::Unreached
        };
        for (file, splice) in
            moved.older_versions(is_new_code).into_iter().chain(moved.lost_lines())
        {
            add(file, splice, 1.0);
        }
        for (file, bytes) in &new_code {
            let Some(tree) = &change.files[*file].tree else { continue };
            let statements = statements_in(tree, bytes).filter(|&it| may_be_left_out(it));
            let new = statements.filter(|it| it.text().lines().all(|line| !moved.is_moved(line)));
            new.filter_map(left_out).for_each(|splice| add(*file, splice, LEFT_OUT));
        }
        guesses.sort_by(|a, b| b.0.total_cmp(&a.0));
        guesses.truncate(MAX_GUESSES);
        let revert = |(_, file, splices)| Revert::of_splices(file, self.by_syntax(file, splices));
        guesses.into_iter().map(revert).collect()
    }

    fn reach(&self, file: usize, splices: &[Splice]) -> Reach {
        self.rank(file, splices, &(0..0)).0
    }

    /// Splices with the same effect that only take in the expressions which differ.
    fn by_syntax(&self, file: usize, splices: Vec<Splice>) -> Vec<Splice> {
        let file = &self.change.files[file];
        let text = splice::apply(&file.new, 0..file.new.len(), &splice::in_order(&splices));
        let Some((tree, text)) = file.tree.as_ref().zip(text) else { return splices };
        let older = tree.revise(String::from_utf8_lossy(&text));
        match &*cut(&older, tree) {
            [one] if older.warning().is_none() => one.splices.clone(),
            _ => splices,
        }
    }
}

fn statements_in<'t>(tree: &'t Tree, bytes: &Range<usize>) -> impl Iterator<Item = Node<'t>> {
    let Range { start, end } = *bytes;
    let overlaps = move |node: Node| node.span().start < end && start < node.span().end;
    let is_inside = move |node: &Node| start <= node.span().start && node.span().end <= end;
    tree.root().walk(overlaps).filter(move |node| node.is_statement() && is_inside(node))
}

/// Those that may be left out of some added bytes, and that lie in no other such.
fn inner_statements(tree: &Tree, bytes: &Range<usize>) -> impl Iterator<Item = Splice> {
    let mut end = 0;
    let statements = statements_in(tree, bytes).filter(|&it| may_be_left_out(it));
    let inner = statements.filter_map(left_out).filter(|it| it.new != *bytes);
    inner.filter(move |splice| {
        let is_outermost = splice.new.start >= end;
        end = end.max(splice.new.end);
        is_outermost
    })
}

/// Its block is not empty without it, it does not end a function, and nothing after it uses a name
/// that it defines.
fn may_be_left_out(statement: Node) -> bool {
    let Some(block) = statement.parent() else { return false };
    let function = statement.ancestors().find(|it| it.is_function());
    let is_result = block.parent() == function && block.children().last() == Some(statement);
    let defines = |node: Node| match node.kind() {
        Kind::LocalVariable => node == statement,
        Kind::VariableWrite if node.statement() == statement => function.is_none_or(|function| {
            let mut namesakes = function.subtree().filter(|it| it.label() == node.label());
            namesakes.next() == Some(node)
        }),
        _ => false,
    };
    block.children().filter(|it| it.is_statement()).count() > 1
        && declaration(statement).is_none()
        && !(is_result && statement.kind() == Kind::Return)
        && !statement.subtree().any(defines)
}

fn left_out(statement: Node) -> Option<Splice> {
    Some(Splice { new: own_lines(statement)?, old: 0..0, text: Vec::new() })
}
