//! A graph as adjacency lists, in which patterns are grown.

use crate::Graph;

/// An edge, seen from one of its ends.
#[derive(Clone, Copy, Default)]
pub(super) struct Link {
    pub(super) to: u32,
    pub(super) kind: Kind,
    pub(super) edge: u32,
    /// Whether removing the edge would disconnect its two ends.
    pub(super) is_bridge: bool,
}

/// An edge's label and direction. The label is shifted left by one bit, and the lowest bit is set
/// if the edge points at the vertex from which it is seen.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Kind(u32);

impl Kind {
    pub(super) fn label(self) -> u32 {
        self.0 >> 1
    }

    pub(super) fn is_incoming(self) -> bool {
        self.0 & 1 == 1
    }

    pub(super) fn reversed(self, is_directed: bool) -> Self {
        Self(self.0 ^ u32::from(is_directed))
    }
}

pub(super) struct Adjacency {
    pub(super) labels: Vec<u32>,
    starts: Vec<u32>,
    links: Vec<Link>,
}

impl Adjacency {
    pub(super) fn new(graph: &Graph, labels: Vec<u32>, is_directed: bool) -> Self {
        let mut ends = Vec::with_capacity(2 * graph.edges.len());
        for (edge, it) in (0..).zip(&graph.edges) {
            let link = Link { to: it.to, kind: Kind(it.label << 1), edge, is_bridge: false };
            ends.push((it.from, link));
            if it.from != it.to {
                ends.push((
                    it.to,
                    Link { to: it.from, kind: link.kind.reversed(is_directed), ..link },
                ));
            }
        }
        let mut starts = vec![0; labels.len() + 1];
        ends.iter().for_each(|&(from, _)| starts[from as usize] += 1);
        (1..starts.len()).for_each(|vertex| starts[vertex] += starts[vertex - 1]);
        let mut links = vec![Link::default(); ends.len()];
        for (from, link) in ends {
            starts[from as usize] -= 1;
            links[starts[from as usize] as usize] = link;
        }
        Self { labels, starts, links }
    }

    pub(super) fn links(&self, vertex: u32) -> &[Link] {
        let vertex = vertex as usize;
        &self.links[self.starts[vertex] as usize..self.starts[vertex + 1] as usize]
    }

    pub(super) fn link(&self, from: u32, to: u32, kind: Kind) -> Option<&Link> {
        self.links(from).iter().find(|link| link.to == to && link.kind == kind)
    }

    /// Marks the bridges, by Tarjan's algorithm: an edge of the depth-first tree is a bridge if no
    /// edge leads from below it to above it.
    pub(super) fn with_bridges(mut self) -> Self {
        const NONE: u32 = u32::MAX;
        let mut entered = vec![NONE; self.labels.len()];
        let mut lowest = entered.clone();
        let mut is_bridge = vec![false; self.links.len()];
        let mut clock = 0;
        for root in 0..self.labels.len() {
            let mut stack = Vec::from_iter((entered[root] == NONE).then_some((root, NONE, 0)));
            while let Some((vertex, came_by, next)) = stack.pop() {
                if next == 0 {
                    entered[vertex] = clock;
                    lowest[vertex] = clock;
                    clock += 1;
                }
                if let Some(link) = self.links(vertex as u32).get(next) {
                    stack.push((vertex, came_by, next + 1));
                    match entered[link.to as usize] {
                        NONE => stack.push((link.to as usize, link.edge, 0)),
                        time if link.edge != came_by => lowest[vertex] = lowest[vertex].min(time),
                        _ => {}
                    }
                } else if let Some(&(parent, ..)) = stack.last() {
                    is_bridge[came_by as usize] = lowest[vertex] > entered[parent];
                    lowest[parent] = lowest[parent].min(lowest[vertex]);
                }
            }
        }
        self.links.iter_mut().for_each(|link| link.is_bridge = is_bridge[link.edge as usize]);
        self
    }
}
