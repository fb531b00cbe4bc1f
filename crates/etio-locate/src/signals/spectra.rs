//! What the lines and branches of each function say of it.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use etio_runs::TestRun;

use crate::Locator;
use crate::spectrum::Tally;

#[derive(Default)]
pub(super) struct Summary {
    /// The best of its lines and branches.
    pub(super) ochiai: f64,
    /// The share of passing tests that did not run its rarest line.
    pub(super) rarity: f64,
    /// Those that the failing tests ran, in order.
    pub(super) lines: Vec<u32>,
    /// How many functions have a better `order`.
    pub(super) ahead: usize,
    /// A single fault is run by every failing test. So more of those comes first, and only then
    /// fewer passing tests.
    order: (usize, Reverse<usize>),
}

impl Summary {
    fn add(&mut self, tally: Tally) {
        self.ochiai = self.ochiai.max(tally.ochiai());
        self.order = self.order.max((tally.failing, Reverse(tally.passing)));
    }
}

pub(super) fn measure(locator: &Locator, failing: &[&TestRun]) -> BTreeMap<u32, Summary> {
    let mut functions: BTreeMap<u32, Summary> = BTreeMap::new();
    for (line, tally) in locator.spectrum.tallies(failing) {
        if locator.units.of(line.function).is_some() {
            let own = functions.entry(line.function).or_default();
            own.lines.push(line.line);
            own.rarity =
                own.rarity.max(1.0 - tally.passing as f64 / tally.all_passing.max(1) as f64);
            own.add(tally);
        }
    }
    for (line, tally) in locator.spectrum.branches(failing) {
        functions.entry(line.function).and_modify(|own| own.add(tally));
    }
    let mut orders = Vec::from_iter(functions.values().map(|own| Reverse(own.order)));
    orders.sort_unstable();
    for own in functions.values_mut() {
        own.ahead = orders.partition_point(|order| order.0 > own.order);
    }
    functions
}
