//! What the weighted rankers learn from the subgraphs, and how that becomes scores.

use std::collections::{BTreeMap, BTreeSet};

use super::result::MiningResult;
use crate::Ranker;
use crate::calls::ScoredCall;
use crate::units::OUTSIDE;

/// What the closed subgraphs showed.
#[derive(Default)]
pub(super) struct SubgraphStatistics {
    /// For each caller and callee, the context in which the call's count has the highest
    /// information gain.
    pub(super) calls: Vec<ScoredCall>,
    /// The number of subgraphs that only failing runs have.
    pub(super) failing_only: usize,
    /// For each unit, the number of those subgraphs that contain it.
    pub(super) failing_only_by_unit: BTreeMap<u32, usize>,
}

impl SubgraphStatistics {
    pub(super) fn add_failing_only(&mut self, units: Vec<u32>) {
        self.failing_only += 1;
        for unit in BTreeSet::from_iter(units) {
            *self.failing_only_by_unit.entry(unit).or_default() += 1;
        }
    }

    /// Scores each unit. `fallback` says what was done instead, if mining exceeded its budget.
    pub(super) fn scored(mut self, ranker: Ranker, fallback: Option<&str>) -> MiningResult {
        self.calls.retain(|call| call.caller() != OUTSIDE);
        self.failing_only_by_unit.remove(&OUTSIDE);
        let mut mined = MiningResult::default();
        for call in &self.calls {
            let (gain, _) = mined.units.entry(call.caller()).or_default();
            *gain = gain.max(call.score);
        }
        if ranker != Ranker::Entropy {
            let best_gain = self.calls.iter().map(|call| call.score).fold(0.0, f64::max);
            mined.units.values_mut().for_each(|(score, _)| *score /= 2.0 * best_gain);
            let max_count = self.failing_only_by_unit.values().copied().max().unwrap_or(0);
            let all = self.failing_only;
            for (unit, count) in self.failing_only_by_unit {
                let (score, reason) = mined.units.entry(unit).or_default();
                *score += count as f64 / (2 * max_count) as f64;
                *reason =
                    Some(format!("in {count} of the {all} subgraphs that only failing runs have"));
            }
        }
        mined.calls = self.calls;
        mined.warnings.extend(fallback.map(|instead| {
            format!(
                "mining went past its budget, so {instead}; use --level or --within to make the \
                 graphs smaller, or raise --budget"
            )
        }));
        mined
    }
}
