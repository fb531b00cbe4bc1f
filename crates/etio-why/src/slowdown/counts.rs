//! Counts how often each function called each other one, and how often each line ran. Unlike times,
//! these counts have no noise.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};

use etio_runs::TestRun;

use super::search::Measure;
use crate::answer::{CallGrowth, LineGrowth};
use crate::executor::Measurements;

const MAX_REPORTED: usize = 3;
/// A call is only reported if its count grew by this share of all earlier calls, and by
/// `MIN_CALLS`.
const MIN_SHARE: f64 = 0.05;
const MIN_CALLS: u64 = 10;
/// The minimum growth in the number of lines that a function runs.
const MIN_LINES: u64 = 100;
/// A caller is a source of growth if each of its runs makes this many times as many calls as
/// before.
const MIN_FACTOR: f64 = 1.5;

/// A file and a name. Unlike a line number, they stay the same from one revision to the next.
type FunctionName = (String, String);

pub(super) struct Counts {
    /// By caller and callee. A call by the runner has no caller.
    calls: BTreeMap<(Option<FunctionName>, FunctionName), u64>,
    /// Empty if the probe does not count lines.
    lines: BTreeMap<FunctionName, BTreeMap<u32, u64>>,
}

impl Counts {
    /// The counts for these tests and their fixtures, optionally with the loading of files. `None`
    /// if nothing was counted.
    pub(super) fn of(
        measured: &Measurements,
        tests: &[&TestRun],
        includes_loads: bool,
    ) -> Option<Self> {
        let runs = &measured.runs;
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
        let ids = HashSet::<&String>::from_iter(tests.iter().map(|test| &test.id));
        let mut lines = BTreeMap::<_, BTreeMap<_, _>>::new();
        for it in &measured.line_counts {
            if it.test.as_ref().map_or(includes_loads, |id| ids.contains(id)) {
                let own = lines.entry((it.file.clone(), it.function.clone())).or_default();
                *own.entry(it.line).or_default() += it.count;
            }
        }
        (!calls.is_empty()).then_some(Self { calls, lines })
    }

    pub(super) fn total(&self, measure: Measure) -> u64 {
        match measure {
            Measure::Calls => self.calls.values().sum(),
            Measure::Lines => self.lines.values().flat_map(BTreeMap::values).sum(),
        }
    }

    /// How much a single function or call must have grown to be reported. `None` if not even the
    /// total grew that much, as when a function was only renamed or moved.
    fn least_growth(&self, earlier: &Self, measure: Measure, least: u64) -> Option<u64> {
        let least = least.max((earlier.total(measure) as f64 * MIN_SHARE) as u64);
        (self.total(measure) >= earlier.total(measure) + least).then_some(least)
    }

    /// The calls that grew, the largest increase first. Calls that only grew because their caller
    /// ran more often come last.
    pub(super) fn growth_since(&self, earlier: &Self) -> Vec<CallGrowth> {
        let Some(least) = self.least_growth(earlier, Measure::Calls, MIN_CALLS) else {
            return Vec::new();
        };
        let mut growth = Vec::new();
        for (edge @ (caller, (file, function)), &is) in &self.calls {
            let was = earlier.calls.get(edge).copied().unwrap_or(0);
            if is < was + least {
                continue;
            }
            let runs = |counts: &Self| caller.as_ref().map_or(1, |it| counts.calls_to(it).max(1));
            let is_inherited =
                MIN_FACTOR * was as f64 / runs(earlier) as f64 > is as f64 / runs(self) as f64;
            let caller = caller.as_ref().map(|caller| caller.1.clone());
            let function = function.clone();
            let file = file.clone();
            growth.push((is_inherited, CallGrowth { function, file, caller, was, is }));
        }
        growth.sort_by_key(|(is_inherited, it)| (*is_inherited, Reverse(it.is - it.was)));
        growth.into_iter().take(MAX_REPORTED).map(|(_, growth)| growth).collect()
    }

