//! Classifies the branches that were added or removed, whether of an `if`, a `switch` or a
//! conditional expression.
//!
//! Context is code that is unchanged and keeps its order. A new branch that contains context wraps
//! that code, and a deleted one unwraps it. Any other branch was simply added or removed.

use etio_syntax::{Kind, Node, Role};
use rustc_hash::FxHashSet;

use super::alignment::Alignment;
use super::extraction::Extractions;
use super::nodes::{Exit, MAX_NODES, enclosing_declaration, enclosing_expressions};
use super::rematching::rematched_choices;
use crate::file_edits::{Action, FileEdits, Operation, Pair};

/// The kinds of added and removed branches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum BranchChange {
    AddedReturning,
    AddedThrowing,
    AddedOther,
    Removed,
    WrapsInIf,
    WrapsInIfElse,
    WrapsInElse,
    Unwraps,
}

impl BranchChange {
    fn added(exit: Exit) -> Self {
        match exit {
            Exit::Return => Self::AddedReturning,
            Exit::Throw => Self::AddedThrowing,
            Exit::None => Self::AddedOther,
        }
    }

    /// Returns the rest of a sentence that starts with "this branch".
    pub(crate) fn describe(self) -> &'static str {
        match self {
            Self::AddedReturning => "is new, and returns",
            Self::AddedThrowing => "is new, and throws",
            Self::AddedOther => "is new, and neither returns nor throws",
            Self::Removed => "is gone, with all that it held",
            Self::WrapsInIf => "is a new if around old statements",
            Self::WrapsInIfElse => "is part of a new choice around old code",
            Self::WrapsInElse => "is a new else around old statements",
            Self::Unwraps => "is gone, but code that it held stays",
        }
    }
}

/// Classifies the deleted branches in the old tree's order, and then the inserted ones.
pub(crate) fn branch_changes<'t>(
    file: &FileEdits<'t>,
    alignment: &Alignment<'t>,
    extractions: &Extractions<'t>,
    replacements: &[Pair<'t>],
) -> Vec<(BranchChange, Operation<'t>)> {
    let rematched = rematched_choices(file);
    let classifier = Classifier { file, alignment, extractions, replacements, rematched };
    let mut found = Vec::new();
    for (nodes, action) in file.touched().iter().zip([Action::Delete, Action::Insert]) {
        for &node in nodes.iter().filter(|&&node| classifier.is_unpaired_branch(node)) {
            let changes = match action {
                Action::Delete => Vec::from_iter(classifier.removal(node)),
                _ => classifier.addition(node),
            };
            found.extend(changes.into_iter().map(|change| (change, Operation { action, node })));
        }
    }
    found
}

struct Classifier<'f, 't> {
    file: &'f FileEdits<'t>,
    alignment: &'f Alignment<'t>,
    extractions: &'f Extractions<'t>,
    replacements: &'f [Pair<'t>],
    rematched: FxHashSet<Node<'t>>,
}

