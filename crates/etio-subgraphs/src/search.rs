//! What to look for, and the bookkeeping that both miners share.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock, PoisonError};

use etio_core::{Interrupted, Watcher};
use rustc_hash::FxHashMap;

use crate::{Edge, Found, Graph, gspan, trees};

/// What a pattern costs beside its weights. It ties the size of a result to the budget.
const STEPS_FOR_A_PATTERN: usize = 1000;
/// What a caller is taken to spend on one weight.
const STEPS_FOR_A_WEIGHT: usize = 4;
/// The 32-bit words that one branch of a search may hold.
const MAX_HELD_WORDS: usize = 1 << 26;

#[derive(Clone, Copy, Debug)]
pub struct Search {
    /// How many graphs must contain a pattern.
    pub least_support: usize,
    /// One of them must be among this many at the front.
    pub anchors: usize,
    /// Leave out a pattern if a larger one is in the same graphs.
    pub is_closed: bool,
    pub is_directed: bool,
    /// In steps of a few nanoseconds.
    pub budget: u64,
}

impl Default for Search {
    fn default() -> Self {
        Self {
            least_support: 1,
            anchors: usize::MAX,
            is_closed: false,
            is_directed: false,
            budget: 2_000_000_000,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Stopped {
    #[error("the patterns are too many, or fit in too many ways")]
    OverBudget,
    #[error(transparent)]
    Interrupted(#[from] Interrupted),
}

/// What `digest` makes of each connected pattern with at least one edge.
///
/// The result, its order and whether the budget suffices are the same at any number of threads.
pub fn mine<T: Send>(
    graphs: &[Graph],
    search: &Search,
    watcher: &dyn Watcher,
    digest: impl Fn(Found) -> T + Sync,
) -> Result<Vec<T>, Stopped> {
    let results = Mutex::new(Vec::new());
    let keep = |trail: &[u32], found| {
        let result = (trail.to_vec(), digest(found));
        let mut results = results.lock().unwrap_or_else(PoisonError::into_inner);
        results.push(result);
        watcher.progress(results.len() as u64, None);
    };
    let job = Job { search, watcher, spent: 0.into(), stopped: OnceLock::new(), keep: &keep };
    job.spend(graphs.iter().map(|graph| graph.labels.len() + 8 * graph.edges.len()).sum())?;
    let graphs = without_rare_edges(graphs, search);
    let forest = (search.is_closed && search.is_directed).then(|| trees::Forest::of(&graphs));
    match forest.flatten() {
        Some(forest) => trees::mine(&forest, &job),
        None => gspan::mine(&graphs, &job),
    }
    if let Some(&stopped) = job.stopped.get() {
        return Err(stopped);
    }
    let mut results = results.into_inner().unwrap_or_else(PoisonError::into_inner);
    results.sort_unstable_by(|a, b| a.0.cmp(&b.0));
    Ok(results.into_iter().map(|(_, result)| result).collect())
}

pub(crate) struct Job<'a> {
    pub(crate) search: &'a Search,
    watcher: &'a dyn Watcher,
    spent: AtomicU64,
    stopped: OnceLock<Stopped>,
    keep: &'a (dyn Fn(&[u32], Found) + Sync),
}

impl Job<'_> {
    pub(crate) fn spend(&self, steps: usize) -> Result<(), Stopped> {
        if self.spent.fetch_add(steps as u64, Relaxed) + steps as u64 > self.search.budget {
            return Err(Stopped::OverBudget);
        }
        self.watcher.check()?;
        self.stopped.get().map_or(Ok(()), |&stopped| Err(stopped))
    }

    pub(crate) fn hold(&self, words: usize) -> Result<(), Stopped> {
        if words > MAX_HELD_WORDS { Err(Stopped::OverBudget) } else { Ok(()) }
    }

    /// One branch that stops ends them all.
    pub(crate) fn note(&self, outcome: Result<(), Stopped>) {
        if let Err(stopped) = outcome {
            self.stopped.get_or_init(|| stopped);
        }
    }

    /// `trail` is the pattern's place in the tree of the search, and orders the results.
    pub(crate) fn report(&self, trail: &[u32], found: Found) -> Result<(), Stopped> {
        let weights = found.graphs.len() * found.pattern.edges.len();
        self.spend(STEPS_FOR_A_PATTERN + STEPS_FOR_A_WEIGHT * weights)?;
        (self.keep)(trail, found);
        Ok(())
    }
}

/// Counts graphs that come in order, each any number of times.
#[derive(Clone, Copy, Default)]
pub(crate) struct Support {
    pub(crate) count: usize,
    first: u32,
    last: u32,
}

impl Support {
    pub(crate) fn of(graphs: impl IntoIterator<Item = u32>) -> Self {
        let mut support = Self::default();
        graphs.into_iter().for_each(|graph| support.add(graph));
        support
    }

    pub(crate) fn add(&mut self, graph: u32) {
        if self.count == 0 {
            *self = Self { count: 1, first: graph, last: graph };
        } else if self.last != graph {
            (self.count, self.last) = (self.count + 1, graph);
        }
    }

    pub(crate) fn suffices(&self, search: &Search) -> bool {
        self.count >= search.least_support.max(1) && (self.first as usize) < search.anchors
    }
}

/// Also joins equal parallel edges.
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
        let is_frequent = |edge: &&Edge| supports[&kind(graph, edge)].suffices(search);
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
