//! Rules for changed conditions.

use etio_syntax::{Kind, Node, Role};
use rustc_hash::FxHashMap;

use super::replacement::each_replacement;
use crate::edit_analysis::else_if;
use crate::edit_analysis::nodes::{
    MAX_NODES, MIN_SIMILARITY, enclosing_expressions, has_same_child, similarity,
};
use crate::edit_analysis::terms::{Term, is_logic};
use crate::{FileDiff, Match};

fn is_condition(node: Node<'_>) -> bool {
    is_logic(node) || node.role() == Role::Condition
}

/// Whether two operations differ in their operator at most, as `a ?? b` and `a || b` do.
fn has_same_operands(a: Node<'_>, b: Node<'_>) -> bool {
    [a, b].iter().all(|it| it.kind() == Kind::BinaryOperator)
        && a.children().map(Node::fingerprint).eq(b.children().map(Node::fingerprint))
}

/// The terms that a whole condition kept, gained and lost.
struct TermChanges<'t> {
    kept: usize,
    added: Vec<Term<'t>>,
    removed: Vec<Term<'t>>,
}

impl<'t> TermChanges<'t> {
    fn of(file: &FileDiff<'t>, old: Node<'t>, new: Node<'t>) -> Option<Self> {
        let is_part = enclosing_expressions(new).skip(1).any(is_condition);
        if !is_condition(old) && !is_condition(new) || is_part {
            return None;
        }
        let [removed, added] = [old, new].map(|root| Term::whole(root).split());
        let mut changes = Self { kept: 0, added, removed };
        changes.drop_equal_terms();
        if changes.added.len() * changes.removed.len() <= MAX_NODES {
            changes.drop_extracted_terms(file);
        }
        Some(changes)
    }

    fn drop_equal_terms(&mut self) {
        let mut unmatched: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for term in self.removed.drain(..) {
            unmatched.entry(term.key()).or_default().push(term);
        }
        let before = self.added.len();
        self.added.retain(|term| unmatched.get_mut(&term.key()).and_then(Vec::pop).is_none());
        self.kept += before - self.added.len();
        self.removed.extend(unmatched.into_values().flatten());
        self.removed.sort_by_key(|term| term.node.index());
    }

    /// A term also counts as kept if it, or a part of it, only moved into or out of a variable.
    fn drop_extracted_terms(&mut self, file: &FileDiff<'t>) {
        if self.removed.is_empty() || self.added.is_empty() {
            return;
        }
        let extractions = file.extractions();
        for terms in [&mut self.removed, &mut self.added] {
            let inlined = terms.iter().flat_map(|&term| {
                let value =
                    extractions.value_of(file, term.node).filter(|it| it.size() <= MAX_NODES);
                Term { node: value.unwrap_or(term.node), ..term }.split()
            });
            *terms = inlined.collect();
        }
        self.drop_equal_terms();
        self.removed.retain(|old| {
            let same = self.added.iter().position(|new| {
                old.is_negated == new.is_negated
                    && extractions.is_same_inlined(file, old.node, new.node)
            });
            self.kept += usize::from(same.is_some());
            same.map(|at| self.added.remove(at)).is_none()
        });
    }

    /// Whether an old term is still there with other operands. A term that got smaller does not
    /// count, because it was split, as `a * b == 0` is into `a == 0 || b == 0`.
    fn edits_a_term(&self) -> bool {
        let is_edited = |old: &Term<'t>, new: &Term<'t>| {
            (old.is_negated, old.node.label()) == (new.is_negated, new.node.label())
                && old.node.size() <= new.node.size()
                && similarity((old.node, new.node)) >= MIN_SIMILARITY
        };
        let pairs =
            self.removed.iter().flat_map(|old| self.added.iter().map(move |new| (old, new)));
        pairs.take(MAX_NODES).any(|(old, new)| is_edited(old, new))
    }

    /// Whether each changed term still calls the same function, only with other arguments.
    fn is_in_arguments_only(&self) -> bool {
        let is_same_callee = |(old, new): (&Term, &Term)| {
            old.is_negated == new.is_negated
                && [old, new].iter().all(|term| term.node.kind() == Kind::Invocation)
                && old.node.label() == new.node.label()
                && has_same_child(old.node, new.node, Role::Target)
        };
        !self.added.is_empty()
            && self.added.len() == self.removed.len()
            && self.removed.iter().zip(&self.added).all(is_same_callee)
    }
}

/// Whether the old condition moved to a new `else if` right after the `if` that it was in.
fn moved_to_else_if<'t>(file: &FileDiff<'t>, old: Node<'t>, new: Node<'t>) -> bool {
    let next = new.parent().and_then(|it| else_if(it.child(Role::Else)?));
    let condition = next.filter(|&it| !file.is_kept(it)).and_then(|it| it.child(Role::Condition));
    condition.is_some_and(|it| it.same_code(old))
}

pub(super) fn extended<'t>(files: &'t [FileDiff<'t>]) -> Vec<Match<'t>> {
    each_replacement(files, |file, old, new| {
        TermChanges::of(file, old, new).is_some_and(|it| {
            it.added.len() > it.removed.len()
                && (it.kept > 0 || is_condition(old) && it.edits_a_term())
        })
    })
}

pub(super) fn reduced<'t>(files: &'t [FileDiff<'t>]) -> Vec<Match<'t>> {
    each_replacement(files, |file, old, new| {
        TermChanges::of(file, old, new)
            .is_some_and(|it| it.kept > 0 && it.removed.len() > it.added.len())
    })
}

pub(super) fn changed<'t>(files: &'t [FileDiff<'t>]) -> Vec<Match<'t>> {
    each_replacement(files, |file, old, new| {
        let Some(terms) = TermChanges::of(file, old, new) else { return false };
        let extractions = file.extractions();
        terms.added.is_empty() == terms.removed.is_empty()
            && (is_condition(old) || has_same_operands(old, new))
            && [old, new].iter().all(|it| it.kind() != Kind::Conditional)
            && !terms.is_in_arguments_only()
            && !moved_to_else_if(file, old, new)
            && !extractions.is_extracted(file, (old, new))
            && !extractions.is_same_inlined(file, old, new)
    })
}
