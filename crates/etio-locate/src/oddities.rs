//! Calls that failing tests make more or less often than any passing test does, in one context.

use std::collections::BTreeMap;

use etio_runs::TestRun;

use crate::Locator;
use crate::calls::Finding;
use crate::units::OUTSIDE;

/// With fewer passing tests than this, a count outside their range is no surprise.
const MIN_WITNESSES: usize = 3;

/// For each caller that has one, its best attested odd call, which all these tests make.
pub(crate) fn find(locator: &Locator, failing: &[&TestRun]) -> Vec<Finding> {
    let contexts = locator.contexts();
    let columns = contexts.columns(locator, failing.iter().copied());
    let is_odd = |context: usize| {
        let [own, passing] = contexts.counts(context, &columns);
        own.runs == failing.len() && passing.runs >= MIN_WITNESSES && own.lie_apart_from(passing)
    };
    let odd: Vec<bool> = (0..columns.len()).map(is_odd).collect();
    let mut best: BTreeMap<u32, usize> = BTreeMap::new();
    for (index, context) in contexts.all.iter().enumerate() {
        // A function that is itself called oddly often passes that on.
        if odd[index] && context.caller.is_some_and(|caller| !odd[caller]) {
            let known = best.entry(contexts.caller_of(index)).or_insert(index);
            if context.passing.len() > contexts.all[*known].passing.len() {
                *known = index;
            }
        }
    }
    best.remove(&OUTSIDE);
    best.into_values().map(|context| contexts.finding(context, 1.0, &columns)).collect()
}