    /// The functions that run more lines per call, the largest increase first. `None` if no lines
    /// were counted.
    pub(super) fn line_growth_since(&self, earlier: &Self) -> Option<Vec<LineGrowth>> {
        if self.lines.is_empty() || earlier.lines.is_empty() {
            return None;
        }
        let Some(least) = self.least_growth(earlier, Measure::Lines, MIN_LINES) else {
            return Some(Vec::new());
        };
        let mut growth = Vec::new();
        for (own @ (file, function), lines) in &self.lines {
            let was = earlier.lines_of(own);
            let is = self.lines_of(own);
            let each = |lines, counts: &Self| lines as f64 / counts.calls_to(own).max(1) as f64;
            let is_longer = || each(is, self) > each(was, earlier) * (1.0 + MIN_SHARE);
            // A function without a loop is already described by its calls.
            let most = lines.iter().max_by_key(|(line, count)| (*count, Reverse(*line)));
            if let Some((&line, &count)) = most
                && is >= was + least
                && is_longer()
                && count > self.calls_to(own)
            {
                let function = function.clone();
                let file = file.clone();
                growth.push(LineGrowth { function, file, line, was, is });
            }
        }
        growth.sort_by_key(|it| Reverse(it.is - it.was));
        growth.truncate(MAX_REPORTED);
        Some(growth)
    }

    fn lines_of(&self, function: &FunctionName) -> u64 {
        self.lines.get(function).map_or(0, |lines| lines.values().sum())
    }

    pub(super) fn has_most_lines_of(&self, growth: &LineGrowth) -> bool {
        let function = (growth.file.clone(), growth.function.clone());
        self.lines_of(&function) > growth.was.midpoint(growth.is)
    }

    pub(super) fn has_most_of(&self, growth: &CallGrowth) -> bool {
        let calls = self.calls.iter().filter(|((caller, (file, function)), _)| {
            (file, function) == (&growth.file, &growth.function)
                && caller.as_ref().map(|it| &it.1) == growth.caller.as_ref()
        });
        calls.map(|(_, count)| count).sum::<u64>() > growth.was.midpoint(growth.is)
    }

    fn calls_to(&self, function: &FunctionName) -> u64 {
        self.calls.iter().filter(|(edge, _)| edge.1 == *function).map(|(_, count)| count).sum()
    }

    /// For each function that ran, the calls that it gets and makes, and the lines that it runs.
    pub(super) fn by_function(&self) -> HashMap<&FunctionName, u64> {
        let mut counts = HashMap::new();
        for ((caller, callee), count) in &self.calls {
            for function in caller.iter().chain([callee]) {
                *counts.entry(function).or_default() += count;
            }
        }
        for function in self.lines.keys() {
            *counts.entry(function).or_default() += self.lines_of(function);
        }
        counts
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn calls_from(caller: &str, count: u64) -> Counts {
        let function = |name: &str| ("app.py".to_owned(), name.to_owned());
        let calls = BTreeMap::from([((Some(function(caller)), function("parse")), count)]);
        Counts { calls, lines: BTreeMap::new() }
    }

    /// The function's line 1 runs once in each call, and its line 2 in a loop.
    fn with_loop(calls: u64, turns: u64) -> Counts {
        let lines = BTreeMap::from([(1, calls), (2, calls * turns)]);
        let lines = BTreeMap::from([(("app.py".to_owned(), "parse".to_owned()), lines)]);
        Counts { lines, ..calls_from("load", calls) }
    }

    #[test]
    fn lines_are_named_only_where_each_call_runs_more_of_them() {
        let growth = |after: Counts| {
            let growth = after.line_growth_since(&with_loop(10, 20))?;
            Some(Vec::from_iter(growth.iter().map(|it| (it.line, it.was, it.is))))
        };
        assert_eq!(growth(with_loop(10, 90)), Some(vec![(2, 210, 910)]));
        assert_eq!(growth(with_loop(90, 20)), Some(vec![]));
        assert_eq!(growth(with_loop(10, 21)), Some(vec![]));
        assert_eq!(growth(calls_from("load", 10)), None);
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
