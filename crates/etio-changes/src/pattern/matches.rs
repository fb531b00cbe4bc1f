//! The instances that a search returns.

use etio_syntax::Node;

use crate::{FileDiff, Operation};

/// An instance of a pattern, in the trees of a revision.
pub struct Match<'t> {
    /// Never empty. The first part gives the location of the instance.
    pub parts: Vec<Part<'t>>,
    /// The code that each `$NAME` matched.
    pub bindings: Vec<(&'t str, &'t str)>,
}

/// One of the changes that make up a [`Match`].
#[derive(Clone, Copy)]
pub struct Part<'t> {
    pub file: &'t FileDiff<'t>,
    pub operation: Operation<'t>,
    /// The entity of an XML pattern that the node matched.
    pub entity: Option<&'t EntityOutline>,
}

impl<'t> Match<'t> {
    pub(crate) fn of(parts: impl IntoIterator<Item = (&'t FileDiff<'t>, Operation<'t>)>) -> Self {
        let part = |(file, operation)| Part { file, operation, entity: None };
        Self { parts: parts.into_iter().map(part).collect(), bindings: Vec::new() }
    }

    /// An instance at one node, with the action that the diff has for it.
    pub(crate) fn at(file: &'t FileDiff<'t>, node: Node<'t>) -> Self {
        Self::of([(file, Operation { action: file.action_on(node), node })])
    }

    pub(crate) fn nodes(&self) -> impl Iterator<Item = Node<'t>> {
        self.parts.iter().map(|part| part.operation.node)
    }
}

/// An entity of an XML pattern as it was written, with `*` for each omitted attribute.
#[derive(Clone, Debug)]
pub struct EntityOutline {
    /// The type of the `<action>` on this entity.
    pub action: String,
    pub kind: String,
    pub value: String,
    pub role: String,
    /// The type, value and role of each ancestor entity, starting with the parent.
    pub parents: Vec<[String; 3]>,
}
