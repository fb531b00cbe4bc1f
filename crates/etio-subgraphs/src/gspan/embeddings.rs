//! The embeddings of a pattern in the graphs, and the edges by which they can be extended.

use std::cmp::Reverse;

use rustc_hash::{FxHashMap, FxHashSet};

use super::adjacency::{Adjacency, Link};
use super::code::{Code, Frontier, Step};
use crate::search::{Job, Stopped, Support};
use crate::{FrequentPattern, Graph};

const OUTSIDE: u32 = u32::MAX;

/// A table with a row for each embedding, sorted by graph. A row is the graph's number, followed by
/// that graph's vertex for each vertex of the pattern.
pub(super) struct Embeddings {
    cells: Vec<u32>,
    width: usize,
}

/// The embeddings that one step extends.
#[derive(Default)]
pub(super) struct Extension {
    pub(super) support: Support,
    /// For each extended embedding, its row and the vertex that the step leads to.
    pub(super) matches: Vec<(u32, u32)>,
}

impl Embeddings {
    pub(super) fn of_vertex(cells: Vec<u32>) -> Self {
        Self { cells, width: 2 }
    }

    pub(super) fn size_after(&self, extension: &Extension) -> usize {
        extension.matches.len() * (self.width + 1)
    }

    pub(super) fn extended(&self, step: Step, extension: &Extension) -> Self {
        let is_longer = matches!(step, Step::Forward { .. });
        let mut cells = Vec::with_capacity(self.size_after(extension));
        for &(row, vertex) in &extension.matches {
            cells.extend_from_slice(&self.cells[row as usize * self.width..][..self.width]);
            cells.extend(is_longer.then_some(vertex));
        }
        Self { cells, width: self.width + usize::from(is_longer) }
    }

    fn rows(&self) -> impl Iterator<Item = (u32, &[u32])> {
        self.cells.chunks_exact(self.width).map(|row| (row[0], &row[1..]))
    }

    /// The rows of each graph.
    fn by_graph(&self) -> impl Iterator<Item = (u32, std::slice::ChunksExact<'_, u32>)> {
        let mut rest = &self.cells[..];
        std::iter::from_fn(move || {
            let graph = *rest.first()?;
            let rows = rest.chunks_exact(self.width).take_while(|row| row[0] == graph).count();
            Some((graph, rest.split_off(..rows * self.width)?.chunks_exact(self.width)))
        })
    }

    /// Builds the result for this pattern. `graphs` is `None` if every weight is 1.
    pub(super) fn to_result(
        &self,
        code: &Code,
        pattern: Graph,
        hosts: &[Adjacency],
        graphs: Option<&[Graph]>,
    ) -> FrequentPattern {
        let numbers: Vec<u32> = self.by_graph().map(|(graph, _)| graph).collect();
        let Some(graphs) = graphs else {
            let ones = vec![1.0; numbers.len() * code.steps.len()];
            return FrequentPattern::new(pattern, numbers, ones);
        };
        let mut weights = Vec::with_capacity(numbers.len() * code.steps.len());
        for (from, to, kind) in code.edges() {
            for (number, rows) in self.by_graph() {
                let host = &hosts[number as usize];
                let graph = &graphs[number as usize];
                let count = rows.len() as f64;
                let links = rows.filter_map(|row| {
                    host.link(row[1 + from as usize], row[1 + to as usize], kind)
                });
                weights.push(
                    links.map(|link| graph.edges[link.edge as usize].weight).sum::<f64>() / count,
                );
            }
        }
        FrequentPattern::new(pattern, numbers, weights)
    }
}

/// Examines the edges next to a pattern's embeddings.
pub(super) struct Neighbourhood<'a> {
    pub(super) frontier: &'a Frontier<'a>,
    pub(super) embeddings: &'a Embeddings,
    pub(super) hosts: &'a [Adjacency],
}

