//! Maps an address to its module, and tells whether the code there is the user's.

use alloc::vec::Vec;

use crate::messages::{Hook, ModulePlan, OFFSET_BITS, Site};
use crate::valgrind::file_at;

pub(crate) struct Layout {
    modules: Vec<Module>,
    /// All files whose code ran, including those that are not in the plan.
    pub(crate) files: Vec<Vec<u8>>,
}

struct Module {
    plan: ModulePlan,
    /// What the loader added to the module's addresses. It is known once some of its code has run.
    bias: Option<u64>,
}

#[derive(Default)]
pub(crate) struct Place {
    /// The site, if the code is the user's.
    pub(crate) site: Option<Site>,
    pub(crate) hook: Option<Hook>,
    /// The site and the memory range of each global variable of the module. The list is filled only
    /// the first time that any of the module's code is looked up.
    pub(crate) new_globals: Vec<(Site, u64, u64)>,
}

impl Layout {
    pub(crate) fn new(plans: Vec<ModulePlan>) -> Self {
        let modules = plans.into_iter().map(|plan| Module { plan, bias: None }).collect();
        Self { modules, files: Vec::new() }
    }

    /// Looks up code that is about to run, and records its file and its module's load address.
    pub(crate) fn look_up(&mut self, address: u64) -> Place {
        let Some((path, offset)) = file_at(address) else { return Place::default() };
        if !self.files.iter().any(|file| file == path) {
            self.files.push(path.to_vec());
        }
        let Some(module) = self.modules.iter_mut().find(|it| it.plan.path == path) else {
            return Place::default();
        };
        let plan = &module.plan;
        let link_address = offset.wrapping_add(module.plan.offset_to_address);
        let bias = address.wrapping_sub(link_address);
        let is_new = module.bias.replace(bias) != Some(bias);
        let globals = plan.globals.iter().take_while(|_| is_new);
        Place {
            site: is_own(plan, link_address).then_some(site(plan, link_address)),
            hook: plan.hooks.iter().find(|hook| hook.0 == link_address).map(|hook| hook.1),
            new_globals: globals.map(|it| (site(plan, it.0), it.0 + bias, it.1 + bias)).collect(),
        }
    }

    pub(crate) fn is_own(&self, address: u64) -> bool {
        let link_address = |module: &Module| Some(address.wrapping_sub(module.bias?));
        self.modules
            .iter()
            .any(|it| link_address(it).is_some_and(|link_address| is_own(&it.plan, link_address)))
    }

    pub(crate) fn address_of(&self, site: Site) -> Option<u64> {
        let module = self.modules.iter().find(|it| it.plan.id == site >> OFFSET_BITS)?;
        Some(module.bias?.wrapping_add(site % (1 << OFFSET_BITS)))
    }
}

fn site(plan: &ModulePlan, link_address: u64) -> Site {
    plan.id << OFFSET_BITS | link_address
}

fn is_own(plan: &ModulePlan, link_address: u64) -> bool {
    let before = plan.own.partition_point(|range| range.0 <= link_address);
    plan.own[..before].last().is_some_and(|range| link_address < range.1)
}
