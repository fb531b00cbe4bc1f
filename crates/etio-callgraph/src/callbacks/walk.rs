//! Finds callbacks by following every path that stays inside the library.

use std::collections::hash_map::Entry;

use index_vec::IndexVec;
use rustc_hash::FxHashMap;

use crate::ids::{InstanceId, MethodId};
use crate::whole_graph::WholeGraph;

/// A callback, with a shortest path to it.
pub(crate) struct Witness {
    pub(crate) through: Vec<MethodId>,
    pub(crate) target: MethodId,
}

pub(super) struct Walker<'w> {
    whole: &'w WholeGraph,
    leads_back: IndexVec<InstanceId, bool>,
}

impl<'w> Walker<'w> {
    pub(super) fn new(whole: &'w WholeGraph) -> Self {
        let mut callers: IndexVec<InstanceId, Vec<InstanceId>> =
            whole.instances.iter().map(|_| Vec::new()).collect();
        for site in whole.sites.iter().filter(|site| !whole.instances[site.caller].is_application) {
            site.callees.iter().for_each(|&callee| callers[callee].push(site.caller));
        }
        let mut leads_back: IndexVec<_, _> =
            whole.instances.iter().map(|it| it.is_application).collect();
        let mut pending = Vec::from_iter(whole.instances.indices().filter(|&it| leads_back[it]));
        while let Some(callee) = pending.pop() {
            pending.extend(
                callers[callee].iter().filter(|&&it| !std::mem::replace(&mut leads_back[it], true)),
            );
        }
        Self { whole, leads_back }
    }

    pub(super) fn leads_back(&self, instance: InstanceId) -> bool {
        self.leads_back[instance]
    }

    /// Searches breadth first from these instances of the library, and stops at the application.
    pub(super) fn witnesses<I: Iterator<Item = InstanceId>>(
        &self,
        entered: &[InstanceId],
        callees: impl Fn(InstanceId) -> I,
    ) -> Vec<Witness> {
        let mut callers: FxHashMap<_, _> = entered.iter().map(|&it| (it, None)).collect();
        let mut reached = entered.to_vec();
        let mut next = 0;
        let mut witnesses = Vec::new();
        while let Some(&instance) = reached.get(next) {
            next += 1;
            if self.whole.instances[instance].is_application {
                let back = std::iter::successors(callers[&instance], |caller| callers[caller]);
                let mut through = Vec::from_iter(back.map(|it| self.whole.instances[it].method));
                through.reverse();
                witnesses.push(Witness { through, target: self.whole.instances[instance].method });
                continue;
            }
            for callee in callees(instance).filter(|&it| self.leads_back[it]) {
                if let Entry::Vacant(place) = callers.entry(callee) {
                    place.insert(Some(instance));
                    reached.push(callee);
                }
            }
        }
        witnesses
    }
}
