//! Di Fatta, Leue and Stegantova: subtrees of up to four calls, frequent only among failing runs.
//!
//! Only their support is needed. Listing them takes less than gSpan would, which keeps every
//! embedding.

use std::collections::{BTreeMap, BTreeSet};

use etio_core::{Interrupted, Watcher};
use etio_runs::{Call, TestRun, reduction};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Mined;
use crate::Locator;
use crate::units::OUTSIDE;

const MAX_NODES: usize = 4;
/// The share of a class of runs from which on a subtree is frequent there.
const FREQUENT: f64 = 0.85;
const STEPS_FOR_A_SUBTREE: u64 = 4;

/// The depth and the unit of each node, parents first and siblings sorted. Then `END`.
type Subtree = [(u8, u32); MAX_NODES];
const END: (u8, u32) = (u8::MAX, OUTSIDE);

pub(crate) fn rank(
    locator: &Locator,
    failing: &[&TestRun],
    watcher: &dyn Watcher,
) -> Result<Mined, Interrupted> {
    let passing: Vec<&TestRun> = locator.runs.passing().collect();
    for nodes in (1..=MAX_NODES).rev() {
        watcher.stage("Listing subtrees");
        let budget = if nodes > 2 { locator.options.budget } else { u64::MAX };
        let mut lister = Lister { locator, nodes, budget, units: None };
        let Some(mut in_failing) = lister.shares(failing, None, watcher)? else { continue };
        in_failing.retain(|_, share| *share >= FREQUENT);
        lister.units = Some(in_failing.keys().flatten().map(|&(_, unit)| unit).collect());
        let Some(in_passing) = lister.shares(&passing, Some(&in_failing), watcher)? else {
            continue;
        };
        let mut mined = scored(in_failing, &in_passing);
        mined.warnings.extend((nodes < MAX_NODES).then(|| {
            format!("subtrees of {MAX_NODES} calls went past the budget, so only those of up to {nodes} count; --budget allows more")
        }));
        return Ok(mined);
    }
    Ok(Mined::default())
}

/// A unit scores as its best subtree, of those that are not frequent among passing runs too.
fn scored(in_failing: Shares, in_passing: &Shares) -> Mined {
    let mut mined = Mined::default();
    for (subtree, failing) in BTreeMap::from_iter(in_failing) {
        let passing = in_passing.get(&subtree).copied().unwrap_or(0.0);
        if passing >= FREQUENT {
            continue;
        }
        let score = failing / (failing + passing);
        let [failing, passing] = [failing, passing].map(|share| 100.0 * share);
        let reason = || {
            format!("in a subtree of {failing:.0}% of failing and {passing:.0}% of passing runs")
        };
        for &(_, unit) in &subtree[..size(&subtree)] {
            let known = mined.units.entry(unit).or_default();
            if score > known.0 {
                *known = (score, Some(reason()));
            }
        }
    }
    mined
}

type Shares = FxHashMap<Subtree, f64>;

struct Lister<'a> {
    locator: &'a Locator<'a>,
    nodes: usize,
    budget: u64,
    /// If given, no subtree with another unit matters.
    units: Option<FxHashSet<u32>>,
}

/// What lies below all the children of a node that have one unit.
#[derive(Default)]
struct Children {
    copies: u64,
    subtrees: BTreeSet<Subtree>,
}

impl Lister<'_> {
    /// The share of the tests that have each subtree, or `None` past the budget.
    fn shares(
        &mut self,
        tests: &[&TestRun],
        among: Option<&Shares>,
        watcher: &dyn Watcher,
    ) -> Result<Option<Shares>, Interrupted> {
        let mut shares = Shares::default();
        for (number, test) in tests.iter().enumerate() {
            watcher.check()?;
            let calls =
                reduction::at_most_twice(&self.locator.units.calls(self.locator.runs, test));
            let Some(subtrees) = self.subtrees(&calls) else { return Ok(None) };
            // One that is absent from this many failing runs can no longer become frequent.
            let is_too_late =
                among.is_none() && number as f64 > (1.0 - FREQUENT) * tests.len() as f64 + 1.0;
            for subtree in subtrees {
                if among.map_or(!is_too_late || shares.contains_key(&subtree), |it| {
                    it.contains_key(&subtree)
                }) {
                    *shares.entry(subtree).or_default() += 1.0;
                }
            }
        }
        shares.values_mut().for_each(|share| *share /= tests.len() as f64);
        Ok(Some(shares))
    }

    fn subtrees(&mut self, calls: &[Call]) -> Option<FxHashSet<Subtree>> {
        let mut all = FxHashSet::default();
        let mut below: Vec<BTreeMap<u32, Children>> =
            calls.iter().map(|_| BTreeMap::new()).collect();
        for (node, call) in calls.iter().enumerate().rev() {
            let children = std::mem::take(&mut below[node]);
            if self.units.as_ref().is_some_and(|units| !units.contains(&call.function)) {
                continue;
            }
            let own = self.rooted_at(call.function, &children)?;
            if let Some(caller) = call.caller(node) {
                let siblings = below[caller].entry(call.function).or_default();
                siblings.copies += call.count;
                siblings.subtrees.extend(own.iter().filter(|&it| size(it) < self.nodes));
            }
            all.extend(own);
        }
        Some(all)
    }

    /// Four nodes leave room for one child with children, so every other child is a leaf.
    fn rooted_at(&mut self, unit: u32, children: &BTreeMap<u32, Children>) -> Option<Vec<Subtree>> {
        let root = [(0, unit), END, END, END];
        let branches = children.values().flat_map(|it| &it.subtrees).filter(|&it| size(it) > 1);
        let mut subtrees: Vec<Subtree> =
            [root].into_iter().chain(branches.map(|it| joined(root, it))).collect();
        for next in 0.. {
            let Some(&subtree) = subtrees.get(next) else { break };
            self.budget = self.budget.checked_sub(STEPS_FOR_A_SUBTREE)?;
            if size(&subtree) >= self.nodes {
                continue;
            }
            // Memory is the limit here: one node must not list more than a small part of the budget.
            self.budget.checked_sub(25 * STEPS_FOR_A_SUBTREE * subtrees.len() as u64)?;
            let (depth, last) = subtree[size(&subtree) - 1];
            for (&leaf, siblings) in children.range(if depth == 1 { last } else { 0 }..) {
                if (subtree.iter().filter(|&&node| node == (1, leaf)).count() as u64)
                    < siblings.copies
                {
                    subtrees.push(joined(subtree, &[(0, leaf), END, END, END]));
                }
            }
        }
        Some(subtrees)
    }
}

fn size(subtree: &Subtree) -> usize {
    subtree.iter().take_while(|&&node| node != END).count()
}

/// With `branch` as a last child of the root.
fn joined(mut subtree: Subtree, branch: &Subtree) -> Subtree {
    let start = size(&subtree);
    for (place, &(depth, unit)) in subtree[start..].iter_mut().zip(&branch[..size(branch)]) {
        *place = (depth + 1, unit);
    }
    subtree
}
