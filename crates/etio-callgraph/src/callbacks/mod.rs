//! Finds the callbacks: the methods of the application that each call into a library leads to.
//!
//! `walk` follows every path of the whole program's graph, which gives an upper bound. `basic` and
//! `refined` are two forms of data reachability. They follow only the calls whose receivers are
//! accessible from the one call into the library.

mod basic;
mod feasible;
mod refined;
mod targets;
mod walk;

use std::sync::atomic::{AtomicU64, Ordering};

use etio_core::{Interrupted, Watcher};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

pub(crate) use self::feasible::Start;
use self::feasible::{Feasible, OverBudget};
use self::targets::Targets;
use self::walk::Walker;
pub(crate) use self::walk::Witness;
use crate::Algorithm;
use crate::ids::{InstanceId, SetId, SiteId};
use crate::ir::Callee;
use crate::points_to::Solution;
use crate::program::Program;
use crate::whole_graph::WholeGraph;

/// A group of starts that all have the same callbacks.
pub(crate) struct CallbackGroup {
    pub(crate) starts: Vec<Start>,
    pub(crate) witnesses: Vec<Witness>,
    /// Whether the budget ran out, in which case the witnesses are the upper bound from `walk`.
    pub(crate) is_unrefined: bool,
}

pub(crate) struct CallbackSearch<'a> {
    pub(crate) program: &'a Program,
    pub(crate) whole: &'a WholeGraph,
    /// The points-to solution. Without it, data reachability cannot run and only `walk` is used.
    pub(crate) solution: Option<&'a Solution>,
    pub(crate) algorithm: Algorithm,
    pub(crate) budget: u64,
}

/// Starts with equal keys have the same callbacks, so only one of them is searched.
#[derive(PartialEq, Eq, Hash)]
struct StartKey {
    entered: Vec<InstanceId>,
    operands: Option<(Callee, Vec<Option<SetId>>)>,
}

impl CallbackSearch<'_> {
    pub(crate) fn run(&self, watcher: &dyn Watcher) -> Result<Vec<CallbackGroup>, Interrupted> {
        let walker = Walker::new(self.whole);
        let groups = self.groups(&walker);
        let done = AtomicU64::new(0);
        let targets = self.solution.map(|solution| Targets::new(self.program, solution));
        let total = groups.len() as u64;
        let found = groups.into_par_iter().map(|(entered, starts)| {
            watcher.check()?;
            watcher.progress(done.fetch_add(1, Ordering::Relaxed), Some(total));
            let possible = walker.witnesses(&entered, |it| self.whole.callees(it));
            let feasible =
                targets.as_ref().and_then(|it| self.feasible(it, starts[0], possible.len()));
            let (witnesses, is_unrefined) = match feasible {
                Some(Ok(feasible)) => {
                    let callees = |it| feasible.callees.get(&it).into_iter().flatten().copied();
                    (walker.witnesses(&feasible.entered, callees), false)
                }
                other => (possible, other.is_some()),
            };
            Ok(CallbackGroup { starts, witnesses, is_unrefined })
        });
        found.collect()
    }

    fn feasible(
        &self,
        targets: &Targets,
        start: Start,
        possible: usize,
    ) -> Option<Result<Feasible, OverBudget>> {
        let solution = self.solution?;
        let refined = || refined::search(solution, targets, start, possible, self.budget);
        match self.algorithm {
            Algorithm::Refined => Some(refined()),
            // DataReach must give up wherever the refined search does. Otherwise its graph could
            // lack an edge that the refined graph has.
            Algorithm::DataReach => Some(
                refined().and_then(|_| basic::search(self.program, solution, start, self.budget)),
            ),
            Algorithm::Walk | Algorithm::Rta | Algorithm::Cha => None,
        }
    }

    /// Groups the starts that can lead back to the application. Each group comes with the instances
    /// of library methods that it enters.
    fn groups(&self, walker: &Walker) -> Vec<(Vec<InstanceId>, Vec<Start>)> {
        let own = self.whole.instances.iter().filter(|instance| instance.is_application);
        let calls = own.flat_map(|instance| instance.sites()).map(Start::Call);
        let mut groups = Vec::<(_, Vec<_>)>::new();
        let mut places = FxHashMap::default();
        // The root and the initialisers have no caller that their callbacks could be attributed to.
        let uncalled = self.whole.initializers.iter().copied().chain([WholeGraph::ROOT]);
        for start in calls.chain(uncalled.map(Start::Initializer)) {
            let (mut entered, operands) = match start {
                Start::Call(site) => (self.whole.sites[site].callees.clone(), self.operands(site)),
                Start::Initializer(instance) => (vec![instance], None),
            };
            entered.retain(|&it| !self.whole.instances[it].is_application && walker.leads_back(it));
            entered.sort_unstable();
            if !entered.is_empty() {
                let place =
                    *places.entry(StartKey { entered, operands }).or_insert_with_key(|key| {
                        groups.push((key.entered.clone(), Vec::new()));
                        groups.len() - 1
                    });
                groups[place].1.push(start);
            }
        }
        groups
    }

    fn operands(&self, site: SiteId) -> Option<(Callee, Vec<Option<SetId>>)> {
        let solution = self.solution.filter(|_| self.algorithm != Algorithm::Walk)?;
        let objects = solution.operands(site).map(|node| Some(solution.set_id(node?)));
        Some((self.whole.call(site).callee, objects.collect()))
    }
}
