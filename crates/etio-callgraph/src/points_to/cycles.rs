//! Finds the strongly connected components of a graph, with an iterative form of Tarjan's
//! algorithm.

use index_vec::{IndexVec, index_vec};

use crate::ids::NodeId;

const UNVISITED: usize = 0;
/// This is greater than any stack position, so a finished node never lowers another's low-link.
const FINISHED: usize = usize::MAX;

/// Returns the components that have more than one node, in a graph of `count` nodes.
pub(super) fn find<I: Iterator<Item = NodeId>>(
    count: usize,
    successors: impl Fn(NodeId) -> I,
) -> Vec<Vec<NodeId>> {
    // Each node's low-link is the lowest stack position, counted from 1, that it is known to reach.
    let mut lowest: IndexVec<NodeId, usize> = index_vec![UNVISITED; count];
    let mut stack = Vec::new();
    let mut path = Vec::new();
    let mut cycles = Vec::new();
    for root in (0..count).map(NodeId::new) {
        let mut next = Some(root).filter(|&root| lowest[root] == UNVISITED);
        loop {
            if let Some(node) = next.take() {
                stack.push(node);
                lowest[node] = stack.len();
                path.push((node, stack.len(), successors(node)));
            }
            let Some((node, place, rest)) = path.last_mut() else { break };
            let node = *node;
            let place = *place;
            match rest.next() {
                Some(successor) if lowest[successor] == UNVISITED => next = Some(successor),
                Some(successor) => lowest[node] = lowest[node].min(lowest[successor]),
                None => {
                    path.pop();
                    if lowest[node] == place {
                        let component = &stack[place - 1..];
                        component.iter().for_each(|&member| lowest[member] = FINISHED);
                        cycles.extend((component.len() > 1).then(|| component.to_vec()));
                        stack.truncate(place - 1);
                    } else if let Some(&(parent, ..)) = path.last() {
                        lowest[parent] = lowest[parent].min(lowest[node]);
                    }
                }
            }
        }
    }
    cycles
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_nodes_share_a_component_if_each_reaches_the_other() {
        const COUNT: usize = 14;
        let mut random = fastrand::Rng::with_seed(24);
        for _ in 0..300 {
            let mut edges = [[false; COUNT]; COUNT];
            for _ in 0..random.usize(..30) {
                edges[random.usize(..COUNT)][random.usize(..COUNT)] = true;
            }
            let cycles = find(COUNT, |from| {
                (0..COUNT).filter(move |&to| edges[from.index()][to]).map(NodeId::new)
            });
            let pairs = || (0..COUNT).flat_map(|from| (0..COUNT).map(move |to| (from, to)));
            let mut reaches = edges;
            for via in 0..COUNT {
                for (from, to) in pairs() {
                    reaches[from][to] |= reaches[from][via] && reaches[via][to];
                }
            }
            for (from, to) in pairs().filter(|(from, to)| from != to) {
                let has_both =
                    |cycle: &Vec<NodeId>| [from, to].iter().all(|&it| cycle.contains(&it.into()));
                assert_eq!(cycles.iter().any(has_both), reaches[from][to] && reaches[to][from]);
            }
        }
    }
}
