//! Call-count anomalies: calls that the failing tests make more or less often than any passing test
//! does in the same context.

use std::collections::BTreeMap;

use etio_runs::TestRun;

use crate::analysis::Analysis;
use crate::calls::ScoredCall;
use crate::units::OUTSIDE;

/// With fewer passing tests than this, a count outside their range is not surprising.
const MIN_PASSING_RUNS: usize = 3;

/// The anomalous calls that all these tests make. Each caller keeps only the one that the most
/// passing tests speak against.
pub(crate) fn find(analysis: &Analysis, failing: &[&TestRun]) -> Vec<ScoredCall> {
    let contexts = analysis.contexts();
    let columns = analysis.context_columns(failing);
    let is_anomalous = |context: usize| {
        let [in_failing, passing] = contexts.counts(context, &columns);
        in_failing.runs == failing.len()
            && passing.runs >= MIN_PASSING_RUNS
            && in_failing.is_disjoint_from(passing)
    };
    let anomalous: Vec<bool> = (0..columns.len()).map(is_anomalous).collect();
    let mut best: BTreeMap<u32, usize> = BTreeMap::new();
    for (index, context) in contexts.all.iter().enumerate() {
        // A function that is itself called too often or too rarely only passes that anomaly on.
        if anomalous[index] && context.caller.is_some_and(|caller| !anomalous[caller]) {
            let known = best.entry(contexts.caller_of(index)).or_insert(index);
            if context.passing.len() > contexts.all[*known].passing.len() {
                *known = index;
            }
        }
    }
    best.remove(&OUTSIDE);
    best.into_values().map(|context| contexts.scored_call(context, 1.0, &columns)).collect()
}
