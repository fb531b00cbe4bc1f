//! The options of a search, and the budget and the counting of support that both miners share.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use etio_core::{Interrupted, Watcher};

use crate::FrequentPattern;

/// The fixed cost of reporting a pattern. It makes the budget also limit the size of the result.
const STEPS_PER_PATTERN: usize = 1000;
/// The assumed cost to the caller of processing one weight.
const STEPS_PER_WEIGHT: usize = 4;
/// The most 32-bit words that one branch of the search may keep in memory.
const MAX_MEMORY_WORDS: usize = 1 << 26;

/// Which patterns to find, and how much work to spend.
#[derive(Clone, Copy, Debug)]
pub struct Search {
    /// The minimum number of graphs that must contain a pattern.
    pub min_support: usize,
    /// A pattern must also occur in at least one of the first `anchors` graphs.
    pub anchors: usize,
    /// Whether to find only closed patterns. A pattern is left out if a larger one occurs in the
    /// same graphs.
    pub is_closed: bool,
    pub is_directed: bool,
    /// The maximum amount of work, in steps of a few nanoseconds each.
    pub budget: u64,
}

impl Default for Search {
    fn default() -> Self {
        Self {
            min_support: 1,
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

/// The state that all threads of one search share.
pub(crate) struct Job<'a> {
    pub(crate) search: &'a Search,
    watcher: &'a dyn Watcher,
    spent: AtomicU64,
    stopped: OnceLock<Stopped>,
    keep: &'a (dyn Fn(&[u32], FrequentPattern) + Sync),
}

impl<'a> Job<'a> {
    pub(crate) fn new(
        search: &'a Search,
        watcher: &'a dyn Watcher,
        keep: &'a (dyn Fn(&[u32], FrequentPattern) + Sync),
    ) -> Self {
        Self { search, watcher, spent: 0.into(), stopped: OnceLock::new(), keep }
    }

    pub(crate) fn stopped(&self) -> Option<Stopped> {
        self.stopped.get().copied()
    }

    pub(crate) fn spend(&self, steps: usize) -> Result<(), Stopped> {
        if self.spent.fetch_add(steps as u64, Relaxed) + steps as u64 > self.search.budget {
            return Err(Stopped::OverBudget);
        }
        self.watcher.check()?;
        self.stopped().map_or(Ok(()), Err)
    }

    pub(crate) fn check_memory(&self, words: usize) -> Result<(), Stopped> {
        if words > MAX_MEMORY_WORDS { Err(Stopped::OverBudget) } else { Ok(()) }
    }

    /// Records that a branch of the search was stopped, which stops all others at their next step.
    pub(crate) fn stop_on_error(&self, outcome: Result<(), Stopped>) {
        if let Err(stopped) = outcome {
            self.stopped.get_or_init(|| stopped);
        }
    }

    /// Reports a pattern. `position` is its position in the search tree, which orders the results.
    pub(crate) fn report(&self, position: &[u32], found: FrequentPattern) -> Result<(), Stopped> {
        let weights = found.graphs.len() * found.pattern.edges.len();
        self.spend(STEPS_PER_PATTERN + STEPS_PER_WEIGHT * weights)?;
        (self.keep)(position, found);
        Ok(())
    }
}

/// Counts distinct graphs. They must be added in order, and each may be added many times.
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
            self.count += 1;
            self.last = graph;
        }
    }

    pub(crate) fn is_frequent(&self, search: &Search) -> bool {
        self.count >= search.min_support.max(1) && (self.first as usize) < search.anchors
    }
}
