//! Guesses at reverts that are smaller than whole statements, or that lie inside new code.

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;

use etio_syntax::{Kind, Node, Tree};

use super::children::declaration;
use super::cut::{cut, own_lines};
use super::file::FileEdit;
use super::moved_lines::MovedLines;
use super::names::Side;
use super::renames::Renames;
use super::revert::Revert;
use super::splice::{self, Splice, has_word, words};
use super::{Edits, RankedChange};
use crate::history::Reach;

/// Only the most suspect guesses are worth a parse each.
const MAX_GUESSES: usize = 40;
/// A new statement to leave out, against a line of the same suspicion that has an older version.
const LEFT_OUT: f64 = 0.5;
/// The same again if the change also removes such a line, and so may only have moved it.
const MOVED: f64 = 0.5;
/// Likewise for an edit that is thought to need others, and for one expression of several.
const HAS_NEEDS: f64 = 0.6;
const PART: f64 = 0.7;
/// Likewise for older code that has none, one or both of its neighbours around it again.
const OLDER_CODE: [f64; 3] = [0.8, 1.0, 3.0];
/// A guess within a revert that passes, against one elsewhere.
const KNOWN: f64 = 2.0;

struct Guess {
    file: usize,
    splices: Vec<Splice>,
    weight: f64,
    /// It is an edit or a part of one, and so may need what that needs.
    is_edit: bool,
}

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

    /// Single edits anywhere in the code that the test ran, the likeliest first. Those on the failure's
    /// stack lead, and those in a revert which is `known` to pass are likelier than the rest.
    pub(crate) fn single_edits(&self, known: Option<&Revert>) -> Vec<Revert> {
        let change = &*self.change;
        let renames = Renames::of(&change.files, &change.edits);
        let is_known = |file: usize, splice: &Splice| {
            let edits = known.iter().flat_map(|it| &it.edits).filter(|it| it.file == file);
            edits.flat_map(|it| &it.splices).any(|it| it.touches(splice))
        };
        let removed = change.edits.iter().flat_map(|edit| &edit.names.old.definitions);
        let gone =
            HashSet::<&str>::from_iter(removed.filter(|it| it.is_only_here).map(|it| &*it.name));
        let restores_lost_name = |file: usize, splice: &Splice| {
            let is_lost =
                |name| gone.contains(name) && !change.files[file].new_words.contains(name);
            words(&String::from_utf8_lossy(&splice.text)).any(is_lost)
        };
        let mut guesses = Vec::new();
        for Guess { file, splices, weight, is_edit } in
            self.edits_alone().chain(self.inside_new_code())
        {
            let renamed =
                splices.iter().filter_map(|it| renames.apply(it, file, &change.files[file]));
            let splices = Vec::from_iter(renamed);
            let (reach, suspicion) = self.rank(file, &splices, &(0..0));
            if reach != Reach::Unreached
                && !splices.is_empty()
                && !splices.iter().any(|it| restores_lost_name(file, it))
                && (!is_edit || self.stands_alone(file, &splices))
            {
                let is_known = splices.iter().any(|splice| is_known(file, splice));
                let suspicion = suspicion * weight * if is_known { KNOWN } else { 1.0 };
                let is_on_stack = splices.iter().any(|it| self.is_on_stack(file, it));
                guesses.push((is_on_stack, suspicion, file, splices));
            }
        }
        guesses.sort_by(|a, b| b.0.cmp(&a.0).then(b.1.total_cmp(&a.1)));
        // Old code seldom compiles amid new, and a few such trials end the search. So those take turns
        // with the guesses that only remove code.
        if self.graph().is_compiled {
            let mut counts = [0, 0];
            guesses.sort_by_cached_key(|(.., splices)| {
                let restores = splices.iter().any(|it| !it.text.is_empty());
                counts[usize::from(restores)] += 1;
                (counts[usize::from(restores)], restores)
            });
        }
        guesses.truncate(MAX_GUESSES);
        let revert =
            |(_, _, file, splices)| Revert::of_splices(file, self.by_syntax(file, splices));
        guesses.into_iter().map(revert).collect()
    }

    /// Each edit without those that it is thought to need, and each of its expressions.
    fn edits_alone(&self) -> impl Iterator<Item = Guess> {
        let edits = self.change.edits.iter().zip(&self.graph().edits);
        // Half of a move would lose the code, or have it twice.
        let is_move = |edit: &FileEdit| edit.is_one_sided && !edit.moved_to.is_empty();
        let edits = edits.filter(move |(edit, ranked)| {
            let mut needed = ranked.needs.iter().map(|&other| &self.change.edits[other]);
            ranked.may_matter && !is_move(edit) && !(edit.is_one_sided && needed.any(is_move))
        });
        edits.flat_map(|(edit, ranked)| {
            let weight = if ranked.needs.is_empty() { 1.0 } else { HAS_NEEDS };
            let whole =
                Guess { file: edit.file, splices: edit.splices.clone(), weight, is_edit: true };
            let parts = edit.splices.iter().filter(|_| edit.splices.len() > 1);
            let part = |it: &Splice| Guess {
                file: edit.file,
                splices: vec![it.clone()],
                weight: PART,
                is_edit: true,
            };
            [whole].into_iter().chain(parts.map(part))
        })
    }

    /// Where code is new as a whole, these give a line its older version, bring back a lost one, or
    /// leave a statement out.
    fn inside_new_code(&self) -> Vec<Guess> {
        let change = &*self.change;
        let source = change.parsed.iter().filter(|&&file| change.files[file].tree.is_some());
        let moved = MovedLines::of(source.map(|&file| (file, &change.diff.patches()[file])));
        let mut new_code: BTreeMap<usize, Vec<Range<usize>>> = BTreeMap::new();
        for edit in &change.edits {
            let whole = 0..change.files[edit.file].new.len();
            let added = new_code.entry(edit.file).or_default();
            added.extend(edit.splices.iter().map(|splice| splice.new.clone()));
            added.extend((edit.splices.is_empty() && edit.is_one_sided).then_some(whole));
        }
        let has_run = |file: usize, bytes: Range<usize>| {
            let whole = [Splice { new: bytes, old: 0..0, text: Vec::new() }];
            self.reach(file, &whole) != Reach::Unreached
        };
        let is_new_code = |file: usize, line: &Range<usize>| {
            let overlaps = |bytes: &Range<usize>| bytes.start < line.end && line.start < bytes.end;
            let has_code = |tree: &Tree| tree.has_code(tree.line_of(line.start));
            new_code.get(&file).is_some_and(|added| added.iter().any(overlaps))
                && change.files[file].tree.as_ref().is_some_and(has_code)
                && has_run(file, line.clone())
        };
        let guess =
            |file, splice, weight| Guess { file, splices: vec![splice], weight, is_edit: false };
        let older = moved.older_versions(is_new_code).into_iter().chain(moved.lost_lines());
        let mut guesses = Vec::from_iter(
            older.map(|it| guess(it.file, it.splice, OLDER_CODE[it.same_neighbours])),
        );
        for (&file, added) in &new_code {
            let Some(tree) = &change.files[file].tree else { continue };
            let statements = added.iter().flat_map(|bytes| statements_in(tree, bytes));
            // The tree diff may take a new statement for an edit of a like one.
            let on_stack = self.statements_on_stack(file, tree);
            let statements =
                statements.chain(on_stack.filter(|it| moved.adds(file, it.span(), it.text())));
            let is_old = |line: &str| has_word(line) && moved.is_moved(line);
            guesses.extend(statements.filter(|&it| may_be_left_out(it)).filter_map(|it| {
                let weight =
                    if it.text().lines().any(is_old) { LEFT_OUT * MOVED } else { LEFT_OUT };
                Some(guess(file, left_out(it)?, weight))
            }));
        }
        guesses
    }

    /// They bring back no name whose definition is gone, and take out no definition that is in use.
    fn stands_alone(&self, file: usize, splices: &[Splice]) -> bool {
        let change = &*self.change;
        let own = change.edits.iter().zip(&self.graph().edits).filter(|(edit, _)| {
            edit.file == file && edit.splices.iter().any(|a| splices.iter().any(|b| a.touches(b)))
        });
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned() + " ";
        let restored = String::from_iter(splices.iter().map(|it| text(&it.text)));
        let taken = String::from_iter(
            splices.iter().map(|it| text(&change.files[file].new[it.new.clone()])),
        );
        let [restored, taken] =
            [&restored, &taken].map(|text| HashSet::<&str>::from_iter(words(text)));
        let defines = |side: &Side, names: &HashSet<&str>| {
            side.definitions.iter().any(|it| it.is_only_here && names.contains(&*it.name))
        };
        own.into_iter().all(|(edit, ranked)| {
            let mut needed = ranked.needs.iter().map(|&other| &change.edits[other].names.old);
            ranked.needs.is_empty()
                || !defines(&edit.names.new, &(&taken - &restored))
                    && !needed.any(|side| defines(side, &restored))
        })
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

/// Its block can do without it, it neither ends a function nor passes an error on, and nothing
/// after it uses a name that it defines.
fn may_be_left_out(statement: Node) -> bool {
    let Some(block) = statement.parent() else { return false };
    let function = statement.ancestors().find(|it| it.is_function());
    let is_result = function.is_some()
        && block.parent() == function
        && block.children().last() == Some(statement);
    let defines = |node: Node| match node.kind() {
        Kind::LocalVariable => node == statement,
        Kind::VariableWrite if node.statement() == statement => function.is_none_or(|function| {
            let mut namesakes = function.subtree().filter(|it| it.label() == node.label());
            namesakes.next() == Some(node)
        }),
        _ => false,
    };
    // A statement with only one branch is left out whole.
    let mut branches = block.parent().into_iter().flat_map(Node::children);
    let may_be_empty = block.kind() == Kind::Block
        && block.text().starts_with('{')
        && branches.any(|it| it != block && matches!(it.kind(), Kind::Block | Kind::If));
    (may_be_empty || block.children().filter(|it| it.is_statement()).nth(1).is_some())
        && declaration(statement).is_none()
        && !(is_result && statement.kind() == Kind::Return)
        && !(statement.kind() == Kind::Throw
            && block.upwards().take(2).any(|it| it.kind() == Kind::Catch))
        && !statement.subtree().any(defines)
}

fn left_out(statement: Node) -> Option<Splice> {
    Some(Splice { new: own_lines(statement)?, old: 0..0, text: Vec::new() })
}
