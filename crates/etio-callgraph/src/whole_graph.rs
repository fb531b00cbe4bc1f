//! The call graph of the whole program, library included.

use std::sync::Arc;

use index_vec::IndexVec;

use crate::ids::{InstanceId, MethodId, SiteId};
use crate::ir::{Body, Call};
use crate::program::Program;

/// A graph of instances, each of which is a method in one context. An application method has one
/// instance, and a library method may have many.
#[derive(Default)]
pub(crate) struct WholeGraph {
    /// The first instance is the root, which calls the entry points.
    pub(crate) instances: IndexVec<InstanceId, Instance>,
    pub(crate) sites: IndexVec<SiteId, Site>,
    /// The libraries' static initialisers, which no site calls.
    pub(crate) initializers: Vec<InstanceId>,
}

pub(crate) struct Instance {
    pub(crate) method: MethodId,
    pub(crate) body: Arc<Body>,
    pub(crate) is_application: bool,
    first_site: SiteId,
}

pub(crate) struct Site {
    pub(crate) caller: InstanceId,
    pub(crate) callees: Vec<InstanceId>,
}

impl WholeGraph {
    pub(crate) const ROOT: InstanceId = InstanceId::from_raw_unchecked(0);

    pub(crate) fn add(&mut self, method: MethodId, program: &mut Program) -> InstanceId {
        let body = program.body(method);
        let caller = self.instances.next_idx();
        let first_site = self.sites.next_idx();
        self.sites.extend(body.calls.iter().map(|_| Site { caller, callees: Vec::new() }));
        self.instances.push(Instance {
            method,
            body,
            is_application: program.is_application(method),
            first_site,
        })
    }

    pub(crate) fn call(&self, site: SiteId) -> &Call {
        let caller = &self.instances[self.sites[site].caller];
        &caller.body.calls[site.index() - caller.first_site.index()]
    }

    pub(crate) fn callees(&self, caller: InstanceId) -> impl Iterator<Item = InstanceId> {
        self.instances[caller].sites().flat_map(|site| &self.sites[site].callees).copied()
    }
}

impl Instance {
    /// Returns the site of the call with this index in the body.
    pub(crate) fn site(&self, call: usize) -> SiteId {
        self.first_site + call
    }

    pub(crate) fn sites(&self) -> impl Iterator<Item = SiteId> {
        (0..self.body.calls.len()).map(|call| self.site(call))
    }
}
