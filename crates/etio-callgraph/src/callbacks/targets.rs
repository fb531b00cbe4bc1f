//! Groups the receivers of each virtual call by their callee. All searches share the results.

use std::borrow::Cow;
use std::sync::OnceLock;

use index_vec::IndexVec;

use crate::ids::{InstanceId, SetId, SiteId};
use crate::points_to::{Set, Solution};
use crate::program::Program;

#[derive(Clone)]
pub(super) struct Target {
    pub(super) callee: InstanceId,
    pub(super) receivers: Set,
    /// The id of the set of receivers, if the solution has that set.
    pub(super) id: Option<SetId>,
}

pub(super) struct Targets<'a> {
    program: &'a Program,
    solution: &'a Solution,
    /// The targets for all receivers of the whole-program solution, computed on demand.
    by_site: IndexVec<SiteId, OnceLock<Vec<Target>>>,
}

impl<'a> Targets<'a> {
    pub(super) fn new(program: &'a Program, solution: &'a Solution) -> Self {
        let by_site = solution.whole.sites.iter().map(|_| OnceLock::new()).collect();
        Self { program, solution, by_site }
    }

    /// Returns the targets of these receivers. The result includes the site's other targets too
    /// when that is cheaper to compute.
    pub(super) fn covering(&self, site: SiteId, receivers: &Set) -> Cow<'_, [Target]> {
        let solution = self.solution;
        match solution.receiver(site) {
            Some(node) if receivers.len() >= solution.whole.sites[site].callees.len() => {
                let all = || self.partition(site, solution.objects(node));
                Cow::Borrowed(self.by_site[site].get_or_init(all))
            }
            _ => Cow::Owned(self.partition(site, receivers)),
        }
    }

    fn partition(&self, site: SiteId, receivers: &Set) -> Vec<Target> {
        let groups = self.solution.partition(self.program, site, receivers).into_iter();
        let targets = groups.map(|(callee, receivers)| Target {
            callee,
            id: self.solution.sets.find(&receivers),
            receivers,
        });
        targets.collect()
    }
}
