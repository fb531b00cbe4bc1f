//! The input and the result of a data reachability search.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::ids::{InstanceId, SiteId};
use crate::whole_graph::WholeGraph;

/// A point at which control enters a library, and from which a search for callbacks starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Start {
    Call(SiteId),
    Initializer(InstanceId),
}

pub(super) struct OverBudget;

/// The calls that data reachability finds feasible from one [`Start`].
#[derive(Default)]
pub(super) struct Feasible {
    pub(super) entered: Vec<InstanceId>,
    pub(super) callees: FxHashMap<InstanceId, Vec<InstanceId>>,
    known: FxHashSet<(SiteId, InstanceId)>,
    pub(super) called_back: FxHashSet<InstanceId>,
}

impl Feasible {
    /// Adds a call, and returns whether it is new. The start's own direct calls into the
    /// application are not callbacks, and are ignored.
    pub(super) fn add(&mut self, whole: &WholeGraph, site: SiteId, callee: InstanceId) -> bool {
        let caller = whole.sites[site].caller;
        let is_first = whole.instances[caller].is_application;
        let is_back = whole.instances[callee].is_application;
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
