//! Yan and Han's gSpan, with the early termination of their CloseGraph.
//!
//! A pattern grows by one edge at a time, and only from its minimal [`Code`], so that each pattern
//! is visited once.

mod adjacency;
mod code;
mod embeddings;

use std::sync::Arc;

use rayon::Scope;
use rustc_hash::FxHashMap;

use self::adjacency::Adjacency;
use self::code::{Code, Frontier, Step};
use self::embeddings::{Embeddings, Extension, Neighbourhood};
use crate::Graph;
use crate::search::{Job, Stopped, Support};

struct Miner<'a> {
    job: &'a Job<'a>,
    hosts: Vec<Adjacency>,
    /// The labels, rarest first. Codes use the index into this list, so that walks start at the
    /// vertices with the fewest embeddings.
    labels: Vec<u32>,
    weighted: Option<&'a [Graph]>,
}

struct Pattern {
    code: Code,
    embeddings: Embeddings,
    /// The pattern's position in the search tree, which orders the results.
    position: Vec<u32>,
    /// The 32-bit words that this pattern and its ancestors in the search tree keep in memory.
    memory: usize,
}

pub(crate) fn mine(graphs: &[Graph], job: &Job) {
    let mut counts: FxHashMap<u32, usize> = FxHashMap::default();
    for &label in graphs.iter().flat_map(|graph| &graph.labels) {
        *counts.entry(label).or_default() += 1;
    }
    let mut labels: Vec<u32> = counts.keys().copied().collect();
    labels.sort_unstable_by_key(|label| (counts[label], *label));
    let ranks: FxHashMap<u32, u32> = labels.iter().copied().zip(0..).collect();
    let host = |graph: &Graph| {
        let labels = graph.labels.iter().map(|label| ranks[label]).collect();
        Adjacency::new(graph, labels, job.search.is_directed).with_bridges()
    };
    let is_weighted = graphs.iter().flat_map(|graph| &graph.edges).any(|edge| edge.weight != 1.0);
    let hosts = graphs.iter().map(host).collect();
    let miner = &Miner { job, hosts, labels, weighted: is_weighted.then_some(graphs) };

    let mut starts = vec![Vec::new(); miner.labels.len()];
    for (graph, host) in (0..).zip(&miner.hosts) {
        for (vertex, &label) in (0..).zip(&host.labels).filter(|it| !host.links(it.0).is_empty()) {
            starts[label as usize].extend([graph, vertex]);
        }
    }
    rayon::scope(|scope| {
        for (label, cells) in (0..).zip(starts).filter(|(_, cells)| !cells.is_empty()) {
            let support = Support::of(cells.iter().step_by(2).copied());
            let code = Code::vertex(label);
            let embeddings = Embeddings::of_vertex(cells);
            scope.spawn(move |scope| {
                let pattern = Pattern { code, embeddings, position: vec![label], memory: 0 };
                job.stop_on_error(miner.visit(pattern, support, scope));
            });
        }
    });
}

impl Miner<'_> {
    fn visit<'s>(
        &'s self,
        mut pattern: Pattern,
        support: Support,
        scope: &Scope<'s>,
    ) -> Result<(), Stopped> {
        let Self { job, hosts, .. } = self;
        let Pattern { code, embeddings, position, .. } = &pattern;
        let frontier = &Frontier::new(code, job.search.is_directed);
        let neighbourhood = Neighbourhood { frontier, embeddings, hosts };
        if job.search.is_closed && neighbourhood.can_terminate_early(job)? {
            return Ok(());
        }
        let extensions = neighbourhood.extensions(job)?;
        let extensions_lose_support =
            extensions.iter().all(|(_, it)| it.support.count < support.count);
        if !code.steps.is_empty()
            && (!job.search.is_closed
                || (extensions_lose_support && neighbourhood.is_closed(job)?))
        {
            let graph = code.graph(|rank| self.labels[rank as usize]);
            job.report(position, embeddings.to_result(code, graph, hosts, self.weighted))?;
        }
        pattern.memory += extensions.iter().map(|(_, it)| 2 * it.matches.len()).sum::<usize>();
        let parent = Arc::new(pattern);
        for (number, (step, extension)) in (0..).zip(extensions) {
            let parent = Arc::clone(&parent);
            scope.spawn(move |scope| {
                job.stop_on_error(self.grow(parent, number, step, extension, scope))
            });
        }
        Ok(())
    }

    fn grow<'s>(
        &'s self,
        parent: Arc<Pattern>,
        number: u32,
        step: Step,
        extension: Extension,
        scope: &Scope<'s>,
    ) -> Result<(), Stopped> {
        self.job.spend(100 + 20 * parent.code.steps.len())?;
        let mut code = parent.code.clone();
        code.push(step);
        if !Frontier::new(&code, self.job.search.is_directed).is_minimal(self.job)? {
            return Ok(());
        }
        let size = parent.embeddings.size_after(&extension);
        self.job.check_memory(parent.memory + size)?;
        self.job.spend(size)?;
        let embeddings = parent.embeddings.extended(step, &extension);
        let support = extension.support;
        let position = [&parent.position[..], &[number]].concat();
        let pattern = Pattern { code, embeddings, position, memory: parent.memory + size };
        drop((parent, extension));
        self.visit(pattern, support, scope)
    }
}
