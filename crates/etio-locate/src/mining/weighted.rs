//! The rankers of section 5 of Eichinger, Böhm and Huber, "Mining edge-weighted call graphs to
//! localise software bugs".

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use etio_core::{Interrupted, Watcher};
use etio_runs::{CallForm, TestRun};
use etio_subgraphs::{Classes, FrequentPattern, Graph, Search, Stopped};

use super::graphs::{Reduction, closed_search};
use super::paths;
use super::result::MiningResult;
use super::statistics::SubgraphStatistics;
use crate::Ranker;
use crate::analysis::Analysis;
use crate::calls::{Counts, ScoredCall};

/// The minimum support as a share of the runs, and the higher one to fall back to.
const SUPPORT: f64 = 0.03;
const HIGH_SUPPORT: f64 = 0.15;

pub(crate) fn rank(
    analysis: &Analysis,
    failing: &[&TestRun],
    ranker: Ranker,
    watcher: &dyn Watcher,
) -> Result<MiningResult, Interrupted> {
    let tests: Vec<&TestRun> = failing.iter().copied().chain(analysis.runs.passing()).collect();
    let classes =
        Classes::new((0..tests.len()).map(|run| u32::from(run < failing.len())).collect());
    let share = |share: f64| (share * tests.len() as f64).ceil() as usize;
    // With a support above the number of failing runs, no subgraph could be theirs alone.
    let support = share(SUPPORT).min(failing.len());
    let high_support = share(HIGH_SUPPORT);
    let contexts = Reduction::Tree(CallForm::Contexts);
    let first = match ranker {
        Ranker::Total => Reduction::Total,
        _ => Reduction::Tree(analysis.runs.calls.min(CallForm::Shapes)),
    };
    let mut attempts = vec![(first, support), (contexts, support), (contexts, high_support)];
    attempts.dedup();
    for (number, &(reduction, min_support)) in attempts.iter().enumerate() {
        watcher.stage("Mining closed subgraphs");
        let Some(graphs) = reduction.graphs(analysis, &tests) else { continue };
        let search = closed_search(analysis, failing.len(), min_support);
        match collect_statistics(&graphs, &search, &classes, watcher) {
            Ok(statistics) => {
                let instead =
                    format!("trees of contexts were mined instead, at a support of {min_support}");
                return Ok(statistics.scored(ranker, (number > 0).then_some(&instead)));
            }
            Err(Stopped::OverBudget) => {}
            Err(Stopped::Interrupted(interrupted)) => return Err(interrupted),
        }
    }
    let instead = "each chain of callers was treated as a subgraph";
    Ok(paths::collect_statistics(analysis, failing, &classes).scored(ranker, Some(instead)))
}

/// An edge of a mined subgraph, with the information gain of its count.
struct ScoredEdge {
    gain: f64,
    found: Arc<FrequentPattern>,
    edge: usize,
}

impl ScoredEdge {
    /// This is a total order, so that the winner does not depend on thread timing. Among equal
    /// gains, the more frequent and then the smaller subgraph is the better explanation.
    fn beats(&self, other: &Self) -> bool {
        let size =
            |best: &Self| (usize::MAX - best.found.graphs.len(), best.found.pattern.edges.len());
        let name = |best: &Self| {
            let Graph { labels, edges } = &best.found.pattern;
            (labels.clone(), Vec::from_iter(edges.iter().map(|it| (it.from, it.to))), best.edge)
        };
        let order = other.gain.total_cmp(&self.gain).then_with(|| size(self).cmp(&size(other)));
        order.then_with(|| name(self).cmp(&name(other))).is_lt()
    }

    fn scored_call(&self, failing: usize) -> ScoredCall {
        let FrequentPattern { pattern, graphs, .. } = &*self.found;
        let ends: Vec<_> = pattern.edges.iter().map(|edge| (edge.from, edge.to)).collect();
        let failing = graphs.partition_point(|&graph| (graph as usize) < failing);
        ScoredCall::around(self.edge, self.gain, &pattern.labels, &ends, |edge| {
            let (failing, passing) = self.found.column(edge).split_at(failing);
            [failing, passing].map(|counts| Counts::of(counts.iter().copied()))
        })
    }
}

fn collect_statistics(
    graphs: &[Graph],
    search: &Search,
    classes: &Classes,
    watcher: &dyn Watcher,
) -> Result<SubgraphStatistics, Stopped> {
    let shared =
        Mutex::new((SubgraphStatistics::default(), BTreeMap::<(u32, u32), ScoredEdge>::new()));
    let lock = || shared.lock().unwrap_or_else(PoisonError::into_inner);
    etio_subgraphs::mine(graphs, search, watcher, |found| {
        if found.graphs.iter().all(|&graph| (graph as usize) < search.anchors) {
            return lock().0.add_failing_only(found.pattern.labels);
        }
        let gains = classes.gains(&found, true);
        let found = Arc::new(found);
        let pattern = &found.pattern;
        let calls = &mut lock().1;
        for (edge, gain) in gains.into_iter().enumerate().filter(|&(_, gain)| gain > 0.0) {
            let call =
                (pattern.label(pattern.edges[edge].from), pattern.label(pattern.edges[edge].to));
            let best = ScoredEdge { gain, found: Arc::clone(&found), edge };
            if calls.get(&call).is_none_or(|known| best.beats(known)) {
                calls.insert(call, best);
            }
        }
    })?;
    let (statistics, calls) = shared.into_inner().unwrap_or_else(PoisonError::into_inner);
    Ok(SubgraphStatistics {
        calls: calls.values().map(|best| best.scored_call(search.anchors)).collect(),
        ..statistics
    })
}
