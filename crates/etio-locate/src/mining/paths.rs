//! The last resort of the weighted rankers, which always ends: chains of callers as the subgraphs.

use std::collections::BTreeMap;

use etio_runs::TestRun;
use etio_subgraphs::Classes;
use rayon::prelude::*;

use super::weighted::Tables;
use crate::Locator;
use crate::contexts::Context;

pub(super) fn tabulate(locator: &Locator, failing: &[&TestRun], classes: &Classes) -> Tables {
    let contexts = locator.contexts();
    let columns = contexts.columns(locator, failing.iter().copied());
    let gain = |(context, column): (&Context, &Vec<(u32, f32)>)| {
        if column.is_empty() || context.passing.is_empty() {
            return 0.0;
        }
        let passing =
            context.passing.iter().map(|&(run, count)| (run + failing.len() as u32, count));
        classes.gain(column.iter().copied().chain(passing).map(|(run, count)| (run, count.into())))
    };
    let gains: Vec<f64> = contexts.all.par_iter().zip(&columns).map(gain).collect();

    let (mut tables, mut best) = (Tables::default(), BTreeMap::new());
    for (index, context) in contexts.all.iter().enumerate().filter(|it| !columns[it.0].is_empty()) {
        if context.passing.is_empty() {
            tables.failing_only += 1;
            // Recursion is folded, so only the last function of a chain can be a repeated one.
            let callers = std::iter::successors(context.caller, |&it| contexts.all[it].caller);
            let callers = callers.map(|it| contexts.all[it].unit).filter(|&it| it != context.unit);
            callers
                .chain([context.unit])
                .for_each(|unit| *tables.holding.entry(unit).or_default() += 1);
        }
        let follows = context.caller.is_some_and(|it| Classes::are_equal(gains[it], gains[index]));
        if gains[index] > 0.0 && !follows {
            let known = best.entry((contexts.caller_of(index), context.unit)).or_insert(index);
            *known = if gains[index] > gains[*known] { index } else { *known };
        }
    }
    tables.calls = best.into_values().map(|it| contexts.finding(it, gains[it], &columns)).collect();
    tables
}
