//! The entry point, which prepares the graphs and chooses between the two miners.

use std::sync::{Mutex, PoisonError};

use etio_core::Watcher;
use rustc_hash::FxHashMap;

use crate::search::{Job, Support};
use crate::{Edge, FrequentPattern, Graph, Search, Stopped, gspan, trees};

/// Finds each frequent connected pattern with at least one edge, and returns what `convert` makes
/// of it.
///
/// The results, their order, and whether the budget suffices do not depend on the number of
/// threads.
pub fn mine<T: Send>(
    graphs: &[Graph],
    search: &Search,
    watcher: &dyn Watcher,
    convert: impl Fn(FrequentPattern) -> T + Sync,
) -> Result<Vec<T>, Stopped> {
    let results = Mutex::new(Vec::new());
    let keep = |position: &[u32], found| {
        let result = (position.to_vec(), convert(found));
        let mut results = results.lock().unwrap_or_else(PoisonError::into_inner);
        results.push(result);
        watcher.progress(results.len() as u64, None);
    };
    let job = Job::new(search, watcher, &keep);
    job.spend(graphs.iter().map(|graph| graph.labels.len() + 8 * graph.edges.len()).sum())?;
    let graphs = without_rare_edges(graphs, search);
    let forest = (search.is_closed && search.is_directed).then(|| trees::Forest::of(&graphs));
    match forest.flatten() {
        Some(forest) => trees::mine(&forest, &job),
        None => gspan::mine(&graphs, &job),
    }
    if let Some(stopped) = job.stopped() {
        return Err(stopped);
    }
    let mut results = results.into_inner().unwrap_or_else(PoisonError::into_inner);
    results.sort_unstable_by(|a, b| a.0.cmp(&b.0));
    Ok(results.into_iter().map(|(_, result)| result).collect())
}

/// Removes the edges that are too rare to be in any pattern, and merges equal parallel edges.
fn without_rare_edges(graphs: &[Graph], search: &Search) -> Vec<Graph> {
    let ends = |a: u32, b: u32| if search.is_directed || a <= b { (a, b) } else { (b, a) };
    let kind = |graph: &Graph, edge: &Edge| {
        (ends(graph.label(edge.from), graph.label(edge.to)), edge.label)
    };
    let mut supports: FxHashMap<_, Support> = FxHashMap::default();
    for (number, graph) in (0..).zip(graphs) {
        for edge in &graph.edges {
            supports.entry(kind(graph, edge)).or_default().add(number);
        }
    }
    let thinned = |graph: &Graph| {
        let is_frequent = |edge: &&Edge| supports[&kind(graph, edge)].is_frequent(search);
        let mut edges: Vec<Edge> = graph.edges.iter().filter(is_frequent).copied().collect();
        let identity = |edge: &Edge| (ends(edge.from, edge.to), edge.label);
        edges.sort_by_key(identity);
        edges.dedup_by(|later, kept| {
            let is_same = identity(later) == identity(kept);
            kept.weight += if is_same { later.weight } else { 0.0 };
            is_same
        });
        Graph { labels: graph.labels.clone(), edges }
    };
    graphs.iter().map(thinned).collect()
}