impl<'t> Classifier<'_, 't> {
    fn is_unpaired(&self, node: Node<'t>) -> bool {
        self.alignment.is_unpaired(self.file, node) && !self.rematched.contains(&node)
    }

    /// An `else` or a case counts separately only if its `if` or `switch` is in both versions.
    fn is_unpaired_branch(&self, node: Node<'t>) -> bool {
        let has_paired_parent = || node.parent().is_some_and(|it| !self.is_unpaired(it));
        let is_branch = match node.kind() {
            Kind::If | Kind::Switch | Kind::Conditional => true,
            Kind::Case => has_paired_parent(),
            Kind::Block => {
                node.role() == Role::Else && else_if(node).is_none() && has_paired_parent()
            }
            _ => false,
        };
        is_branch && self.is_unpaired(node)
    }

    fn addition(&self, node: Node<'t>) -> Vec<BranchChange> {
        match node.kind() {
            Kind::If => self.added_if(node),
            Kind::Conditional if self.holds_old_value(node) => vec![BranchChange::WrapsInIfElse],
            Kind::Conditional if node.statement().kind() == Kind::Return => Vec::new(),
            Kind::Conditional => vec![BranchChange::AddedOther],
            Kind::Switch => added_together(node.children().filter(|it| it.kind() == Kind::Case)),
            Kind::Case => {
                // A new label on old statements does not count as adding a `return` that was
                // already among them.
                let is_new_exit = Exit::statement_of(node).is_some_and(|it| !self.file.is_kept(it));
                vec![BranchChange::added(if is_new_exit { Exit::of(node) } else { Exit::None })]
            }
            _ if self.holds_context(node) => vec![BranchChange::WrapsInElse],
            _ => added_together([node]),
        }
    }

    fn added_if(&self, node: Node<'t>) -> Vec<BranchChange> {
        let then = node.child(Role::Then);
        let otherwise = node.child(Role::Else);
        let holds_context = |branch: Option<_>| branch.is_some_and(|it| self.holds_context(it));
        if holds_context(then) {
            let has_new_else = node.parent().is_some_and(|it| self.is_unpaired(it));
            let is_alternative = otherwise.is_some() || has_new_else && is_else_if(node);
            return vec![if is_alternative {
                BranchChange::WrapsInIfElse
            } else {
                BranchChange::WrapsInIf
            }];
        }
        if !holds_context(otherwise) {
            return added_together(
                then.into_iter().chain(otherwise.filter(|&it| else_if(it).is_none())),
            );
        }
        // In the middle of a chain of `else if`, the later branches were alternatives already.
        if is_else_if(node) { added_together(then) } else { vec![BranchChange::WrapsInIfElse] }
    }

    fn removal(&self, node: Node<'t>) -> Option<BranchChange> {
        if enclosing_declaration(node).is_some_and(|it| !self.file.is_kept(it)) {
            return None;
        }
        let keeps_code = match node.kind() {
            Kind::If => {
                let is_chained = |it| is_else_if(node) || else_if(it).is_some();
                let otherwise = node.child(Role::Else).filter(|&it| !is_chained(it));
                node.child(Role::Then).into_iter().chain(otherwise).any(|it| self.holds_context(it))
            }
            Kind::Conditional if self.holds_old_value(node) => true,
            Kind::Conditional if !self.file.is_kept(node.statement()) => return None,
            Kind::Conditional | Kind::Case => false,
            _ => self.holds_context(node),
        };
        Some(if keeps_code { BranchChange::Unwraps } else { BranchChange::Removed })
    }

    fn holds_context(&self, branch: Node<'t>) -> bool {
        !self.alignment.context_in(self.file, branch).is_empty()
    }

    /// Whether one of a conditional expression's values stands alone in the other version.
    fn holds_old_value(&self, conditional: Node<'t>) -> bool {
        let file = self.file;
        let values = conditional.children().filter(|it| it.role() != Role::Condition);
        let is_kept = |value: Node<'t>| {
            // A single name or literal may be paired by coincidence, so its role must match too.
            let is_in_same_place = |partner: Node| {
                enclosing_expressions(conditional).take(2).any(|it| it.role() == partner.role())
            };
            file.diff.partner(value).is_some_and(|it| value.size() > 1 || is_in_same_place(it))
        };
        let is_extracted = |&(old, new): &(Node<'t>, Node<'t>)| {
            values.clone().any(|value| value.same_code(old))
                && self.extractions.value_of(file, new) == Some(conditional)
        };
        let is_assigned = matches!(conditional.role(), Role::DefaultExpression | Role::Assignment);
        values.clone().any(is_kept)
            || is_assigned && self.replacements.iter().take(MAX_NODES).any(is_extracted)
    }
}

/// Classifies the new branches of one statement together. If any returns or throws, only those
/// count.
fn added_together<'t>(branches: impl IntoIterator<Item = Node<'t>>) -> Vec<BranchChange> {
    let exits: Vec<_> = branches.into_iter().map(Exit::of).collect();
    let leaving = [Exit::Return, Exit::Throw].into_iter().filter(|exit| exits.contains(exit));
    let changes: Vec<_> = leaving.map(BranchChange::added).collect();
    if changes.is_empty() { vec![BranchChange::AddedOther] } else { changes }
}

/// The `if` of an `else if`. The tree has the same shape for `else { if ... }`, so the text
/// decides.
pub(crate) fn else_if(otherwise: Node<'_>) -> Option<Node<'_>> {
    let inner = otherwise.children().next()?;
    if inner.kind() != Kind::If || inner.size() + 1 != otherwise.size() {
        return None;
    }
    let start = otherwise.parent()?.child(Role::Then)?.span().end;
    let mut between = inner.tree().code_in(start.min(inner.span().start)..inner.span().start);
    between.all(|code| !code.contains(['{', ':'])).then_some(inner)
}

fn is_else_if(node: Node<'_>) -> bool {
    node.parent().is_some_and(|block| block.role() == Role::Else && else_if(block).is_some())
}
