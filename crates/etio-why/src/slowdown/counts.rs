//! How often each function called each other one. Unlike times, these figures have no noise.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use etio_runs::{Runs, TestRun};

use super::answer::CallGrowth;

const MAX_REPORTED: usize = 3;
/// A reported call has grown by this share of all calls before, and by some calls at least.
const LEAST_SHARE: f64 = 0.05;
const LEAST_CALLS: u64 = 10;
/// A caller is a source of growth if each of its runs makes this many times the calls that it did.
const LEAST_FACTOR: f64 = 1.5;

/// A file and a name, which unlike a line stay the same from one revision to the next.
type Function = (String, String);

/// By caller and callee. A call by the runner has no caller.
pub(super) struct Counts {
    calls: BTreeMap<(Option<Function>, Function), u64>,
}

impl Counts {
    /// Of these tests with their fixtures, and perhaps of the loading of files. `None` if no probe
    /// counted anything.
    pub(super) fn of(runs: &Runs, tests: &[&TestRun], includes_loads: bool) -> Option<Self> {
        let ran = tests.iter().filter_map(|test| runs.test(&test.id));
        let loads = runs.loads().map(|load| load.1).filter(|_| includes_loads);
        let mut by_number = BTreeMap::<_, u64>::new();
        for trace in ran.flat_map(|test| runs.traces(test)).chain(loads) {
            for (caller, call) in trace.edges() {
                *by_number.entry((caller, call.function)).or_default() += call.count;
            }
        }
        let name = |it| (runs.file_of(it).path.clone(), runs.function(it).name.clone());
        let mut calls = BTreeMap::new();
        for ((caller, callee), count) in by_number {
            *calls.entry((caller.map(name), name(callee))).or_default() += count;
        }
        (!calls.is_empty()).then_some(Self { calls })
    }

    pub(super) fn total(&self) -> u64 {
        self.calls.values().sum()
    }

    /// The greatest first, but those before all whose callers did not just run more often themselves.
    /// A function that was only renamed or moved leaves the total as it is.
    pub(super) fn growth_since(&self, earlier: &Self) -> Vec<CallGrowth> {
        let least = LEAST_CALLS.max((earlier.total() as f64 * LEAST_SHARE) as u64);
        if self.total() < earlier.total() + least {
            return Vec::new();
        }
        let mut growth = Vec::new();
        for (edge @ (caller, (file, function)), &is) in &self.calls {
            let was = earlier.calls.get(edge).copied().unwrap_or(0);
            if is < was + least {
                continue;
            }
            let runs = |counts: &Self| caller.as_ref().map_or(1, |it| counts.calls_to(it).max(1));
            let is_inherited =
                LEAST_FACTOR * was as f64 / runs(earlier) as f64 > is as f64 / runs(self) as f64;
            let caller = caller.as_ref().map(|caller| caller.1.clone());
            let (function, file) = (function.clone(), file.clone());
            growth.push((is_inherited, CallGrowth { function, file, caller, was, is }));
        }
        growth.sort_by_key(|(is_inherited, it)| (*is_inherited, Reverse(it.is - it.was)));
        growth.into_iter().take(MAX_REPORTED).map(|(_, growth)| growth).collect()
    }

    pub(super) fn has_most_of(&self, growth: &CallGrowth) -> bool {
        let calls = self.calls.iter().filter(|((caller, (file, function)), _)| {
            (file, function) == (&growth.file, &growth.function)
                && caller.as_ref().map(|it| &it.1) == growth.caller.as_ref()
        });
        calls.map(|(_, count)| count).sum::<u64>() > growth.was.midpoint(growth.is)
    }

    fn calls_to(&self, function: &Function) -> u64 {
        self.calls.iter().filter(|(edge, _)| edge.1 == *function).map(|(_, count)| count).sum()
    }

    /// For each function that ran, the calls that it gets and makes.
    pub(super) fn by_function(&self) -> HashMap<&Function, u64> {
        let mut counts = HashMap::new();
        for ((caller, callee), count) in &self.calls {
            for function in caller.iter().chain([callee]) {
                *counts.entry(function).or_default() += count;
            }
        }
        counts
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn calls_from(caller: &str, count: u64) -> Counts {
        let function = |name: &str| ("app.py".to_owned(), name.to_owned());
        Counts { calls: BTreeMap::from([((Some(function(caller)), function("parse")), count)]) }
    }

    #[test]
    fn added_calls_remain_only_if_the_same_caller_makes_most_of_them() {
        let growth = &calls_from("load", 1000).growth_since(&calls_from("load", 10))[0];
        for (caller, count, expected) in
            [("load", 900, true), ("load", 100, false), ("render", 1000, false)]
        {
            assert_eq!(calls_from(caller, count).has_most_of(growth), expected, "{caller} {count}");
        }
    }
}
