//! Which methods of the application each of its calls into a library leads back to.
//!
//! The `walk` through the whole graph gives all that could be. `basic` and `refined` are two forms
//! of data reachability, which follow only the calls whose receivers this one call can get hold of.

mod basic;
mod refined;
mod targets;
mod walk;

use std::sync::atomic::{AtomicU64, Ordering};

use etio_core::{Interrupted, Watcher};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use self::targets::Targets;
use self::walk::Walker;
pub(crate) use self::walk::Witness;
use crate::Algorithm;
use crate::ids::{InstanceId, SetId, SiteId};
use crate::ir::Callee;
use crate::points_to::Solution;
use crate::program::Program;
use crate::whole::Whole;

/// Where control enters a library.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Start {
    Call(SiteId),
    Initializer(InstanceId),
}

/// The callbacks that these starts have in common.
pub(crate) struct Found {
    pub(crate) starts: Vec<Start>,
    pub(crate) witnesses: Vec<Witness>,
    /// The budget ran out, so they are the walk's.
    pub(crate) is_unrefined: bool,
}

pub(crate) struct Search<'a> {
    pub(crate) program: &'a Program,
    pub(crate) whole: &'a Whole,
    /// Without it there is only the walk.
    pub(crate) solution: Option<&'a Solution>,
    pub(crate) algorithm: Algorithm,
    pub(crate) budget: u64,
}

/// Starts that agree in this have the same callbacks.
#[derive(PartialEq, Eq, Hash)]
struct Likeness {
    entered: Vec<InstanceId>,
    operands: Option<(Callee, Vec<Option<SetId>>)>,
}

struct OverBudget;

/// The calls that one start can really make.
#[derive(Default)]
struct Feasible {
    entered: Vec<InstanceId>,
    callees: FxHashMap<InstanceId, Vec<InstanceId>>,
    known: FxHashSet<(SiteId, InstanceId)>,
    called_back: FxHashSet<InstanceId>,
}

impl Search<'_> {
    pub(crate) fn run(&self, watcher: &dyn Watcher) -> Result<Vec<Found>, Interrupted> {
        let walker = Walker::new(self.whole);
        let (groups, done) = (self.groups(&walker), AtomicU64::new(0));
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
            Ok(Found { starts, witnesses, is_unrefined })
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
            // It gives up wherever the refined search does, or it could lack an edge of that graph.
            Algorithm::DataReach => Some(
                refined().and_then(|_| basic::search(self.program, solution, start, self.budget)),
            ),
            Algorithm::Walk | Algorithm::Rta | Algorithm::Cha => None,
        }
    }

    /// The starts that lead back at all, by what they enter.
    fn groups(&self, walker: &Walker) -> Vec<(Vec<InstanceId>, Vec<Start>)> {
        let own = self.whole.instances.iter().filter(|instance| instance.is_application);
        let calls = own.flat_map(|instance| instance.sites()).map(Start::Call);
        let (mut groups, mut places) = (Vec::<(_, Vec<_>)>::new(), FxHashMap::default());
        // The root, like an initialiser, has no caller to take the blame for its callbacks.
        let uncalled = self.whole.initializers.iter().copied().chain([Whole::ROOT]);
        for start in calls.chain(uncalled.map(Start::Initializer)) {
            let (mut entered, operands) = match start {
                Start::Call(site) => (self.whole.sites[site].callees.clone(), self.operands(site)),
                Start::Initializer(instance) => (vec![instance], None),
            };
            entered.retain(|&it| !self.whole.instances[it].is_application && walker.leads_back(it));
            entered.sort_unstable();
            if !entered.is_empty() {
                let place =
                    *places.entry(Likeness { entered, operands }).or_insert_with_key(|likeness| {
                        groups.push((likeness.entered.clone(), Vec::new()));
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

impl Feasible {
    /// Whether the call is new. The start's own calls into the application are no callbacks.
    fn add(&mut self, whole: &Whole, site: SiteId, callee: InstanceId) -> bool {
        let caller = whole.sites[site].caller;
        let (is_first, is_back) =
            (whole.instances[caller].is_application, whole.instances[callee].is_application);
        if is_first && is_back || !self.known.insert((site, callee)) {
            return false;
        }
        if is_first { &mut self.entered } else { self.callees.entry(caller).or_default() }
            .push(callee);
        if is_back {
            self.called_back.insert(callee);
        }
        true
    }
}
