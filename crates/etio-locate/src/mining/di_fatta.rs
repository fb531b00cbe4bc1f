//! The ranker of Di Fatta, Leue and Stegantova: it scores subtrees of up to four calls that are
//! frequent only among failing runs.
//!
//! Only the support of each subtree is needed. Enumerating the subtrees directly is cheaper than
//! gSpan, which keeps every embedding.

use std::collections::{BTreeMap, BTreeSet};

use etio_core::{Interrupted, Watcher};
use etio_runs::{Call, TestRun, reduction};
use rustc_hash::{FxHashMap, FxHashSet};

use super::result::MiningResult;
use crate::analysis::Analysis;
use crate::units::OUTSIDE;

const MAX_NODES: usize = 4;
/// A subtree is frequent among the failing or the passing runs if at least this share of them has
/// it.
const FREQUENT: f64 = 0.85;
const STEPS_PER_SUBTREE: u64 = 4;

/// The depth and the unit of each node, with parents first and siblings sorted. Unused slots hold
/// `END`.
type Subtree = [(u8, u32); MAX_NODES];
const END: (u8, u32) = (u8::MAX, OUTSIDE);

pub(crate) fn rank(
    analysis: &Analysis,
    failing: &[&TestRun],
    watcher: &dyn Watcher,
) -> Result<MiningResult, Interrupted> {
    let passing: Vec<&TestRun> = analysis.runs.passing().collect();
    for nodes in (1..=MAX_NODES).rev() {
        watcher.stage("Listing subtrees");
        let budget = if nodes > 2 { analysis.options.budget } else { u64::MAX };
        let mut enumerator = SubtreeEnumerator { analysis, nodes, budget, units: None };
        let Some(mut in_failing) = enumerator.supports(failing, None, watcher)? else { continue };
        in_failing.retain(|_, share| *share >= FREQUENT);
        enumerator.units = Some(in_failing.keys().flatten().map(|&(_, unit)| unit).collect());
        let Some(in_passing) = enumerator.supports(&passing, Some(&in_failing), watcher)? else {
            continue;
        };
        let mut mined = scored(in_failing, &in_passing);
        mined.warnings.extend((nodes < MAX_NODES).then(|| {
            format!(
                "mining subtrees of {MAX_NODES} calls went past its budget, so only subtrees of \
                 up to {nodes} calls count; raise --budget to allow more"
            )
        }));
        return Ok(mined);
    }
    Ok(MiningResult::default())
}

/// A unit gets the score of its best subtree, among those that are not also frequent in passing
/// runs.
fn scored(in_failing: Supports, in_passing: &Supports) -> MiningResult {
    let mut mined = MiningResult::default();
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

type Supports = FxHashMap<Subtree, f64>;

struct SubtreeEnumerator<'a> {
    analysis: &'a Analysis<'a>,
    nodes: usize,
    budget: u64,
    /// If set, subtrees with any other unit are skipped.
    units: Option<FxHashSet<u32>>,
}

/// The children of a node that have the same unit: how many there are, and the subtrees rooted at
/// them.
#[derive(Default)]
struct Children {
    copies: u64,
    subtrees: BTreeSet<Subtree>,
}

impl SubtreeEnumerator<'_> {
    /// The share of the tests that have each subtree, or `None` if the budget runs out.
    fn supports(
        &mut self,
        tests: &[&TestRun],
        among: Option<&Supports>,
        watcher: &dyn Watcher,
    ) -> Result<Option<Supports>, Interrupted> {
        let mut supports = Supports::default();
        for (number, test) in tests.iter().enumerate() {
            watcher.check()?;
            let calls =
                reduction::at_most_twice(&self.analysis.units.calls(self.analysis.runs, test));
            let Some(subtrees) = self.subtrees(&calls) else { return Ok(None) };
            // A subtree that is absent from this many failing runs can no longer become frequent.
            let is_too_late =
                among.is_none() && number as f64 > (1.0 - FREQUENT) * tests.len() as f64 + 1.0;
            for subtree in subtrees {
                let is_wanted = match among {
                    Some(wanted) => wanted.contains_key(&subtree),
                    None => !is_too_late || supports.contains_key(&subtree),
                };
                if is_wanted {
                    *supports.entry(subtree).or_default() += 1.0;
                }
            }
        }
        supports.values_mut().for_each(|share| *share /= tests.len() as f64);
        Ok(Some(supports))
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

    /// All subtrees rooted at one node. With four nodes, only one child can have children of its
    /// own, so every other child is a leaf.
    fn rooted_at(&mut self, unit: u32, children: &BTreeMap<u32, Children>) -> Option<Vec<Subtree>> {
        let root = [(0, unit), END, END, END];
        let branches = children.values().flat_map(|it| &it.subtrees).filter(|&it| size(it) > 1);
        let mut subtrees: Vec<Subtree> =
            [root].into_iter().chain(branches.map(|it| joined(root, it))).collect();
        for next in 0.. {
            let Some(&subtree) = subtrees.get(next) else { break };
            self.budget = self.budget.checked_sub(STEPS_PER_SUBTREE)?;
            if size(&subtree) >= self.nodes {
                continue;
            }
            // To limit memory, one node may list only a small part of the remaining budget.
            self.budget.checked_sub(25 * STEPS_PER_SUBTREE * subtrees.len() as u64)?;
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

/// Appends `branch` as the last child of the root.
fn joined(mut subtree: Subtree, branch: &Subtree) -> Subtree {
    let start = size(&subtree);
    for (slot, &(depth, unit)) in subtree[start..].iter_mut().zip(&branch[..size(branch)]) {
        *slot = (depth + 1, unit);
    }
    subtree
}
