//! Implements DataReach, after Fu and others. This form of data reachability keeps a single set of
//! accessible objects for the whole call into the library.

use rustc_hash::FxHashSet;

use super::feasible::{Feasible, OverBudget, Start};
use crate::ids::{InstanceId, SiteId, Var};
use crate::ir::{Callee, Statement};
use crate::points_to::{Set, Solution};
use crate::program::Program;

struct BasicSearch<'a> {
    program: &'a Program,
    solution: &'a Solution,
    accessible: Set,
    reached: Vec<InstanceId>,
    is_reached: FxHashSet<InstanceId>,
    feasible: Feasible,
    steps: u64,
}

pub(super) fn search(
    program: &Program,
    solution: &Solution,
    start: Start,
    budget: u64,
) -> Result<Feasible, OverBudget> {
    let (accessible, reached, is_reached, feasible) = Default::default();
    let mut search =
        BasicSearch { program, solution, accessible, reached, is_reached, feasible, steps: 0 };
    match start {
        Start::Call(site) => {
            for operand in solution.operands(site).flatten() {
                search.accessible.add(solution.objects(operand));
            }
            search.call(site);
        }
        Start::Initializer(instance) => {
            search.feasible.entered.push(instance);
            search.reached.push(instance);
        }
    }
    loop {
        let before = search.accessible.clone();
        let mut next = 0;
        while let Some(&instance) = search.reached.get(next) {
            next += 1;
            search.read(instance);
            if search.steps > budget {
                return Err(OverBudget);
            }
        }
        if search.accessible == before {
            return Ok(search.feasible);
        }
    }
}

impl<'a> BasicSearch<'a> {
    fn read(&mut self, instance: InstanceId) {
        let own = &self.solution.whole.instances[instance];
        for &statement in &own.body.statements {
            self.steps += 1;
            match statement {
                Statement::New { to, .. }
                | Statement::Constant { to, .. }
                | Statement::Opaque { to, .. }
                | Statement::LoadStatic { to, .. }
                | Statement::Derive { to, .. }
                | Statement::Guess { to, .. } => self.admit(instance, to),
                Statement::Cast { to, from, .. }
                    if self.solution.has_opaque(&self.held(instance, from)) =>
                {
                    self.accessible.add(&self.solution.revealed(self.solution.node(instance, to)));
                }
                Statement::Load { base, field, .. } => {
                    for node in self
                        .held(instance, base)
                        .iter()
                        .filter_map(|it| self.solution.field_node(it, field))
                    {
                        self.steps += 1;
                        self.accessible.add(self.solution.objects(node));
                    }
                }
                Statement::Call(call) => self.call(own.site(call)),
                _ => {}
            }
        }
    }

    fn call(&mut self, site: SiteId) {
        let whole = &self.solution.whole;
        let call = whole.call(site);
        let caller = whole.sites[site].caller;
        let callees = match (call.callee, call.receiver) {
            (Callee::Fixed(_), _) | (_, None) => whole.sites[site].callees.clone(),
            (_, Some(receiver)) => self
                .held(caller, receiver)
                .iter()
                .filter_map(|it| self.solution.callee(self.program, site, it))
                .collect(),
        };
        for callee in callees {
            self.steps += 1;
            if !self.feasible.add(whole, site, callee) {
                continue;
            }
            if whole.instances[callee].is_application {
                whole.instances[callee]
                    .body
                    .result
                    .into_iter()
                    .for_each(|result| self.admit(callee, result));
            } else if self.is_reached.insert(callee) {
                self.reached.push(callee);
            }
        }
    }

    fn admit(&mut self, instance: InstanceId, var: Var) {
        self.accessible.add(self.all(instance, var));
    }

    fn held(&self, instance: InstanceId, var: Var) -> Set {
        self.all(instance, var).within(&self.accessible)
    }

    fn all(&self, instance: InstanceId, var: Var) -> &'a Set {
        self.solution.objects(self.solution.node(instance, var))
    }
}
