//! Pairs the children of two paired nodes.

use std::collections::HashMap;

use etio_syntax::{Diff, Kind, Node, Role};

#[derive(Clone, Copy)]
pub(super) struct Pair<'t> {
    pub(super) old: Node<'t>,
    pub(super) new: Node<'t>,
}

pub(super) struct Children<'t> {
    /// The longest run of pairs that are in the same order on both sides.
    pub(super) anchors: Vec<Pair<'t>>,
    /// Both ways.
    partners: HashMap<Node<'t>, Node<'t>>,
}

impl<'t> Children<'t> {
    /// Children that declare the same name are a pair. The others pair as in the diff.
    pub(super) fn of(Pair { old, new }: Pair<'t>, diff: &Diff<'t>) -> Self {
        let (old_names, mut partners) = (by_name(old), HashMap::new());
        for (name, child) in by_name(new) {
            if let Some((new, old)) = child.zip(old_names.get(name).copied().flatten()) {
                partners.extend([(old, new), (new, old)]);
            }
        }
        let mut pairs = Vec::new();
        for child in new.children() {
            let is_free = |it: &Node| it.parent() == Some(old) && !partners.contains_key(it);
            let partner = partners.get(&child).copied().or(diff.partner(child).filter(is_free));
            // A statement that got a line of its own, or lost it, is only whole with its line breaks.
            let is_alike =
                |it: &Node| !child.is_statement() || starts_line(*it) == starts_line(child);
            if let Some(partner) = partner.filter(is_alike) {
                partners.extend([(partner, child), (child, partner)]);
                pairs.push(Pair { old: partner, new: child });
            }
        }
        Self { anchors: longest_run(&pairs), partners }
    }

    /// For a child that is no anchor: its partner, if it is a function or a type. Their order among
    /// their siblings hardly ever matters, unless an annotation registers them. So one with an annotation
    /// that was only moved has none.
    pub(super) fn reordered(&self, child: Node<'t>) -> Option<Node<'t>> {
        let has_no_order = |it: Node| it.is_function() || it.kind().is_type();
        let declaration = declaration(child).filter(|&it| has_no_order(it))?;
        let is_annotated = declaration.child(Role::Annotation).is_some();
        self.partners.get(&child).copied().filter(|&it| !(is_annotated && it.same_code(child)))
    }
}

/// The node itself, or the one that it exports or assigns to a name.
pub(super) fn declaration(node: Node) -> Option<Node> {
    let is_wrapper =
        |it: Node| matches!(it.kind(), Kind::Other | Kind::Assignment | Kind::LocalVariable);
    let inner = is_wrapper(node).then(|| node.walk(is_wrapper));
    [node].into_iter().chain(inner.into_iter().flatten()).find(|it| it.name().is_some())
}

pub(super) fn starts_line(node: Node) -> bool {
    let tree = node.tree();
    tree.source()[tree.line_span(node.line()).start..node.span().start].trim().is_empty()
}

/// `None` for a name that several children declare.
fn by_name<'t>(parent: Node<'t>) -> HashMap<&'t str, Option<Node<'t>>> {
    let mut children = HashMap::new();
    for child in parent.children() {
        if let Some(name) = declaration(child).and_then(Node::name) {
            children.entry(name).and_modify(|known| *known = None).or_insert(Some(child));
        }
    }
    children
}

/// The pairs are in the order of the new side.
fn longest_run<'t>(pairs: &[Pair<'t>]) -> Vec<Pair<'t>> {
    // For each length, the pair that ends the best run of that length.
    let (mut ends, mut previous) = (Vec::<usize>::new(), Vec::new());
    for (place, pair) in pairs.iter().enumerate() {
        let length = ends.partition_point(|&end| pairs[end].old.index() < pair.old.index());
        previous.push(length.checked_sub(1).map(|shorter| ends[shorter]));
        ends.splice(length..(length + 1).min(ends.len()), [place]);
    }
    let run = std::iter::successors(ends.last().copied(), |&place| previous[place]);
    let mut run = Vec::from_iter(run.map(|place| pairs[place]));
    run.reverse();
    run
}
