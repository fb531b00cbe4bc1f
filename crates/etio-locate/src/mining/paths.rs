//! The fallback of the weighted rankers when mining exceeds its budget: each chain of callers is
//! treated as a subgraph.

use std::collections::BTreeMap;

use etio_runs::TestRun;
use etio_subgraphs::Classes;
use rayon::prelude::*;

use super::statistics::SubgraphStatistics;
use crate::analysis::Analysis;
use crate::contexts::Context;

pub(super) fn collect_statistics(
    analysis: &Analysis,
    failing: &[&TestRun],
    classes: &Classes,
) -> SubgraphStatistics {
    let contexts = analysis.contexts();
    let columns = analysis.context_columns(failing);
    let gain = |(context, column): (&Context, &Vec<(u32, f32)>)| {
        if column.is_empty() || context.passing.is_empty() {
            return 0.0;
        }
        let passing =
            context.passing.iter().map(|&(run, count)| (run + failing.len() as u32, count));
        classes.gain(column.iter().copied().chain(passing).map(|(run, count)| (run, count.into())))
    };
    let gains: Vec<f64> = contexts.all.par_iter().zip(&columns).map(gain).collect();

    let mut statistics = SubgraphStatistics::default();
    let mut best = BTreeMap::new();
    for (index, context) in contexts.all.iter().enumerate().filter(|it| !columns[it.0].is_empty()) {
        if context.passing.is_empty() {
            statistics.failing_only += 1;
            // Recursion is folded, so only the last function of a chain can be a repeated one.
            let callers = std::iter::successors(context.caller, |&it| contexts.all[it].caller);
            let callers = callers.map(|it| contexts.all[it].unit).filter(|&it| it != context.unit);
            for unit in callers.chain([context.unit]) {
                *statistics.failing_only_by_unit.entry(unit).or_default() += 1;
            }
        }
        // A call with the same gain as its caller only inherits the anomaly.
        let is_inherited =
            context.caller.is_some_and(|it| Classes::are_equal(gains[it], gains[index]));
        if gains[index] > 0.0 && !is_inherited {
            let known = best.entry((contexts.caller_of(index), context.unit)).or_insert(index);
            *known = if gains[index] > gains[*known] { index } else { *known };
        }
    }
    statistics.calls =
        best.into_values().map(|it| contexts.scored_call(it, gains[it], &columns)).collect();
    statistics
}
