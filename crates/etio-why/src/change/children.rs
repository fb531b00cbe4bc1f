//! Matches the children of two matched syntax nodes.

use std::collections::HashMap;

use etio_syntax::{Diff, Kind, Node, Role};

#[derive(Clone, Copy)]
pub(super) struct NodePair<'t> {
    pub(super) old: Node<'t>,
    pub(super) new: Node<'t>,
}

pub(super) struct Children<'t> {
    /// The longest sequence of pairs that are in the same order on both sides.
    pub(super) anchors: Vec<NodePair<'t>>,
    /// Maps each matched child to its partner, in both directions.
    partners: HashMap<Node<'t>, Node<'t>>,
}

impl<'t> Children<'t> {
    /// Children that declare the same name are matched first. The others are matched as in the tree
    /// diff.
    pub(super) fn of(NodePair { old, new }: NodePair<'t>, diff: &Diff<'t>) -> Self {
        let old_names = by_name(old);
        let mut partners = HashMap::new();
        for (name, child) in by_name(new) {
            if let Some((new, old)) = child.zip(old_names.get(name).copied().flatten()) {
                partners.extend([(old, new), (new, old)]);
            }
        }
        let mut pairs = Vec::new();
        for child in new.children() {
            let is_free = |node: &Node| node.parent() == Some(old) && !partners.contains_key(node);
            let partner = partners.get(&child).copied().or(diff.partner(child).filter(is_free));
            // A statement that moved onto or off a line of its own is not matched, because
            // reverting it must also restore its line breaks.
            let is_alike =
                |node: &Node| !child.is_statement() || starts_line(*node) == starts_line(child);
            if let Some(partner) = partner.filter(is_alike) {
                partners.extend([(partner, child), (child, partner)]);
                pairs.push(NodePair { old: partner, new: child });
            }
        }
        Self { anchors: longest_run(&pairs), partners }
    }

    /// The partner of a function or type that is not an anchor. The order of such declarations
    /// hardly ever matters, unless an annotation registers them. So an annotated declaration that
    /// was only moved has no partner, which makes the move an edit.
    pub(super) fn reordered(&self, child: Node<'t>) -> Option<Node<'t>> {
        let has_no_order = |node: Node| node.is_function() || node.kind().is_type();
        let declaration = declaration(child).filter(|&it| has_no_order(it))?;
        let is_annotated = declaration.child(Role::Annotation).is_some();
        self.partners.get(&child).copied().filter(|&it| !(is_annotated && it.same_code(child)))
    }
}

/// The node that declares a name: this node itself, or one that it exports or assigns.
pub(super) fn declaration(node: Node) -> Option<Node> {
    let is_wrapper =
        |node: Node| matches!(node.kind(), Kind::Other | Kind::Assignment | Kind::LocalVariable);
    let inner = is_wrapper(node).then(|| node.walk(is_wrapper));
    [node].into_iter().chain(inner.into_iter().flatten()).find(|it| it.name().is_some())
}

pub(super) fn starts_line(node: Node) -> bool {
    let tree = node.tree();
    tree.source()[tree.line_span(node.line()).start..node.span().start].trim().is_empty()
}

/// The children by the name that they declare. The value is `None` if several declare that name.
fn by_name<'t>(parent: Node<'t>) -> HashMap<&'t str, Option<Node<'t>>> {
    let mut children = HashMap::new();
    for child in parent.children() {
        if let Some(name) = declaration(child).and_then(Node::name) {
            children.entry(name).and_modify(|known| *known = None).or_insert(Some(child));
        }
    }
    children
}

/// The longest subsequence that is in order on the old side too. `pairs` are in the new side's
/// order.
fn longest_run<'t>(pairs: &[NodePair<'t>]) -> Vec<NodePair<'t>> {
    // For each length, the index of the pair that ends the best subsequence of that length.
    let mut ends = Vec::<usize>::new();
    let mut previous = Vec::new();
    for (index, pair) in pairs.iter().enumerate() {
        let length = ends.partition_point(|&end| pairs[end].old.index() < pair.old.index());
        previous.push(length.checked_sub(1).map(|shorter| ends[shorter]));
        ends.splice(length..(length + 1).min(ends.len()), [index]);
    }
    let run = std::iter::successors(ends.last().copied(), |&index| previous[index]);
    let mut run = Vec::from_iter(run.map(|index| pairs[index]));
    run.reverse();
    run
}
