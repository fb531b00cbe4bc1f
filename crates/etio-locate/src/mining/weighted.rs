//! Section 5 of Eichinger, Böhm and Huber, "Mining edge-weighted call graphs to localise software bugs".

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, PoisonError};

use etio_core::{Interrupted, Watcher};
use etio_runs::{CallForm, TestRun};
use etio_subgraphs::{Classes, FrequentPattern, Graph, Search, Stopped};

use super::graphs::Reduction;
use super::{Mined, closed_search, paths};
use crate::calls::{Counts, Finding};
use crate::units::OUTSIDE;
use crate::{Locator, Ranker};

/// The least support, as a share of the runs, and the one to fall back to.
const SUPPORT: f64 = 0.03;
const HIGH_SUPPORT: f64 = 0.15;

/// What the closed subgraphs showed.
#[derive(Default)]
pub(super) struct Tables {
    /// For each caller and callee, the context in which its count gains most.
    pub(super) calls: Vec<Finding>,
    /// How many subgraphs only failing runs have, and how many of those hold each unit.
    pub(super) failing_only: usize,
    pub(super) holding: BTreeMap<u32, usize>,
}

pub(crate) fn rank(
    locator: &Locator,
    failing: &[&TestRun],
    ranker: Ranker,
    watcher: &dyn Watcher,
) -> Result<Mined, Interrupted> {
    let tests: Vec<&TestRun> = failing.iter().copied().chain(locator.runs.passing()).collect();
    let classes =
        Classes::new((0..tests.len()).map(|run| u32::from(run < failing.len())).collect());
    let share = |share: f64| (share * tests.len() as f64).ceil() as usize;
    // Above the number of failures, no subgraph could be theirs alone.
    let (support, high_support) = (share(SUPPORT).min(failing.len()), share(HIGH_SUPPORT));
    let contexts = Reduction::Tree(CallForm::Contexts);
    let first = match ranker {
        Ranker::Total => Reduction::Total,
        _ => Reduction::Tree(locator.runs.calls.min(CallForm::Shapes)),
    };
    let mut attempts = vec![(first, support), (contexts, support), (contexts, high_support)];
    attempts.dedup();
    for (number, &(reduction, least_support)) in attempts.iter().enumerate() {
        watcher.stage("Mining closed subgraphs");
        let Some(graphs) = reduction.graphs(locator, &tests) else { continue };
        let search = closed_search(locator, failing.len(), least_support);
        match tabulate(&graphs, &search, &classes, watcher) {
            Ok(tables) => {
                let instead =
                    format!("trees of contexts were mined, at a support of {least_support}");
                return Ok(tables.scored(ranker, (number > 0).then_some(&instead)));
            }
            Err(Stopped::OverBudget) => {}
            Err(Stopped::Interrupted(interrupted)) => return Err(interrupted),
        }
    }
    let instead = "each chain of callers stands for a subgraph";
    Ok(paths::tabulate(locator, failing, &classes).scored(ranker, Some(instead)))
}

struct Best {
    gain: f64,
    found: Arc<FrequentPattern>,
    edge: usize,
}

impl Best {
    /// A total order, so that threads cannot change the winner. Among equal gains the more frequent
    /// and the smaller subgraph explains better.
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

    fn finding(&self, failing: usize) -> Finding {
        let FrequentPattern { pattern, graphs, .. } = &*self.found;
        let ends: Vec<_> = pattern.edges.iter().map(|edge| (edge.from, edge.to)).collect();
        let failing = graphs.partition_point(|&graph| (graph as usize) < failing);
        Finding::around(self.edge, self.gain, &pattern.labels, &ends, |edge| {
            let (failing, passing) = self.found.column(edge).split_at(failing);
            [failing, passing].map(|counts| Counts::of(counts.iter().copied()))
        })
    }
}

fn tabulate(
    graphs: &[Graph],
    search: &Search,
    classes: &Classes,
    watcher: &dyn Watcher,
) -> Result<Tables, Stopped> {
    let shared = Mutex::new((Tables::default(), BTreeMap::<(u32, u32), Best>::new()));
    let lock = || shared.lock().unwrap_or_else(PoisonError::into_inner);
    etio_subgraphs::mine(graphs, search, watcher, |found| {
        if found.graphs.iter().all(|&graph| (graph as usize) < search.anchors) {
            return lock().0.add_failing_only(found.pattern.labels);
        }
        let (gains, found) = (classes.gains(&found, true), Arc::new(found));
        let (pattern, calls) = (&found.pattern, &mut lock().1);
        for (edge, gain) in gains.into_iter().enumerate().filter(|&(_, gain)| gain > 0.0) {
            let call =
                (pattern.label(pattern.edges[edge].from), pattern.label(pattern.edges[edge].to));
            let best = Best { gain, found: Arc::clone(&found), edge };
            if calls.get(&call).is_none_or(|known| best.beats(known)) {
                calls.insert(call, best);
            }
        }
    })?;
    let (tables, calls) = shared.into_inner().unwrap_or_else(PoisonError::into_inner);
    Ok(Tables {
        calls: calls.values().map(|best| best.finding(search.anchors)).collect(),
        ..tables
    })
}

impl Tables {
    fn add_failing_only(&mut self, units: Vec<u32>) {
        self.failing_only += 1;
        for unit in BTreeSet::from_iter(units) {
            *self.holding.entry(unit).or_default() += 1;
        }
    }

    fn scored(mut self, ranker: Ranker, fallback: Option<&str>) -> Mined {
        self.calls.retain(|call| call.caller() != OUTSIDE);
        self.holding.remove(&OUTSIDE);
        let mut mined = Mined::default();
        for call in &self.calls {
            let (gain, _) = mined.units.entry(call.caller()).or_default();
            *gain = gain.max(call.score);
        }
        if ranker != Ranker::Entropy {
            let best_gain = self.calls.iter().map(|call| call.score).fold(0.0, f64::max);
            mined.units.values_mut().for_each(|(score, _)| *score /= 2.0 * best_gain);
            let (most, all) =
                (self.holding.values().copied().max().unwrap_or(0), self.failing_only);
            for (unit, count) in self.holding {
                let (score, reason) = mined.units.entry(unit).or_default();
                *score += count as f64 / (2 * most) as f64;
                *reason =
                    Some(format!("in {count} of the {all} subgraphs that only failing runs have"));
            }
        }
        mined.calls = self.calls;
        mined.warnings.extend(fallback.map(|instead| {
            format!("mining went past its budget, so {instead}; --level and --within make the graphs smaller, and --budget allows more")
        }));
        mined
    }
}
