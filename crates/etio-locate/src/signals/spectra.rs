//! Signals from the line and branch coverage of each function.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use etio_runs::TestRun;

use crate::analysis::Analysis;
use crate::spectrum::CoverageCounts;

#[derive(Default)]
pub(super) struct Summary {
    /// The highest Ochiai score among the function's lines and branches.
    pub(super) ochiai: f64,
    /// The share of passing tests that did not run the function's rarest line.
    pub(super) rarity: f64,
    /// The function's lines that the failing tests ran, sorted.
    pub(super) lines: Vec<u32>,
    /// How many functions have a better `order`.
    pub(super) ahead: usize,
    /// A single fault is run by every failing test. So a function ranks first by more failing
    /// tests, and only then by fewer passing tests.
    order: (usize, Reverse<usize>),
}

impl Summary {
    fn add(&mut self, coverage: CoverageCounts) {
        self.ochiai = self.ochiai.max(coverage.ochiai());
        self.order = self.order.max((coverage.failing, Reverse(coverage.passing)));
    }
}

pub(super) fn measure(analysis: &Analysis, failing: &[&TestRun]) -> BTreeMap<u32, Summary> {
    let mut functions: BTreeMap<u32, Summary> = BTreeMap::new();
    for (line, coverage) in analysis.spectrum.line_coverage(failing) {
        if analysis.units.of(line.function).is_some() {
            let summary = functions.entry(line.function).or_default();
            summary.lines.push(line.line);
            summary.rarity = summary
                .rarity
                .max(1.0 - coverage.passing as f64 / coverage.all_passing.max(1) as f64);
            summary.add(coverage);
        }
    }
    for (line, coverage) in analysis.spectrum.branches(failing) {
        functions.entry(line.function).and_modify(|summary| summary.add(coverage));
    }
    let mut orders = Vec::from_iter(functions.values().map(|summary| Reverse(summary.order)));
    orders.sort_unstable();
    for summary in functions.values_mut() {
        summary.ahead = orders.partition_point(|order| order.0 > summary.order);
    }
    functions
}