impl Neighbourhood<'_> {
    /// Returns the steps by which the pattern may grow, in gSpan's order.
    pub(super) fn extensions(&self, job: &Job) -> Result<Vec<(Step, Extension)>, Stopped> {
        let code = self.frontier.code;
        let last = code.labels.len() as u32 - 1;
        // A step that `is_open` rejects is stored as `None`, so that it is checked only once.
        let mut extensions: FxHashMap<Step, Option<Extension>> = FxHashMap::default();
        let mut places = Vec::new();
        let mut steps = 0;
        for (row, (graph, vertices)) in (0..).zip(self.embeddings.rows()) {
            let host = &self.hosts[graph as usize];
            if places.len() < host.labels.len() {
                places.resize(host.labels.len(), OUTSIDE);
            }
            (0..).zip(vertices).for_each(|(place, &vertex)| places[vertex as usize] = place);
            for &from in &code.path {
                let links = host.links(vertices[from as usize]);
                steps += links.len();
                if links.len() == self.frontier.shape.links(from).len() {
                    continue;
                }
                for &Link { to: vertex, kind, .. } in links {
                    let step = match places[vertex as usize] {
                        OUTSIDE => {
                            let label = host.labels[vertex as usize];
                            Step::Forward { from: Reverse(from), kind, label }
                        }
                        to if from == last
                            && self.frontier.shape.link(from, to, kind).is_none() =>
                        {
                            Step::Backward { to, kind, from }
                        }
                        _ => continue,
                    };
                    let open = || self.frontier.is_open(step).then(Extension::default);
                    if let Some(extension) = extensions.entry(step).or_insert_with(open) {
                        extension.support.add(graph);
                        extension.matches.push((row, vertex));
                    }
                }
            }
            vertices.iter().for_each(|&vertex| places[vertex as usize] = OUTSIDE);
            job.check_memory(2 * steps)?;
        }
        job.spend(steps + places.len() / 8)?;
        let frequent = |(step, extension): (Step, Option<Extension>)| {
            Some((step, extension.filter(|it| it.support.is_frequent(job.search))?))
        };
        let mut extensions: Vec<_> = extensions.into_iter().filter_map(frequent).collect();
        extensions.sort_unstable_by_key(|&(step, _)| step);
        Ok(extensions)
    }

    /// CloseGraph's early termination. Returns true if every embedding has an adjacent edge that no
    /// pattern grown from this one can include, because then none of those patterns is closed.
    ///
    /// An edge to a new vertex counts only if it is a bridge. Otherwise a larger pattern could
    /// reach that vertex by another route. The published rule omits this check, and so loses
    /// patterns.
    pub(super) fn can_terminate_early(&self, job: &Job) -> Result<bool, Stopped> {
        let Some((graph, vertices)) = self.embeddings.rows().next() else { return Ok(true) };
        let mut missed = self.steps_at(graph, vertices);
        missed.retain(|&step| !self.frontier.is_open(step));
        let mut steps = vertices.len() * (1 + vertices.len() / 8);
        for (graph, vertices) in self.embeddings.rows() {
            if missed.is_empty() {
                break;
            }
            steps += missed.len() * (1 + vertices.len() / 8);
            missed.retain(|&step| self.has(graph, vertices, step, |link| link.is_bridge));
        }
        job.spend(steps).map(|()| !missed.is_empty())
    }

    /// Whether the pattern is closed, which means that no extension from any of its vertices occurs
    /// in all of its graphs.
    pub(super) fn is_closed(&self, job: &Job) -> Result<bool, Stopped> {
        let mut graphs = self.embeddings.by_graph();
        let Some((graph, rows)) = graphs.next() else { return Ok(false) };
        let size = self.frontier.code.labels.len();
        job.spend(rows.len() * size * (1 + size / 8))?;
        let mut everywhere = FxHashSet::default();
        rows.for_each(|row| everywhere.extend(self.steps_at(graph, &row[1..])));
        for (graph, rows) in graphs {
            if everywhere.is_empty() {
                break;
            }
            job.spend(everywhere.len() * rows.len())?;
            everywhere
                .retain(|&step| rows.clone().any(|row| self.has(graph, &row[1..], step, |_| true)));
        }
        Ok(everywhere.is_empty())
    }

    /// Returns a step for every edge that touches an embedding and is not part of it.
    fn steps_at(&self, graph: u32, vertices: &[u32]) -> Vec<Step> {
        let host = &self.hosts[graph as usize];
        let shape = &self.frontier.shape;
        let mut steps = Vec::new();
        for (from, &vertex) in (0..).zip(vertices) {
            for &Link { to, kind, .. } in host.links(vertex) {
                match vertices.iter().position(|&vertex| vertex == to).map(|to| to as u32) {
                    None => {
                        let label = host.labels[to as usize];
                        steps.push(Step::Forward { from: Reverse(from), kind, label });
                    }
                    Some(to) if to <= from && shape.link(from, to, kind).is_none() => {
                        steps.push(Step::Backward { to, kind, from });
                    }
                    Some(_) => {}
                }
            }
        }
        steps
    }

    /// Whether an embedding can be extended by a step. A forward step must also pass `may_leave`.
    fn has(&self, graph: u32, vertices: &[u32], step: Step, may_leave: fn(&Link) -> bool) -> bool {
        let host = &self.hosts[graph as usize];
        let from = vertices[step.from() as usize];
        match step {
            Step::Backward { to, kind, .. } => {
                host.link(from, vertices[to as usize], kind).is_some()
            }
            Step::Forward { kind, label, .. } => host.links(from).iter().any(|link| {
                link.kind == kind
                    && host.labels[link.to as usize] == label
                    && may_leave(link)
                    && !vertices.contains(&link.to)
            }),
        }
    }
}
