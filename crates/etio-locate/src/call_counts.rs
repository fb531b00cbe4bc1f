//! Calls that failing tests make more or less often than any passing test does.

use std::collections::BTreeMap;

use etio_runs::{Runs, TestRun};
use rustc_hash::FxHashMap;

/// With fewer passing tests than this, a count outside their range is no surprise.
const LEAST_WITNESSES: usize = 3;

/// A caller and a callee.
type Edge = (u32, u32);

/// The counts of one edge in the tests that have it.
#[derive(Clone, Copy)]
pub(crate) struct Range {
    pub(crate) least: u64,
    pub(crate) most: u64,
    tests: usize,
}

pub(crate) struct Oddity {
    pub(crate) callee: u32,
    pub(crate) failing: Range,
    pub(crate) passing: Range,
}

pub(crate) struct CallCounts<'a> {
    runs: &'a Runs,
    passing: FxHashMap<Edge, Range>,
}

impl<'a> CallCounts<'a> {
    pub(crate) fn new(runs: &'a Runs) -> Self {
        Self { runs, passing: ranges(runs, runs.passing()) }
    }

    /// For each caller that has one, its best attested odd call, which all these tests make.
    pub(crate) fn oddities(&self, failing: &[&TestRun]) -> FxHashMap<u32, Oddity> {
        let mut oddities: FxHashMap<u32, Oddity> = FxHashMap::default();
        // In order of names, since the numbers of functions vary from run to run.
        let by_name =
            |(edge, range): (Edge, Range)| ((&self.runs.function(edge.1).name, edge), range);
        let edges: BTreeMap<_, _> =
            ranges(self.runs, failing.iter().copied()).into_iter().map(by_name).collect();
        for ((_, edge @ (caller, callee)), range) in edges {
            if let Some(&passing) = self.passing.get(&edge)
                && range.tests == failing.len()
                && passing.tests >= LEAST_WITNESSES
                && (range.least > passing.most || range.most < passing.least)
                && oddities.get(&caller).is_none_or(|known| known.passing.tests < passing.tests)
            {
                oddities.insert(caller, Oddity { callee, failing: range, passing });
            }
        }
        oddities
    }
}

fn ranges<'t>(runs: &'t Runs, tests: impl Iterator<Item = &'t TestRun>) -> FxHashMap<Edge, Range> {
    let mut ranges: FxHashMap<Edge, Range> = FxHashMap::default();
    let mut counts: FxHashMap<Edge, u64> = FxHashMap::default();
    for test in tests {
        for (caller, call) in runs.traces(test).flat_map(|trace| trace.edges()) {
            if let Some(caller) = caller {
                let count = counts.entry((caller, call.function)).or_default();
                *count = count.saturating_add(call.count);
            }
        }
        for (edge, count) in counts.drain() {
            let range = ranges.entry(edge).or_insert(Range { least: count, most: count, tests: 0 });
            *range = Range {
                least: range.least.min(count),
                most: range.most.max(count),
                tests: range.tests + 1,
            };
        }
    }
    ranges
}
