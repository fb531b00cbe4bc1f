//! Predicates and measures on single nodes, or pairs of them, that several analyses and rules use.

use etio_syntax::{Kind, Node, Role};
use rustc_hash::FxHashSet;

use crate::file_edits::{FileEdits, Pair};

/// Only this many nodes of long code are examined.
pub(crate) const MAX_NODES: usize = 200;
/// The maximum number of ancestors that a rule examines.
pub(crate) const MAX_DEPTH: usize = 50;
/// A condition counts as an edited form of another if their similarity is at least this.
pub(crate) const MIN_SIMILARITY: f32 = 0.5;

/// How a branch leaves its function. Only the branch's direct statements count, not nested ones.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Exit {
    Return,
    Throw,
    None,
}

impl Exit {
    pub(crate) fn of(branch: Node<'_>) -> Self {
        Self::statement_of(branch).map_or(Self::None, |exit| match exit.kind() {
            Kind::Return => Self::Return,
            _ => Self::Throw,
        })
    }

    pub(crate) fn statement_of(branch: Node<'_>) -> Option<Node<'_>> {
        let mut statements = branch.walk(|it| it.kind() == Kind::Block);
        statements.find(|it| matches!(it.kind(), Kind::Return | Kind::Throw))
    }
}

/// Whether a statement is like `break` or `return null`. These are so common that two of them in
/// different places are probably unrelated.
pub(crate) fn is_short_jump(statement: Node<'_>) -> bool {
    matches!(statement.kind(), Kind::Return | Kind::Break | Kind::Continue) && statement.size() <= 2
}

/// Whether two statements are the same except for the statements nested in them.
pub(crate) fn has_same_head<'t>(a: Node<'t>, b: Node<'t>) -> bool {
    let head = |statement: Node<'t>| {
        let parts =
            statement.children().filter(|it| it.kind() != Kind::Block && !it.is_statement());
        parts.map(Node::fingerprint)
    };
    a.same_code(b) || (a.kind(), a.label()) == (b.kind(), b.label()) && head(a).eq(head(b))
}

/// Dice's coefficient of the names, operators and literals of two subtrees, from 0 to 1.
pub(crate) fn similarity<'t>((a, b): Pair<'t>) -> f32 {
    let words = |node: Node<'t>| -> FxHashSet<_> {
        node.subtree().take(MAX_NODES).map(Node::label).filter(|it| !it.is_empty()).collect()
    };
    let a = words(a);
    let b = words(b);
    (2 * a.intersection(&b).count()) as f32 / (a.len() + b.len()).max(1) as f32
}

/// Whether a node is of a kind that is written for its value. If such a node is a statement, it is
/// the result of a block in Rust or Ruby, or a condition with an effect such as `ok || fail()`.
pub(crate) fn is_value(node: Node<'_>) -> bool {
    use Kind::*;
    match node.kind() {
        UnaryOperator => matches!(node.meaning(), "!" | "-"),
        BinaryOperator | VariableRead | FieldRead | ArrayRead | Literal | Cast => true,
        _ => false,
    }
}

/// Iterates over a node and the expressions around it. The statement comes last if it is itself a
/// value, as defined by `is_value`.
pub(crate) fn enclosing_expressions(node: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    let statement = node.statement();
    let inner = node.upwards().take_while(|it| !it.is_statement());
    inner.chain(is_value(statement).then_some(statement)).take(MAX_DEPTH)
}

/// The function, field or type that a node lies in. `None` at the top of a file.
pub(crate) fn enclosing_declaration(node: Node<'_>) -> Option<Node<'_>> {
    node.statement().upwards().take(MAX_DEPTH).find(|it| it.kind().is_declaration())
}

/// The enclosing declaration, as a node of the new tree. `None` stands for the file's top level.
pub(crate) type Scope<'t> = Option<Node<'t>>;

pub(crate) fn scope_of<'t>(file: &FileEdits<'t>, node: Node<'t>) -> Scope<'t> {
    enclosing_declaration(node).map(|declaration| file.newest(declaration))
}

/// The node without the casts around it.
pub(crate) fn uncast(mut node: Node<'_>) -> Node<'_> {
    while node.kind() == Kind::Cast
        && let Some(inner) = node.children().find(|child| child.role() != Role::Type)
    {
        node = inner;
    }
    node
}

pub(crate) fn is_call(node: Node<'_>) -> bool {
    matches!(node.kind(), Kind::Invocation | Kind::ConstructorCall)
}

pub(crate) fn arguments(call: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    call.children().filter(|child| child.role() == Role::Argument)
}

/// Whether two nodes have the same code in a role, or neither has any.
pub(crate) fn has_same_child(a: Node<'_>, b: Node<'_>, role: Role) -> bool {
    a.child(role).map(Node::fingerprint) == b.child(role).map(Node::fingerprint)
}
