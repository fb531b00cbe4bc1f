//! Finds the cheapest way to edit one small forest into another, using Zhang and Shasha's tree edit
//! distance.

use std::cmp::Reverse;

use super::mapping::{Mapping, Pair};
use crate::Node;

/// The cost of inserting or deleting a node. Relabelling costs less than doing both.
const GAP: u32 = 4;
const RELABEL: u32 = 5;
const OTHER_ROLE: u32 = 1;
const INFINITE: u32 = u32::MAX / 2;

/// Returns the pairs of nodes that the cheapest edit keeps. A subtree that is already paired counts
/// as a single node, and nested statements are left out.
pub(super) fn pairs<'t>(
    mapping: &Mapping<'t>,
    old_nodes: &[Node<'t>],
    new_nodes: &[Node<'t>],
) -> Vec<Pair<'t>> {
    let (old, new) = (Forest::new(mapping, old_nodes), Forest::new(mapping, new_nodes));
    let trees = vec![vec![0; new.nodes.len()]; old.nodes.len()];
    let forests = vec![vec![0; new.nodes.len() + 1]; old.nodes.len() + 1];
    let mut costs = Costs { mapping, old: &old, new: &new, trees, forests };
    let new_spans = new.key_spans();
    for old_span in old.key_spans() {
        for &new_span in &new_spans {
            costs.fill(old_span, new_span);
        }
    }
    costs.trace()
}

/// A half-open range of postorder indices that covers only whole subtrees.
type Span = (usize, usize);

struct Forest<'t> {
    /// The nodes in postorder.
    nodes: Vec<Node<'t>>,
    /// For each node, the index at which its subtree starts.
    starts: Vec<usize>,
}

impl<'t> Forest<'t> {
    fn new(mapping: &Mapping<'t>, roots: &[Node<'t>]) -> Self {
        let is_open = |node: Node<'t>| mapping.is_unpaired(node) && !node.is_statement();
        let mut nodes: Vec<_> =
            roots.iter().flat_map(|&root| root.walk(is_open).chain([root])).collect();
        nodes.retain(|node| !node.is_statement());
        nodes.sort_by_key(|node| (node.index() + node.size(), Reverse(node.index())));
        let start = |(at, node): (usize, &Node)| {
            nodes[..at].partition_point(|earlier| earlier.index() < node.index())
        };
        Self { starts: nodes.iter().enumerate().map(start).collect(), nodes }
    }

    /// Returns the spans of Zhang and Shasha's key roots, which are the largest subtrees that start
    /// at each leaf. Inner ones come first, and the span of the whole forest comes last.
    fn key_spans(&self) -> Vec<Span> {
        let is_key = |&at: &usize| !self.starts[at + 1..].contains(&self.starts[at]);
        let keys = (0..self.nodes.len()).filter(is_key).map(|at| (self.starts[at], at + 1));
        keys.chain([(0, self.nodes.len())]).collect()
    }
}

struct Costs<'a, 't> {
    mapping: &'a Mapping<'t>,
    old: &'a Forest<'t>,
    new: &'a Forest<'t>,
    /// The distances between the subtrees of an old and a new node.
    trees: Vec<Vec<u32>>,
    /// The distances between the prefixes of the two spans that `fill` was last called with.
    forests: Vec<Vec<u32>>,
}

impl<'t> Costs<'_, 't> {
    fn fill(&mut self, (old_start, old_end): Span, (new_start, new_end): Span) {
        for i in old_start..=old_end {
            for j in new_start..=new_end {
                if i == old_start || j == new_start {
                    self.forests[i][j] = GAP * (i - old_start + j - new_start) as u32;
                    continue;
                }
                let gap = GAP + self.forests[i - 1][j].min(self.forests[i][j - 1]);
                let starts = (self.old.starts[i - 1], self.new.starts[j - 1]);
                if starts == (old_start, new_start) {
                    let kept = self.forests[i - 1][j - 1] + self.pairing_cost(i - 1, j - 1);
                    self.trees[i - 1][j - 1] = gap.min(kept);
                }
                let kept = self.forests[starts.0][starts.1] + self.trees[i - 1][j - 1];
                self.forests[i][j] = gap.min(kept);
            }
        }
    }

    /// The cost of pairing two nodes.
    fn pairing_cost(&self, i: usize, j: usize) -> u32 {
        let (old, new) = (self.old.nodes[i], self.new.nodes[j]);
        match (self.mapping.partner(old), self.mapping.is_unpaired(new)) {
            (Some(partner), _) if partner == new => 0,
            (None, true) if old.kind().family() == new.kind().family() => {
                RELABEL * u32::from(old.label() != new.label())
                    + OTHER_ROLE * u32::from(old.role() != new.role())
            }
            _ => INFINITE,
        }
    }

    /// Follows the cheapest path back through the tables, and collects the pairs on it.
    fn trace(mut self) -> Vec<Pair<'t>> {
        let mut pairs = Vec::new();
        let mut pending = vec![((0, self.old.nodes.len()), (0, self.new.nodes.len()))];
        while let Some((old_span, new_span)) = pending.pop() {
            self.fill(old_span, new_span);
            let (old_start, mut i) = old_span;
            let (new_start, mut j) = new_span;
            while i > old_start && j > new_start {
                let starts = (self.old.starts[i - 1], self.new.starts[j - 1]);
                if self.forests[i][j] == self.forests[i][j - 1] + GAP {
                    j -= 1;
                } else if self.forests[i][j] == self.forests[i - 1][j] + GAP {
                    i -= 1;
                } else if starts == (old_start, new_start) {
                    i -= 1;
                    j -= 1;
                    pairs.push((self.old.nodes[i], self.new.nodes[j]));
                } else {
                    pending.push(((starts.0, i), (starts.1, j)));
                    (i, j) = starts;
                }
            }
        }
        pairs
    }
}
