//! The pointer flow graph: a node for each variable and field, and an edge for each assignment.
//!
//! Only the objects that a node has newly gained go along its edges. The nodes of a cycle end up
//! with the same objects if they admit the same types, so such cycles are collapsed from time to
//! time. One node then represents the others.

use std::collections::VecDeque;
use std::mem::{swap, take};

use index_vec::IndexVec;

use super::{Set, SetTable, cycles};
use crate::ids::{NodeId, SetId, TypeId};

/// A node with more successors and watched variables than this is deferred.
const MAX_EAGER_READERS: usize = 64;

#[derive(Default)]
pub(super) struct FlowGraph {
    /// Each node's representative, which is itself until a cycle is collapsed.
    representatives: IndexVec<NodeId, NodeId>,
    nodes: IndexVec<NodeId, Node>,
    /// The nodes that have new objects to propagate.
    waiting: VecDeque<NodeId>,
    /// The nodes whose objects are costly to propagate. They accumulate new objects until `waiting`
    /// is empty.
    deferred: VecDeque<NodeId>,
    edges: usize,
}

#[derive(Default)]
struct Node {
    objects: Set,
    /// The objects that have not been propagated yet.
    delta: Set,
    successors: Vec<NodeId>,
    /// The variables that this node represents and whose statements must see each new object.
    watched: Vec<NodeId>,
    bound: Option<TypeId>,
}

/// New objects, the nodes to propagate them to, and the variables whose statements must see them.
#[derive(Default)]
pub(super) struct Delivery {
    pub(super) delta: Set,
    pub(super) successors: Vec<NodeId>,
    pub(super) watched: Vec<NodeId>,
}

impl FlowGraph {
    /// Adds a node that admits only objects of the type `bound`.
    pub(super) fn add_node(&mut self, bound: Option<TypeId>, is_watched: bool) -> NodeId {
        let id = self.representatives.push(self.nodes.next_idx());
        let watched = if is_watched { vec![id] } else { Vec::new() };
        self.nodes.push(Node { bound, watched, ..Node::default() })
    }

    /// Adds an edge, or returns false if it is obviously redundant. The next collapse of cycles
    /// removes other duplicates.
    pub(super) fn add_edge(&mut self, from: NodeId, to: NodeId) -> bool {
        let from = self.representatives[from];
        let to = self.representatives[to];
        let successors = &mut self.nodes[from].successors;
        let is_new = from != to && successors.last() != Some(&to);
        if is_new {
            successors.push(to);
            self.edges += 1;
        }
        is_new
    }

    /// Returns the number of nodes and edges, which estimates the cost of collapsing cycles.
    pub(super) fn size(&self) -> usize {
        self.nodes.len() + self.edges
    }

    pub(super) fn objects(&self, node: NodeId) -> &Set {
        &self.nodes[self.representatives[node]].objects
    }

    pub(super) fn bound(&self, node: NodeId) -> Option<TypeId> {
        self.nodes[self.representatives[node]].bound
    }

    /// Adds objects to a node. The node must have none of them yet, and must admit them all.
    pub(super) fn gain(&mut self, node: NodeId, delta: &Set) {
        let id = self.representatives[node];
        let node = &mut self.nodes[id];
        if node.delta.is_empty() {
            let is_costly = node.successors.len() + node.watched.len() > MAX_EAGER_READERS;
            if is_costly { &mut self.deferred } else { &mut self.waiting }.push_back(id);
        }
        node.objects.add(delta);
        node.delta.add(delta);
    }

    pub(super) fn has_delta(&self) -> bool {
        !self.waiting.is_empty() || !self.deferred.is_empty()
    }

    /// Moves the new objects of the next waiting node into `delivery`. Returns false if none waits.
    pub(super) fn take_delta(&mut self, delivery: &mut Delivery) -> bool {
        if self.waiting.is_empty() {
            swap(&mut self.waiting, &mut self.deferred);
        }
        let Some(id) = self.waiting.pop_front() else { return false };
        let node = &mut self.nodes[id];
        delivery.delta = take(&mut node.delta);
        delivery.successors.clone_from(&node.successors);
        delivery.watched.clone_from(&node.watched);
        true
    }

    /// Merges the nodes of each cycle. Returns what each has to propagate as a result.
    pub(super) fn collapse_cycles(&mut self) -> Vec<Delivery> {
        let cycles = cycles::find(self.nodes.len(), |from| {
            let Node { successors, bound, .. } = &self.nodes[from];
            successors.iter().copied().filter(|&to| self.nodes[to].bound == *bound)
        });
        let deliveries = cycles.iter().flat_map(|cycle| self.merge(cycle)).collect();
        for node in self.representatives.indices() {
            self.representatives[node] = self.representatives[self.representatives[node]];
        }
        self.edges = 0;
        for (id, Node { successors, .. }) in self.nodes.iter_mut_enumerated() {
            successors.iter_mut().for_each(|to| *to = self.representatives[*to]);
            successors.retain(|&to| to != id);
            successors.sort_unstable();
            successors.dedup();
            self.edges += successors.len();
        }
        for queue in [&mut self.waiting, &mut self.deferred] {
            queue.retain(|&node| !self.nodes[node].delta.is_empty());
        }
        deliveries
    }

    fn merge(&mut self, cycle: &[NodeId]) -> Vec<Delivery> {
        let representative = cycle[0];
        let mut merged = Node { bound: self.nodes[representative].bound, ..Node::default() };
        for &member in cycle {
            merged.objects.add(&self.nodes[member].objects);
            self.representatives[member] = representative;
        }
        let mut deliveries = Vec::new();
        for &member in cycle {
            let Node { objects, mut delta, mut successors, watched, .. } =
                take(&mut self.nodes[member]);
            delta.add(&merged.objects.without(&objects));
            successors.retain(|&to| self.representatives[to] != representative);
            merged.successors.extend(&successors);
            merged.watched.extend(&watched);
            if !delta.is_empty() {
                deliveries.push(Delivery { delta, successors, watched });
            }
        }
        self.nodes[representative] = merged;
        deliveries
    }

    /// Interns the final sets, and returns the id of each node's set.
    pub(super) fn finish(self, sets: &mut SetTable) -> IndexVec<NodeId, SetId> {
        let own: IndexVec<NodeId, SetId> =
            self.nodes.into_iter().map(|node| sets.intern(node.objects)).collect();
        self.representatives.into_iter().map(|node| own[node]).collect()
    }
}
